"""What must hold a restart back, however due it is."""

from collections.abc import Iterable, Iterator

from soak.check.life import Life
from soak.check.log import Json, instant
from soak.check.settings import Policy, matches, seconds
from soak.check.snapshot import Snapshot
from soak.check.surroundings import Surroundings
from soak.check.tolerances import ROUNDING


def on_workload(life: Life, policy: Policy, time: float) -> Iterator[str]:
    now = life.now
    if not policy.valid:
        yield "invalid setting"
    if now.suspended(time):
        yield "suspended"
    if now.spec.get("paused"):
        yield "paused"
    if now.wanted == 0:
        yield "at zero"
    elif now.most_unavailable >= now.wanted and not policy.allow_downtime:
        yield "would go fully down"
    if life.rolling:
        yield "failed" if now.past_deadline else "mid-rollout"
    elif now.wanted - now.available > now.most_unavailable:
        yield "unhealthy"


def around(now: Snapshot, surroundings: Surroundings, time: float, stamp: float) -> Iterator[str]:
    """Only what ticker cannot have missed. A restart stamped just before a freeze begins can arrive just after."""
    if surroundings.emergency_stop(time):
        yield "emergency stop"
    if all(_frozen(config, now, stamp) and _frozen(config, now, time) for config in surroundings.configs(time)):
        yield "frozen"
    if all(budget_holds(now, surroundings, surroundings.horizon("poddisruptionbudgets", time))):
        yield "budget exhausted"


def outside_windows(policies: list[Policy], time: float, stamp: float) -> bool:
    """A restart that is decided as a window closes is stamped, and arrives, a moment later."""
    return not any(policy.is_open(stamp - ROUNDING) or policy.is_open(time) for policy in policies)


def budget_holds(now: Snapshot, surroundings: Surroundings, since: float) -> list[bool]:
    """For each state of its budget from `since` on. A rollout that only surges cannot lower availability."""
    if not now.most_unavailable:
        return [False]
    return surroundings.budget_exhausted(now.metadata["namespace"], now.spec["template"]["metadata"]["labels"], since)


def in_flight(lives: Iterable[Life], configs: list[Json], time: float) -> list[Life]:
    timeout = min(seconds(config.get("limits", {}).get("rolloutTimeout", "30m")) for config in configs)
    return [life for life in lives if life.in_flight and not life.deleted and time < life.restarted + timeout]


def standing_failures(lives: Iterable[Life], surroundings: Surroundings, time: float) -> list[Life]:
    """Only those that any leader must know of. A kill can lose the status with which one recovered."""
    if surroundings.awaiting_census:
        return []
    return [
        life
        for life in lives
        if life.failed is not None and not life.deleted and life.failed < surroundings.horizon(life.now.resource, time)
    ]


def _frozen(config: Json, now: Snapshot, time: float) -> bool:
    return any(
        instant(freeze["from"]) <= time < instant(freeze["until"]) and matches(freeze.get("match", {}), now.metadata)
        for freeze in config.get("freezes", [])
    )
