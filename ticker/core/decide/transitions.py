"""How a workload's record is brought up to the present, step by step, and what a restart's start writes into it.

Where the facts allow two readings, the one that restarts later is taken.
"""

from collections.abc import Callable

from msgspec.structs import replace

from ticker.core.decide import clock, following, reverts, rollouts, skipping, triggers
from ticker.core.decide.calendar import delay
from ticker.core.decide.case import Case, RecordUpdate
from ticker.core.decide.changes import doubts, owed, trials
from ticker.core.decide.methods import METHODS, progress
from ticker.core.decide.triggers import TRIGGERS
from ticker.core.decide.triggers.base import OVERTAKEN, Trigger
from ticker.core.objects.record import NO_RECORD, Record
from ticker.core.objects.record_format import latest_instant, no_later_than
from ticker.core.objects.restart import Event
from ticker.core.objects.workload import Workload
from ticker.core.policy import own_settings
from ticker.core.values import names
from ticker.core.values.durations import DAY, MINUTE, NEVER
from ticker.core.values.instants import format_instant
from ticker.core.values.reasons import Happening, Notice

SKEW = MINUTE
"""How far ahead of this machine's clock another leader's may have been."""

_STARTING = tuple(trigger for trigger in TRIGGERS if type(trigger).start is not Trigger.start)


def settle(case: Case) -> tuple[Case, tuple[Notice, ...]]:
    """The case with its record brought up to the present. It is the same record if nothing has changed."""
    notices: tuple[Notice, ...] = ()
    if case.workload.kind.inspect is None:
        steps = _FOR_ANY_KIND
    else:
        steps = _WITH_BAD_SETTINGS if case.policy.problem else _ALL_STEPS
    for step in (_begin, *steps) if case.record is NO_RECORD else steps:
        if update := step(case):
            case, notices = replace(case, record=update.record), notices + update.notices
    return case, notices


def _begin(case: Case) -> RecordUpdate:
    """The first record of a workload that has none, or none that can be used."""
    workload = case.workload
    record = Record(workload.uid, rollout=rollouts.first_seen(workload, case.noted))
    record = triggers.void(replace(case, record=record), NEVER, "").record
    return RecordUpdate(record, (_distrusted(case, workload.record_fault),) if workload.record_fault else ())


def _distrusted(case: Case, fault: str) -> Notice:
    return case.notice(Happening.CLOCK_RESTARTED, f"The {names.STATE} record {fault}; the clock starts again.")


def _bring_back_from_future(case: Case) -> RecordUpdate | None:
    """Pull back a record that is dated in the future. A restart in flight keeps its slot."""
    record, now = case.record, case.now
    if latest_instant(record) <= now + SKEW and record.clock.missed_until <= now + DAY:
        return None
    record = replace(no_later_than(record, case.noted), clock=clock.after_step_back(record.clock, case.noted))
    return RecordUpdate(record, (_distrusted(case, "is dated in the future"),))


def _note_settings(case: Case) -> RecordUpdate | None:
    settings, record = case.workload.settings, case.record
    if (mark := own_settings.mark(settings)) == record.settings and record.taken != own_settings.SUSPENSION:
        return None
    taken = own_settings.after_write(record.taken, settings)
    return case.updated(settings=mark, taken=taken) if (mark, taken) != (record.settings, record.taken) else None


def _follow_others(case: Case) -> RecordUpdate | None:
    record, pods = case.record, case.workload.pods
    if record.restart.under_way:
        return None
    settled = pods.observed and not pods.rolling
    if case.redeployed:
        when = _end_of_rollout(case) if settled else case.noted
        return redeployed(case.with_parts(reverts=reverts.counted(case)), when, deploying=not settled)
    if record.rollout.deploying and settled:
        last = rollouts.with_deploying(record.rollout, False)
        return case.updated(rollout=last, clock=clock.not_before(record.clock, _end_of_rollout(case)))
    if record.reverts.stamps and case.now >= reverts.row_ends(case):
        return case.updated(reverts=reverts.row_ended(record.reverts))
    return None


def _end_of_rollout(case: Case) -> float:
    """When another's rollout ended. Kubernetes cuts that time to the second, and some kinds keep none."""
    return min(case.noted, case.workload.progressed + 1) if case.workload.progressed else case.noted


