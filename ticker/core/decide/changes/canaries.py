"""Who has tried a change, and how that went. All of it comes from records, so a new leader knows it too."""

from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct

from ticker.core.objects.references import Reference
from ticker.core.values.multimap import Multimap


class Stage(StrEnum):
    """The values of the record's `trial`, and one more."""

    RUNNING = "running"
    CURING = "curing"
    """It is running, and the restart before it had failed."""
    FAILED = "failed"
    PASSED = "passed"
    NEXT = "next"
    """It failed, the data has changed since, and nothing holds it. This is never stored."""


class Trial(Struct, frozen=True, gc=False):
    """One workload's part in changes."""

    name: str
    references: tuple[Reference, ...]
    tags: tuple[str, ...]
    stages: tuple[str, ...]
    """One for each tag."""
    restarted: float


class Canaries:
    """The trials, found by the namespace and tag of an object."""

    def __init__(self) -> None:
        self._trials: dict[str, Trial] = {}
        self._uids = Multimap()

    def __bool__(self) -> bool:
        return bool(self._trials)

    def put(self, namespace: str, uid: str, trial: Trial | None) -> tuple[str, ...]:
        """Returns the tags for which that has changed anything."""
        before = self._trials.pop(uid, None)
        if trial:
            self._trials[uid] = trial
        if before == trial:
            return ()
        old, new = before.tags if before else (), trial.tags if trial else ()
        self._uids.move(namespace, uid, old, new)
        return old + new

    def of(self, namespace: str, tag: str, but: str) -> Iterator[tuple[Trial, str]]:
        """Each with its stage."""
        trials = (self._trials[uid] for uid in self._uids.of(tag, namespace) if uid != but)
        return ((trial, trial.stages[trial.tags.index(tag)]) for trial in trials)

    def copy(self) -> "Canaries":
        other = Canaries()
        other._trials, other._uids = dict(self._trials), self._uids.copy()
        return other
