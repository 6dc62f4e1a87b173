"""A restart as `kubectl rollout restart` makes it: a stamp on the pod template, which its controller rolls out."""

import math
from typing import Any

from msgspec.structs import replace

from ticker.core.decide.case import Case, Change
from ticker.core.objects.record import Outcome, Record
from ticker.core.objects.workload import Workload
from ticker.core.values import names
from ticker.core.values.durations import MINUTE, format_duration, format_roughly
from ticker.core.values.instants import format_instant
from ticker.core.values.reasons import Happening, Reason, Topic


class Rollout:
    """The method `rollout`."""

    def start(self, case: Case) -> Record:
        return replace(case.record, stamp=format_instant(case.noted), generation=case.workload.generation + 1)

    def spec(self, record: Record) -> dict[str, Any]:
        return {"template": {"metadata": {"annotations": {names.STAMP: record.stamp}}}}

    def rehearsed(self, workload: Workload, record: Record) -> Record:
        return replace(record, stamp=workload.stamp, outcome=Outcome.COMPLETED, ended=record.restarted, generation=0)

    def follow(self, case: Case) -> Change | None:
        if case.record.outcome is not Outcome.ROLLING:
            return _recovered(case)
        if amended := _as_stored(case):
            return _ended(replace(case, record=amended.record)) or amended
        return _ended(case)


def _as_stored(case: Case) -> Change | None:
    """A webhook may have changed the template in ticker's own patch. That rollout is still ticker's."""
    workload, record = case.workload, case.record
    revision = record.revision if workload.kind.numbered else workload.revision
    if workload.generation != record.generation or (workload.stamp, revision) == (record.stamp, record.revision):
        return None
    stamped = workload.stamped_at() >= math.floor(record.restarted)
    return case.changed(stamp=workload.stamp, revision=revision) if stamped else None


def _ended(case: Case) -> Change | None:
    workload, record = case.workload, case.record
    pods, expected = workload.pods, workload.revision_after(record.revision)

    def end(outcome: Outcome, topic: Topic, message: str, **fields: Any) -> Change:
        return case.told(topic, message, outcome, outcome=outcome, ended=case.noted, generation=0, **fields)

    # A paused Deployment, or one that is recreated, shows the old revision for a while after the stamp.
    if workload.stamp != record.stamp or (pods.observed and workload.revision not in (record.revision, expected)):
        return end(Outcome.SUPERSEDED, Happening.ROLLOUT_SUPERSEDED, "Another rollout took the place of the restart.")
    ours = pods.observed and workload.revision == expected
    # Progress from before the stamp is left over from an earlier rollout.
    moved = workload.progressed >= math.floor(record.restarted)
    if ours and (pods.complete or (moved and not pods.rolling)):
        took, prune = case.noted - record.restarted, case.policy.prune_restart_revisions
        message = f"The restart completed in {f'{took:.1f}s' if took < MINUTE else format_roughly(took)}."
        return end(Outcome.COMPLETED, Happening.ROLLOUT_COMPLETED, message, revision=expected, unpruned=prune)
    stalled = ours and moved and pods.stalled
    if stalled or case.noted >= case.around.deadline(record.restarted):
        timeout = format_duration(case.around.limits.rollout_timeout)
        limit = "its progress deadline" if stalled else f"limits.rolloutTimeout ({timeout})"
        message = f"The restart did not finish within {limit}. No other follows until it recovers or is redeployed."
        return end(Outcome.FAILED, Reason.ROLLOUT_FAILED, message, revision=workload.revision or record.revision)
    return None


def _recovered(case: Case) -> Change | None:
    workload, record = case.workload, case.record
    unchanged = (workload.stamp, workload.revision) == (record.stamp, record.revision)
    if not (unchanged and workload.pods.observed and workload.pods.complete):
        return None
    done = {"outcome": Outcome.COMPLETED, "ended": case.noted, "unpruned": case.policy.prune_restart_revisions}
    # Whatever was wrong has only just been put right, so an interval that ran out meanwhile must not fire now.
    restarted_clock: dict[str, Any] = {"clock": record.clock and case.noted, "jitter": 0, **done}
    return case.told(Happening.ROLLOUT_COMPLETED, "The failed restart has recovered.", **restarted_clock)
