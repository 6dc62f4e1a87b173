"""In the calm stretch, every workload that nothing holds gets its turn.

On a slow machine the queue behind the caps can be long. Waiting in it is no fault while it moves and nobody laps.
"""

import math
from collections.abc import Iterator

from soak.check import changes, holds, repairs, room, slots, trials, waves
from soak.check.life import Life
from soak.check.scene import Scene
from soak.check.settings import CRON_PERIOD
from soak.check.tolerances import PATIENCE, RECOVERY


def judge(start: float, end: float, scene: Scene) -> None:
    verdict = scene.verdict
    for life in scene.managed():
        policy = life.policy = scene.surroundings.policy(life.now)
        since = max(start, life.touched)
        if policy.resync and not life.now.suspended(since):
            verdict.checked["calm: resynced"] += life.resynced >= start
            if (idle := end - max(since, life.resynced)) > policy.resync + PATIENCE:
                verdict.breach("turn", end, life.label, f"no resync in the last {idle:.0f} s")

        held = list(_holds(life, since, end, scene))
        if life.restarted >= math.floor(start):
            verdict.checked["calm: had its turn"] += 1
        else:
            verdict.checked[f"calm: held, {held[0]}" if held else "calm: no turn yet"] += 1

        free = max(since, life.settled)
        owed = max(free, changes.owed_since(life, scene)) + PATIENCE < end
        if owed and repairs.is_owed(life, scene) and holds.PASSED_BY_A_REPAIR.issuperset(held):
            verdict.breach("not repaired", end, life.label, "a pod of its restart is down with data that has changed")
        elif owed and not held and not changes.may_be_too_often(life):
            verdict.breach("change lost", end, life.label, "its pods are from before a change, and nothing holds it")
        elif not held and (due := _due_at_the_latest(life, start, free)) + PATIENCE < end:
            if starved := _starved(life, scene, due, end):
                verdict.breach("turn", end, life.label, f"due and free for {end - due:.0f} s, and {starved}")
            else:
                verdict.checked["calm: late in a moving queue"] += 1


def _holds(life: Life, since: float, end: float, scene: Scene) -> Iterator[str]:
    policy = life.policy
    yield from holds.on_workload(life, policy, since)
    yield from (hold for hold, _ in room.obstacles(life, scene, end, evicts=policy.evicts))
    budgets = scene.surroundings.budgets(life.now, end)
    if slots.lacks_budget(life, scene, end, evicts=policy.evicts):
        yield "budget exhausted"
    elif budgets and any(budgets[0].covers(other.now) for other in scene.neighbours(life)):
        yield "shared budget"  # It loses its place in the queue each time that the other takes the budget.
    if trials.may_be_held(life, scene, end):
        yield "a value that has failed"
    if policy.windows:  # One can close while the workload waits in the queue.
        yield "windows"
    if any(other.restarted + PATIENCE + CRON_PERIOD > end for other in waves.lower_than(life, scene)):
        yield "a lower wave"


def _due_at_the_latest(life: Life, calm: float, free: float) -> float:
    due, policy = math.inf, life.policy
    if policy.interval:
        due = free + policy.interval + policy.jitter
    elif policy.cron:
        due = math.ceil((free + RECOVERY) / CRON_PERIOD) * CRON_PERIOD + policy.jitter
    if life.request is not None and life.requested >= calm:
        due = min(due, max(free, life.request))
    return due


def _starved(life: Life, scene: Scene, due: float, end: float) -> str | None:
    neighbours = scene.neighbours(life)
    if max(other.restarted for other in [life, *neighbours]) + PATIENCE < end:
        return "nothing is being restarted in its namespace"
    for other in neighbours:
        goes_first = other.policy.cron and not life.policy.cron
        if other.restarted_before > due and not goes_first:
            return f"{other.label} was restarted twice meanwhile"
    return None