def _keep_clock(case: Case) -> RecordUpdate | None:
    """The clock runs while a schedule applies."""
    runs = bool(case.record.clock.started_at)
    if case.policy.scheduled == runs:
        return None
    if runs:
        return case.updated(clock=clock.stopped(case.record.clock))
    case = case.with_parts(clock=clock.started(case.record.clock, case.noted))
    first = min(due.at for due in triggers.dues(case) if due.trigger.scheduled)
    return case.updated(case.notice(Happening.CLOCK_STARTED, f"The first restart is due at {format_instant(first)}."))


_Steps = tuple[Callable[[Case], RecordUpdate | None], ...]
_FOR_ANY_KIND: _Steps = (_bring_back_from_future, _note_settings)
_OF_PODS: _Steps = (following.own_restart, following.stop_between_pods, _follow_others)
_OF_SCHEDULE: _Steps = (
    *(trigger.settle for trigger in TRIGGERS if type(trigger).settle is not Trigger.settle),
    _keep_clock,
    skipping.settle,
)
_OF_VALUES: _Steps = (trials.settle, doubts.settle)
_ALL_STEPS = (*_FOR_ANY_KIND, *_OF_PODS, *_OF_SCHEDULE, *_OF_VALUES)
_WITH_BAD_SETTINGS = (*_FOR_ANY_KIND, *_OF_PODS, *_OF_VALUES)
"""With invalid settings the schedule is not known, so the triggers and the clock are left as they are."""


def redeployed(case: Case, when: float, *, deploying: bool) -> RecordUpdate:
    """Someone else rolled the workload out at `when`."""
    record, unreported = case.record, progress.unreported(case)
    case = progress.after(case, Event.SUPERSEDE) if record.restart.failed else case
    last = rollouts.by_another(record.rollout, case.workload, when, deploying=deploying)
    update = triggers.void(case.with_parts(rollout=last, clock=clock.not_before(record.clock, when)), when, OVERTAKEN)
    return RecordUpdate(update.record, unreported + update.notices)


def recovered(case: Case, before: Workload) -> RecordUpdate:
    """Carry on from the case's record, which has vanished from the workload or been rewound since `before`."""
    workload, record, now = case.workload, case.record, case.noted
    record = replace(record, reverts=reverts.lost(record, now), clock=clock.reset(record.clock, now), written=0.0)
    if workload.settings != before.settings:
        # An undo can bring back a request that was served long ago.
        record = triggers.void(replace(case, record=record), NEVER, "").record
        record = without_settings(workload, record, own_settings.taken(record.taken, before, workload, now))
    fault = workload.record_fault or ("was rewound" if workload.record else "is missing")
    return RecordUpdate(record, (_distrusted(case, fault),))


def rewound_unseen(case: Case, later: Record) -> Record:
    """An undo took `later` away while no ticker ran. With the digests that came back, old changes would seem new."""
    restart = case.restart
    if later.restart.unfinished:
        restart = progress.after(replace(case, record=later), Event.SUPERSEDE).restart
    return replace(case.record, restart=restart, owed=later.owed, trial=trials.undone(later), doubt=later.doubt)


def without_settings(workload: Workload, record: Record, taken: str) -> Record:
    if taken and not record.taken:
        # A new hold is written at once, whatever the backoff: until then ticker resume would find nothing to end.
        record = replace(record, reverts=reverts.with_losses_up_to(record.reverts, reverts.TOLERATED - 1))
    return replace(record, settings=own_settings.mark(workload.settings), taken=taken if workload.kind.inspect else "")


def started(case: Case, trigger: Trigger) -> Record:
    """The record that is written as a restart starts, or goes on."""
    trial = trials.taken_up(case, case.now)
    if trigger.resumes:
        record = progress.after(case, Event.RESUME, any_time=case.attempt.any_time and not case.attempt.repairs).record
        return replace(record, trial=trials.resumed(record.trial, trial))
    record = METHODS[case.method].begin(case, may_be_stale=owed.may_be_stale(case))
    case = replace(case, record=replace(record, trial=trial))
    if case.attempt.repairs:
        return case.record  # A repair leaves the ready pods, so any restart that was asked for is still owed.
    for each in _STARTING:
        case = replace(case, record=each.start(case))
    case = case.with_parts(clock=clock.reset(case.record.clock, case.noted, delay(case) if trigger.scheduled else 0))
    return triggers.void(case, case.noted, "").record
