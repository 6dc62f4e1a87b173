"""Which restarts are surely in flight, and whether one more fits the caps and its budget."""

import math

from soak.check.life import Life
from soak.check.scene import Scene, Start
from soak.check.settings import limit, rollout_timeout
from soak.check.snapshot import Snapshot
from soak.check.tolerances import LONGEST_PAUSE, ROUNDING


def is_replacing(life: Life, scene: Scene, time: float) -> bool:
    """Its restart may yet take pods down."""
    restart = life.last
    if not restart or not _is_followed(life, scene, time):
        return False
    if not restart.evicts:
        return life.rolling
    steady = restart.disturbed == restart.rescaled == math.inf
    if not (steady and restart.has_slot and time < restart.acted + LONGEST_PAUSE):
        return False
    return any(pod.born + ROUNDING < restart.horizon and pod.ending == math.inf for pod in scene.pods.of(life))


def is_draining(life: Life, scene: Scene, time: float) -> bool:
    """Its rollout is done, and an old pod is still stopping, within its grace period."""
    restart = life.last
    if not restart or restart.evicts or life.rolling or not _is_followed(life, scene, time):
        return False
    if life.now.resource == "daemonsets" and restart.rescaled != math.inf:  # Pods on a dead node are not waited for.
        return False
    return any(pod.born < life.restarted and time + ROUNDING < pod.grace_ends for pod in scene.pods.of(life))


def judge_caps(start: Start, scene: Scene) -> None:
    life, time, verdict = start.life, start.time, scene.verdict
    others = [other for other in scene.managed() if other is not life]
    draining = [other for other in others if is_draining(other, scene, time)]
    in_flight = [other for other in others if is_replacing(other, scene, time)] + draining
    neighbours = [other for other in in_flight if other.namespace == life.namespace]
    cap = limit(start.configs, "maxConcurrentRollouts", 5)
    shared = any(other.namespace != life.namespace and scene.is_steady(other, time) for other in others)
    verdict.checked["restarts beside old pods that were stopping"] += bool(draining)
    for rule, rolling, most in (
        ("cap", in_flight, cap),
        ("namespace cap", neighbours, limit(start.configs, "maxConcurrentRolloutsPerNamespace", math.inf)),
        ("last slot", neighbours, cap - 1 if shared and cap > 1 else math.inf),
    ):
        verdict.checked[f"restarts that filled the {rule}"] += len(rolling) + 1 == most
        if len(rolling) >= most:
            names = ", ".join(f"{other.label} ({time - other.restarted:.1f} s)" for other in rolling)
            verdict.breach(rule, time, life.label, f"restarted with {most:g} slots to use, beside {names}")


def lacks_budget(life: Life, scene: Scene, time: float, *, evicts: bool) -> bool:
    """A rollout that only surges cannot lower availability."""
    budgets = scene.surroundings.budgets(life.now, time)
    return bool(budgets) and _needs(life.now, evicts) > max(budget.allowed for budget in budgets)


def judge_budget(start: Start, scene: Scene) -> None:
    life, time, verdict = start.life, start.time, scene.verdict
    budgets, needs = scene.surroundings.budgets(life.now, time), _needs(life.now, start.evicts)
    if not budgets or not needs or scene.surroundings.awaiting_census:
        return
    sharing = [other for other in scene.neighbours(life) if budgets[0].covers(other.now)]
    taking = [other for other in sharing if is_replacing(other, scene, time) and scene.is_steady(other, time)]
    allowed = max(budget.allowed for budget in budgets)
    verdict.checked["restarts under a shared budget"] += bool(sharing)
    if needs > allowed:
        verdict.breach("hold: budget exhausted", time, life.label, f"it needs {needs}, and {allowed} are allowed")
    elif needs + sum(_takes(other.now, other.policy.evicts) for other in taking) > allowed:
        names = ", ".join(other.label for other in taking)
        verdict.breach("shared budget", time, life.label, f"restarted beside {names}, with {allowed} allowed")


def _takes(now: Snapshot, evicts: bool) -> int:
    return min(1 if evicts else now.most_unavailable, now.wanted)


def _needs(now: Snapshot, evicts: bool) -> int:
    """The budget has already counted the pods that are down."""
    return (takes := _takes(now, evicts)) and max(1, takes - now.down)


def _is_followed(life: Life, scene: Scene, time: float) -> bool:
    """Not past the timeout, from which on it may have failed. A kill can lose the write that ended it."""
    restart, surroundings = life.last, scene.surroundings
    if not restart or not life.followed or life.retuned > restart.horizon or surroundings.awaiting_census:
        return False
    seen = surroundings.horizon(life.now.resource, time)
    advanced = max([life.restarted, *(when for when, _ in restart.updated if when < seen)])
    if restart.evicts:
        advanced = restart.slots[-1][0]
    elif restart.disturbed < math.inf or restart.rescaled < math.inf:
        advanced = life.restarted
    return time < advanced + rollout_timeout(surroundings.configs(time))
