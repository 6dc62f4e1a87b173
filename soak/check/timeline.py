"""A value that changes, for asking what someone who lags behind may still believe."""

import math
from collections import deque
from typing import Generic, TypeVar

T = TypeVar("T")


class Timeline(Generic[T]):
    def __init__(self, first: T) -> None:
        self._changes = deque([(-math.inf, first)], maxlen=1000)

    @property
    def now(self) -> T:
        return self._changes[-1][1]

    def set(self, time: float, value: T) -> bool:
        """Returns whether that is a change."""
        if changes := value != self.now:
            self._changes.append((time, value))
        return changes

    def since(self, time: float) -> list[T]:
        """Every value that it has had from `time` on, newest first."""
        values = []
        for changed, value in reversed(self._changes):
            values.append(value)
            if changed <= time:
                break
        return values
