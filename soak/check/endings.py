"""Judges the end that ticker records for a restart: one that is advancing has not failed, nor completed."""

import math

from soak.check.life import Life
from soak.check.log import Json, instant
from soak.check.pods import Pod
from soak.check.restart import Restart
from soak.check.scene import Scene
from soak.check.settings import rollout_timeout
from soak.check.tolerances import ROUNDING


def judge(life: Life, restart: Restart, record: Json, time: float, scene: Scene) -> None:
    """`life` is as it was just before the record was written."""
    surroundings, verdict = scene.surroundings, scene.verdict
    outcome, time = record["outcome"], min(time, instant(record["ended"]))  # The write can be held up.
    timeout = rollout_timeout(surroundings.configs(time))
    verdict.checked[f"restarts recorded as {outcome}"] += 1
    if outcome == "completed":
        verdict.checked["slow restarts that completed"] += time - restart.started > timeout and not restart.evicts
        if not restart.evicts and (left := _yet_to_go(life, restart, scene, time)):
            verdict.breach("completed too soon", time, life.label, f"completed without {left[0].name}")
    if outcome != "failed" or restart.past_deadline or surroundings.blind(restart.started, time):
        return
    advanced = restart.started
    if not restart.evicts and restart.disturbed == restart.rescaled == math.inf:
        seen = surroundings.horizon(life.now.resource, time)
        advanced = max(
            [advanced, *(when for when, high in restart.updated if when < seen and high <= life.now.updated)]
        )
    if time < advanced + timeout - ROUNDING and not life.now.past_deadline:
        verdict.breach("slow is not failed", time, life.label, f"failed {time - advanced:.1f} s after an advance")


def _yet_to_go(life: Life, restart: Restart, scene: Scene, time: float) -> list[Pod]:
    """The old pods that still serve, of a rollout that Kubernetes has not finished."""
    if not life.rolling or restart.rescaled != math.inf or scene.surroundings.blind(restart.started, time):
        return []
    old = [pod for pod in scene.pods.of(life) if pod.born + ROUNDING < restart.started]
    return [pod for pod in old if pod.ending == math.inf and not pod.was_down(restart.started, time)]
