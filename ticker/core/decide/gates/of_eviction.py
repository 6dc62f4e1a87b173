"""Gates for evictions, whether of the method `evict` or of a repair."""

from ticker.core.decide.case import Case, Why, until_text
from ticker.core.decide.methods import evict
from ticker.core.decide.room import quota_refusal
from ticker.core.decide.sightings import Question
from ticker.core.values.durations import HOUR
from ticker.core.values.text import some_of

BY_BUDGET = "A PodDisruptionBudget refuses"
"""How the cause of a stop begins if a budget was that cause."""
FIRST_BACKOFF, LONGEST_BACKOFF = 30.0, HOUR


def question(_: Case) -> Question:
    return Question.EVICTION


def obstacle(case: Case) -> str:
    seen = case.sighting(Question.EVICTION)
    return seen.obstacle if seen and not seen.by_budget else ""


def over_quota(case: Case) -> str:
    if not case.policy.require_room:
        return ""
    refusal = quota_refusal(case, case.pod_cost, 0, new_revision=False)
    return refusal and f"An evicted pod could not be replaced: {refusal}. Raise the quota, or set requireRoom: false."


def last_ready_pod(case: Case) -> str:
    if case.policy.allow_downtime or not evict.takes_last_ready(case):
        return ""
    return "The next pod to evict is its last ready one. Held until another is ready, or allowDowntime is set."


def two_budgets(case: Case) -> str:
    if len(budgets := case.around.budgets.of(case.workload)) < 2:
        return ""
    names = some_of(sorted(budget.name for budget in budgets))
    return f"Kubernetes evicts no pod that has several PodDisruptionBudgets, and it has {names}. Keep one."


def refused_by_budget(case: Case) -> str:
    seen = case.sighting(Question.EVICTION)
    return seen.obstacle if seen and seen.by_budget else ""


def backs_off(case: Case) -> Why | str:
    """A restart that resumes and stops again with no advance waits twice as long each time."""
    restart, stalls = case.restart, case.restart.progress.stalls
    # A new repair is no retry of the restart that stopped.
    resumes = restart.stopped and case.method == restart.method
    if not resumes or not stalls:
        return ""
    until = restart.progress.stopped_at + min(FIRST_BACKOFF * (1 << min(stalls - 1, 16)), LONGEST_BACKOFF)
    if until <= case.now:
        return ""
    return Why(f"{restart.cause or 'Its restart does not advance.'} ticker backs off{until_text(until)}.", until)


def backs_off_from_budget(case: Case) -> Why | str:
    return backs_off(case) if case.restart.cause.startswith(BY_BUDGET) else ""


def backs_off_from_refusals(case: Case) -> Why | str:
    return backs_off(case) if case.restart.cause and not case.restart.cause.startswith(BY_BUDGET) else ""
