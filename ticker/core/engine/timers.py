"""The one timer heap. A timer that was moved stays in the heap and is skipped when it comes up."""

import heapq
from collections.abc import Mapping

from ticker.core.engine.entry import Entry
from ticker.core.values.durations import NEVER


class Timers:
    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self._entries = entries
        self._heap: list[tuple[float, str]] = []

    def set(self, entry: Entry, wake: float) -> None:
        if wake == entry.wake:
            return
        entry.wake = wake
        if len(self._heap) > len(self._entries) * 1.25 + 100:
            self._heap = [(e.wake, uid) for uid, e in self._entries.items() if e.wake != NEVER]
            heapq.heapify(self._heap)
        elif wake != NEVER:
            heapq.heappush(self._heap, (wake, entry.workload.uid))

    def next(self) -> float:
        while self._heap:
            wake, uid = self._heap[0]
            if (entry := self._entries.get(uid)) and entry.wake == wake:
                return wake
            heapq.heappop(self._heap)
        return NEVER

    def pop(self, now: float) -> Entry | None:
        if self.next() > now:
            return None
        entry = self._entries[heapq.heappop(self._heap)[1]]
        entry.wake = NEVER
        return entry
