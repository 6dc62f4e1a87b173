"""The jobs that wait for a worker and need no slot, which is all but a first try at a restart."""

from collections import OrderedDict
from collections.abc import Callable
from enum import IntEnum

MOST_PASSED_OVER = 4
"""After this many jobs that were due, bookkeeping gets one, so that a flood of resyncs cannot starve it."""
MOST_OUTCOMES = 200
"""With no cap to speak of, restarts would go first until every workload had an unwritten outcome in memory."""


class Urgency(IntEnum):
    """Lower goes first. From FIRST_RESYNC on it is bookkeeping, which gets only what is spare."""

    FREES_A_SLOT = 0
    DUE = 1
    FIRST_RESYNC = 2
    UPKEEP = 3


class Backlog:
    """The keys that need work. Namespaces take turns, so that a busy one cannot use up the write rate."""

    def __init__(self) -> None:
        self._lines = [OrderedDict[str, OrderedDict[str, None]]() for _ in Urgency]
        self._passed_over = self._outcomes = 0

    def __bool__(self) -> bool:
        return any(self._lines)

    def add(self, namespace: str, key: str, urgency: Urgency) -> None:
        keys = self._lines[urgency].setdefault(namespace, OrderedDict())
        if urgency is Urgency.FREES_A_SLOT and key not in keys:
            self._outcomes += 1
        keys[key] = None

    def outcomes_pile_up(self) -> bool:
        return self._outcomes > MOST_OUTCOMES

    def pop(self, has_room: Callable[[str], bool], *, spare: bool) -> tuple[str, str] | None:
        """The namespace and key of the next job. Without `spare`, bookkeeping goes only if it is being starved."""
        frees, due, *bookkeeping = self._lines
        if self._passed_over >= MOST_PASSED_OVER:
            lines = [frees, *bookkeeping, due]
        else:
            lines = self._lines if spare else [frees, due]
        for line in lines:
            for namespace in filter(has_room, line):
                if line is frees:
                    self._outcomes -= 1
                else:
                    self._passed_over = self._passed_over + 1 if line is due and any(bookkeeping) else 0
                key, _ = line[namespace].popitem(last=False)
                if line[namespace]:
                    line.move_to_end(namespace)
                else:
                    del line[namespace]
                return namespace, key
        return None
