"""Gates that go by what is around the workload."""

from ticker.core.decide.case import Case, Why
from ticker.core.objects.budgets import BUDGETS


def budget(case: Case) -> Why | str:
    workload, budgets = case.workload, case.around.budgets
    if not workload.pods.may_lose:
        return ""
    if (workload.namespace, BUDGETS.kind) in case.around.forbidden:
        return "ticker may not list the PodDisruptionBudgets of this namespace. Held until its Role allows that."
    if not (found := budgets.exhausted(workload)):
        return ""
    surge = "" if workload.pods.goes_down else ", or maxUnavailable is 0"
    message = f"The PodDisruptionBudget {found.name} allows no disruption. Held until it does{surge}."
    return Why(message, inputs=(found.uid,))


def alert(case: Case) -> str:
    return case.around.alert and f"{case.around.alert} Held until the query returns nothing."


def failures(case: Case) -> str:
    around, count = case.around, case.around.limits.max_failed_rollouts
    if not around.all_halted and case.workload.namespace not in around.halted:
        return ""
    what = f"Restarts failed in {count} or more namespaces" if around.all_halted else f"{count} or more failed here"
    return f"{what}. Held until those workloads recover, are redeployed or suspended."
