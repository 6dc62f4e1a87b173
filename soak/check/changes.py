"""Restarts for changes: one for each, none without one, and not too often."""

import math

from soak.check import trials
from soak.check.contents import Change
from soak.check.life import Life
from soak.check.scene import Scene, Start
from soak.check.tolerances import PATIENCE, ROUNDING

IN_AN_HOUR = 10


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


def surely_tried(start: Start, causes: set[str], scene: Scene) -> Change | None:
    """The change that a restart is for, if nothing else was due and ticker must have known of the newest."""
    return trials.newest_known(start.life, scene, start.time) if causes == {"change"} else None


def judge_rate(start: Start, scene: Scene) -> None:
    life = start.life
    count = sum(each.causes == {"change"} and each.started > life.touched for each in life.restarts)
    if count >= IN_AN_HOUR and not start.repairs:
        detail = f"restarted for a change after {count} such restarts within an hour"
        scene.verdict.breach("hold: changing too often", start.time, life.label, detail)


def owed_since(life: Life, scene: Scene) -> float:
    """When a change fell due that ticker must know of and that a pod lacks, whatever became of its restart."""
    changes = scene.contents.followed_by(life)
    if not changes or (change := changes[-1]).received < _followed_since(life, scene):
        return math.inf
    lacking = any(pod.lacks(change.received) and pod.ending == math.inf for pod in scene.pods.of(life))
    return change.answered + life.policy.settle if lacking else math.inf


def may_be_too_often(life: Life) -> bool:
    restarts = sum(each.causes is None or "change" in each.causes for each in life.restarts)
    return restarts + len(life.repairs) >= IN_AN_HOUR


def _followed_since(life: Life, scene: Scene) -> float:
    """ticker has said that it knows the data that the pods have, or has had the time to learn it."""
    in_time = life.touched + PATIENCE
    if scene.surroundings.upset(life.touched, in_time):
        in_time = math.inf
    return min(life.baseline or math.inf, in_time)


def _dated(life: Life, change: Change, scene: Scene, time: float) -> float:
    """A leader that did not see the edit by itself can date it only by a later write of the object's data."""
    surroundings, edits = scene.surroundings, scene.contents.edits(change.source)
    if _is_taken_up(life, change):
        return change.answered
    if surroundings.upset(change.received - surroundings.grace, time):
        return max(edits)
    return max(edit for edit in edits if surroundings.horizon(change.source[0], edit) <= change.answered)


def _is_taken_up(life: Life, change: Change) -> bool:
    return life.last is not None and (life.last.tries or life.last.horizon) >= change.received
