"""What a measurement yields: figures, each with its samples, and perhaps a comparison and a target."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

HEADLINE = 10_000
"""The size at which the targets are set."""


@dataclass(frozen=True)
class Target:
    bound: float
    of_ratio: bool = False
    at_least: bool = False
    any_size: bool = False
    size: int = HEADLINE


@dataclass(frozen=True)
class Figure:
    measure: str
    size: int | None
    value: float
    unit: str
    samples: Sequence[float] = ()
    other: "Figure | None" = None
    target: Target | None = None
    note: str = ""

    @property
    def ratio(self) -> float | None:
        return self.value / self.other.value if self.other and self.other.value > 0 else None

    @property
    def met(self) -> bool | None:
        """None where no target applies."""
        target = self.target
        if target is None or not (target.any_size or self.size == target.size):
            return None
        value = self.ratio if target.of_ratio else self.value
        if value is None:
            return None
        return value >= target.bound if target.at_least else value <= target.bound


def median(
    measure: str,
    size: int | None,
    samples: Sequence[float],
    unit: str,
    other: Figure | None = None,
    target: Target | None = None,
    note: str = "",
) -> Figure:
    return Figure(measure, size, statistics.median(samples), unit, samples, other, target, note)


def percentile(samples: Sequence[float], percent: float) -> float:
    """By nearest rank, so always a value that was seen."""
    return sorted(samples)[max(0, math.ceil(len(samples) * percent / 100) - 1)]


def delays(measure: str, size: int, seconds: Sequence[float], p99: float, note: str = "") -> list[Figure]:
    samples = [each * 1000 for each in seconds]
    counted = "; ".join(filter(None, [f"of {len(samples):,}", note]))
    return [
        median(f"{measure}, p50", size, samples, "ms"),
        Figure(f"{measure}, p99", size, percentile(samples, 99), "ms", target=Target(p99), note=counted),
    ]


def lateness(measure: str, size: int, seconds: Sequence[float], note: str = "") -> list[Figure]:
    earliest = Figure(f"{measure}, earliest", size, min(seconds) * 1000, "ms", target=Target(0, at_least=True))
    return [*delays(measure, size, seconds, 20, note), earliest]
