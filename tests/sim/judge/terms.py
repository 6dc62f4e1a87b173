"""What ticker was told to do, in the judge's own words."""

from dataclasses import dataclass, field

GRACE = 5.0
"""How stale ticker's knowledge may be: a late watch, a look that is still fresh, and a job on its way."""


@dataclass
class Policy:
    """Of one workload. Times are in seconds."""

    method: str = "rollout"
    follows: bool = False
    interval: float | None = None
    cron: int | None = None
    """At each multiple of this."""
    starting_deadline: int = 3600
    windows: list = field(default_factory=list)
    """Pairs of instants. With none it may start at any time."""
    wave: int | None = None
    allow_downtime: bool = False
    require_healthy: bool = True


@dataclass
class Terms:
    cap: int
    namespace_cap: int | None
    timeout: int
    stable_time: int
    policies: dict = field(default_factory=dict)
    """By the workload's name."""
    freezes: list = field(default_factory=list)
