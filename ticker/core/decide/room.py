"""Whether a restart's new pods have room, and when its pods must be looked at to know."""

from ticker.core.decide.case import Case
from ticker.core.decide.sightings import Question
from ticker.core.objects.quotas import Cost
from ticker.core.objects.workload import Workload


def must_surge(workload: Workload) -> bool:
    return not workload.pods.may_lose


def question(case: Case) -> Question | None:
    """Most workloads cannot lack room, and their pods are not looked at."""
    quotas, surges = case.around.quotas.of(case.workload.namespace), must_surge(case.workload)
    needs_cost = any(not quota.counts_only() and (surges or quota.overdrawn()) for quota in quotas)
    return Question.ROOM if case.policy.require_room and (case.workload.pods.exclusive or needs_cost) else None


def quota_refusal(case: Case, cost: Cost, extra: int, *, new_revision: bool = True) -> str:
    """Why a quota refuses new pods, if one does. Even with no `extra` pod, those over a quota cannot be replaced."""
    for quota in case.around.quotas.of(case.workload.namespace):
        if refusal := quota.refusal(cost, extra, int(new_revision and case.workload.kind.owns_replica_sets)):
            return refusal
    return ""
