"""Whether a restart's new pods have room, and when its pods must be looked at to know."""

from ticker.core.decide.case import Case
from ticker.core.objects.quotas import Cost
from ticker.core.objects.workload import Workload


def must_surge(workload: Workload) -> bool:
    return not workload.pods.may_lose


def needs_look(case: Case) -> bool:
    pods, quotas = case.workload.pods, case.around.quotas.of(case.workload.namespace)
    if pods.strays and case.policy.require_healthy:
        return True
    if not case.policy.require_room:
        return False
    surges = must_surge(case.workload)
    return pods.exclusive or any(not quota.counts_only() and (surges or quota.overdrawn()) for quota in quotas)


def quota_refusal(case: Case, cost: Cost, extra: int, *, new_revision: bool = True) -> str:
    """A restart that does not surge needs no `extra` pod, but cannot replace those that are over a quota."""
    for quota in case.around.quotas.of(case.workload.namespace):
        if refusal := quota.refusal(cost, extra, int(new_revision and case.workload.kind.rewinds)):
            return refusal
    return ""
