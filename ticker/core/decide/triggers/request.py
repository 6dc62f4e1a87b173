"""One restart that somebody asks for, by `ticker restart` or by its annotation."""

import math

from ticker.core.decide.case import Case, RecordUpdate
from ticker.core.decide.sightings import Question
from ticker.core.decide.triggers.base import OVERTAKEN, Due, Trigger
from ticker.core.objects.requests import details_of, is_open
from ticker.core.objects.restart import REPAIR, REQUEST, State
from ticker.core.values.durations import DAY, NEVER
from ticker.core.values.reasons import Happening
from ticker.core.values.text import quote

PATIENCE = DAY
"""A request has no period of its own, so this is how long one is held before it is overdue."""


class RequestTrigger(Trigger):
    """Makes a restart due at the time in the annotation `ticker.io/restart-requested-at`."""

    name, rank = REQUEST, 1

    def due(self, case: Case) -> Due | None:
        workload = case.workload
        if not workload.request or not is_open(workload, case.record) or workload.kind.inspect is None:
            return None
        at = case.policy.requested
        return Due(at, self, at + PATIENCE, any_time=case.policy.request_ignores_windows)

    def describe(self, case: Case) -> str:
        details = details_of(case.workload, case.workload.request)
        return "a request" + (details.by and f" from {details.by}") + (details.reason and f' for "{details.reason}"')

    def settle(self, case: Case) -> RecordUpdate | None:
        if not case.workload.request or not is_open(case.workload, case.record):
            return None
        # A request in whole seconds may have been made after a rollout of the same second.
        if case.policy.requested < math.floor(case.record.rollout.started_at):
            return self.void(case, NEVER, OVERTAKEN)
        return case.updated(request=case.workload.request) if _repair_has_replaced_all(case) else None

    def void(self, case: Case, until: float, why: str) -> RecordUpdate | None:
        if case.policy.requested > until or not is_open(case.workload, case.record):
            return None
        message = f"The restart requested for {quote(case.workload.request)} is ignored: {why}."
        return case.updated(case.notice(Happening.REQUEST_IGNORED, message), request=case.workload.request)


def _repair_has_replaced_all(case: Case) -> bool:
    restart, seen = case.restart, case.sighting(Question.PODS)
    if restart.method != REPAIR or restart.state is not State.COMPLETED or restart.began < case.policy.requested:
        return False
    last_old = min(restart.repair.cutoff, case.policy.requested)
    return seen is not None and bool(seen.pods) and all(pod.born > last_old for pod in seen.staying)
