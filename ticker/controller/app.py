"""The one place that wires the controller together, starts it and stops it."""

import asyncio
import logging
import secrets
import socket
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Any

from msgspec.structs import replace

from ticker import __version__
from ticker.controller import once
from ticker.controller.alert_query import AlertWatcher, Verdict
from ticker.controller.change_watch import ChangeWatch
from ticker.controller.chores import Chore, Chores
from ticker.controller.digest_key import DigestKey
from ticker.controller.flipper_status import Statuses
from ticker.controller.options import Options
from ticker.controller.overview import Overview
from ticker.controller.readiness import Readiness
from ticker.controller.reconciler import Reconciler
from ticker.controller.stop_news import StopNews
from ticker.controller.team_views import TeamViews
from ticker.controller.time_ticker import TimeTicker
from ticker.controller.writer import Writer
from ticker.core.engine.engine import Engine
from ticker.core.objects import api_types
from ticker.core.objects.workload import Kind
from ticker.core.policy.settings import Config, Settings
from ticker.core.values import names
from ticker.core.values.durations import NEVER
from ticker.core.values.reasons import Notice
from ticker.flipper.assembly import Assembly
from ticker.flipper.configmap import ConfigMapSource, StopSource
from ticker.flipper.file import FileSource
from ticker.flipper.namespaces import NamespaceSource
from ticker.flipper.resource import FlipperSource
from ticker.flipper.source import Source
from ticker.flipper.stream import Stream
from ticker.kube.api import Api
from ticker.kube.connection.credentials import Credentials
from ticker.kube.discovery import LEASES, find_home, find_kinds, labelled_namespaces
from ticker.kube.history import read_history
from ticker.kube.informer import Informer, named
from ticker.kube.lease import Elector
from ticker.kube.scope import read_note
from ticker.kube.supervisor import Watches
from ticker.kube.threads import in_thread
from ticker.report.events import Events
from ticker.report.historian import Historian
from ticker.report.listeners import listen, metrics_app, probes_app
from ticker.report.metrics import Metrics
from ticker.report.notifications import Notifications
from ticker.report.page.server import page_app
from ticker.report.reporter import Reporter

log = logging.getLogger(__name__)

DRAIN = 5.0


async def run(options: Options) -> None:
    """Runs until it is cancelled, or `--once` is done. A failure that a person can mend is raised as Trouble."""
    chosen = options.kubeconfig, options.context, options.as_user, options.as_groups
    async with Api(await in_thread(lambda: Credentials(*chosen))) as api:
        await api.call("GET", "/version", api_types.Shape)
        home = await find_home(api, options.home, visitor=False)
        kinds = await find_kinds(api, options.scope.kinds)
        scope = replace(options.scope, kinds=tuple(kind.resource.full_name for kind in kinds))
        labelled = [] if scope.namespaces else await labelled_namespaces(api, scope.opt_in)
        await App(api, replace(options, scope=scope), home, kinds, labelled).run()


