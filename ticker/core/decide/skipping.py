"""`ticker skip`: a label that passes over one scheduled restart. It is a label because an undo rewinds annotations."""

from typing import NamedTuple

from msgspec.structs import replace

from ticker.core.decide import triggers
from ticker.core.decide.case import Case, RecordUpdate
from ticker.core.decide.triggers.base import Due
from ticker.core.objects.record import Record
from ticker.core.objects.workload import Workload
from ticker.core.values.durations import NEVER


class Skip(NamedTuple):
    """A restart to pass over, and when it would have started."""

    due: Due
    start: float


def is_open(workload: Workload, record: Record | None) -> bool:
    return bool(workload.skip) and (record is None or record.skipped != workload.skip)


def to_skip(case: Case) -> Skip | None:
    """The next scheduled restart that the calendar would allow, if the skip label has yet to have its effect."""
    if not is_open(case.workload, case.record):
        return None
    found = (Skip(*triggers.first_startable(case, due)) for due in triggers.dues(case) if due.trigger.scheduled)
    return next((skip for skip in found if skip.start != NEVER), None)


def skipped(case: Case, skip: Skip) -> Case:
    record = skip.due.trigger.passed_over(replace(case, now=skip.start), skip.due)
    return replace(case, record=replace(record, skipped=case.workload.skip))


def settle(case: Case) -> RecordUpdate | None:
    if not case.workload.skip:
        return case.updated(skipped="") if case.record.skipped else None
    if (skip := to_skip(case)) is None or skip.start > case.now:
        return None
    return skipped(case, skip).left_out(skip.due.at, skip.due.trigger.name, "ticker skip asked for that")
