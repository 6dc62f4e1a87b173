"""Keeps a TeamView in each namespace that has workloads, and writes one only when it has changed."""

import asyncio
import hashlib
import time
from collections import defaultdict
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from ticker.controller.options import Options
from ticker.core.engine.engine import Engine
from ticker.core.policy.settings import Settings
from ticker.core.views.team import TEAM_VIEWS, Holds, Obstacle, TeamSpec, alert_for, obstacle_of, rules_for
from ticker.kube.api import Api
from ticker.kube.errors import ApiError
from ticker.kube.own_objects import OwnObjects

_NAME, _DIGEST = "ticker", "ticker.io/digest"
PER_SECOND = 100
MOST_OBSTACLES = 200


class _Published(msgspec.Struct, gc=False):
    """What is known of one namespace's TeamView."""

    version: str = ""
    digest: str = ""
    holds: Holds | None = None
    """The holds that it was last made from. None once the settings have changed, so that it is made again."""
    not_before: float = 0.0


class TeamViews:
    """Writes the TeamViews, from which teams' commands learn the settings that they may not read."""

    def __init__(self, api: Api, engine: Engine, options: Options, home: str, may_write: Callable[[], bool]) -> None:
        self._own = OwnObjects(api, TEAM_VIEWS, options.scope, home, "teams cannot see their schedules")
        self._engine, self._home, self._may_write, self._dry_run = engine, home, may_write, options.dry_run
        self._scope = replace(options.scope, namespaces=())
        self._known: dict[str, _Published] | None = None
        self._settings: Settings | None = None
        self._written_for: object = None
        self._list_at = 0.0

    async def write(self) -> None:
        # Unlike a Flipper's status, this does not wait for the engine to catch up, which a busy one seldom does.
        if self._dry_run or not self._may_write() or self._engine.pulse().adopting:
            return
        periods = self._engine.pulse().settings.config.periods
        try:
            if time.monotonic() >= self._list_at:
                self._known, self._written_for, self._list_at = None, None, time.monotonic() + periods.poll
                found = await self._own.listed()
                self._known = {
                    m.namespace: _Published(m.resource_version, m.annotations.get(_DIGEST, "")) for m in found
                }
                self._list_at = time.monotonic() + periods.resync
            if self._known is not None:
                await self._publish(self._known)
        except ApiError as error:
            self._own.complain(error)

    def forget(self) -> None:
        """Lists the TeamViews again at the next write, since another leader may have changed them."""
        self._list_at = 0.0

    async def _publish(self, known: dict[str, _Published]) -> None:
        pulse = self._engine.pulse()
        basis = (pulse.changes, pulse.around.alert, pulse.around.alerts, pulse.in_flight)
        if basis == self._written_for:
            return
        self._written_for, wanted = None, self._holds()
        if pulse.settings is not self._settings:
            self._settings = pulse.settings
            for published in known.values():
                published.holds = None
        for namespace in known.keys() - wanted.keys():
            if known[namespace].version:
                await self._own.delete(namespace, self._own.name(_NAME))
            del known[namespace]
        for namespace, holds in wanted.items():
            published = known.setdefault(namespace, _Published())
            if holds != published.holds and time.monotonic() >= published.not_before and self._may_write():
                await self._put(namespace, published, pulse.settings, holds)
        self._written_for = basis if all(known[name].holds == holds for name, holds in wanted.items()) else None

    def _holds(self) -> dict[str, Holds]:
        pulse, obstacles = self._engine.pulse(), defaultdict[str, list[Obstacle]](list)
        for workload, seen in self._engine.obstacles():
            obstacles[workload.namespace].append(obstacle_of(workload.uid, seen))
        around = pulse.around
        return {
            namespace: Holds(
                alert_for(around.alert, around.alerts.get(namespace, "")),
                around.all_halted,
                waiting,
                pulse.shared,
                tuple(sorted(obstacles[namespace], key=lambda each: each.uid)[:MOST_OBSTACLES]),
            )
            for namespace, waiting in ({self._home: False} | self._engine.namespaces()).items()
        }

    async def _put(self, namespace: str, published: _Published, settings: Settings, holds: Holds) -> None:
        spec = TeamSpec(self._home, self._scope, rules_for(settings, namespace), holds)
        digest = hashlib.sha256(msgspec.json.encode(spec)).hexdigest()[:16]
        written = digest != published.digest
        try:
            if written:
                published.version = await self._own.put(
                    namespace, _NAME, published.version, spec, annotations={_DIGEST: digest}
                )
            published.digest, published.holds = digest, holds
        except ApiError as error:
            self._own.complain(error)
            if error.status in (404, 409):
                self._list_at = min(self._list_at, time.monotonic() + 1)
            published.not_before = time.monotonic() + settings.config.periods.poll
        await asyncio.sleep(1 / PER_SECOND if written else 0)
