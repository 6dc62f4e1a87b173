"""A restart that leaves the template alone: ticker evicts the old pods, and their controller makes new ones.

All that a new leader needs is the record's `cutoff` and the pods, so nothing is written for each eviction.
"""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from ticker.core.decide.case import Case, Change, Question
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
        return replace(case.record, method=EVICT, cutoff=cutoff, any_time=case.any_time, reverts=0, unserved=0.0)

    def spec(self, record: Record) -> dict[str, Any]:
        return {}

    def rehearsed(self, workload: Workload, record: Record) -> Record:
        return replace(record, outcome=Outcome.COMPLETED, ended=record.restarted, cutoff=0, stopped=0.0)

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
        return old[: 1 if case.around.budgets.of(case.workload) else max(1, counts.at_once - counts.down)]

    def done_replacing(self, case: Case) -> bool:
        seen, counts = case.sighting(Question.EVICTION), case.workload.pods
        if seen is None or seen.pods is None or case.record.outcome is not Outcome.ROLLING or _old(case, seen.pods):
            return False
        return min(sum(pod.up for pod in seen.pods), counts.available) >= counts.replicas - case.record.down

    def follow(self, case: Case) -> Change | None:
        workload, record, seen = case.workload, case.record, case.sighting(Question.EVICTION)
        redeployed = workload.stamp != record.stamp or (workload.pods.observed and workload.revision != record.revision)
        if record.outcome is not Outcome.ROLLING:
            healthy = not redeployed and workload.pods.observed and workload.pods.down <= record.down
            return _given_up(case) if healthy and not record.unexplained else progress.explained(case)
        if redeployed:
            return progress.superseded(case)
        if seen is None or seen.pods is None:
            return None
        old = len(_old(case, seen.pods))
        renewed = sum(pod.up and pod.born > record.cutoff for pod in seen.pods)
        advance = None if record.stopped else progress.advanced(case, 0, renewed, old * (old < workload.pods.replicas))
        # A leader whose clock is far ahead of the last one's must not take that for a standstill.
        late = not advance and case.noted >= max(
            case.around.deadline(record), seen.since + case.around.limits.rollout_timeout
        )
        stopping = any(pod.ends > case.now and pod.born <= record.cutoff for pod in seen.pods)
        if self.done_replacing(case):
            return advance if stopping and not late else progress.completed(case, record.revision, prune=False)
        if not late or record.stopped or (old and not _awaits_replacements(case, seen.pods)):
            return advance
        # A StatefulSet or a DaemonSet makes no replacement until the old pod has stopped.
        unborn = stopping and all(pod.up or pod.born <= record.cutoff for pod in seen.pods)
        return case.changed(stopped=case.noted) if unborn else progress.failed(case, stalled=False)


def _old(case: Case, pods: Sequence[PodState]) -> list[PodState]:
    """Those still to be evicted."""
    return [pod for pod in pods if pod.born <= case.record.cutoff and not pod.ends]


def _awaits_replacements(case: Case, pods: Sequence[PodState]) -> bool:
    """Also while the workload is being scaled, and while a pod that is ready has not been so for minReadySeconds."""
    counts, staying = case.workload.pods, [pod for pod in pods if not pod.ends]
    if not counts.observed or len(staying) != counts.replicas + counts.strays:
        return True
    starting = any(not pod.up and pod.born > case.record.cutoff for pod in staying)
    return starting or sum(pod.up for pod in staying) > counts.available + counts.strays


def _given_up(case: Case) -> Change:
    message = "The pods of the failed restart have recovered. Those that it did not reach stay until the next."
    clock = case.record.clock and case.noted
    return case.told(Happening.ROLLOUT_SUPERSEDED, message, outcome=Outcome.SUPERSEDED, cause="", clock=clock, jitter=0)
