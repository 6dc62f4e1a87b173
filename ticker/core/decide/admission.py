"""Who goes next: the caps on rollouts in flight, a fair order for those who wait, and the count of failures.

Cron slots go first. Then namespaces take turns, and within one the workload longest without a restart goes first.
Slots that arrive after another restart was first passed over wait for it, or a cron of every minute would
starve everybody else.
"""

import heapq
from collections import Counter

from ticker.core.objects.workload import Workload
from ticker.core.policy.settings import Limits

_Ticket = tuple[float, str, str, str, int, bool]
"""Last restart, name, kind, uid, arrival, and whether it is a cron slot."""

_AFTER_ANY_INSTANT = 1 << 40


class _Line:
    def __init__(self) -> None:
        self.waiting: dict[str, list[_Ticket]] = {}
        self.turns: list[tuple[float, str]] = []
        self.listed: set[str] = set()


class Admission:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._tickets: dict[str, _Ticket] = {}
        self._lines = (_Line(), _Line())
        self._served: dict[str, float] = {}
        self._count = _AFTER_ANY_INSTANT
        self._withdrawn = 0
        self._passed_over: int | None = None
        self._busy: Counter[str] = Counter()
        self._narrowed: set[str] = set()
        self.in_flight: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._tickets)

    def retune(self, limits: Limits) -> None:
        self._limits = limits
        for namespace in {*self._lines[0].waiting, *self._lines[1].waiting}:
            self._list(namespace)

    def remember(self, namespace: str, restarted: float) -> None:
        """Seed the order from a record. A turn that was given here always counts as later."""
        if restarted > self._served.get(namespace, 0):
            self._served[namespace] = restarted

    def forget_namespace(self, namespace: str) -> None:
        self._served.pop(namespace, None)
        self._narrowed.discard(namespace)

    def narrow(self, namespace: str, narrowed: bool) -> None:
        """One at a time for a namespace whose writes fail, so that a hanging webhook cannot sit on every slot."""
        if narrowed:
            self._narrowed.add(namespace)
        elif namespace in self._narrowed:
            self._narrowed.remove(namespace)
            self._list(namespace)

    def join(self, workload: Workload, restarted: float, cron: bool) -> None:
        known = self._tickets.get(workload.uid)
        if known is None or known[5] != cron:
            self._count += 1
            ticket = (restarted, workload.name, workload.kind.name, workload.uid, self._count, cron)
            self._tickets[workload.uid] = ticket
            heapq.heappush(self._lines[cron].waiting.setdefault(workload.namespace, []), ticket)
            self._list(workload.namespace)

    def leave(self, uid: str) -> None:
        if self._tickets.pop(uid, None):
            self._withdrawn += 1
            if self._withdrawn > 1000 + len(self._tickets):
                self._sweep()

    def full(self, namespace: str | None = None) -> bool:
        if len(self.in_flight) >= self._limits.max_concurrent_rollouts:
            return True
        return namespace is not None and self._namespace_full(namespace)

    def next(self) -> str | None:
        """The uid whose turn it is. It stays first until it takes its slot or leaves."""
        if not self._tickets or self.full():
            return None
        other, cron = self._head(self._lines[False]), self._head(self._lines[True])
        if other is None:
            self._passed_over = None
        elif cron is None or (self._passed_over is not None and cron[4] > self._passed_over):
            return other[3]
        elif self._passed_over is None:
            self._passed_over = self._count
        return cron[3] if cron else None

    def take(self, workload: Workload) -> None:
        if ticket := self._tickets.pop(workload.uid, None):
            self._count += 1
            self._served[workload.namespace] = self._count
            if not ticket[5]:
                self._passed_over = None
        if workload.uid not in self.in_flight:
            self.in_flight[workload.uid] = workload.namespace
            self._busy[workload.namespace] += 1

    def release(self, uid: str) -> None:
        if (namespace := self.in_flight.pop(uid, None)) is not None:
            self._busy[namespace] -= 1
            if not self._busy[namespace]:
                del self._busy[namespace]
            self._list(namespace)

    def _namespace_full(self, namespace: str) -> bool:
        cap = 1 if namespace in self._narrowed else self._limits.max_concurrent_rollouts_per_namespace
        return cap is not None and self._busy[namespace] >= cap

    def _list(self, namespace: str) -> None:
        for line in self._lines:
            if namespace in line.waiting and namespace not in line.listed:
                line.listed.add(namespace)
                heapq.heappush(line.turns, (self._served.get(namespace, 0), namespace))

    def _head(self, line: _Line) -> _Ticket | None:
        while line.turns:
            served, namespace = line.turns[0]
            tickets = line.waiting[namespace]
            while tickets and self._tickets.get(tickets[0][3]) is not tickets[0]:
                heapq.heappop(tickets)
            if not tickets or self._namespace_full(namespace):
                heapq.heappop(line.turns)
                line.listed.remove(namespace)
                if not tickets:
                    del line.waiting[namespace]
            elif served != (latest := self._served.get(namespace, 0)):
                heapq.heapreplace(line.turns, (latest, namespace))
            else:
                return tickets[0]
        return None

    def _sweep(self) -> None:
        self._withdrawn = 0
        for line in self._lines:
            for tickets in line.waiting.values():
                tickets[:] = sorted(ticket for ticket in tickets if self._tickets.get(ticket[3]) is ticket)


def halts(failures: Counter[str], limits: Limits) -> tuple[frozenset[str], bool]:
    """From the standing failures in each namespace: the namespaces that are held, and whether all are."""
    most = limits.max_failed_rollouts
    return frozenset(namespace for namespace, count in failures.items() if count >= most), len(failures) >= most
