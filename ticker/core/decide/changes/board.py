"""Where each workload stands on each new value. All of it comes from records, so a new leader knows it too."""

from collections import Counter
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from ticker.core.objects.references import Reference
from ticker.core.objects.workload import Workload


class Stage(StrEnum):
    """What a workload has to do with a value."""

    WAITING = "waiting"
    """The workload's pods lack the value, or it waits for the result of another workload's trial."""
    NEXT = "next"
    """The workload was the canary before, and is about to try again."""
    TRYING = "trying"
    UNDECIDED = "undecided"
    """The workload has tried the value, and its pods neither proved nor refuted it."""
    FAILED = "failed"
    PROVED = "proved"


class Stance(NamedTuple):
    """One stage of one value. Workloads with equal stances form a group, so the size of a group costs nothing."""

    tag: str
    stage: Stage
    reference: Reference
    data: bytes | None = None
    """The hashes of the keys in use, which show when a stance is about older data. None if the object is unread."""
    whole: bytes | None = None
    """The hashes of all the object's keys, which identify the same value in other namespaces."""
    together: tuple[tuple[Reference, bytes | None], ...] = ()
    """Of a failure: the other values of the same trial. New data in any of them may be the fix."""


_Copy = tuple[str, bytes | None]
"""A value in any namespace: the object's name, and its data."""


class Board:
    """For each ConfigMap or Secret with new data: which workloads wait for it, try it, or have a verdict on it."""

    def __init__(self) -> None:
        self._members: dict[str, tuple[Stance, ...]] = {}
        self._groups: dict[str, dict[str, dict[Stance, dict[str, str]]]] = {}
        """By namespace, tag and stance: the names of the workloads, by uid."""
        self._failures: dict[_Copy, dict[str, tuple[str, float]]] = {}
        """For each value, by the uid of a workload that failed with it: the namespace and time of that failure."""
        self._proofs: Counter[_Copy] = Counter()

    def __contains__(self, namespace: str) -> bool:
        return namespace in self._groups

    def put(self, workload: Workload, stances: tuple[Stance, ...], failed_at: float = 0.0) -> list[Stance]:
        """Replace a workload's stances. Returns those added or removed that may change another workload's decision."""
        before = self._members.pop(workload.uid, ())
        if stances:
            self._members[workload.uid] = stances
        added = [each for each in stances if each not in before and self._add(workload, each, failed_at)]
        return added + [each for each in before if each not in stances and self._remove(workload, each)]

    def groups(self, namespace: str, tag: str) -> Mapping[Stance, Mapping[str, str]]:
        return self._groups.get(namespace, {}).get(tag, {})

    def failures(self, name: str, whole: bytes | None, but: str = "") -> list[float]:
        """When the value last failed in each namespace other than `but`, newest first."""
        latest: dict[str, float] = {}
        for namespace, at in self._failures.get((name, whole), {}).values():
            latest[namespace] = max(at, latest.get(namespace, 0.0))
        latest.pop(but, None)
        return sorted(latest.values(), reverse=True)

    def is_proved_anywhere(self, name: str, whole: bytes | None) -> bool:
        return (name, whole) in self._proofs

    def copy(self) -> "Board":
        """The copy has no failures and proofs across namespaces, which only the controller can compare."""
        other = Board()
        other._members = dict(self._members)
        for namespace, tags in self._groups.items():
            other._groups[namespace] = {
                tag: {stance: dict(names) for stance, names in groups.items()} for tag, groups in tags.items()
            }
        return other

    def _add(self, workload: Workload, stance: Stance, failed_at: float) -> bool:
        groups = self._groups.setdefault(workload.namespace, {}).setdefault(stance.tag, {})
        group = groups.setdefault(stance, {})
        group[workload.uid] = workload.name
        value = stance.reference.name, stance.whole
        if stance.whole is not None and stance.stage is Stage.FAILED:
            self._failures.setdefault(value, {})[workload.uid] = workload.namespace, failed_at
        elif stance.whole is not None and stance.stage is Stage.PROVED:
            self._proofs[value] += 1
        # Only the first two members are news: a workload looks for others in a group, and does not count itself.
        return len(group) <= 2

    def _remove(self, workload: Workload, stance: Stance) -> bool:
        tags = self._groups[workload.namespace]
        group = tags[stance.tag][stance]
        del group[workload.uid]
        if not group:
            del tags[stance.tag][stance]
        if not tags[stance.tag]:
            del tags[stance.tag]
        if not tags:
            del self._groups[workload.namespace]
        value = stance.reference.name, stance.whole
        if stance.stage is Stage.FAILED and (failures := self._failures.get(value)):
            failures.pop(workload.uid, None)
            if not failures:
                del self._failures[value]
        elif stance.stage is Stage.PROVED and value in self._proofs:
            self._proofs[value] -= 1
            if not self._proofs[value]:
                del self._proofs[value]
        return len(group) <= 1
