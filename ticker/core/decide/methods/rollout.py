"""A restart as `kubectl rollout restart` makes it: a stamp on the pod template, which its controller rolls out."""

import math
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from ticker.core.decide import reverts, rollouts
from ticker.core.decide.case import Case, RecordUpdate
from ticker.core.decide.methods import progress
from ticker.core.decide.sightings import Question
from ticker.core.objects.pods import PodState
from ticker.core.objects.record import Record
from ticker.core.objects.restart import Event, Progress, transition
from ticker.core.values import names
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_instant
from ticker.core.values.reasons import Happening


class Rollout:
    """Restarts by stamping the template, so that the workload's controller replaces the pods."""

    how, doing = "", "is still rolling out"

    def begin(self, case: Case, *, may_be_stale: bool) -> Record:
        record, workload, now = case.record, case.workload, case.noted
        restart = transition(
            record.restart,
            Event.BEGIN,
            now,
            trigger=case.attempt.trigger,
            down_before=workload.pods.down,
            may_be_stale=may_be_stale,
            progress=Progress(generation=workload.generation + 1),
        )
        in_a_row = record.reverts if reverts.was_reverted(record) else reverts.row_ended(record.reverts)
        last = rollouts.by_ticker(record.rollout, format_instant(now), now)
        return replace(record, restart=restart, rollout=last, reverts=in_a_row)

    def spec(self, record: Record) -> dict[str, Any]:
        return {"template": {"metadata": {"annotations": {names.STAMP: record.rollout.stamp}}}}

    def takes(self, case: Case) -> int:
        pods = case.workload.pods
        return min(pods.may_lose, pods.replicas)

    def question(self, case: Case) -> Question | None:
        return Question.OLD_PODS if self.done_replacing(case) else None

    def next_pods(self, case: Case) -> Sequence[PodState]:
        return ()

    def done_replacing(self, case: Case) -> bool:
        workload, pods = case.workload, case.workload.pods
        if not pods.observed or workload.revision != workload.revision_after(case.record.rollout.revision):
            return False
        # Progress from before the stamp is left over from an earlier rollout.
        ended = not pods.rolling and workload.progressed >= math.floor(case.restart.began)
        return ended or replaced_all_it_can(case)

    def follow(self, case: Case) -> RecordUpdate | None:
        if amended := _as_stored(case):
            return self._moved_on(amended) or RecordUpdate(amended.record)
        return self._moved_on(case)

    def looks_mended(self, case: Case) -> bool:
        return not case.redeployed and replaced_all_it_can(case)

    def recover(self, case: Case) -> RecordUpdate | None:
        if (seen := case.sighting(Question.OLD_PODS)) and seen.old_pods_end == NEVER:
            return None
        message, prune = "The failed restart has recovered.", case.policy.prune_restart_revisions
        return progress.recovered(case, Event.RECOVER, Happening.ROLLOUT_COMPLETED, message, prune=prune)

    def _moved_on(self, case: Case) -> RecordUpdate | None:
        workload, restart, last = case.workload, case.restart, case.record.rollout
        pods, expected = workload.pods, workload.revision_after(last.revision)
        # A paused Deployment, or one that is recreated, shows the old revision for a while after the stamp.
        if workload.stamp != last.stamp or (pods.observed and workload.revision not in (last.revision, expected)):
            return progress.superseded(case)
        ours, seen = pods.observed and workload.revision == expected, case.sighting(Question.OLD_PODS)
        # After scaling, the counts of new pods may never beat their best, so fewer old pods is an advance too.
        old = pods.old if workload.generation != restart.progress.generation else 0
        advance = progress.advanced(case, pods.updated, pods.renewed, old) if ours else None
        late = not advance and case.noted >= case.around.deadline(restart)
        if self.done_replacing(case) and not (seen and seen.old_pods_end == NEVER):
            # However long old pods take to stop, that is no failure.
            if late or (seen and seen.old_pods_end <= case.now):
                return progress.completed(case, expected, prune=case.policy.prune_restart_revisions)
            return advance
        stalled = ours and pods.stalled and workload.progressed >= math.floor(restart.began)
        return progress.failed(case, stalled=stalled) if stalled or late else advance


def replaced_all_it_can(case: Case) -> bool:
    """Every pod is new and up, except as many as were down before the restart and still are, as on a dead node."""
    workload, pods = case.workload, case.workload.pods
    if pods.complete or not pods.observed:
        return pods.observed
    excused = min(case.record.excused, pods.down)
    # A kind that surges removes old pods that are down, so any that it still has are yet to be replaced.
    if not excused or not pods.updated or (workload.kind.surges and pods.old):
        return False
    # After a failure, the pods that are available may be the old ones.
    renewed = pods.renewed if case.restart.failed else min(pods.updated, pods.available)
    return renewed >= pods.replicas - excused


def _as_stored(case: Case) -> Case | None:
    """The case with the stamp and revision that a webhook made of ticker's patch. That rollout is still ticker's."""
    workload, restart, last = case.workload, case.restart, case.record.rollout
    revision = last.revision if workload.kind.numbered else workload.revision
    if workload.generation != restart.progress.generation or (workload.stamp, revision) == (last.stamp, last.revision):
        return None
    stamped = workload.stamped_at() >= math.floor(restart.began)
    return case.with_parts(rollout=rollouts.amended(last, revision, workload.stamp)) if stamped else None
