"""What the engine asks the writer to do, and the one patch that ticker ever sends to a workload."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from ticker.core.objects.record import Record, encode_record
from ticker.core.objects.workload import Workload
from ticker.core.values import names
from ticker.core.values.instants import format_instant


class Write(Struct, frozen=True, gc=False):
    workload: Workload
    record: Record
    cause: str = ""
    """Why it restarts; empty for a write that does not."""
    due: float = 0.0
    resync_key: str = ""
    resync_due: float = 0.0

    def patch(self) -> dict[str, Any]:
        """The version makes it conditional: sent twice, or by two leaders, it lands once."""
        annotations = {names.STATE: encode_record(self.record)}
        if self.resync_key:
            annotations[self.resync_key] = format_instant(self.record.resynced)
        patch: dict[str, Any] = {
            "metadata": {"resourceVersion": str(self.workload.version), "annotations": annotations}
        }
        if self.cause:
            patch["spec"] = {"template": {"metadata": {"annotations": {names.STAMP: self.record.stamp}}}}
        return patch


class Prune(Struct, frozen=True, gc=False):
    workload: Workload


class Review(Struct, frozen=True, gc=False):
    """Read a workload's revisions for what an undo hid while ticker was not watching."""

    workload: Workload


Job = Write | Prune | Review


class Backlog:
    """Workloads that need a write. Namespaces take turns, so that a busy one cannot use up the write rate."""

    def __init__(self) -> None:
        self._waiting: OrderedDict[str, OrderedDict[str, None]] = OrderedDict()

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, workload: Workload) -> None:
        if workload.namespace not in self._waiting:
            self._waiting[workload.namespace] = OrderedDict()
        self._waiting[workload.namespace][workload.uid] = None

    def pop(self, has_room: Callable[[str], bool]) -> str | None:
        namespace = next(filter(has_room, self._waiting), None)
        if namespace is None:
            return None
        uid, _ = self._waiting[namespace].popitem(last=False)
        if self._waiting[namespace]:
            self._waiting.move_to_end(namespace)
        else:
            del self._waiting[namespace]
        return uid
