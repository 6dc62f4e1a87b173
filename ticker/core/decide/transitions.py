"""How a workload's record moves on: rollouts are followed, and clocks start and stop.

Every doubt is settled towards a later restart.
"""

from collections.abc import Callable

from msgspec.structs import replace

from ticker.core.decide import reverts, skipping, triggers
from ticker.core.decide.calendar import delay
from ticker.core.decide.case import Case, Change, Question
from ticker.core.decide.changes.canaries import Stage
from ticker.core.decide.gates import BETWEEN_PODS, Hold, first_hold
from ticker.core.decide.methods import METHODS, method_of, progress
from ticker.core.decide.triggers import TRIGGERS
from ticker.core.decide.triggers.base import OVERTAKEN, Trigger
from ticker.core.objects.record import FAILED, Outcome, Record
from ticker.core.objects.workload import Workload
from ticker.core.policy import own_settings
from ticker.core.values import names
from ticker.core.values.durations import DAY, MINUTE, NEVER
from ticker.core.values.instants import format_instant
from ticker.core.values.reasons import Happening, Notice

SKEW = MINUTE
"""How far ahead of this machine's clock another leader's may have been."""
FAILURE_STANDS = DAY

LONGEST_PAUSE = 5.0
"""How long a restart keeps its slot while a gate holds its next eviction."""

NO_RECORD = Record("")
_STARTING = tuple(trigger for trigger in TRIGGERS if type(trigger).start is not Trigger.start)
_UNFINISHED = (Outcome.ROLLING, *FAILED)


def _begin(case: Case) -> Change:
    """The first record of a workload that has none, or none that can be used."""
    workload = case.workload
    rolled, deploying = min(workload.progressed, case.noted), workload.pods.rolling
    record = Record(workload.uid, revision=workload.revision, stamp=workload.stamp, rolled=rolled, deploying=deploying)
    record = triggers.void(replace(case, record=record), NEVER, "").record
    return Change(record, _distrusted(workload, workload.record_fault) if workload.record_fault else ())


def settle(case: Case) -> tuple[Case, tuple[Notice, ...]]:
    """The case with its record brought up to the present. It is the same record if nothing has changed."""
    notices: tuple[Notice, ...] = ()
    steps = _FOR_ANY_KIND if case.workload.kind.inspect is None else _WITH_PODS if case.policy.problem else _ALL_STEPS
    for step in (_begin, *steps) if case.record is NO_RECORD else steps:
        if change := step(case):
            case, notices = replace(case, record=change.record), notices + change.notices
    return case, notices


def _distrusted(workload: Workload, fault: str) -> tuple[Notice]:
    message = f"The {names.STATE} record {fault}; the clock starts again."
    return (Notice(Happening.CLOCK_RESTARTED, message, workload.subject),)


def _bring_back_from_future(case: Case) -> Change | None:
    """A restart keeps its slot through this, and a cron time that was served is not served again."""
    record, now = case.record, case.now
    if not record.reaches_past(now + SKEW) and record.missed <= now + DAY:
        return None
    served = max(record.missed, record.clock) if record.cron else 0.0
    record = replace(record.no_later_than(case.noted), clock=0.0, jitter=0, missed=served * (served <= now + DAY))
    return Change(record, _distrusted(case.workload, "is dated in the future"))


def _note_settings(case: Case) -> Change | None:
    settings, record = case.workload.settings, case.record
    if (mark := own_settings.mark(settings)) == record.settings and record.taken != own_settings.SUSPENSION:
        return None
    taken = own_settings.after_write(record.taken, settings)
    return case.changed(settings=mark, taken=taken) if (mark, taken) != (record.settings, record.taken) else None


def _follow_own(case: Case) -> Change | None:
    return method_of(case.record).follow(case) if case.record.outcome in _UNFINISHED else None


def hold_between_pods(case: Case) -> Hold | None:
    return first_hold(
        BETWEEN_PODS, replace(case, any_time=case.record.any_time, cure=case.record.trial == Stage.CURING)
    )


def _stop_between_pods(case: Case) -> Change | None:
    """A wait for a gate is no failure. If it lasts, the restart gives up its slot, and goes on in its turn."""
    record = case.record
    if not record.cutoff or not record.in_flight or not (seen := case.sighting(Question.EVICTION)):
        return None
    if not (seen.text if seen.pods is None else method_of(record).next_pods(case)):
        return None
    waited, timeout = case.now - max(record.restarted, record.advanced), case.around.limits.rollout_timeout
    denied = seen.pods is None and not seen.budget
    lasts = denied or (waited >= min(LONGEST_PAUSE, timeout / 2) and hold_between_pods(case))
    return case.changed(stopped=case.noted) if lasts or min(waited, case.now - seen.since) >= timeout else None


