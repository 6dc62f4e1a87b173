"""Restarts for changes: one for each, none without one, and the canary first."""

import math

from soak.check.contents import Change
from soak.check.life import Life
from soak.check.scene import Scene, Start
from soak.check.tolerances import ROUNDING

IN_AN_HOUR = 3


def is_due(life: Life, scene: Scene, time: float) -> bool:
    """A key that it uses has changed since it opted in, that has had time to settle, and a pod is from before."""
    oldest = min((pod.born for pod in scene.pods.of(life)), default=math.inf)
    for change in scene.contents.followed_by(life):
        known_late = life.opted_in_at is not None and change.answered > life.opted_in_at
        if (
            known_late
            and oldest <= _dated(life, change, scene, time)
            and time >= change.received + life.policy.settle - ROUNDING
        ):
            return True
    return False


def may_cure(life: Life, scene: Scene) -> bool:
    """Its last restart did not complete, and a change has come that this may not have known of."""
    if not (last := life.last) or last.outcome == "completed":
        return False
    return any(not _is_taken_up(life, change) for change in scene.contents.followed_by(life))


def surely_tried(start: Start, causes: set[str], scene: Scene) -> Change | None:
    """The change that a restart is for, if nothing else was due and ticker must have known of the newest."""
    changes = scene.contents.followed_by(start.life)
    if causes != {"change"} or changes[-1].answered >= scene.surroundings.horizon(changes[-1].source[0], start.time):
        return None
    return changes[-1]


def judge(start: Start, change: Change, scene: Scene) -> None:
    life, time, verdict = start.life, start.time, scene.verdict
    if sum(each.causes == {"change"} and each.started > life.touched for each in life.restarts) >= IN_AN_HOUR:
        verdict.breach("hold: changing too often", time, life.label, "a fourth restart for a change within an hour")
    sharing = [other for other in scene.lives.values() if other is not life and _shares(other, change, scene)]
    later = [each for other in sharing for each in other.restarts if each.started >= change.received]
    if any(each.finished or each.outcome == "completed" for each in later):
        verdict.checked["restarts after a canary"] += 1
        return
    verdict.checked["canaries"] += not later
    for other in sharing:
        if (trial := other.last) and trial.tries == change.received and not scene.surroundings.awaiting_census:
            # An eviction's end shows in its record alone, which can be written a moment after the next has started.
            running = not trial.outcome and (not trial.evicts or _has_old_pod(other, change, scene))
            if trial.disturbed == trial.rescaled == math.inf and (running or trial.outcome == "failed"):
                how = "was still trying" if running else "had failed with"
                verdict.breach("canary", time, life.label, f"restarted while {other.label} {how} the same change")


def owed_since(life: Life, scene: Scene) -> float:
    """When a change fell due that ticker must know of and that nothing has served or holds."""
    changes = scene.contents.followed_by(life)
    if not changes or life.baseline is None or (change := changes[-1]).received < life.baseline:
        return math.inf
    served = max(life.restarted, life.rolled) + ROUNDING >= change.received or not _has_old_pod(life, change, scene)
    too_often = sum(each.causes is None or "change" in each.causes for each in life.restarts) >= IN_AN_HOUR
    sharing = (other for other in scene.neighbours(life) if _shares(other, change, scene))
    canary_failed = any(other.now.record.get("trial") == "failed" for other in sharing)
    return math.inf if served or too_often or canary_failed else change.answered + life.policy.settle


def _dated(life: Life, change: Change, scene: Scene, time: float) -> float:
    """A leader that did not see the edit by itself can date it only by a later write of the object's data."""
    surroundings, edits = scene.surroundings, scene.contents.edits(change.source)
    if _is_taken_up(life, change):
        return change.answered
    if surroundings.upset(change.received - surroundings.grace, time):
        return max(edits)
    return max(edit for edit in edits if surroundings.horizon(change.source[0], edit) <= change.answered)


def _shares(life: Life, change: Change, scene: Scene) -> bool:
    return life.namespace == change.source[1] and change in scene.contents.followed_by(life)


def _has_old_pod(life: Life, change: Change, scene: Scene) -> bool:
    return any(pod.born + ROUNDING < change.received and pod.ending == math.inf for pod in scene.pods.of(life))


def _is_taken_up(life: Life, change: Change) -> bool:
    return life.last is not None and (life.last.tries or life.last.horizon) >= change.received
