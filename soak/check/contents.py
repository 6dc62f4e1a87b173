"""The data of the ConfigMaps and Secrets that pods use, and when it changed."""

from collections import defaultdict
from dataclasses import dataclass

from soak.check.life import Life
from soak.check.log import Json, Key, Write
from soak.check.timeline import Timeline


@dataclass(frozen=True)
class Change:
    """A new value in one key."""

    source: Key
    key: str
    received: float
    answered: float


class Contents:
    def __init__(self) -> None:
        self._data: dict[Key, Json] = {}
        self._present: dict[Key, Timeline[bool]] = {}
        self._changes: dict[Key, list[Change]] = defaultdict(list)

    def see(self, write: Write) -> None:
        self._present.setdefault(write.key, Timeline(False)).set(write.answered, bool(write.stored))
        if write.stored:
            data = write.stored.get("data", {})
            before, self._data[write.key] = self._data.get(write.key, data), data
            for key in (key for key in data if data[key] != before.get(key)):
                self._changes[write.key].append(Change(write.key, key, write.received, write.answered))

    def followed_by(self, life: Life) -> list[Change]:
        """The changes that make it due."""
        return [change for change in self.used_by(life) if change.source[0] in life.policy.follows]

    def used_by(self, life: Life) -> list[Change]:
        """The changes that its pods would load, oldest first. A workload of the soak uses one object at most."""
        return [
            change
            for (resource, name), key in life.now.references.items()
            for change in self._changes[resource, life.namespace, name]
            if change.key == key
        ]

    def edits(self, source: Key) -> list[float]:
        """When any key changed."""
        return [change.answered for change in self._changes[source]]

    def absent(self, source: Key, since: float) -> bool:
        return source not in self._present or not any(self._present[source].since(since))
