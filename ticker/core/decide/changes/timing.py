"""When a change that the record knows of is due."""

import re

from ticker.core.decide.case import Case
from ticker.core.objects.record import FAILED, Outcome, Record
from ticker.core.values.durations import DAY, HOUR, NEVER

LONGEST_SETTLING = 10
"""In times of `settleTime`."""
IN_AN_HOUR = 3


def settles(case: Case) -> float:
    record, quiet = case.record, case.policy.settle_time
    if not record.changed or not case.policy.restart_on:
        return NEVER
    return min(record.edited + quiet, record.changed + LONGEST_SETTLING * quiet)


def recent(record: Record) -> list[int]:
    return [int(second) for second in re.findall("[0-9]{1,11}", record.recent)[-IN_AN_HOUR:]]


def backoff_ends(record: Record) -> float:
    """An app may write its own ConfigMap as it starts. A change that comes an hour after the last restart ends that."""
    seconds = recent(record) if record.changed and record.recent else []
    if not seconds or record.changed - seconds[-1] >= HOUR:
        return 0.0
    too_often = record.backoffs or (len(seconds) == IN_AN_HOUR and seconds[-1] - seconds[0] < HOUR)
    return min(seconds[-1], record.changed) + min(HOUR * (1 << min(record.backoffs, 5)), DAY) if too_often else 0.0


def due_at(case: Case) -> float:
    return max(settles(case), backoff_ends(case.record))


def may_cure(case: Case) -> bool:
    """Its last restart failed, and a change has come since."""
    return case.record.outcome in FAILED and due_at(case) <= case.now


def may_be_served(case: Case) -> bool:
    """Its pods are worth a look: they may all have started after the change."""
    pods, outcome = case.workload.pods, case.record.outcome
    at_rest = pods.observed and (bool(pods.unsupported) or not pods.rolling)
    return at_rest and outcome is not Outcome.ROLLING and outcome not in FAILED and settles(case) <= case.now
