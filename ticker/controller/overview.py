"""The controller as others see it: its health, its gauges, its status page and the note on its Lease. All reads."""

import time
from collections import Counter

import msgspec
from msgspec import Struct

from ticker.controller.options import Options
from ticker.controller.readiness import Standing
from ticker.controller.time_ticker import TimeTicker
from ticker.core.engine.engine import Engine
from ticker.core.values.reasons import DELIBERATE
from ticker.flipper.sources import Sources
from ticker.kube.informer import Watches
from ticker.kube.scope import Note
from ticker.report.metrics import Vitals
from ticker.report.page.data import View


class Overview(Struct, frozen=True):
    options: Options
    engine: Engine
    sources: Sources
    standing: Standing
    ticker: TimeTicker
    watches: Watches

    def unhealthy(self) -> str:
        if self.ticker.stuck():
            return "the ticker loop is stuck"
        return next(
            (f"the watch of {informer} is stuck" for informer in self.watches.informers if informer.stuck()), ""
        )

    def note(self) -> str | None:
        """None while there is no config, when this replica must leave the Lease to one that has."""
        config, around = self.sources.stream.config, self.engine.around
        if config is None:
            return None
        in_flight = len(self.engine.admission.in_flight)
        scope, stop = self.options.scope, self.ticker.stop_in_force
        note = Note(scope, config.digest, self.sources.config_map, around.alert, around.all_halted, in_flight, stop)
        return msgspec.json.encode(note).decode()

    def vitals(self) -> Vitals:
        engine, stream, stop = self.engine, self.sources.stream, self.engine.settings.stop
        overdue = [entry.reason for entry in engine.entries.values() if entry.overdue]
        return Vitals(
            reasons=Counter(entry.reason for entry in engine.entries.values()),
            rollouts_in_flight=len(engine.admission.in_flight),
            workloads_overdue=len(overdue),
            workloads_overdue_on_purpose=sum(reason in DELIBERATE for reason in overdue),
            halted_namespaces=len(engine.around.halted),
            halted=engine.around.all_halted,
            frozen=stop is not None and stop.until > time.time(),
            config_valid=stream.config is not None and not stream.problem,
            leader=self.standing.leading(),
            ready=not self.standing.not_ready(),
        )

    def view(self) -> View:
        stream, shard = self.sources.stream, self.options.scope.shard
        role = "dry run" if self.options.dry_run else "leader" if self.standing.leading() else "standby"
        snapshot, not_ready = self.engine.snapshot(), self.standing.not_ready()
        return View(snapshot, self.engine.settings, stream.source, stream.problem, not_ready, role, shard)
