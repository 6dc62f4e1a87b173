"""Gates of the method `evict` alone."""

from ticker.core.decide.case import Case, Question
from ticker.core.decide.room import quota_refusal
from ticker.core.values.text import some_of


def obstacle(case: Case) -> str:
    seen = case.sighting(Question.EVICTION)
    return seen.text if seen and not seen.budget else ""


def over_quota(case: Case) -> str:
    if not case.policy.require_room:
        return ""
    refusal = quota_refusal(case, case.pod_cost(Question.EVICTION), 0, new_revision=False)
    return refusal and f"An evicted pod could not be replaced: {refusal}. Raise the quota, or set requireRoom: false."


def two_budgets(case: Case) -> str:
    if len(budgets := case.around.budgets.of(case.workload)) < 2:
        return ""
    names = some_of(sorted(budget.name for budget in budgets))
    return f"Kubernetes evicts no pod that has several PodDisruptionBudgets, and it has {names}. Keep one."


def refused(case: Case) -> str:
    seen = case.sighting(Question.EVICTION)
    return seen.text if seen and seen.budget else ""
