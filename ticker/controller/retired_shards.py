"""Which entries in the Flippers' statuses belong to shards that no longer run.

A shard counts as retired when its Lease is absent, forbidden or long expired. That can be wrong: it may run with no
Lease, or with one that this shard cannot see. It then writes its entry again, and an entry that came back is left
alone, so that two live shards never undo each other's writes for ever.
"""

import re
import time
from collections.abc import Iterable, Mapping

from ticker.core.objects import api_types
from ticker.core.values import names
from ticker.core.views.flipper_status import UNSHARDED, Status
from ticker.kube.api import Api
from ticker.kube.discovery import LEASES
from ticker.kube.errors import ApiError
from ticker.kube.scope import read_note

GRACE = 600.0
"""How long after its Lease expired a shard is still counted: enough for an upgrade, and for clocks that differ."""


class Retired:
    """One leader's knowledge of the other shards. A shard is named by its key in `status.shards`."""

    def __init__(self, api: Api, home: str, shard: str) -> None:
        self._api, self._home, self._own = api, home, shard or UNSHARDED
        self._looks: dict[tuple[str, str | None], tuple[float, bool]] = {}
        """By shard and Lease: when the Lease was last read, and whether the shard seemed gone."""
        self._dropped: dict[tuple[str, str], str] = {}
        """By Flipper uid and shard: the version of the Flipper from which the entry was dropped."""

    async def find(self, flippers: Mapping[str, tuple[str, Status]], period: float) -> set[str]:
        """The retired shards, given each Flipper's version and status by uid. Reads each Lease once in `period`."""
        others = {
            (shard, entry.lease)
            for _, status in flippers.values()
            for shard, entry in status.shards.items()
            if shard != self._own
        }
        self._looks = {key: look for key, look in self._looks.items() if key in others}
        for key in others:
            if key not in self._looks or time.monotonic() >= self._looks[key][0] + period:
                self._looks[key] = time.monotonic(), await self._seems_gone(*key)
        alive = {shard for (shard, _), (_, gone) in self._looks.items() if not gone}
        self._dropped = {key: v for key, v in self._dropped.items() if key[0] in flippers and key[1] not in alive}
        came_back = {
            shard
            for (uid, shard), version in self._dropped.items()
            if flippers[uid][0] != version and shard in flippers[uid][1].shards
        }
        return {shard for shard, _ in others} - alive - came_back

    def dropped(self, meta: api_types.Meta, shards: Iterable[str]) -> None:
        self._dropped |= {(meta.uid, shard): meta.resource_version for shard in shards}

    async def _seems_gone(self, key: str, name: str | None) -> bool:
        shard = "" if key == UNSHARDED else key
        name = name or names.lease_name(shard)
        # The name comes from a status that others can write, and goes into a path.
        if not re.fullmatch(r"[a-z0-9][a-z0-9.-]{0,252}", name):
            return True
        try:
            lease = await self._api.call("GET", LEASES.path(self._home, name), api_types.Lease)
        except ApiError as error:
            # The chart takes the right to a shard's Lease away with the shard. Other failures prove nothing.
            return error.status in (403, 404)
        note, spec = read_note(lease.metadata.annotations), lease.spec
        renewed = spec.renew_time.timestamp() if spec.renew_time else 0.0
        taken_over = note is not None and note.scope.shard != shard
        return taken_over or time.time() > renewed + spec.lease_duration_seconds + GRACE
