"""In the calm stretch, every workload that nothing holds gets its turn.

On a slow machine the queue behind the caps can be long. Waiting in it is no fault while it moves and nobody laps.
"""

import math
from collections.abc import Iterable

from soak.check import holds
from soak.check.life import Life
from soak.check.settings import CRON_PERIOD, Policy, policy_of
from soak.check.surroundings import Surroundings
from soak.check.tolerances import PATIENCE, RECOVERY
from soak.check.verdict import Verdict


def judge(lives: Iterable[Life], start: float, end: float, surroundings: Surroundings, verdict: Verdict) -> None:
    policies = {
        life: policy_of(surroundings.config, life.now.metadata)
        for life in lives
        if life.now.opted_in and not life.deleted
    }
    for life, policy in policies.items():
        since = max(start, life.touched)
        if policy.resync and not life.now.suspended(since):
            verdict.checked["calm: resynced"] += life.resynced >= start
            if (idle := end - max(since, life.resynced)) > policy.resync + PATIENCE:
                verdict.breach("turn", end, life.label, f"no resync in the last {idle:.0f} s")

        held = list(holds.on_workload(life, policy, since))
        if any(holds.budget_holds(life.now, surroundings, end)):
            held.append("budget exhausted")
        if policy.windows:  # One can close while the workload waits in the queue.
            held.append("windows")
        if life.restarted >= math.floor(start):
            verdict.checked["calm: had its turn"] += 1
        else:
            verdict.checked[f"calm: held, {held[0]}" if held else "calm: no turn yet"] += 1

        due = _due_at_the_latest(life, policy, start, free=max(since, life.settled))
        if not held and due + PATIENCE < end:
            if starved := _starved(life, policies, due, end):
                verdict.breach("turn", end, life.label, f"due and free for {end - due:.0f} s, and {starved}")
            else:
                verdict.checked["calm: late in a moving queue"] += 1


def _due_at_the_latest(life: Life, policy: Policy, calm: float, free: float) -> float:
    due = math.inf
    if policy.interval:
        due = free + policy.interval + policy.jitter
    elif policy.cron:
        due = math.ceil((free + RECOVERY) / CRON_PERIOD) * CRON_PERIOD + policy.jitter
    if life.request is not None and life.requested >= calm:
        due = min(due, max(free, life.request))
    return due


def _starved(life: Life, policies: dict[Life, Policy], due: float, end: float) -> str | None:
    neighbours = [other for other in policies if other.namespace == life.namespace]
    if max(other.restarted for other in neighbours) + PATIENCE < end:
        return "nothing is being restarted in its namespace"
    for other in neighbours:
        goes_first = policies[other].cron and not policies[life].cron
        if other.restarted_before > due and not goes_first:
            return f"{other.label} was restarted twice meanwhile"
    return None
