"""A restart that leaves the template alone: ticker evicts the old pods, and their controller makes new ones.

All that a new leader needs is the record's `cutoff` and the pods, so nothing is written for each eviction.
"""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from ticker.core.decide.case import Case, Change, Question
from ticker.core.decide.changes.canaries import Stage
from ticker.core.decide.methods import progress
from ticker.core.objects.kinds.stateful_set import STATEFUL_SET
from ticker.core.objects.pods import PodState
from ticker.core.objects.record import Outcome, Record
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import EVICT
from ticker.core.values.reasons import Happening


class Eviction:
    """The method `evict`."""

    def start(self, case: Case) -> Record:
        seen = case.sighting(Question.EVICTION)
        cutoff = max((pod.born for pod in (seen and seen.pods) or ()), default=0)
        record = replace(case.record, method=EVICT, cutoff=cutoff, replicas=case.workload.pods.replicas)
        return replace(record, any_time=case.any_time, reverts=0, unserved=0.0)

    def spec(self, record: Record) -> dict[str, Any]:
        return {}

    def rehearsed(self, workload: Workload, record: Record) -> Record:
        return replace(record, outcome=Outcome.COMPLETED, ended=record.restarted, cutoff=0, replicas=0, stopped=0.0)

    def takes(self, case: Case) -> int:
        """Under a budget it goes one pod at a time, so that it fits any that allows a disruption."""
        return min(1, case.workload.pods.replicas)

    def question(self, case: Case) -> Question | None:
        return Question.EVICTION

    def next_pods(self, case: Case) -> Sequence[PodState]:
        seen, counts, record = case.sighting(Question.EVICTION), case.workload.pods, case.record
        if seen is None or seen.pods is None or not record.in_flight or _awaits_replacements(case, seen.pods):
            return ()
        # A pod's age is in whole seconds, so a replacement must not be made in the second of the cutoff.
        if case.now < max(seen.since, record.restarted * (record.restarted <= case.now + 1)) + 1:
            return ()
        # Pods that are down go last, since their replacements may never come up.
        old = sorted(_old(case, seen.pods), key=lambda pod: (not pod.up, pod.born, pod.name))
        if case.workload.kind is STATEFUL_SET:
            old.sort(key=lambda pod: (len(pod.name), pod.name), reverse=True)
        if record.trial == Stage.CURING:
            old.sort(key=lambda pod: pod.up)  # But a cure is tried on them, before it costs a pod that works.
            if old and not old[0].up:
                return old[:1]
        return old[: 1 if case.around.budgets.of(case.workload) else max(1, counts.at_once - counts.down)]

    def done_replacing(self, case: Case) -> bool:
        seen = case.sighting(Question.EVICTION)
        if seen is None or seen.pods is None or case.record.outcome is not Outcome.ROLLING or _old(case, seen.pods):
            return False
        return _as_many_up_as_before(case, seen.pods)

    def follow(self, case: Case) -> Change | None:
        workload, record, seen = case.workload, case.record, case.sighting(Question.EVICTION)
        if record.outcome is not Outcome.ROLLING:
            healthy = not case.redeployed and workload.pods.observed and workload.pods.down <= record.down
            return _given_up(case) if healthy and not record.unexplained else progress.explained(case)
        if case.redeployed:
            return progress.superseded(case)
        if case.policy.method != EVICT and not case.policy.problem:
            return progress.superseded(case, "The restart by eviction does not go on, since its method has changed.")
        if not workload.pods.replicas and workload.pods.observed:
            return progress.completed(case, record.revision, prune=False)
        # A pod that has come up since the start must not excuse a replacement that does not.
        if workload.pods.observed and workload.pods.down < record.down:
            return case.changed(down=workload.pods.down)
        return None if seen is None or seen.pods is None else self._moved_on(case, seen.pods, seen.since)

    def _moved_on(self, case: Case, pods: Sequence[PodState], since: float) -> Change | None:
        workload, record = case.workload, case.record
        old, renewed = len(_old(case, pods)), sum(pod.up and pod.born > record.cutoff for pod in pods)
        advance = None if record.stopped else progress.advanced(case, 0, renewed, old * (old < workload.pods.replicas))
        # A leader whose clock is far ahead of the last one's must not take that for a standstill.
        late = not advance and case.noted >= max(
            case.around.deadline(record), since + case.around.limits.rollout_timeout
        )
        stopping = any(pod.ends > case.now and pod.born <= record.cutoff for pod in pods)
        if self.done_replacing(case):
            return advance if stopping and not late else progress.completed(case, record.revision, prune=False)
        if not late or record.stopped or (old and not _awaits_replacements(case, pods)):
            return advance
        # A replacement may need the old pod's name, node or port.
        blameless = stopping or _as_many_up_as_before(case, pods)
        return case.changed(stopped=case.noted) if blameless else progress.failed(case, stalled=False)


def _old(case: Case, pods: Sequence[PodState]) -> list[PodState]:
    """Those still to be evicted."""
    return [pod for pod in pods if pod.born <= case.record.cutoff and not pod.ends]


def _as_many_up_as_before(case: Case, pods: Sequence[PodState]) -> bool:
    counts, record = case.workload.pods, case.record
    wanted = min(counts.replicas, record.replicas or counts.replicas) - record.down
    return min(sum(pod.up for pod in pods), counts.available) >= wanted


def _awaits_replacements(case: Case, pods: Sequence[PodState]) -> bool:
    """Also while the workload is being scaled, and while a pod that is ready has not been so for minReadySeconds."""
    counts, record, staying = case.workload.pods, case.record, [pod for pod in pods if not pod.ends]
    # On a dead node a pod never stops, and so is never replaced.
    stuck = min(sum(0 < pod.ends <= case.now for pod in pods), record.down + counts.strays)
    if not counts.observed or not 0 <= counts.replicas + counts.strays - len(staying) <= stuck:
        return True
    if not counts.available <= sum(pod.up for pod in staying) <= counts.available + counts.strays:
        return True
    # The replacement of a pod that was down may be down too, and the others that are down lose nothing by going.
    if not any(pod.up for pod in _old(case, pods)) and _as_many_up_as_before(case, pods):
        return False
    return any(not pod.up and pod.born > record.cutoff for pod in staying)


def _given_up(case: Case) -> Change:
    message = "The pods of the failed restart have recovered. Those that it did not reach stay until the next."
    clock = case.record.clock and case.noted
    return case.told(Happening.ROLLOUT_SUPERSEDED, message, outcome=Outcome.SUPERSEDED, cause="", clock=clock, jitter=0)
