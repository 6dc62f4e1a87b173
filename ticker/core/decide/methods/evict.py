"""A restart that leaves the template alone: ticker evicts the old pods, and their controller makes new ones.

All that a new leader needs is the restart's `cutoff` and the pods, so nothing is written for each eviction.
"""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from ticker.core.decide import reverts, rollouts
from ticker.core.decide.case import Case, RecordUpdate
from ticker.core.decide.changes import owed
from ticker.core.decide.methods import progress
from ticker.core.decide.sightings import Question, Sighting
from ticker.core.objects.pods import PodState
from ticker.core.objects.record import Record
from ticker.core.objects.restart import CHANGE, EVICT, Event, Progress, transition
from ticker.core.objects.workload import Identity
from ticker.core.values.durations import NEVER
from ticker.core.values.reasons import Happening


class Eviction:
    """Restarts by evicting the pods, and leaves the template alone."""

    how, doing = ", by eviction", "is still evicting its pods"

    def begin(self, case: Case, *, may_be_stale: bool) -> Record:
        record, counts, now = case.record, case.workload.pods, case.noted
        seen = case.sighting(Question.EVICTION)
        births = [pod.born for pod in (seen and seen.pods) or ()]
        restart = transition(
            record.restart,
            Event.BEGIN,
            now,
            trigger=case.attempt.trigger,
            method=EVICT,
            down_before=counts.down,
            first_pod=max(births, default=0) + 1,
            may_be_stale=may_be_stale,
            progress=Progress(cutoff=_cutoff(case, births), replicas=counts.replicas, any_time=case.attempt.any_time),
        )
        last = rollouts.by_ticker(record.rollout, record.rollout.stamp, now)
        return replace(record, restart=restart, rollout=last, reverts=reverts.row_ended(record.reverts))

    def spec(self, record: Record) -> dict[str, Any]:
        return {}

    def takes(self, case: Case) -> int:
        """Under a budget one pod goes at a time, so the restart fits any budget that allows a disruption."""
        return min(1, case.workload.pods.replicas)

    def question(self, case: Case) -> Question | None:
        return Question.EVICTION

    def next_pods(self, case: Case) -> Sequence[PodState]:
        seen, counts = ready_to_evict(case), case.workload.pods
        if seen is None or _awaits_replacements(case, seen):
            return ()
        # Pods that are down go last, since their replacements may never come up.
        old = sorted(_old(case, seen), key=lambda pod: (not pod.up, pod.born, pod.name))
        if case.workload.kind.identity is Identity.ORDINAL:
            old.sort(key=ordinal, reverse=True)
        most = 1 if case.around.budgets.of(case.workload) else max(1, counts.at_once - counts.down)
        if case.policy.allow_downtime:
            return old[:most]
        if spare := sum(pod.up for pod in seen.staying) - 1:
            return old[: max(1, min(most, spare))]
        # The last ready pod stays until one of the others is replaced and ready.
        return sorted(old, key=lambda pod: pod.up)[:1]

    def done_replacing(self, case: Case) -> bool:
        seen = case.sighting(Question.EVICTION)
        if seen is None or seen.pods is None or _old(case, seen):
            return False
        return _as_many_up_as_before(case, seen)

    def follow(self, case: Case) -> RecordUpdate | None:
        counts, seen = case.workload.pods, case.sighting(Question.EVICTION)
        if case.policy.method != EVICT and not case.policy.problem and not case.redeployed:
            return progress.superseded(case, "The restart by eviction does not go on, since its method has changed.")
        if update := overtaken_or_empty(case):
            return update
        # A pod that has come up since the start must not excuse a replacement that does not.
        if counts.observed and counts.down < case.restart.down_before:
            return RecordUpdate(progress.after(case, Event.ADVANCE, down_before=counts.down).record)
        return None if seen is None or seen.pods is None else self._moved_on(case, seen)

    def looks_mended(self, case: Case) -> bool:
        counts = case.workload.pods
        return not case.redeployed and counts.observed and counts.down <= case.restart.down_before

    def recover(self, case: Case) -> RecordUpdate | None:
        rest = "follow, since they lack the change" if case.record.owed.serving else "stay until the next"
        message = f"The pods of the failed restart have recovered. Those that it did not reach {rest}."
        return progress.recovered(case, Event.SUPERSEDE, Happening.ROLLOUT_SUPERSEDED, message, prune=False)

    def _moved_on(self, case: Case, seen: Sighting) -> RecordUpdate | None:
        restart, cutoff = case.restart, case.restart.progress.cutoff
        old, renewed = len(_old(case, seen)), sum(pod.up and pod.born > cutoff for pod in seen.staying)
        untouched = old >= case.workload.pods.replicas
        advance = None if restart.stopped else progress.advanced(case, 0, renewed, 0 if untouched else old)
        late, stopping = not advance and is_late(case, seen), is_stopping(case, seen, cutoff)
        if self.done_replacing(case):
            revision = case.record.rollout.revision
            return advance if stopping and not late else progress.completed(case, revision, prune=False)
        if not late or restart.stopped or (old and not _awaits_replacements(case, seen)):
            return advance
        # A replacement may need the old pod's name, node or port.
        blameless = stopping or _as_many_up_as_before(case, seen)
        return progress.stopped(case) if blameless else progress.failed(case, stalled=False)


