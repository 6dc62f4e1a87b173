"""The loop that the controller and `plan` share: wake each workload on time, line it up, and start it in its turn."""

import heapq
from collections.abc import Callable, Mapping
from typing import Generic, Protocol, TypeVar

from ticker.core.decide.admission import Admission
from ticker.core.decide.decision import Decision
from ticker.core.objects.workload import Workload
from ticker.core.policy.settings import Limits
from ticker.core.values.durations import NEVER


class Item(Protocol):
    """A workload on the agenda."""

    workload: Workload
    wake: float


T = TypeVar("T", bound=Item)


class Agenda(Generic[T]):
    """A heap of timers, and the admission. A timer that was moved stays in the heap, and is skipped later."""

    def __init__(self, items: Mapping[str, T], decide: Callable[[T, float], Decision | None], limits: Limits) -> None:
        """`decide` passes what it finds to `line_up` and `set_timer`."""
        self._items, self._decide = items, decide
        self._heap: list[tuple[float, str]] = []
        self.admission = Admission(limits)

    def line_up(self, decision: Decision, ready: bool) -> None:
        if ready:
            self.admission.join(decision.case.workload, decision.case.record.restarted, decision.due.trigger.goes_first)
        else:
            self.admission.leave(decision.case.workload.uid)

    def set_timer(self, item: T, wake: float) -> None:
        if wake == item.wake:
            return
        item.wake = wake
        if len(self._heap) > len(self._items) * 1.25 + 100:
            self._heap = [(each.wake, uid) for uid, each in self._items.items() if each.wake != NEVER]
            heapq.heapify(self._heap)
        elif wake != NEVER:
            heapq.heappush(self._heap, (wake, item.workload.uid))

    def next_wake(self) -> float:
        while self._heap:
            wake, uid = self._heap[0]
            if (item := self._items.get(uid)) and item.wake == wake:
                return wake
            heapq.heappop(self._heap)
        return NEVER

    def wake_one(self, now: float) -> bool:
        """Decide one workload whose time has come. False if there is none."""
        if self.next_wake() > now:
            return False
        item = self._items[heapq.heappop(self._heap)[1]]
        item.wake = NEVER
        self._decide(item, now)
        return True

    def start_next(self, now: float, has_room: Callable[[str], bool]) -> Decision | None:
        """Give a slot to the workload whose turn it is. It is decided again first, so that no answer is stale."""
        while (uid := self.admission.next()) and has_room((item := self._items[uid]).workload.namespace):
            if (decision := self._decide(item, now)) and uid in self.admission:
                self.admission.take(item.workload)
                return decision
        return None
