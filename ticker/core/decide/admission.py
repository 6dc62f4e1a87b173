"""Whose turn it is when a slot is free.

There is a line for each rank of trigger: crons, requests, changes, intervals. Within a line the starts alternate
between turns of namespaces, which is fair to small ones, and the workload that is longest without a restart, which is
fair to large ones. Once a lower line has been passed over, newcomers to a higher line wait until the head of the lower
one has started. Otherwise a cron of every minute would starve everybody else.
"""

import heapq

from msgspec import Struct

from ticker.core.decide.slots import Slots
from ticker.core.decide.triggers import TRIGGERS
from ticker.core.objects.workload import Workload
from ticker.core.policy.settings import Limits
from ticker.core.values.durations import NEVER

_AFTER_ANY_INSTANT = 1 << 40


class _Ticket(Struct, frozen=True, order=True, gc=False):
    """One workload's place in a line. Tickets sort in the order of their turns."""

    restarted: float
    name: str
    kind: str
    uid: str
    arrival: int
    rank: int


class _Order:
    """Namespaces in a heap. An entry whose key is no longer the namespace's is skipped when it comes up."""

    def __init__(self) -> None:
        self.heap: list[tuple[float, str]] = []
        self.keys: dict[str, float] = {}

    def add(self, namespace: str, key: float) -> None:
        if key < self.keys.get(namespace, NEVER):
            self.keys[namespace] = key
            heapq.heappush(self.heap, (key, namespace))


class _Line:
    """A heap of tickets for each namespace, and the namespaces by their last turn and by their oldest ticket."""

    def __init__(self) -> None:
        self.waiting: dict[str, list[_Ticket]] = {}
        self.by_turn, self.by_age = _Order(), _Order()
        self.starts = 0
        self.passed_over = NEVER
        """The count of arrivals when a line of higher priority first went before this one."""


class Admission:
    """The lines of workloads that are due and wait for a slot."""

    def __init__(self, limits: Limits) -> None:
        self.slots = Slots(limits)
        self._tickets: dict[str, _Ticket] = {}
        self._lines = [_Line() for _ in range(1 + max(trigger.rank for trigger in TRIGGERS))]
        self._served: dict[str, float] = {}
        self._count = _AFTER_ANY_INSTANT
        self._withdrawn = 0

    def __len__(self) -> int:
        return len(self._tickets)

    def __contains__(self, uid: str) -> bool:
        return uid in self._tickets

    def retune(self, limits: Limits, *, shared: bool) -> None:
        if (limits, shared) != (self.slots.limits, self.slots.shared):
            self.slots.limits, self.slots.shared = limits, shared
            for namespace in {namespace for line in self._lines for namespace in line.waiting}:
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

    def join(self, workload: Workload, restarted: float, rank: int) -> None:
        known = self._tickets.get(workload.uid)
        if known is None or known.rank != rank:
            self._count += 1
            ticket = _Ticket(restarted, workload.name, workload.kind.name, workload.uid, self._count, rank)
            self._tickets[workload.uid] = ticket
            heapq.heappush(self._lines[rank].waiting.setdefault(workload.namespace, []), ticket)
            self._list(workload.namespace)

    def leave(self, uid: str) -> None:
        if self._tickets.pop(uid, None):
            self._withdrawn += 1
            if self._withdrawn > 1000 + len(self._tickets):
                self._sweep()

    def next(self) -> str | None:
        """The uid of the workload whose turn it is. That workload stays first until it takes its slot or leaves."""
        if not self._tickets or self.slots.all_taken():
            return None
        chosen = None
        for line in self._lines:
            if not line.waiting or (head := self._head(line)) is None:
                line.passed_over = NEVER
            elif chosen is None or chosen.arrival > line.passed_over:
                chosen = head
            else:
                line.passed_over = min(line.passed_over, self._count)
        return chosen.uid if chosen else None

    def take(self, workload: Workload) -> None:
        if ticket := self._tickets.pop(workload.uid, None):
            line = self._lines[ticket.rank]
            self._served[workload.namespace] = self._count = self._count + 1
            line.starts, line.passed_over = line.starts + 1, NEVER
        self.slots.take(workload)

    def release(self, uid: str) -> None:
        if (namespace := self.slots.release(uid)) is not None:
            self._list(namespace)

    def _list(self, namespace: str) -> None:
        for line in self._lines:
            if tickets := line.waiting.get(namespace):
                line.by_turn.add(namespace, self._served.get(namespace, 0))
                line.by_age.add(namespace, tickets[0].restarted)

    def _head(self, line: _Line) -> _Ticket | None:
        order = line.by_age if line.starts % 2 else line.by_turn
        while order.heap:
            key, namespace = order.heap[0]
            tickets = line.waiting.get(namespace)
            while tickets and self._tickets.get(tickets[0].uid) is not tickets[0]:
                heapq.heappop(tickets)
            if order.keys.get(namespace) != key:
                heapq.heappop(order.heap)
            elif not tickets or self.slots.namespace_full(namespace):
                del order.keys[heapq.heappop(order.heap)[1]]
                if not tickets:
                    line.waiting.pop(namespace, None)
            elif key != (latest := tickets[0].restarted if order is line.by_age else self._served.get(namespace, 0)):
                order.keys[namespace] = latest
                heapq.heapreplace(order.heap, (latest, namespace))
            else:
                return tickets[0]
        return None

    def _sweep(self) -> None:
        """Drop the tickets of workloads that have left, which otherwise stay in their heaps until they come up."""
        self._withdrawn = 0
        for line in self._lines:
            for tickets in line.waiting.values():
                tickets[:] = sorted(ticket for ticket in tickets if self._tickets.get(ticket.uid) is ticket)
            # One of the two orders may go unread for long, and would keep namespaces that are gone.
            line.by_turn, line.by_age = _Order(), _Order()
        for namespace in {namespace for line in self._lines for namespace in line.waiting}:
            self._list(namespace)
