"""Whose turn it is when a slot is free.

Restarts whose trigger `goes_first`, as a cron does, have a line of their own. In each line namespaces take turns, and
within a namespace the workload that is longest without a restart goes first. Those that join the first line after
another restart was passed over wait for that one, or a cron of every minute would starve everybody else.
"""

import heapq

from msgspec import Struct

from ticker.core.decide.slots import Slots
from ticker.core.objects.workload import Workload
from ticker.core.policy.settings import Limits

_AFTER_ANY_INSTANT = 1 << 40


class _Ticket(Struct, frozen=True, order=True, gc=False):
    """One workload's place in a line. Tickets sort in the order of their turns."""

    restarted: float
    name: str
    kind: str
    uid: str
    arrival: int
    first: bool


class _Line:
    """A heap of tickets for each namespace, and a heap of the namespaces by when each last had a turn."""

    def __init__(self) -> None:
        self.waiting: dict[str, list[_Ticket]] = {}
        self.turns: list[tuple[float, str]] = []
        self.listed: set[str] = set()


class Admission:
    """The lines of workloads that are due and wait for a slot."""

    def __init__(self, limits: Limits) -> None:
        self.slots = Slots(limits)
        self._tickets: dict[str, _Ticket] = {}
        self._lines = (_Line(), _Line())
        self._served: dict[str, float] = {}
        self._count = _AFTER_ANY_INSTANT
        self._withdrawn = 0
        self._passed_over: int | None = None

    def __len__(self) -> int:
        return len(self._tickets)

    def __contains__(self, uid: str) -> bool:
        return uid in self._tickets

    def retune(self, limits: Limits) -> None:
        self.slots.limits = limits
        for namespace in {*self._lines[0].waiting, *self._lines[1].waiting}:
            self._list(namespace)

    def remember(self, namespace: str, restarted: float) -> None:
        """Take the order of namespaces from a record. Any turn that this process gave counts as later."""
        if restarted > self._served.get(namespace, 0):
            self._served[namespace] = restarted

    def forget_namespace(self, namespace: str) -> None:
        self._served.pop(namespace, None)
        self.slots.narrowed.discard(namespace)

    def narrow(self, namespace: str, narrowed: bool) -> None:
        if narrowed:
            self.slots.narrowed.add(namespace)
        elif namespace in self.slots.narrowed:
            self.slots.narrowed.remove(namespace)
            self._list(namespace)

    def join(self, workload: Workload, restarted: float, first: bool) -> None:
        known = self._tickets.get(workload.uid)
        if known is None or known.first != first:
            self._count += 1
            ticket = _Ticket(restarted, workload.name, workload.kind.name, workload.uid, self._count, first)
            self._tickets[workload.uid] = ticket
            heapq.heappush(self._lines[first].waiting.setdefault(workload.namespace, []), ticket)
            self._list(workload.namespace)

    def leave(self, uid: str) -> None:
        if self._tickets.pop(uid, None):
            self._withdrawn += 1
            if self._withdrawn > 1000 + len(self._tickets):
                self._sweep()

    def next(self) -> str | None:
        """The uid whose turn it is. It stays first until it takes its slot or leaves."""
        if not self._tickets or self.slots.all_taken():
            return None
        other, first = self._head(self._lines[False]), self._head(self._lines[True])
        if other is None:
            self._passed_over = None
        elif first is None or (self._passed_over is not None and first.arrival > self._passed_over):
            return other.uid
        elif self._passed_over is None:
            self._passed_over = self._count
        return first.uid if first else None

    def take(self, workload: Workload) -> None:
        if ticket := self._tickets.pop(workload.uid, None):
            self._count += 1
            self._served[workload.namespace] = self._count
            if not ticket.first:
                self._passed_over = None
        self.slots.take(workload)

    def release(self, uid: str) -> None:
        if (namespace := self.slots.release(uid)) is not None:
            self._list(namespace)

    def _list(self, namespace: str) -> None:
        for line in self._lines:
            if namespace in line.waiting and namespace not in line.listed:
                line.listed.add(namespace)
                heapq.heappush(line.turns, (self._served.get(namespace, 0), namespace))

    def _head(self, line: _Line) -> _Ticket | None:
        while line.turns:
            served, namespace = line.turns[0]
            tickets = line.waiting[namespace]
            while tickets and self._tickets.get(tickets[0].uid) is not tickets[0]:
                heapq.heappop(tickets)
            if not tickets or self.slots.namespace_full(namespace):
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
        """Tickets of workloads that left stay in their heaps until they come up, or until this."""
        self._withdrawn = 0
        for line in self._lines:
            for tickets in line.waiting.values():
                tickets[:] = sorted(ticket for ticket in tickets if self._tickets.get(ticket.uid) is ticket)