class App:
    """One controller: its parts, and what each is told of the others."""

    def __init__(self, api: Api, options: Options, home: str, kinds: tuple[Kind, ...], labelled: list[str]) -> None:
        self._api, self._options, scope = api, options, options.scope
        identity, self._began = f"{socket.gethostname()}_{secrets.token_hex(4)}", time.time()
        self._engine = engine = Engine(self._began if options.once else NEVER, scope.changes)
        self._watches = watches = Watches(api, options.watch_idle_timeout, self._changed, lambda: self._ticker.wake())
        self._stream = stream = Stream(Assembly(home, opt_in=scope.opt_in), self._report_config, self._settings_changed)
        place = options.config_map or (home, names.CONFIG_MAP)
        config: Source = ConfigMapSource(watches, stream, *place, lambda: self._needs_config_map("/".join(place)))
        if options.config_file:
            config = FileSource(options.config_file, stream)
        self._sources = [
            FlipperSource(watches, stream, scope.namespaces, home),
            NamespaceSource(watches, stream, scope.namespaces),
            StopSource(watches, stream, home),
            config,
        ]
        self._reconciler = Reconciler(watches, engine, scope, kinds, labelled)
        needed = [*(informer for part in self._sources for informer in part.informers), *self._reconciler.informers]
        self._change_watch = ChangeWatch(watches, engine, scope, lambda: not self._readiness.not_ready())
        self._key = DigestKey(watches, home, engine.reads.set_key, dry_run=options.dry_run)
        needed += [self._key.informer, *self._change_watch.informers] if scope.changes else []
        self._informers = [*needed]
        self._elector = None
        if options.elect and not options.dry_run:
            self._elector = Elector(api, home, options.lease_name, identity, options.timing)
            # This watch is not needed to act. It lets a standby hear at once that the leader has stepped down.
            only, heard = named(options.lease_name), self._campaign
            self._informers.append(Informer(watches, LEASES, home, api_types.Lease, heard, heard, only))

        self._alerts = AlertWatcher(self._alert_changed)
        self._readiness = readiness = Readiness(stream, watches, self._elector, self._alerts, needed)
        self._writer = Writer(
            watches, scope, self._reconciler.selects, options.workers, readiness.time_left, dry_run=options.dry_run
        )
        self._metrics = Metrics(scope.shard, lambda: self._overview.vitals())
        self._events = Events(api, identity, lambda: self._writer.running > 0)
        self._notifications = Notifications(self._metrics.dropped.inc)
        self._historian = Historian(api, scope, home, lambda: self._writer.running > 0, engine.workloads)
        self._reporter = Reporter(
            self._metrics, self._events, self._notifications, self._historian, dry_run=options.dry_run
        )
        self._stop_news = StopNews(home, self._reporter.report, self._historian.add)
        self._config_notice: Notice | None = None
        self._team_views_stale = False
        """The TeamViews must be written again, as soon as the engine has applied the new settings to all workloads."""
        self._ticker: TimeTicker = TimeTicker(
            engine,
            self._writer,
            stream.queue,
            readiness,
            self._retuned,
            self._reporter.report,
            self._after_turn,
            self._new_term,
        )
        self._status_chore = Chore("status", Statuses(api, engine, stream.assembly, options, home, readiness).write)
        self._team_views = TeamViews(api, engine, options, home, readiness.may_report)
        self._team_chore = Chore("status", self._team_views.write)
        self._alert_chore = Chore("poll", self._alerts.poll)
        self._chores = Chores(
            self._alert_chore,
            self._team_chore,
            *(Chore("poll", work) for work in (self._reconciler.narrow, config.poll, readiness.check_clock)),
            Chore("resync", readiness.verify),
            self._status_chore,
        )
        config_map = "" if options.config_file else "/".join(place)
        self._overview: Overview = Overview(
            options, config_map, engine, stream, readiness, self._ticker, self._informers
        )

    async def run(self) -> None:
        options, probes = self._options, probes_app(self._overview.unhealthy, self._readiness.not_ready)
        async with AsyncExitStack() as listeners:
            for app, address, flag in (
                (probes, options.probes, "--health-probe-bind-address"),
                (metrics_app(self._metrics.registry), options.metrics, "--metrics-bind-address"),
                (page_app(self._overview.view, self._history_of), options.page, "--ui-bind-address"),
            ):
                if address:
                    await listeners.enter_async_context(listen(app, address, flag))
            if self._elector:
                await self._elector.look()
            where = ", ".join(options.scope.namespaces) or "all namespaces"
            what = f"{', '.join(options.scope.kinds)} labelled {options.scope.opt_in}"
            log.info("ticker %s watches %s in %s, using %s.", __version__, what, where, self._api.credentials)
            await self._run_parts()

    async def _run_parts(self) -> None:
        runners: list[Any] = [*self._informers, *self._sources, self._stream, self._readiness, self._ticker]
        runners += [self._reconciler] if self._options.dry_run else [self._reconciler, self._historian]
        runners += [self._key, self._change_watch] if self._options.scope.changes else []
        parts = [runner.run() for runner in (*runners, self._chores, self._events)]
        if self._options.once:
            parts.append(once.finish(self._engine, self._elector, self._readiness, self._writer, self._began))
        tasks = [asyncio.create_task(part) for part in parts]
        election = [asyncio.create_task(self._elector.run(self._overview.note, self._changed))] if self._elector else []
        try:
            done, _ = await asyncio.wait([*tasks, *election], return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
            await asyncio.gather(self._status_chore.do(), self._team_chore.do())
        finally:
            self._readiness.stopping = True
            drained = await _until(lambda: not self._writer.running, DRAIN)
            await _cancel(election)
            # With a write still out, the Lease is left to lapse: by then that write has landed or never will.
            if self._elector and drained:
                await self._elector.release()
            patience = 60.0 if self._options.once else 2.0
            self._historian.close()
            written = _until(
                lambda: self._events.idle() and (self._options.dry_run or self._historian.idle()), patience
            )
            await asyncio.gather(written, self._notifications.close(patience))
            await _cancel(tasks)

    def _needs_config_map(self, place: str) -> bool:
        """True if a flag names the ConfigMap, or the last leader used it. The defaults would lack its freezes."""
        note = read_note(self._elector.annotations) if self._elector else None
        return bool(self._options.config_map or (note and note.config != Config().digest and note.config_map == place))

    def _changed(self) -> None:
        for source in self._sources:
            source.check()
        if all(each.listed_at or each.forbidden for source in self._sources for each in source.informers):
            self._stream.begin()
        self._reconciler.check_rights()
        self._change_watch.check_rights()
        self._key.check()
        self._readiness.update()
        self._ticker.wake()
        if self._config_notice and self._readiness.leading():
            self._reporter.publish(self._config_notice)
            self._config_notice = None

    async def _history_of(self, namespace: str, kind: str, name: str) -> list[dict[str, object]]:
        return (await read_history(self._api, namespace, 0, name, kind)).rows()[::-1]

    def _after_turn(self) -> None:
        self._change_watch.wake()
        pulse, elector = self._engine.pulse(), self._elector
        if not self._readiness.not_ready():
            followed = elector is not None and bool(elector.holder) and not elector.leading()
            self._stop_news.look(
                pulse.settings.stop, time.time(), leading=self._readiness.may_report(), followed=followed
            )
        if pulse.caught_up and self._team_views_stale:
            self._team_views_stale = False
            self._team_chore.ask()

    def _new_term(self, leading: bool) -> None:
        self._historian.lead(leading)
        self._team_views.forget()
        self._team_views_stale = True

    def _report_config(self, notice: Notice) -> None:
        """Holds the notice until this replica leads. With no valid config none ever leads, so it then goes at once."""
        self._reporter.record(notice)
        self._readiness.announce()
        if self._stream.config is None and self._stream.problem:
            self._reporter.publish(notice)
        else:
            self._config_notice = notice

    def _settings_changed(self) -> None:
        self._changed()
        self._campaign()

    def _campaign(self, _: object = None) -> None:
        if self._elector and not self._elector.leading():
            self._elector.nudge()

    def _alert_changed(self, verdict: Verdict) -> None:
        self._engine.set_alert(*verdict)
        self._ticker.wake()

    def _retuned(self, settings: Settings) -> None:
        config = settings.config
        self._chores.retune(config.periods)
        self._notifications.retune(settings)
        self._historian.retune(settings)
        self._team_views_stale = True
        self._watches.recheck = config.periods.poll
        if self._alerts.retune(config.alerts):
            self._alert_chore.ask()
        self._reconciler.retune(settings)
        self._readiness.update()


async def _until(condition: Callable[[], bool], timeout: float) -> bool:
    deadline = time.monotonic() + timeout
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.01)
    return condition()


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks, timeout=DRAIN)
