"""Writes each Flipper's status, and only when it has changed."""

import logging
import time

import msgspec

from ticker.config.flippers import FLIPPERS
from ticker.controller.options import Options
from ticker.controller.readiness import Readiness
from ticker.controller.retired_shards import Retired
from ticker.core.engine.engine import Engine
from ticker.core.objects import api_types
from ticker.core.values import names
from ticker.core.views import flipper_status
from ticker.flipper.assembly import Assembly
from ticker.kube.api import Api
from ticker.kube.errors import ApiError

log = logging.getLogger(__name__)


class Statuses:
    """Keeps this shard's entry in each Flipper's status current, and drops the entries of retired shards."""

    def __init__(
        self, api: Api, engine: Engine, assembly: Assembly, options: Options, home: str, readiness: Readiness
    ) -> None:
        self._api, self._engine, self._assembly, self._readiness = api, engine, assembly, readiness
        self._dry_run = options.dry_run
        self._shard = shard = options.scope.shard
        self._lease = None if options.lease_name == names.lease_name(shard) else options.lease_name
        self._retired = Retired(api, home, shard)
        self._written_for: object = None
        self._last_refusal = 0

    def _may_write(self) -> bool:
        return not self._dry_run and self._readiness.may_report() and self._engine.pulse().caught_up

    async def write(self) -> None:
        if not self._may_write():
            return
        bodies = list(self._assembly.flippers.values())
        found = {
            body.metadata.uid: (body.metadata.resource_version, flipper_status.read_status(body.status))
            for body in bodies
        }
        retired = await self._retired.find(found, self._engine.pulse().settings.config.periods.poll)
        versions = [version for version, _ in found.values()]
        pulse = self._engine.pulse()
        basis = (pulse.changes, versions, retired)
        if not bodies or basis == self._written_for:
            return
        self._written_for, now = basis, time.time()
        tallies = flipper_status.tally(self._engine.snapshot(), now)
        flippers = {(flipper.namespace, flipper.name): flipper for flipper in pulse.settings.flippers}
        for body in bodies:
            flipper = flippers.get((body.metadata.namespace, body.metadata.name))
            if flipper is None or not self._may_write():
                self._written_for = None
                continue
            meta, (_, old) = body.metadata, found[body.metadata.uid]
            own = msgspec.structs.replace(tallies[flipper.key], lease=self._lease)
            kept = flipper_status.without(old, retired)
            new = flipper_status.wanted(flipper, meta.generation, kept, self._shard, own, now)
            if new != old:
                await self._patch(meta, new, retired & old.shards.keys())

    async def _patch(self, meta: api_types.Meta, status: flipper_status.Status, dropped: set[str]) -> None:
        fields = msgspec.to_builtins(status)
        fields["shards"] |= dict.fromkeys(dropped)  # A merge patch removes a key only if it is given as null.
        # Conditional, because the totals include other shards' entries as they were read.
        patch = {"metadata": {"resourceVersion": meta.resource_version}, "status": fields}
        try:
            await self._api.call("PATCH", FLIPPERS.path(meta.namespace, meta.name) + "/status", api_types.Shape, patch)
            self._retired.dropped(meta, dropped)
        except ApiError as error:
            self._written_for = None
            if error.status not in (404, 409, self._last_refusal):
                self._last_refusal = error.status
                log.warning("Could not write the status of Flipper %s/%s: %s", meta.namespace, meta.name, error)