def ordinal(pod: PodState) -> tuple[int, str]:
    """Sorts a StatefulSet's pods by their numbers."""
    return len(pod.name), pod.name


def ready_to_evict(case: Case) -> Sighting | None:
    """The pods as they are now, once a restart in flight may evict one."""
    seen, restart = case.sighting(Question.EVICTION), case.restart
    if seen is None or seen.pods is None or not restart.in_flight:
        return None
    # A pod's age is in whole seconds, so a replacement must not be made in the second of the cutoff.
    began = restart.began if restart.began <= case.now + 1 else 0.0
    return seen if case.now >= max(seen.since, began) + 1 else None


def overtaken_or_empty(case: Case) -> RecordUpdate | None:
    """The two ways in which evictions end with no look at the pods."""
    counts = case.workload.pods
    if case.redeployed:
        return progress.superseded(case)
    if not counts.replicas and counts.observed:
        return progress.completed(case, case.record.rollout.revision, prune=False)
    return None


def is_late(case: Case, seen: Sighting) -> bool:
    """The restart is past its deadline. A new leader waits a whole timeout itself, as its clock may be far ahead."""
    around = case.around
    return case.noted >= max(around.deadline(case.restart), seen.since + around.limits.rollout_timeout)


def is_stopping(case: Case, seen: Sighting, cutoff: int) -> bool:
    return any(pod.ends > case.now and pod.born <= cutoff for pod in seen.pods or ())


def takes_last_ready(case: Case) -> bool:
    """All that is left to evict is the one pod that is ready."""
    if (seen := case.sighting(Question.EVICTION)) is None or sum(pod.up for pod in seen.staying) != 1:
        return False
    left = _old(case, seen) if case.restart.under_way else seen.staying
    return len(left) == 1 and left[0].up


def _cutoff(case: Case, births: list[int]) -> int:
    """The second up to which pods are old. For a change, only the pods that lack the change are old."""
    edit = owed.last_edit(case) if case.attempt.trigger == CHANGE else None
    lacking = [born for born in births if born <= (edit.second if edit else NEVER)]
    return max(lacking or births, default=0)


def _old(case: Case, seen: Sighting) -> list[PodState]:
    """The pods that are still to be evicted."""
    return [pod for pod in seen.staying if pod.born <= case.restart.progress.cutoff]


def _as_many_up_as_before(case: Case, seen: Sighting) -> bool:
    counts, restart = case.workload.pods, case.restart
    wanted = min(counts.replicas, restart.progress.replicas or counts.replicas) - restart.down_before
    return min(sum(pod.up for pod in seen.staying), counts.available) >= wanted


def _awaits_replacements(case: Case, seen: Sighting) -> bool:
    """The next eviction must wait: for a new pod, for scaling to end, or for a ready pod's minReadySeconds."""
    counts, restart, staying = case.workload.pods, case.restart, seen.staying
    # On a dead node a pod never stops, and so is never replaced.
    stuck = min(sum(0 < pod.ends <= case.now for pod in seen.pods or ()), restart.down_before + counts.strays)
    if not counts.observed or not 0 <= counts.replicas + counts.strays - len(staying) <= stuck:
        return True
    if not counts.available <= sum(pod.up for pod in staying) <= counts.available + counts.strays:
        return True
    # The replacement of a pod that was down may be down too, and the others that are down lose nothing by going.
    if not any(pod.up for pod in _old(case, seen)) and _as_many_up_as_before(case, seen):
        return False
    return any(not pod.up and pod.born > restart.progress.cutoff for pod in staying)
