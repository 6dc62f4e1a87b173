"""Keeps the surroundings that decisions depend on, and says whom a change in them may hold or release."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from msgspec.structs import replace

from ticker.core.decide import transitions
from ticker.core.decide.admission import halts
from ticker.core.decide.decision import Decision
from ticker.core.decide.gates import Surroundings
from ticker.core.engine.entry import Entry
from ticker.core.objects import api_types
from ticker.core.objects.workload import Workload
from ticker.core.policy.settings import Limits
from ticker.core.values.reasons import Reason

_CALM = (Reason.NOT_DUE, Reason.NO_SCHEDULE)


class Circumstances:
    def __init__(self, entries: Mapping[str, Entry], touch: Callable[[Iterable[str]], None]) -> None:
        self._entries, self._touch = entries, touch
        self.around = Surroundings()
        self._budget_held: dict[str, set[str]] = {}
        self._failed: dict[str, str] = {}
        self._unwatched: set[tuple[str, str]] = set()

    def set_limits(self, limits: Limits) -> None:
        patience = replace(self.around.patience, timeout=limits.rollout_timeout)
        self.around = replace(self.around, limits=limits, patience=patience)
        self._count_failures()

    def set_stepped(self, now: float) -> None:
        self.around = replace(self.around, patience=replace(self.around.patience, stepped=now))

    def set_alert(self, alert: str) -> None:
        if alert != self.around.alert:
            self.around = replace(self.around, alert=alert)
            self._touch_due()

    def set_budget(self, uid: str, budget: api_types.Budget | None) -> None:
        budgets = self.around.budgets
        before = budgets.get(uid)
        if budget:
            budgets.put(budget)
        else:
            budgets.drop(uid)
        if before and before != budgets.get(uid):
            namespace, match = before
            held = self._budget_held.get(namespace, ())
            self._touch(uid for uid in held if match.selects("", (), self._entries[uid].workload.pod_labels))

    def set_forbidden(self, workloads: set[tuple[str, str]], budgets: set[str]) -> None:
        """Where a watch is refused: workloads by namespace and kind, and budgets by namespace."""
        if (workloads, budgets) != (self._unwatched, self.around.budgets.unreadable):
            self._unwatched, self.around.budgets.unreadable = workloads, budgets
            self._touch(self._entries)

    def unwatched(self, workload: Workload) -> bool:
        return bool(self._unwatched) and (workload.namespace, workload.kind.name) in self._unwatched

    def track(self, entry: Entry, decision: Decision, now: float) -> None:
        uid, namespace = entry.workload.uid, entry.workload.namespace
        if decision.reason is Reason.DISRUPTION_BUDGET:
            self._budget_held.setdefault(namespace, set()).add(uid)
        elif entry.reason is Reason.DISRUPTION_BUDGET:
            self._budget_held[namespace].discard(uid)
        if (transitions.failure_stands_until(decision.record) > now) != (uid in self._failed):
            if not self._failed.pop(uid, None):
                self._failed[uid] = namespace
            self._count_failures()

    def forget(self, workload: Workload) -> None:
        self._budget_held.get(workload.namespace, set()).discard(workload.uid)
        if self._failed.pop(workload.uid, None):
            self._count_failures()

    def forget_namespace(self, namespace: str) -> None:
        self._budget_held.pop(namespace, None)

    def _count_failures(self) -> None:
        halted, all_halted = halts(Counter(self._failed.values()), self.around.limits)
        if (halted, all_halted) != (self.around.halted, self.around.all_halted):
            self.around = replace(self.around, halted=halted, all_halted=all_halted)
            self._touch_due()

    def _touch_due(self) -> None:
        self._touch(uid for uid, entry in self._entries.items() if entry.reason not in _CALM)
