"""Which workloads of each wave are due, restarting or failed."""

import itertools

from msgspec import Struct

from ticker.core.objects.workload import Workload


class Wave(Struct, gc=False):
    """The workloads of one namespace that set one `wave`."""

    members: int = 0
    moving: dict[str, str] = {}
    stuck: dict[str, str] = {}
    """`moving` and `stuck` have the names, by uid, of the workloads that higher waves wait for."""

    def is_owed(self) -> bool:
        return bool(self.moving or self.stuck)

    def names(self, most: int) -> tuple[list[str], int]:
        """Up to `most` names of the workloads that higher waves wait for, and how many there are in all."""
        found = itertools.islice(itertools.chain(self.stuck.values(), self.moving.values()), most)
        return sorted(found), len(self.moving) + len(self.stuck)


class WaveBoard:
    """The waves of every namespace. A workload that sets none is not on it."""

    def __init__(self) -> None:
        self._waves: dict[str, dict[int, Wave]] = {}
        self._places: dict[str, int] = {}
        self._lowest: dict[str, int] = {}
        """By namespace: the lowest wave that anyone waits for."""

    def __bool__(self) -> bool:
        return bool(self._places)

    def __contains__(self, namespace: str) -> bool:
        return namespace in self._waves

    def put(self, workload: Workload, number: int | None, *, owed: bool = False, moving: bool = False) -> bool:
        """True if higher waves may now get another answer."""
        uid, waves = workload.uid, self._waves.setdefault(workload.namespace, {})
        concerned = {each for each in (self._places.get(uid), number) if each is not None}
        before = (found := self.lowest(workload.namespace)) and (found[0], bool(found[1].moving))
        for each in concerned:
            waves.setdefault(each, Wave())
        if (earlier := self._places.pop(uid, None)) is not None:
            wave = waves[earlier]
            wave.members -= 1
            (wave.moving if uid in wave.moving else wave.stuck).pop(uid, None)
        if number is not None:
            self._places[uid], wave = number, waves[number]
            wave.members += 1
            if owed:
                (wave.moving if moving else wave.stuck)[uid] = workload.name
        for each in concerned:
            if not waves[each].members:
                del waves[each]
        if not waves:
            del self._waves[workload.namespace]
        lowest = self._lowest.pop(workload.namespace, None)
        if lowest is not None and lowest in waves and waves[lowest].is_owed():
            self._lowest[workload.namespace] = min(lowest, number) if owed and number is not None else lowest
        elif (lowest is not None or owed) and (numbers := [each for each, wave in waves.items() if wave.is_owed()]):
            self._lowest[workload.namespace] = min(numbers)
        return before != ((found := self.lowest(workload.namespace)) and (found[0], bool(found[1].moving)))

    def lowest(self, namespace: str) -> tuple[int, Wave] | None:
        number = self._lowest.get(namespace)
        return None if number is None else (number, self._waves[namespace][number])

    def is_owed(self, workload: Workload) -> bool:
        number = self._places.get(workload.uid)
        wave = None if number is None else self._waves[workload.namespace][number]
        return wave is not None and (workload.uid in wave.moving or workload.uid in wave.stuck)

    def has_lower(self, namespace: str, number: int) -> bool:
        return any(each < number for each in self._waves.get(namespace, ()))

    def copy(self) -> "WaveBoard":
        other = WaveBoard()
        other._places, other._lowest = dict(self._places), dict(self._lowest)
        for namespace, waves in self._waves.items():
            other._waves[namespace] = {n: Wave(w.members, dict(w.moving), dict(w.stuck)) for n, w in waves.items()}
        return other