def _follow_others(case: Case) -> Change | None:
    record, pods = case.record, case.workload.pods
    if record.outcome is Outcome.ROLLING:
        return None
    settled = pods.observed and not pods.rolling
    if case.redeployed:
        record = replace(reverts.counted(case), deploying=not settled)
        return redeployed(replace(case, record=record), _end_of_rollout(case) if settled else case.noted)
    if record.deploying and settled:
        return case.changed(deploying=False, clock=record.clock and max(record.clock, _end_of_rollout(case)))
    if record.outcome is Outcome.FAILED and case.policy.suspend > case.now:
        return case.changed(outcome=Outcome.DISMISSED)
    if record.reverts and case.now >= reverts.row_ends(record):
        return case.changed(reverts=0, unserved=0.0)
    return None


def _end_of_rollout(case: Case) -> float:
    """Kubernetes cuts that time to the second, and some kinds keep none."""
    return min(case.noted, case.workload.progressed + 1) if case.workload.progressed else case.noted


def _keep_clock(case: Case) -> Change | None:
    """The clock runs while a schedule applies."""
    if case.policy.scheduled == bool(case.record.clock):
        return None
    if case.record.clock:
        return case.changed(clock=0.0, jitter=0)
    running = replace(case, record=replace(case.record, clock=case.noted))
    first = min(due.at for due in triggers.dues(running) if due.trigger.scheduled)
    return running.told(Happening.CLOCK_STARTED, f"The first restart is due at {format_instant(first)}.")


_Steps = tuple[Callable[[Case], Change | None], ...]
_FOR_ANY_KIND: _Steps = (_bring_back_from_future, _note_settings)
_WITH_PODS = (*_FOR_ANY_KIND, _follow_own, _stop_between_pods, _follow_others)
_ALL_STEPS = (
    *_WITH_PODS,
    *(t.settle for t in TRIGGERS if type(t).settle is not Trigger.settle),
    _keep_clock,
    skipping.settle,
)
"""With a setting that is invalid the schedule is not known, so the triggers and the clock are left as they are."""


def redeployed(case: Case, when: float) -> Change:
    """Someone else rolled the workload out at `when`."""
    workload, record = case.workload, case.record
    record = replace(
        record,
        revision=workload.revision,
        stamp=workload.stamp,
        rolled=max(record.rolled, when),
        clock=record.clock and max(record.clock, when),
        jitter=0,
        outcome=Outcome.SUPERSEDED if record.outcome in FAILED else record.outcome,
        unpruned=False,
        down=0,
        cause="",
        unexplained=False,
    )
    change = triggers.void(replace(case, record=record), when, OVERTAKEN)
    return Change(change.record, progress.unreported(case) + change.notices)


def recovered(case: Case, before: Workload) -> Change:
    """Carry on from the case's record, which has vanished from the workload or been rewound since `before`."""
    workload, record, now = case.workload, case.record, case.noted
    if record.written:
        record = replace(record, losses=record.losses + 1 if now - record.written <= reverts.WINDOW else 0, lost=now)
    record = replace(record, clock=record.clock and now, jitter=0, written=0.0)
    if workload.settings != before.settings:
        # An undo can bring back a request that was served long ago.
        record = triggers.void(replace(case, record=record), NEVER, "").record
        record = without_settings(workload, record, own_settings.taken(record.taken, before, workload, now))
    fault = workload.record_fault or ("was rewound" if workload.record else "is missing")
    return Change(record, _distrusted(workload, fault))


def without_settings(workload: Workload, record: Record, taken: str) -> Record:
    # A new hold is written at once, whatever the backoff: until then ticker resume would find nothing to end.
    losses = min(record.losses, reverts.TOLERATED - 1) if taken and not record.taken else record.losses
    taken = taken if workload.kind.inspect else ""
    return replace(record, settings=own_settings.mark(workload.settings), taken=taken, losses=losses)


def failure_stands_until(record: Record) -> float:
    return record.ended + FAILURE_STANDS if record.outcome is Outcome.FAILED else 0.0


def started(case: Case, trigger: Trigger) -> Record:
    """The record that is written as a restart starts, or goes on."""
    if trigger.resumes:
        return replace(case.record, stopped=0.0, advanced=case.noted, any_time=case.any_time)
    for each in _STARTING:
        case = replace(case, record=each.start(case, trigger))
    record, now = METHODS[case.policy.method].start(case), case.noted
    in_a_row = record.reverted >= record.restarted
    record = replace(
        record,
        rolled=now,
        restarted=now,
        outcome=Outcome.ROLLING,
        trigger=trigger.name,
        ended=0.0,
        stopped=0.0,
        updated=0,
        renewed=0,
        left=0,
        # A cure has failed unless it brings back the pods that the failure took down.
        down=min(case.workload.pods.down, record.down) if case.cure else case.workload.pods.down,
        cause="",
        unexplained=False,
        deploying=False,
        unpruned=False,
        clock=record.clock and now,
        jitter=delay(case) if trigger.scheduled else 0,
        reverts=record.reverts if in_a_row else 0,
        unserved=record.unserved if in_a_row else 0.0,
    )
    return triggers.void(Case(case.workload, case.policy, record, case.around, now), now, "").record
