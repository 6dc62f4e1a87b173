"""The controller as others see it: its health, its gauges, its status page and the note on its Lease."""

import itertools
import time

import msgspec
from msgspec import Struct

from ticker.controller.options import Options
from ticker.controller.readiness import Readiness
from ticker.controller.time_ticker import TimeTicker
from ticker.core.engine.engine import Engine
from ticker.core.values.reasons import DELIBERATE
from ticker.flipper.stream import Stream
from ticker.kube.scope import Note
from ticker.kube.supervisor import Supervisor
from ticker.report.metrics import Vitals
from ticker.report.page.data import View

MOST_ALERTS = 500
"""The most namespaces with alerts in the Lease's note, which as an annotation has a size limit."""


class Overview(Struct, frozen=True):
    """The parts of a controller that can be asked how it stands."""

    options: Options
    config_map: str
    engine: Engine
    stream: Stream
    readiness: Readiness
    ticker: TimeTicker
    informers: list[Supervisor]

    def unhealthy(self) -> str:
        if self.ticker.stuck():
            return "the ticker loop is stuck"
        return next((f"the watch of {informer} is stuck" for informer in self.informers if informer.stuck()), "")

    def note(self) -> str | None:
        """The note for the Lease. None if unfit to lead: with no config, or a wrong clock and no restart to finish."""
        config, pulse = self.stream.config, self.engine.pulse()
        if config is None or (self.readiness.wrong_clock() and not pulse.in_flight):
            return None
        note = Note(
            self.options.scope,
            config.digest,
            self.config_map,
            alert=pulse.around.alert,
            alerts=dict(itertools.islice(pulse.around.alerts.items(), MOST_ALERTS)),
            all_halted=pulse.around.all_halted,
            failed=pulse.around.failed[:20],
            in_flight=pulse.in_flight,
            stop=pulse.stop,
            shared=pulse.shared,
            namespaces_hidden=pulse.settings.namespaces_hidden,
        )
        return msgspec.json.encode(note).decode()

    def vitals(self) -> Vitals:
        pulse, (reasons, overdue), stream = self.engine.pulse(), self.engine.census(), self.stream
        stop = pulse.settings.stop
        return reasons, {
            "rollouts_in_flight": pulse.in_flight,
            "workloads_overdue": len(overdue),
            "workloads_overdue_on_purpose": sum(reason in DELIBERATE for reason in overdue),
            "halted_namespaces": len(pulse.around.halted),
            "halted": pulse.around.all_halted,
            "frozen": stop is not None and stop.until > time.time(),
            "config_valid": stream.config is not None and not stream.problem,
            "leader": self.readiness.leading(),
            "ready": not self.readiness.not_ready(),
        }

    def view(self) -> View:
        stream, shard, settings = self.stream, self.options.scope.shard, self.engine.pulse().settings
        role = "dry run" if self.options.dry_run else "leader" if self.readiness.leading() else "standby"
        snapshot, not_ready = self.engine.snapshot(), self.readiness.not_ready()
        return View(snapshot, settings, stream.source, stream.problem, not_ready, role, shard)
