"""Which workloads of each wave are due, restarting or failed."""

import itertools

from msgspec import Struct

from ticker.core.objects.workload import Workload


class Wave(Struct, gc=False):
    """The workloads of one namespace that set one `wave`."""

    members: int = 0
    moving: dict[str, str] = {}
    stuck: dict[str, str] = {}
    """With `moving`, the names by uid of those that higher waves wait for."""

    def state(self) -> tuple[bool, bool]:
        return bool(self.moving), bool(self.stuck)

    def names(self, most: int) -> tuple[list[str], int]:
        """Some of those, and how many there are."""
        found = itertools.islice(itertools.chain(self.stuck.values(), self.moving.values()), most)
        return sorted(found), len(self.moving) + len(self.stuck)


class WaveBoard:
    """The waves of every namespace. A workload that sets none is not on it."""

    def __init__(self) -> None:
        self._waves: dict[str, dict[int, Wave]] = {}
        self._places: dict[str, int] = {}

    def __bool__(self) -> bool:
        return bool(self._places)

    def __contains__(self, namespace: str) -> bool:
        return namespace in self._waves

    def put(self, workload: Workload, number: int | None, *, owed: bool = False, moving: bool = False) -> bool:
        """True if higher waves may now get another answer."""
        uid, waves = workload.uid, self._waves.setdefault(workload.namespace, {})
        concerned = {each for each in (self._places.get(uid), number) if each is not None}
        before = [waves.setdefault(each, Wave()).state() for each in concerned]
        if (earlier := self._places.pop(uid, None)) is not None:
            wave = waves[earlier]
            wave.members -= 1
            (wave.moving if uid in wave.moving else wave.stuck).pop(uid, None)
        if number is not None:
            self._places[uid], wave = number, waves[number]
            wave.members += 1
            if owed:
                (wave.moving if moving else wave.stuck)[uid] = workload.name
        changed = before != [waves[each].state() for each in concerned]
        for each in concerned:
            if not waves[each].members:
                del waves[each]
        if not waves:
            del self._waves[workload.namespace]
        return changed

    def is_owed(self, workload: Workload) -> bool:
        number = self._places.get(workload.uid)
        wave = None if number is None else self._waves[workload.namespace][number]
        return wave is not None and (workload.uid in wave.moving or workload.uid in wave.stuck)

    def below(self, workload: Workload, number: int) -> list[tuple[int, Wave]]:
        """Lowest first. The wave that the workload itself has just left is not among them."""
        waves, own = self._waves.get(workload.namespace, {}), self._places.get(workload.uid)
        return [
            (each, waves[each])
            for each in sorted(waves)
            if each < number and not (each == own and waves[each].members == 1)
        ]

    def copy(self) -> "WaveBoard":
        other = WaveBoard()
        other._places = dict(self._places)
        for namespace, waves in self._waves.items():
            other._waves[namespace] = {n: Wave(w.members, dict(w.moving), dict(w.stuck)) for n, w in waves.items()}
        return other
