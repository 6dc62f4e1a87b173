"""What can make a restart due. A new trigger is a module here and a place in TRIGGERS."""

from msgspec.structs import replace

from ticker.core.decide.calendar import first_allowed
from ticker.core.decide.case import Case, Change
from ticker.core.decide.triggers.base import NOTHING_DUE, Due, Trigger
from ticker.core.decide.triggers.change import ChangeTrigger
from ticker.core.decide.triggers.cron import CronTrigger
from ticker.core.decide.triggers.interval import IntervalTrigger
from ticker.core.decide.triggers.request import RequestTrigger, is_open
from ticker.core.decide.triggers.unfinished import UnfinishedTrigger
from ticker.core.values.durations import NEVER
from ticker.core.values.reasons import Notice

TRIGGERS: tuple[Trigger, ...] = (
    UnfinishedTrigger(),
    CronTrigger(),
    RequestTrigger(),
    ChangeTrigger(),
    IntervalTrigger(),
)
"""Where several are due, the first gives the restart its cause. That one restart serves them all."""
_UNSCHEDULED = tuple(trigger for trigger in TRIGGERS if not trigger.scheduled)


def dues(case: Case) -> list[Due]:
    """What each trigger asks for next."""
    return [due for trigger in TRIGGERS if (due := trigger.due(case))]


def expects_restart(case: Case) -> bool:
    """A schedule, a change or a request will ask for one sooner or later."""
    policy, workload = case.policy, case.workload
    return workload.kind.inspect is not None and (
        policy.scheduled or bool(policy.restart_on) or is_open(workload, case.record)
    )


def next_restart(case: Case) -> float:
    """The first instant from now at which a restart is due and the calendar allows it."""
    return NEVER if case.policy.problem else min([first_startable(case, due)[1] for due in dues(case)] or [NEVER])


def first_startable(case: Case, due: Due) -> tuple[Due, float]:
    """That restart, or the first of its trigger's later ones that does not expire, and when it can start."""
    for _ in range(400):
        start = first_allowed(case if case.any_time == due.any_time else replace(case, any_time=due.any_time), due.at)
        if start < due.expires or start == NEVER:
            return due, start
        due = due.trigger.unexpired_at(case, start)
    return NOTHING_DUE, NEVER


def void(case: Case, until: float, why: str) -> Change:
    """What was asked for up to `until` no longer counts. The notices give `why`."""
    record = case.record
    notices: tuple[Notice, ...] = ()
    for trigger in _UNSCHEDULED:
        if change := trigger.void(case, until, why):
            record, notices = change.record, notices + change.notices
            case = replace(case, record=record)
    return Change(record, notices)
