"""The failures that stand, and whom they halt."""

from collections import Counter

from msgspec.structs import replace

from ticker.core.decide.case import Surroundings
from ticker.core.decide.slots import halts
from ticker.core.objects.workload import Workload


class Failures:
    """The workloads whose last restart failed."""

    def __init__(self) -> None:
        self._failed: dict[str, tuple[str, str, bool]] = {}

    def put(self, workload: Workload, *, failed: bool, alone: bool = False) -> bool:
        """True if that is news. With `alone`, the failure halts no other namespace."""
        entry = (workload.namespace, workload.name, alone) if failed else None
        before = self._failed.pop(workload.uid, None)
        if entry:
            self._failed[workload.uid] = entry
        return before != entry

    def counted(self, around: Surroundings) -> Surroundings:
        every = list(self._failed.values())
        wide = [each for each in every if not each[2]]
        halted, _ = halts(Counter(namespace for namespace, _, _ in every), around.limits)
        _, all_halted = halts(Counter(namespace for namespace, _, _ in wide), around.limits)
        names = tuple(sorted(f"{namespace}/{name}" for namespace, name, _ in (wide if all_halted else every)))
        return replace(around, halted=halted, all_halted=all_halted, failed=names)
