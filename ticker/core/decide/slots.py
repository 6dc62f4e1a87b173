"""The caps on restarts in flight. A slot is one place under them."""

from collections import Counter

from ticker.core.objects.workload import Workload
from ticker.core.policy.settings import Limits


class Slots:
    """The restarts in flight, counted against the caps."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.in_flight: dict[str, str] = {}
        """The namespace of each restart, by the workload's uid."""
        self.elsewhere = 0
        """Restarts in namespaces that a command has not listed."""
        self.narrowed: set[str] = set()
        """Namespaces whose writes fail get one slot, so that a webhook that hangs cannot take them all."""
        self.shared = False
        """More than one namespace has workloads, so none may take every slot."""
        self._busy: dict[str, int] = {}

    def take(self, workload: Workload) -> None:
        if workload.uid not in self.in_flight:
            self.in_flight[workload.uid] = workload.namespace
            self._busy[workload.namespace] = self._busy.get(workload.namespace, 0) + 1

    def release(self, uid: str) -> str | None:
        """Returns the namespace in which a slot was freed, or None if the workload had no slot."""
        if (namespace := self.in_flight.pop(uid, None)) is not None and (busy := self._busy.pop(namespace) - 1):
            self._busy[namespace] = busy
        return namespace

    def all_taken(self) -> bool:
        return len(self.in_flight) + self.elsewhere >= self.limits.max_concurrent_rollouts

    def namespace_full(self, namespace: str) -> bool:
        return namespace in self._busy and self._busy[namespace] >= (1 if namespace in self.narrowed else self.each())

    def each(self) -> int:
        """The most slots that one namespace may have."""
        most = max(1, self.limits.max_concurrent_rollouts - self.shared)
        return min(most, self.limits.max_concurrent_rollouts_per_namespace or most)

    def why_waiting(self, namespace: str) -> str:
        """The message of WaitingForSlot, or nothing if there is a slot."""
        if not self.all_taken() and not self.namespace_full(namespace):
            return ""
        most = self.limits.max_concurrent_rollouts
        caps = f"{most} at once" + (f", {self.each()} in a namespace" if self.each() < most else "")
        return f"As many restarts are under way as the limits allow ({caps}). It starts in its turn as they end."


def halts(failures: Counter[str], limits: Limits) -> tuple[frozenset[str], bool]:
    """From the standing failures in each namespace: the namespaces that are held, and whether all are."""
    most = limits.max_failed_rollouts
    return frozenset(namespace for namespace, count in failures.items() if count >= most), len(failures) >= most
