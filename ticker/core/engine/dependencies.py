"""Which workloads to decide again when an outside input, such as a budget, changes."""

from collections.abc import Iterable


class Dependencies:
    """The workloads whose last decision read each input. An input goes by a key, such as an object's uid."""

    def __init__(self) -> None:
        self._readers: dict[str, dict[str, None]] = {}

    def move(self, uid: str, before: tuple[str, ...], after: tuple[str, ...]) -> None:
        """The workload now depends on the keys `after`, in place of `before`."""
        for key in before:
            self._readers[key].pop(uid, None)
        for key in after:
            self._readers.setdefault(key, {})[uid] = None
        for key in before:
            if not self._readers.get(key):
                self._readers.pop(key, None)

    def of(self, key: str) -> Iterable[str]:
        return self._readers.get(key, ())
