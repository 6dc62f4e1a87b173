"""Gates that go by what is around the workload."""

import itertools

from ticker.core.decide import room
from ticker.core.decide.case import Case, Shares, Why
from ticker.core.decide.gates.of_workload import goes_down
from ticker.core.decide.methods import METHODS
from ticker.core.decide.sightings import Question
from ticker.core.objects.budgets import BUDGETS, Budget
from ticker.core.objects.restart import EVICT, ROLLOUT
from ticker.core.values.text import some_of

ALERT_FAILED = "The alert query failed"


def no_room(case: Case) -> str:
    if not case.policy.require_room:
        return ""
    seen, surges = case.sighting(Question.ROOM), room.must_surge(case.workload)
    can_evict = case.workload.pods.replicas > 1 or case.policy.allow_downtime
    evict = "method: evict or " if can_evict else ""
    if seen and seen.no_room:
        return f"A rollout would hang: {seen.no_room}, or set {evict}requireRoom: false."
    cost = case.pod_cost
    if refusal := room.quota_refusal(case, cost, int(surges)):
        fits = surges and not room.quota_refusal(case, cost, 0)
        ways = f"allow a maxUnavailable of 1, or set {evict}" if fits else "or set "
        return f"A rollout would hang: {refusal}. Raise the quota, {ways}requireRoom: false."
    return ""


def budget_too_small(case: Case) -> str:
    workload, pods, policy = case.workload, case.workload.pods, case.policy
    if not (budgets := case.around.budgets.of(workload)) or not policy.require_room:
        return ""
    takes = METHODS[case.method].takes(case)
    if (pods.unsupported and case.method != EVICT) or goes_down(case):
        return ""
    for budget in budgets:
        # A pod that is being replaced is missing from the budget's count for a moment.
        most = max(0, max(budget.expected, pods.replicas) - budget.wanted)
        if budget.expected and takes > most and not _sharing(case, budget, case.around.taking):
            if not most:
                return (
                    f"The PodDisruptionBudget {budget.name} allows no disruption, even with every pod up. "
                    "Lower its minAvailable, or raise its maxUnavailable."
                )
            return (
                f"Its strategy takes down up to {takes} at once, and the PodDisruptionBudget {budget.name} never "
                f"allows more than {most}. Lower the strategy's maxUnavailable, "
                "or set method: evict or requireRoom: false."
            )
    return ""


def _sharing(case: Case, budget: Budget, shares: Shares) -> list[tuple[str, int]]:
    """The names and shares of the workloads under the budget that came before this one."""
    found = shares.get(case.workload.namespace, {}).values()
    earlier = itertools.takewhile(lambda share: share[0].uid != case.workload.uid, found)
    return [(other.name, takes) for other, takes in earlier if budget.covers(other)]


def _needs(case: Case) -> int:
    """Pods that are down already are part of what the strategy allows, and of what the budget has counted."""
    takes = METHODS[case.method].takes(case)
    return takes and (max(1, takes - case.workload.pods.down) if case.policy.require_room else 1)


def budget_reserved(case: Case) -> str:
    workload, around = case.workload, case.around
    if not (around.taking or around.claims) or not case.policy.require_room or not _needs(case):
        return ""
    for budget in around.budgets.of(workload):
        others = (share for uid, share in around.taking.get(workload.namespace, {}).items() if uid != workload.uid)
        # Every pod that the other restarts may take counts, since the budget's status is always a moment behind.
        sharing = [(other.name, takes) for other, takes in others if budget.covers(other)]
        # A workload that has its turn is not overtaken by a claim that came later.
        if workload.uid not in around.taking.get(workload.namespace, ()):
            sharing += _sharing(case, budget, around.claims)
        if sharing and _needs(case) > budget.allowed - sum(takes for _, takes in sharing):
            names = some_of(sorted(name for name, _ in sharing))
            return f"The PodDisruptionBudget {budget.name} has no room until the restart of {names} ends."
    return ""


def budget(case: Case) -> str:
    workload = case.workload
    if case.around.forbidden and (workload.namespace, BUDGETS.kind) in case.around.forbidden and _needs(case):
        return "ticker may not list the PodDisruptionBudgets of this namespace. Held until its Role allows that."
    for found in case.around.budgets.of(workload):
        if found.allowed < _needs(case):
            if found.allowed:
                allows, way = f"only {found.allowed} of the {_needs(case)} disruptions needed", ", or method is evict"
            else:
                surges = case.method == ROLLOUT and not workload.pods.goes_down
                allows, way = "no disruption", (", or maxUnavailable is 0" if surges else "")
            return f"The PodDisruptionBudget {found.name} allows {allows}. Held until that changes{way}."
    return ""


def discreet_alert(why: str) -> str:
    """What teams are told of an alert that holds all. The full text may name other namespaces, or the server."""
    return f"{ALERT_FAILED}." if why.startswith(ALERT_FAILED) else "The alert query holds restarts in every namespace."


def alert(case: Case) -> Why | str:
    until = "Held until the query returns nothing."
    if why := case.around.alert:
        return Why(f"{why} {until}", discreet=f"{discreet_alert(why)} {until}")
    return (why := case.around.alerts.get(case.workload.namespace, "")) and f"{why} {until}"


def failures(case: Case) -> Why | str:
    around, namespace = case.around, case.workload.namespace
    until = "Held until those recover, are redeployed or are suspended."
    if around.all_halted:
        what = "Restarts of {} failed in different namespaces, so all others wait. " + until
        return Why(what.format(some_of(around.failed) or "workloads"), discreet=what.format("workloads"))
    if namespace not in around.halted:
        return ""
    names = [name.partition("/")[2] for name in around.failed if name.startswith(f"{namespace}/")]
    return f"Restarts of {some_of(names)} failed in {namespace}, so the rest of {namespace} waits. {until}"
