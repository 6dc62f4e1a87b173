"""How a restart advances and ends, by any method."""

from typing import Any

from msgspec.structs import replace

from ticker.core.decide.case import Case, Change, Question
from ticker.core.decide.room import quota_refusal
from ticker.core.objects.record import Outcome, clipped
from ticker.core.values.durations import MINUTE, format_duration, format_roughly
from ticker.core.values.reasons import Happening, Notice, Reason

LONGEST_CAUSE = 180
"""In the record. The Event has all of it."""


def advanced(case: Case, updated: int, renewed: int, old: int) -> Change | None:
    """Only a new high is an advance, or a new low in `old` pods, so pods that flap are none."""
    record = case.record
    left = min(old, record.left or old) or record.left
    marks = max(updated, record.updated), max(renewed, record.renewed), left
    if marks == (record.updated, record.renewed, record.left):
        return None
    return case.changed(updated=marks[0], renewed=marks[1], left=left, advanced=case.noted)


def _ended(case: Case, outcome: Outcome, **fields: Any) -> Case:
    record = replace(case.record, outcome=outcome, ended=case.noted, generation=0, updated=0, renewed=0, advanced=0.0)
    record = replace(record, left=0, replicas=0, cutoff=0, stopped=0.0, any_time=False)
    return replace(case, record=replace(record, **{"cause": "", "unexplained": False, **fields}))


def superseded(case: Case, message: str = "Another rollout took the place of the restart.") -> Change:
    return _ended(case, Outcome.SUPERSEDED).told(Happening.ROLLOUT_SUPERSEDED, message, Outcome.SUPERSEDED)


def completed(case: Case, revision: str, *, prune: bool) -> Change:
    took = case.noted - case.record.restarted
    message = f"The restart completed in {f'{took:.1f}s' if took < MINUTE else format_roughly(took)}."
    case = _ended(case, Outcome.COMPLETED, revision=revision, unpruned=prune)
    return case.told(Happening.ROLLOUT_COMPLETED, message, Outcome.COMPLETED)


def unreported(case: Case) -> tuple[Notice, ...]:
    """For a failure that is overtaken before its pods are looked at. The history would have it rolling for ever."""
    if not case.record.unexplained:
        return ()
    return case.told(Reason.ROLLOUT_FAILED, f"The restart failed. {case.record.cause}", Outcome.FAILED).notices


def recovered(case: Case) -> Change:
    # Whatever was wrong has only just been put right, so an interval that ran out meanwhile must not fire now.
    clock, prune = case.record.clock and case.noted, case.policy.prune_restart_revisions
    ended = _ended(case, Outcome.COMPLETED, clock=clock, jitter=0, unpruned=prune)
    change = ended.told(Happening.ROLLOUT_COMPLETED, "The failed restart has recovered.")
    return Change(change.record, unreported(case) + change.notices)


def failed(case: Case, *, stalled: bool) -> Change:
    """It counts as failed at once, and is reported when its pods have been looked at."""
    timeout = format_duration(case.around.limits.rollout_timeout)
    cause = (
        "It passed its progress deadline." if stalled else f"It did not advance for limits.rolloutTimeout ({timeout})."
    )
    revision = case.workload.revision or case.record.revision
    return Change(_ended(case, Outcome.FAILED, revision=revision, cause=cause, unexplained=True).record)


def explained(case: Case) -> Change | None:
    if not case.record.unexplained or not (seen := case.sighting(Question.CAUSE)):
        return None
    refusal = quota_refusal(case, seen.cost, 1)
    cause = "Its rollouts are paused." if case.workload.pods.paused else seen.text or (refusal and f"T{refusal[1:]}.")
    if not cause and seen.until > case.now and not case.record.method:
        message = "Old pods are still stopping, within their grace period. Kubernetes goes on with the rollout alone."
        case = _ended(case, Outcome.SUPERSEDED, deploying=True)
        return case.told(Happening.ROLLOUT_SUPERSEDED, message, Outcome.SUPERSEDED)
    words = ("The restart failed.", case.record.cause, cause, "No other follows until it recovers or is redeployed.")
    kept = clipped(cause or case.record.cause, LONGEST_CAUSE)
    return case.told(
        Reason.ROLLOUT_FAILED, " ".join(filter(None, words)), Outcome.FAILED, cause=kept, unexplained=False
    )
