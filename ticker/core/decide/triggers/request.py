"""One restart that somebody asks for, by `ticker restart` or by its annotation."""

import math

from ticker.core.decide.case import Case, Change
from ticker.core.decide.triggers.base import OVERTAKEN, Due, Trigger
from ticker.core.objects.record import Record
from ticker.core.objects.requests import details_of
from ticker.core.objects.workload import Workload
from ticker.core.values.durations import DAY, NEVER
from ticker.core.values.reasons import Happening
from ticker.core.values.text import quote

PATIENCE = DAY
"""A request has no period of its own, so this is how long one is held before it is overdue."""


def is_open(workload: Workload, record: Record | None) -> bool:
    """It carries a request that has been neither served nor ignored."""
    return bool(workload.request) and (record is None or record.request != workload.request)


class RequestTrigger(Trigger):
    """`ticker.io/restart-requested-at`."""

    name, rank = "request", 1

    def due(self, case: Case) -> Due | None:
        workload = case.workload
        if not workload.request or not is_open(workload, case.record) or workload.kind.inspect is None:
            return None
        at = case.policy.requested
        return Due(at, self, at + PATIENCE, any_time=case.policy.request_ignores_windows)

    def describe(self, case: Case) -> str:
        details = details_of(case.workload, case.workload.request)
        return "a request" + (details.by and f" from {details.by}") + (details.reason and f' for "{details.reason}"')

    def settle(self, case: Case) -> Change | None:
        # A request in whole seconds may have been made after a rollout of the same second.
        if case.workload.request and case.policy.requested < math.floor(case.record.rolled):
            return self.void(case, NEVER, OVERTAKEN)
        return None

    def void(self, case: Case, until: float, why: str) -> Change | None:
        if case.policy.requested > until or not is_open(case.workload, case.record):
            return None
        message = f"The restart requested for {quote(case.workload.request)} is ignored: {why}."
        return case.told(Happening.REQUEST_IGNORED, message, request=case.workload.request)
