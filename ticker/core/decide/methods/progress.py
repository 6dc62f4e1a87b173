"""What happens to a restart by any method, and what people are told of it."""

from typing import Any

from msgspec.structs import replace

from ticker.core.decide import clock, repairs, rollouts
from ticker.core.decide.case import Case, RecordUpdate
from ticker.core.decide.room import quota_refusal
from ticker.core.decide.sightings import Question, Sighting
from ticker.core.objects.history import account_of
from ticker.core.objects.record import Record, clipped
from ticker.core.objects.restart import REPAIR, ROLLOUT, Event, Marks, State, transition
from ticker.core.objects.workload import Workload
from ticker.core.values.durations import MINUTE, format_duration, format_roughly
from ticker.core.values.reasons import Happening, Notice, Reason, Topic

LONGEST_CAUSE = 180
"""The most characters of a cause that the record keeps. The Event has the whole text."""
MAY_BE_STALE = (
    "Its pods may have the old data, since a node keeps an immutable object while any of its pods uses it. "
    "Give the object a new name."
)


def noun(case: Case) -> str:
    return "repair" if case.restart.method == REPAIR else "restart"


def after(case: Case, event: Event, **facts: Any) -> Case:
    return case.with_parts(restart=transition(case.restart, event, case.noted, **facts))


def ending(workload: Workload, record: Record, topic: Topic, message: str) -> Notice:
    """The one notice that gives a restart's outcome to the history and the metrics."""
    account = account_of(workload, record)
    return Notice(topic, message, workload.subject, outcome=record.restart.outcome, account=account)


def _told(case: Case, topic: Topic, message: str) -> RecordUpdate:
    return RecordUpdate(case.record, (ending(case.workload, case.record, topic, message),))


def advanced(case: Case, updated: int, renewed: int, old: int, **facts: Any) -> RecordUpdate | None:
    """An advance, if a count of pods is the best so far. Pods that flap beat no earlier count, and so are none."""
    before = case.restart.marks
    fewest_old = min(old, before.fewest_old or old) or before.fewest_old
    marks = Marks(max(updated, before.updated), max(renewed, before.renewed), fewest_old, before.advanced_at)
    return None if marks == before else RecordUpdate(after(case, Event.ADVANCE, marks=marks, **facts).record)


def stopped(case: Case, refusal: str = "") -> RecordUpdate:
    return RecordUpdate(after(case, Event.STOP, cause=clipped(refusal, LONGEST_CAUSE)).record)


def superseded(case: Case, message: str = "Another rollout took the place of the restart.") -> RecordUpdate:
    return _told(after(case, Event.SUPERSEDE), Happening.ROLLOUT_SUPERSEDED, message)


def completed(case: Case, revision: str, *, prune: bool) -> RecordUpdate:
    restart, last = case.restart, case.record.rollout
    took = case.noted - restart.began
    message = f"The {noun(case)} completed in {f'{took:.1f}s' if took < MINUTE else format_roughly(took)}."
    # The last pods are new, so an interval that ran out while the restart was held up must not fire now.
    if restart.progress.resumed_at or restart.stopped or restart.method == REPAIR:
        case = case.with_parts(clock=clock.reset(case.record.clock, case.noted))
    case = case.with_parts(rollout=rollouts.with_unpruned(rollouts.amended(last, revision, last.stamp), prune))
    message = f"{message} {MAY_BE_STALE}" if restart.may_be_stale else message
    return _told(after(case, Event.COMPLETE), Happening.ROLLOUT_COMPLETED, message)


def rehearsed(case: Case) -> Record:
    """The record as if its restart had completed, for a restart that was never really started."""
    last = rollouts.amended(case.record.rollout, case.workload.revision, case.workload.stamp)
    return replace(case.record, rollout=last, restart=transition(case.restart, Event.COMPLETE, case.noted))


def failed(case: Case, *, stalled: bool) -> RecordUpdate:
    """The restart counts as failed at once, and is reported when its pods have been looked at."""
    timeout, last = format_duration(case.around.limits.rollout_timeout), case.record.rollout
    cause = (
        "It passed its progress deadline." if stalled else f"It did not advance for limits.rolloutTimeout ({timeout})."
    )
    rollout = rollouts.amended(last, case.workload.revision or last.revision, last.stamp)
    return after(case, Event.FAIL, cause=cause).updated(rollout=rollout)


def explained(case: Case) -> RecordUpdate | None:
    if not (seen := case.sighting(Question.CAUSE)):
        return None
    cause = _cause(case, seen)
    if not cause and case.restart.method == ROLLOUT and any(pod.ends > case.now for pod in seen.pods or ()):
        message = "Old pods are still stopping, within their grace period. Kubernetes goes on with the rollout alone."
        return superseded(case.with_parts(rollout=rollouts.with_deploying(case.record.rollout, True)), message)
    message = " ".join(filter(None, (f"The {noun(case)} failed.", case.restart.cause, cause, repairs.ways_on(case))))
    kept = clipped(cause or case.restart.cause, LONGEST_CAUSE)
    return _told(after(case, Event.EXPLAIN, cause=kept), Reason.ROLLOUT_FAILED, message)


def _cause(case: Case, seen: Sighting) -> str:
    if case.workload.pods.paused:
        return "Its rollouts are paused."
    refusal = quota_refusal(case, seen.cost, 1)
    return seen.cause or (refusal and f"T{refusal[1:]}.")


def relapsed(case: Case, how: str) -> RecordUpdate:
    cause = f"{how} within stableTime ({format_duration(case.policy.stable_time)})."
    message = f"The restart failed after it had completed: {cause} {repairs.ways_on(case)}"
    return _told(after(case, Event.RELAPSE, cause=cause), Reason.ROLLOUT_FAILED, message)


def unreported(case: Case) -> tuple[Notice, ...]:
    """The notice of a failure that is overtaken before it is explained. The history needs it as the end."""
    if case.restart.state is not State.FAILING:
        return ()
    return _told(case, Reason.ROLLOUT_FAILED, f"The {noun(case)} failed. {case.restart.cause}").notices


def recovered(case: Case, event: Event, topic: Topic, message: str, *, prune: bool) -> RecordUpdate:
    # Whatever was wrong has only just been put right, so an interval that ran out meanwhile must not fire now.
    record = case.record
    parts = {"clock": clock.reset(record.clock, case.noted), "rollout": rollouts.with_unpruned(record.rollout, prune)}
    return after(case, event).updated(case.notice(topic, message), **parts)
