"""A restart that evicts only pods that are down: one first, and the rest once a new pod is ready.

A rollout that hung on those pods then goes on, so the repair keeps its slot until that has ended too.
"""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from ticker.core.decide import repairs, reverts, rollouts
from ticker.core.decide.case import Case, RecordUpdate
from ticker.core.decide.methods import evict, progress
from ticker.core.decide.methods.rollout import Rollout, replaced_all_it_can
from ticker.core.decide.sightings import Question, Sighting
from ticker.core.objects.pods import PodState
from ticker.core.objects.record import Record
from ticker.core.objects.restart import REPAIR, ROLLOUT, Event, Progress, Repair, transition
from ticker.core.values.reasons import Happening


class Repairing:
    """The method of a repair, whatever the workload's own is."""

    how, doing = ", to repair the pods that are down", "is still under way"

    def begin(self, case: Case, *, may_be_stale: bool) -> Record:
        record, before, workload = case.record, case.restart, case.workload
        occasion, seen = repairs.occasion(case), case.sighting(Question.EVICTION)
        assert occasion and seen, "a repair is due only for pods that a look has shown"
        older = [pod.born for pod in seen.staying if pod.born <= occasion.at]
        own = [pod.born for pod in seen.staying if repairs.made_by_ticker(case, pod)]
        # The pods that ticker's own restart took down must come back.
        down_before = min(workload.pods.down, before.down_before) if before.unfinished else workload.pods.down
        restart = transition(
            before,
            Event.REPAIR,
            case.noted,
            trigger=occasion.trigger,
            method=REPAIR,
            down_before=down_before,
            may_be_stale=may_be_stale,
            progress=Progress(replicas=len(older)),
            first_pod=min([*own, max(older) + 1]),
            repair=Repair(max(older), repairs.has_no_ready_pod(case, seen), _fruitless(case, seen) + 1),
        )
        last = rollouts.with_unpruned(rollouts.amended(record.rollout, workload.revision, workload.stamp), False)
        return replace(record, restart=restart, rollout=last, reverts=reverts.row_ended(record.reverts))

    def spec(self, record: Record) -> dict[str, Any]:
        return {}

    def takes(self, case: Case) -> int:
        return 0 if case.workload.pods.at_rest else Rollout().takes(case)

    def question(self, case: Case) -> Question | None:
        return Question.EVICTION

    def next_pods(self, case: Case) -> Sequence[PodState]:
        if (seen := evict.ready_to_evict(case)) is None:
            return ()
        # An OrderedReady StatefulSet makes no pod while a lower one is down.
        broken = sorted(_broken(case, seen), key=evict.ordinal)
        newer = _newer(case, seen)
        none_has_gone = len(seen.staying) - len(newer) >= case.restart.progress.replicas
        # Scaling can take a pod away too, and then no replacement is to come.
        none_to_come = not newer and len(seen.staying) >= case.workload.pods.replicas and case.workload.pods.at_rest
        if none_has_gone or none_to_come:
            return broken[:1]
        return broken if any(pod.up for pod in newer) else ()

    def done_replacing(self, case: Case) -> bool:
        seen, counts = case.sighting(Question.EVICTION), case.workload.pods
        if seen is None or seen.pods is None or _broken(case, seen) or len(seen.staying) < counts.replicas:
            return False
        return self.looks_mended(case) and all(pod.up for pod in _newer(case, seen))

    def follow(self, case: Case) -> RecordUpdate | None:
        if update := evict.overtaken_or_empty(case):
            return update
        seen, restart = case.sighting(Question.EVICTION), case.restart
        if seen is None or seen.pods is None:
            return None
        renewed = sum(pod.up for pod in _newer(case, seen))
        advance = progress.advanced(case, 0, renewed, 0, repair=replace(restart.repair, fruitless=0))
        late, stopping = not advance and evict.is_late(case, seen), evict.is_stopping(case, seen, restart.repair.cutoff)
        # A workload that was short of pods before may stay so.
        helped = late and renewed and self.looks_mended(case)
        if helped or (self.done_replacing(case) and (late or not stopping)):
            return progress.completed(case, case.record.rollout.revision, prune=_prunes(case))
        if not late or restart.stopped or self.next_pods(case):
            return advance
        return progress.stopped(case) if stopping else progress.failed(case, stalled=False)

    def looks_mended(self, case: Case) -> bool:
        counts = case.workload.pods
        rolled_out = counts.at_rest or replaced_all_it_can(case)
        return not case.redeployed and rolled_out and counts.down <= case.restart.down_before

    def recover(self, case: Case) -> RecordUpdate | None:
        seen, prune = case.sighting(Question.PODS), _prunes(case)
        if seen and all(pod.up for pod in _newer(case, seen)):
            message = "The failed repair has recovered."
            return progress.recovered(case, Event.RECOVER, Happening.ROLLOUT_COMPLETED, message, prune=prune)
        message = "The repair has not helped. No more pods are down than before it, so it holds nothing."
        return progress.recovered(case, Event.SUPERSEDE, Happening.ROLLOUT_SUPERSEDED, message, prune=prune)


def _fruitless(case: Case, seen: Sighting) -> int:
    """How many repairs have not helped so far. A repair whose evictions were all refused does not count."""
    count = case.restart.repair.fruitless if case.restart.unfinished else 0
    return count if _newer(case, seen) else max(0, count - 1)


def _prunes(case: Case) -> bool:
    """A repair may have finished a rollout of ticker's, which leaves a revision behind."""
    return case.policy.prune_restart_revisions and case.policy.method == ROLLOUT and bool(case.workload.stamp)


def _broken(case: Case, seen: Sighting) -> list[PodState]:
    restart = case.restart
    return repairs.broken(case, seen, restart.trigger, restart.repair.cutoff, takes_any=restart.repair.takes_any)


def _newer(case: Case, seen: Sighting) -> list[PodState]:
    return [pod for pod in seen.staying if pod.born > case.restart.repair.cutoff]
