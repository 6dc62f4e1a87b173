"""What the Leases say of the controllers: which are alive, and what each looks after."""

import time

from msgspec import Struct

from ticker.core.objects import api_types
from ticker.core.objects.workload import Workload
from ticker.kube.api import Api
from ticker.kube.discovery import LEASES
from ticker.kube.errors import ApiError
from ticker.kube.scope import Note, read_note

SKEW = 10.0


class Leaders(Struct, frozen=True):
    """The notes on the Leases in the controller's namespace."""

    home: str
    readable: bool = True
    alive: list[Note] = []
    gone: list[Note] = []

    @property
    def notes(self) -> list[Note]:
        """The notes of the live leaders, or if there are none, those of the last ones."""
        return self.alive or self.gone

    def absent(self) -> str:
        return f"no controller is alive in {self.home}" if self.readable and not self.alive else ""

    def unattended(self, workload: Workload, opt_in: str) -> str:
        """Why no live controller looks after the workload. Empty if one does, or if that cannot be told."""
        if not self.alive:
            return self.absent()
        kind, shard = workload.kind.resource.full_name, workload.shard
        scopes = [note.scope for note in self.alive if note.scope.shard == shard]
        if not scopes:
            return f"no controller is alive for {f'shard {shard}' if shard else 'workloads without a shard'}"
        if not any(scope.covers(workload.namespace, kind, shard) and scope.opt_in == opt_in for scope in scopes):
            return f"no live controller watches {kind} labelled {opt_in} in {workload.namespace}"
        return ""


async def find_leaders(api: Api, home: str) -> Leaders:
    try:
        leases = await api.list(LEASES.path(home), api_types.Lease)
    except ApiError as error:
        if error.status != 403:
            raise
        return Leaders(home, readable=False)
    leaders = Leaders(home)
    for lease in leases:
        if note := read_note(lease.metadata.annotations):
            spec = lease.spec
            ends = (spec.renew_time.timestamp() if spec.renew_time else 0) + spec.lease_duration_seconds + SKEW
            (leaders.alive if spec.holder_identity and ends > time.time() else leaders.gone).append(note)
    return leaders
