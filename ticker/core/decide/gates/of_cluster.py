"""Gates that go by what is around the workload."""

from ticker.core.decide import room
from ticker.core.decide.case import Case, Question
from ticker.core.decide.triggers.request import is_open
from ticker.core.objects.budgets import BUDGETS
from ticker.core.objects.quotas import ANY_POD
from ticker.core.objects.workload import Workload
from ticker.core.values.text import some_of


def no_room(case: Case) -> str:
    if not case.policy.require_room:
        return ""
    seen, surges = case.sighting(Question.ROOM), room.must_surge(case.workload)
    if seen and seen.text:
        return f"A rollout would hang: {seen.text}, or set requireRoom: false."
    if refusal := room.quota_refusal(case, seen.cost if seen else ANY_POD, int(surges)):
        strategy = ", allow a maxUnavailable of 1" * surges
        return f"A rollout would hang: {refusal}. Raise the quota{strategy}, or set requireRoom: false."
    return ""


def takes(workload: Workload) -> int:
    """How many pods its restart may have down at once."""
    return min(workload.pods.may_lose, workload.pods.replicas)


def budget_too_small(case: Case) -> str:
    workload, pods, policy = case.workload, case.workload.pods, case.policy
    if not pods.may_lose or not (budgets := case.around.budgets.of(workload)) or not policy.require_room:
        return ""
    wanted = policy.scheduled or is_open(workload, case.record)
    if not wanted or pods.unsupported or (pods.goes_down and not policy.allow_downtime):
        return ""
    for budget in budgets:
        # A pod that is being replaced is missing from the budget's count for a moment.
        if budget.expected and takes(workload) > (most := max(0, max(budget.expected, pods.replicas) - budget.wanted)):
            return (
                f"Its strategy takes down up to {takes(workload)} at once, and the PodDisruptionBudget {budget.name} "
                f"never allows more than {most}. Lower the strategy's maxUnavailable or widen the budget"
                f"{', or set requireRoom: false' * bool(most)}."
            )
    return ""


def _needs(case: Case) -> int:
    """Pods that are down already are part of what the strategy allows, and of what the budget has counted."""
    return max(1, takes(case.workload) - case.workload.pods.down) if case.policy.require_room else 1


def budget_reserved(case: Case) -> str:
    workload = case.workload
    if not workload.pods.may_lose or not case.policy.require_room or workload.namespace not in case.around.taking:
        return ""
    for budget in case.around.budgets.of(workload):
        others = [
            w for w in case.around.taking[workload.namespace].values() if w.uid != workload.uid and budget.covers(w)
        ]
        # All that they may take counts, since the budget's status is always a moment behind.
        if others and _needs(case) > budget.allowed - sum(map(takes, others)):
            names = some_of(sorted(other.name for other in others))
            return f"The PodDisruptionBudget {budget.name} has no room until the restart of {names} ends."
    return ""


def budget(case: Case) -> str:
    workload = case.workload
    if not workload.pods.may_lose:
        return ""
    if (workload.namespace, BUDGETS.kind) in case.around.forbidden:
        return "ticker may not list the PodDisruptionBudgets of this namespace. Held until its Role allows that."
    for found in case.around.budgets.of(workload):
        if found.allowed < _needs(case):
            allows = (
                f"only {found.allowed} of the {_needs(case)} disruptions it needs" if found.allowed else "no disruption"
            )
            surge = "" if workload.pods.goes_down else ", or maxUnavailable is 0"
            return f"The PodDisruptionBudget {found.name} allows {allows}. Held until that changes{surge}."
    return ""


def alert(case: Case) -> str:
    return case.around.alert and f"{case.around.alert} Held until the query returns nothing."


def failures(case: Case) -> str:
    around, namespace = case.around, case.workload.namespace
    if around.all_halted:
        what = f"Restarts of {some_of(around.failed) or 'workloads'} failed in different namespaces, so all others wait"
    elif namespace in around.halted:
        names = [name.partition("/")[2] for name in around.failed if name.startswith(f"{namespace}/")]
        what = f"Restarts of {some_of(names)} failed in {namespace}, so the rest of {namespace} waits"
    else:
        return ""
    return f"{what}. Held until those recover, are redeployed or are suspended."
