"""A repair evicts a pod that is down and older than the data or a request, under either method."""

import math

from soak.check import slots, trials
from soak.check.life import Life
from soak.check.pods import Pod
from soak.check.scene import Scene, Start
from soak.check.settings import rollout_timeout
from soak.check.tolerances import ROUNDING

IN_A_ROW = 3
"""After so many with no pod turning ready, only a request repairs."""


def may_evict(life: Life, pod: Pod, scene: Scene, time: float) -> bool:
    """Any other pod that is down may be a database in recovery."""
    since = time - scene.surroundings.grace
    if not pod.was_down(since, time):
        return False
    asked = _was_asked(life, pod)
    if asked and pod.was_down(life.requested - ROUNDING, life.requested + ROUNDING):
        return True
    settled = (each for each in scene.contents.used_by(life) if each.received + life.policy.settle - ROUNDING <= time)
    if not asked and not any(pod.born <= change.answered for change in settled):
        return False
    as_old = [other for other in scene.pods.of(life) if other.born <= pod.born + ROUNDING]
    all_down = life.now.resource == "deployments" and all(other.was_down(since, time) for other in as_old)
    return all_down or _is_tickers(life, pod)


def is_possible(life: Life, scene: Scene, time: float) -> bool:
    return any(may_evict(life, pod, scene, time) for pod in scene.pods.of(life))


def judge(life: Life, pod: Pod, scene: Scene, time: float) -> None:
    surroundings = scene.surroundings
    configs, change = surroundings.configs(time), trials.newest_known(life, scene, time)
    scene.verdict.checked["repairs"] += 1
    last = max(life.repairs, default=-math.inf)
    goes_on = time < last + rollout_timeout(configs)
    if goes_on and _is_too_soon(life, last, scene, time):
        scene.verdict.breach("repair", time, life.label, f"{pod.name} was evicted before the first repair was ready")
    if not goes_on and not (life.last and life.last.has_slot):
        policies = surroundings.policies(life.now, time)
        slots.judge_caps(Start(life, time, time, True, configs, policies, repairs=True), scene)
    if not _was_asked(life, pod):
        trials.judge(life, scene, time)
    if change:
        life.tried.setdefault(change.received, time)
    life.repairs.append(time)


def is_owed(life: Life, scene: Scene) -> bool:
    """A pod of ticker's last restart runs on unready, with data that has changed since."""
    changes = scene.contents.followed_by(life)
    if not changes or life.restarted < life.rolled or len(life.repairs) >= IN_A_ROW:
        return False
    broken = [pod for pod in scene.pods.of(life) if pod.starts and pod.up == pod.ending == math.inf]
    return any(_is_tickers(life, pod) and pod.lacks(changes[-1].received) for pod in broken)


def _was_asked(life: Life, pod: Pod) -> bool:
    return pod.born <= life.requested + ROUNDING or (life.request is not None and pod.born <= life.request)


def _is_tickers(life: Life, pod: Pod) -> bool:
    """A restart of ticker's made it, or a repair did."""
    made = [*(restart.started for restart in life.restarts), *life.repairs]
    return any(time < pod.born + ROUNDING and not time < life.rolled < pod.born for time in made)


def _is_too_soon(life: Life, last: float, scene: Scene, time: float) -> bool:
    """Since the last repair no pod has been ready anew, and there is no newer data or request."""
    news = max([life.requested, life.touched, *(change.answered for change in scene.contents.used_by(life))])
    if news > scene.surroundings.horizon_of(life.now, last) or scene.surroundings.blind(last, time):
        return False
    return not any(ready and when > last for pod in scene.pods.ever_of(life) for when, ready in pod.readiness)
