"""A new value is on trial until a workload's pods have proved it. Until then only the canary may restart into it."""

import math
from collections.abc import Iterator

from soak.check import slots
from soak.check.contents import Change
from soak.check.life import Life
from soak.check.pods import Pod
from soak.check.scene import Scene
from soak.check.tolerances import LONGEST_PAUSE, ROUNDING


def newest_known(life: Life, scene: Scene, time: float) -> Change | None:
    """The value that a new pod of it would load, if ticker must know of that one."""
    changes = scene.contents.used_by(life)
    if changes and changes[-1].answered < scene.surroundings.horizon(changes[-1].source[0], time):
        return changes[-1]
    return None


def judge(life: Life, scene: Scene, time: float) -> None:
    """Of a restart or a repair that nobody asked for, as it begins or goes on."""
    change = newest_known(life, scene, time)
    if not change or change.received in life.tried or scene.surroundings.blind(change.received, time):
        return
    canaries = [other for other in _sharers(change, scene) if change.received in other.tried]
    if _is_proved(change, scene, time):
        scene.verdict.checked["restarts after a canary"] += bool(canaries)
        return
    scene.verdict.checked["canaries"] += not canaries
    for canary in canaries:
        if life.touched > canary.tried[change.received]:  # An undo or a new object loses what it remembered.
            continue
        if _has_failed(canary, change, scene, time):
            scene.verdict.breach("canary", time, life.label, f"restarted into a value that broke {canary.label}")
        elif _is_trying(canary, change, scene, time):
            scene.verdict.breach("canary", time, life.label, f"restarted while {canary.label} was trying the value")


def may_be_held(life: Life, scene: Scene, time: float) -> bool:
    """Nothing has proved the value that it would load, and its canary is gone or a pod with it has been down."""
    changes = scene.contents.used_by(life)
    if not changes or _is_proved(change := changes[-1], scene, time):
        return False
    present = list(scene.managed())
    if any(change.received in other.tried and other not in present for other in _sharers(change, scene)):
        return True
    pods = [pod for other in _sharers(change, scene) for pod in scene.pods.ever_of(other)]
    return any(not pod.lacks(change.received) and pod.was_down(pod.last_start, time) for pod in pods if pod.starts)


def _sharers(change: Change, scene: Scene) -> list[Life]:
    """Also those that are deleted or opted out, whose pods have told what they have told."""
    neighbours = (life for life in scene.lives.values() if life.namespace == change.source[1])
    return [life for life in neighbours if change in scene.contents.used_by(life)]


def _is_proved(change: Change, scene: Scene, time: float) -> bool:
    return any(proof <= time for life in _sharers(change, scene) for proof in _proofs(life, change, scene))


def _proofs(life: Life, change: Change, scene: Scene) -> Iterator[float]:
    """The earliest times by which all its pods can have had the value, and one been ready, for `stableTime`."""
    pods = scene.pods.ever_of(life)
    all_have_it = max((pod.ending for pod in pods if pod.lacks(change.received)), default=-math.inf)
    for pod in pods:
        for start in (start for start in pod.starts if start + ROUNDING >= change.received):
            proof = max(all_have_it, start, pod.up) + life.policy.stable - ROUNDING
            if not any(start <= crash <= proof for crash in pod.crashes):
                yield proof


def _has_failed(canary: Life, change: Change, scene: Scene, time: float) -> bool:
    """A pod that ticker made with the value never ran well. That stands, whatever has become of the pod since."""
    made = [pod for pod in scene.pods.ever_of(canary) if pod.born + ROUNDING > canary.tried[change.received]]
    return any(_was_seen_broken(pod, scene, time) for pod in made if pod.starts and pod.starts[0] > change.answered)


def _was_seen_broken(pod: Pod, scene: Scene, time: float) -> bool:
    """For long enough that ticker has had a look at it."""
    broke = pod.starts[0] if pod.up == math.inf else min(pod.crashes, default=math.inf)
    return broke + scene.surroundings.grace + LONGEST_PAUSE < min(pod.ending, time)


def _is_trying(canary: Life, change: Change, scene: Scene, time: float) -> bool:
    """It is replacing its pods, or they all have the value. One that has stopped short may be replaced."""
    if canary.touched > canary.tried[change.received]:
        return False
    pods = [pod for pod in scene.pods.of(canary) if pod.ending == math.inf]
    all_have_it = bool(pods) and all(pod.starts and pod.starts[0] > change.answered for pod in pods)
    return all_have_it or slots.is_replacing(canary, scene, time)
