"""What must hold a restart back, however due it is."""

from collections.abc import Iterator

from soak.check.life import Life
from soak.check.log import Json, instant
from soak.check.scene import Scene
from soak.check.settings import Policy, matches
from soak.check.snapshot import Snapshot
from soak.check.surroundings import Surroundings
from soak.check.tolerances import ROUNDING

PASSED_BY_A_REPAIR = {"failed", "mid-rollout", "unhealthy", "no room", "would go fully down"}


def by_design(now: Snapshot, policy: Policy, time: float) -> Iterator[str]:
    """What its settings and its spec say."""
    if not policy.valid:
        yield "invalid setting"
    if now.suspended(time) or policy.suspended:
        yield "suspended"
    if now.spec.get("paused"):
        yield "paused"
    if now.wanted == 0:
        yield "at zero"
    elif (1 if policy.evicts else now.most_unavailable) >= now.wanted and not policy.allow_downtime:
        yield "would go fully down"


def on_workload(life: Life, policy: Policy, time: float) -> Iterator[str]:
    now = life.now
    yield from by_design(now, policy, time)
    if life.rolling:
        yield "failed" if now.past_deadline else "mid-rollout"
    elif now.down > _tolerated(now, policy):
        yield "unhealthy"


def around(now: Snapshot, surroundings: Surroundings, time: float, stamp: float) -> Iterator[str]:
    """Only what ticker cannot have missed. A restart stamped just before a freeze begins can arrive just after."""
    if surroundings.emergency_stop(time):
        yield "emergency stop"
    if all(_frozen(config, now, stamp) and _frozen(config, now, time) for config in surroundings.configs(time)):
        yield "frozen"


def outside_windows(policies: list[Policy], time: float, stamp: float) -> bool:
    """A restart that is decided as a window closes is stamped, and arrives, a moment later."""
    return not any(policy.is_open(stamp - ROUNDING) or policy.is_open(time) for policy in policies)


def standing_failures(scene: Scene, time: float) -> list[Life]:
    """Only those that any leader must know of. A kill can lose the status with which one recovered."""
    if scene.surroundings.awaiting_census:
        return []
    return [life for life in scene.managed() if _has_failed(life, scene, time)]


def _has_failed(life: Life, scene: Scene, time: float) -> bool:
    horizon = scene.surroundings.horizon_of(life.now, time)
    if life.failed is None or max(life.failed, life.retuned) >= horizon or scene.surroundings.upset(horizon, time):
        return False
    pods = scene.pods.ever_of(life)
    if life.last and life.last.evicts:
        return any(pod.born + ROUNDING > life.restarted and pod.up > time and pod.ending > time for pod in pods)
    # A rollout that waits for old pods within their grace period is left to Kubernetes, and is no failure.
    return not any(pod.ending < time and life.failed < min(pod.removed, pod.grace_ends) for pod in pods)


def _tolerated(now: Snapshot, policy: Policy) -> int:
    """How many of its pods may be down."""
    if policy.evicts:
        return now.evicted_at_once - 1
    return now.most_unavailable if now.resource == "deployments" else max(0, now.most_unavailable - 1)


def _frozen(config: Json, now: Snapshot, time: float) -> bool:
    return any(
        instant(freeze["from"]) <= time < instant(freeze["until"]) and matches(freeze.get("match", {}), now.metadata)
        for freeze in config.get("freezes", [])
    )
