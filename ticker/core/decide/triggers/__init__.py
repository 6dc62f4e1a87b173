"""What can make a restart due. A new trigger is a module here and a place in TRIGGERS."""

from collections.abc import Iterable

from msgspec.structs import replace

from ticker.core.decide.calendar import first_allowed
from ticker.core.decide.case import Case, RecordUpdate
from ticker.core.decide.sightings import Ask
from ticker.core.decide.triggers.base import NOTHING_DUE, Due, Trigger
from ticker.core.decide.triggers.change import ChangeTrigger
from ticker.core.decide.triggers.cron import CronTrigger
from ticker.core.decide.triggers.interval import IntervalTrigger
from ticker.core.decide.triggers.repair import RepairTrigger
from ticker.core.decide.triggers.request import RequestTrigger
from ticker.core.decide.triggers.unfinished import UnfinishedTrigger
from ticker.core.objects.requests import is_open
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
FALLBACKS: tuple[Trigger, ...] = (RepairTrigger(),)
"""These are asked when none of TRIGGERS can start a restart."""
_ASKING = tuple(trigger for trigger in (*TRIGGERS, *FALLBACKS) if type(trigger).ask is not Trigger.ask)
_UNSCHEDULED = tuple(trigger for trigger in TRIGGERS if not trigger.scheduled)


def dues(case: Case, asked: Iterable[Trigger] = TRIGGERS) -> list[Due]:
    """What each trigger asks for next."""
    return [due for trigger in asked if (due := trigger.due(case))]


def asks(case: Case) -> list[Ask]:
    return [ask for trigger in _ASKING if (ask := trigger.ask(case))]


def first(found: list[Due], now: float) -> Due:
    """The due that counts. Among those due by now, one that may skip the windows, else the first; or the earliest."""
    chosen = NOTHING_DUE
    for due in found:
        if due.any_time and due.at <= now:
            chosen = replace(chosen, any_time=True) if chosen.trigger.resumes and chosen.at <= now else due
        elif now < chosen.at and due.at < chosen.at:
            chosen = due
    return chosen


def expects_restart(case: Case) -> bool:
    """A schedule, a change or a request will ask for a restart sooner or later."""
    policy, workload = case.policy, case.workload
    return workload.kind.inspect is not None and (
        policy.scheduled or bool(policy.restart_on) or is_open(workload, case.record)
    )


def next_restart(case: Case) -> float:
    """The first instant from now at which a restart is due and the calendar allows it."""
    found = [] if case.policy.problem else dues(case, (*TRIGGERS, *FALLBACKS))
    return min((first_startable(case, due)[1] for due in found), default=NEVER)


def first_startable(case: Case, due: Due) -> tuple[Due, float]:
    """`due`, or its trigger's first later restart that does not expire unstarted, and when that can start."""
    if case.attempt.any_time != due.any_time:
        case = replace(case, attempt=replace(case.attempt, any_time=due.any_time))
    for _ in range(400):
        start = first_allowed(case, due.at)
        if start < due.expires or start == NEVER:
            return due, start
        due = due.trigger.unexpired_at(case, start)
    return NOTHING_DUE, NEVER


def void(case: Case, until: float, why: str) -> RecordUpdate:
    """What was asked for up to `until` no longer counts. The notices give `why`."""
    record = case.record
    notices: tuple[Notice, ...] = ()
    for trigger in _UNSCHEDULED:
        if update := trigger.void(case, until, why):
            record, notices = update.record, notices + update.notices
            case = replace(case, record=record)
    return RecordUpdate(record, notices)
