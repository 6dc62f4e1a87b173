"""A restart as `kubectl rollout restart` makes it: a stamp on the pod template, which its controller rolls out."""

import math
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from ticker.core.decide import room
from ticker.core.decide.case import Case, Change, Question
from ticker.core.decide.methods import progress
from ticker.core.objects.pods import PodState
from ticker.core.objects.record import FAILED, Outcome, Record
from ticker.core.objects.workload import Workload
from ticker.core.values import names
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_instant


class Rollout:
    """The method `rollout`."""

    def start(self, case: Case) -> Record:
        return replace(
            case.record, method="", stamp=format_instant(case.noted), generation=case.workload.generation + 1
        )

    def takes(self, case: Case) -> int:
        pods = case.workload.pods
        return pods.may_lose and min(pods.may_lose, pods.replicas)

    def question(self, case: Case) -> Question | None:
        if case.record.in_flight:
            return Question.OLD_PODS if self.done_replacing(case) else None
        return Question.ROOM if room.needs_look(case) else None

    def next_pods(self, case: Case) -> Sequence[PodState]:
        return ()

    def done_replacing(self, case: Case) -> bool:
        workload, record, pods = case.workload, case.record, case.workload.pods
        rolling = record.outcome is Outcome.ROLLING
        if not pods.observed or workload.revision != (
            workload.revision_after(record.revision) if rolling else record.revision
        ):
            return False
        # Pods that were down before the restart may well stay down, as on a dead node, where one is not even updated.
        # Where new pods run beside old ones, or have failed, those that are available may be the old.
        strict = workload.kind.rewinds or record.outcome in FAILED
        renewed = pods.renewed if strict else min(pods.updated, pods.available)
        if pods.complete or (record.down and renewed >= pods.replicas - record.down and pods.updated):
            return True
        # Progress from before the stamp is left over from an earlier rollout.
        return rolling and not pods.rolling and workload.progressed >= math.floor(record.restarted)

    def spec(self, record: Record) -> dict[str, Any]:
        return {"template": {"metadata": {"annotations": {names.STAMP: record.stamp}}}}

    def rehearsed(self, workload: Workload, record: Record) -> Record:
        return replace(record, stamp=workload.stamp, outcome=Outcome.COMPLETED, ended=record.restarted, generation=0)

    def follow(self, case: Case) -> Change | None:
        if case.record.outcome is not Outcome.ROLLING:
            unchanged = case.workload.stamp == case.record.stamp
            return progress.recovered(case) if unchanged and self.done_replacing(case) else progress.explained(case)
        if amended := _as_stored(case):
            return self._moved_on(replace(case, record=amended.record)) or amended
        return self._moved_on(case)

    def _moved_on(self, case: Case) -> Change | None:
        workload, record = case.workload, case.record
        pods, expected = workload.pods, workload.revision_after(record.revision)
        # A paused Deployment, or one that is recreated, shows the old revision for a while after the stamp.
        if workload.stamp != record.stamp or (pods.observed and workload.revision not in (record.revision, expected)):
            return progress.superseded(case)
        ours, seen = pods.observed and workload.revision == expected, case.sighting(Question.OLD_PODS)
        scaled = workload.generation != record.generation
        advance = progress.advanced(case, pods.updated, pods.renewed, pods.old * scaled) if ours else None
        late = not advance and case.noted >= case.around.deadline(record)
        if self.done_replacing(case) and not (seen and seen.until == NEVER):
            # However long old pods take to stop, that is no failure.
            return (
                progress.completed(case, expected, prune=case.policy.prune_restart_revisions)
                if late or (seen and seen.until <= case.now)
                else advance
            )
        stalled = ours and pods.stalled and workload.progressed >= math.floor(record.restarted)
        return progress.failed(case, stalled=stalled) if stalled or late else advance


def _as_stored(case: Case) -> Change | None:
    """A webhook may have changed the template in ticker's own patch. That rollout is still ticker's."""
    workload, record = case.workload, case.record
    revision = record.revision if workload.kind.numbered else workload.revision
    if workload.generation != record.generation or (workload.stamp, revision) == (record.stamp, record.revision):
        return None
    stamped = workload.stamped_at() >= math.floor(record.restarted)
    return case.changed(stamp=workload.stamp, revision=revision) if stamped else None
