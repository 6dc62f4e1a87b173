"""Judges each eviction: an old pod of a restart that has its slot, once, in its order, and past the gates.

One of a pod that is down may be a repair instead. None takes the last ready pod.

An eviction has no version, so its place among the pods' writes is unsure. All but the gates go by times, at the end.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from soak.check import holds, repairs
from soak.check.life import Life
from soak.check.log import Write
from soak.check.pods import Pod
from soak.check.restart import Restart
from soak.check.scene import Scene
from soak.check.tolerances import ROUNDING

_BETWEEN_PODS = {"invalid setting", "suspended", "paused"}
_BEFORE_A_REPAIR = {"invalid setting", "suspended"}


@dataclass(frozen=True)
class Eviction:
    subject: str
    uid: str
    time: float
    received: float
    grace: float
    under_budget: bool
    is_repair: bool
    may_go_down: bool


class Evictions:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._seen: list[Eviction] = []

    def see(self, write: Write, time: float) -> None:
        scene, subject = self._scene, "/".join(write.key)
        scene.verdict.checked["evictions"] += 1
        if not (uid := write.request.get("deleteOptions", {}).get("preconditions", {}).get("uid")):
            scene.verdict.breach("eviction", time, subject, "it is not conditional on the pod's UID")
            return
        pod = scene.pods.by_uid.get(uid)
        life = pod and scene.lives.get(scene.pods.owner(pod))
        under_budget = bool(life and scene.surroundings.budgets(life.now, time))
        is_repair = bool(pod and life and repairs.may_evict(life, pod, scene, time))
        may_go_down = bool(life and life.policy.allow_downtime)
        grace = scene.surroundings.grace
        self._seen.append(Eviction(subject, uid, time, write.received, grace, under_budget, is_repair, may_go_down))
        # A restart by eviction that has its slot takes pods that are down too, at its own pace.
        if pod and life and is_repair and not _is_evicting(life):
            repairs.judge(life, pod, scene, time)
        if pod:
            pod.ending = min(pod.ending, write.received)
        if life:
            for hold in self._holds(life, time, is_repair=is_repair):
                scene.verdict.breach(f"hold: {hold}", time, life.label, f"{write.name} was evicted")
            if life.last and life.last.has_slot:
                life.last.acted = max(life.last.acted, time - scene.surroundings.grace)

    def finish(self) -> None:
        scene, first = self._scene, dict[str, Eviction]()
        evicted: dict[Restart, list[Pod]] = defaultdict(list)
        for eviction in sorted(self._seen, key=lambda each: each.received):
            if (earlier := first.setdefault(eviction.uid, eviction)) is not eviction:
                # One that timed out on its way can land just after its sender has looked at the pods again.
                faults = ["it had been evicted before"] * (eviction.time > earlier.received + eviction.grace)
            else:
                faults = [] if eviction.is_repair else list(self._faults(eviction, evicted))
                self._judge_last_ready(eviction, first)
            for detail in faults:
                scene.verdict.breach("eviction", eviction.received, eviction.subject, detail)
        for life in scene.lives.values():
            for restart in life.restarts:
                if restart.evicts and restart.outcome == "completed" and (left := self._left(life, restart)):
                    scene.verdict.breach("eviction", restart.ended, life.label, f"completed without {left[0].name}")

    def _judge_last_ready(self, eviction: Eviction, so_far: dict[str, Eviction]) -> None:
        """ticker may have looked at the pods a moment before another went down."""
        scene, since, until = self._scene, eviction.time - eviction.grace, eviction.received
        pod = scene.pods.by_uid.get(eviction.uid)
        life = pod and scene.lives.get(scene.pods.owner(pod))
        if not pod or not life or eviction.may_go_down or pod.was_down(since, until):
            return
        others = [other for other in scene.pods.ever_of(life) if other.uid not in so_far and other.ending > since]
        if not any(other.was_ready(since, until) for other in others) and not scene.surroundings.blind(since, until):
            scene.verdict.breach("last ready pod", until, life.label, f"{pod.name} was evicted")

    def _holds(self, life: Life, time: float, *, is_repair: bool) -> Iterator[str]:
        surroundings = self._scene.surroundings
        policies, decided = surroundings.policies(life.now, time), time - surroundings.grace
        yield from holds.around(life.now, surroundings, time, decided)
        if not is_repair and holds.outside_windows(policies, time, decided):
            yield "outside its windows"
        if self._scene.is_steady(life, time):
            applying = _BEFORE_A_REPAIR if is_repair else _BETWEEN_PODS
            yield from applying.intersection(holds.by_design(life.now, life.policy, time))
            if not life.policy.opted_in:
                yield "opted out"

    def _faults(self, eviction: Eviction, evicted: dict[Restart, list[Pod]]) -> Iterator[str]:
        scene, time = self._scene, eviction.time
        pod = scene.pods.by_uid.get(eviction.uid)
        life = pod and scene.lives.get(scene.pods.owner(pod))
        restarts = [each for each in life.restarts if each.started <= eviction.received] if life else []
        if not pod or not life or not restarts or not (restart := restarts[-1]).evicts:
            yield "it is not the pod of a workload with a restart by eviction"
            return
        has_slot = any(start <= eviction.received and time <= end + eviction.grace for start, end in restart.slots)
        if not has_slot and restart.disturbed > time:  # An undo can take the record away, and ticker puts it back.
            yield "its restart had stopped or ended"
        if pod.born > restart.started + ROUNDING:
            yield "it is newer than the restart"
        if min(restart.disturbed, restart.rescaled) < time or scene.surroundings.blind(restart.started, time):
            return
        if life.now.resource == "statefulsets":
            higher = [each for each in self._old(life, restart) if _ordinal(each) > _ordinal(pod)]
            if any(each.ending > eviction.received for each in higher):
                yield "a pod with a higher ordinal had yet to go"
        if pod.up < restart.horizon and not pod.faltered:
            evicted[restart].append(pod)
            new = [each for each in scene.pods.ever_of(life) if each.born + ROUNDING > restart.started]
            missing = len(evicted[restart]) - sum(each.up <= eviction.received for each in new)
            most = 1 if eviction.under_budget else restart.before.evicted_at_once
            scene.verdict.checked["evictions of several pods at once"] += 1 < missing <= most
            if missing > most:
                yield f"{missing} pods were evicted and not yet replaced, where {most} may be"

    def _old(self, life: Life, restart: Restart) -> list[Pod]:
        return [pod for pod in self._scene.pods.ever_of(life) if pod.born + ROUNDING < restart.horizon]

    def _left(self, life: Life, restart: Restart) -> list[Pod]:
        """The old pods that it did not reach. One that is scaled to zero has completed at once."""
        if restart.repairs or restart.rescaled != math.inf:
            return []
        if self._scene.surroundings.blind(restart.horizon, restart.ended):
            return []
        left = [pod for pod in self._old(life, restart) if pod.ending > restart.ended]
        return [pod for pod in left if not self._scene.surroundings.blind(pod.born, pod.ending)]


def _is_evicting(life: Life) -> bool:
    return life.last is not None and life.last.evicts and life.last.has_slot and not life.last.repairs


def _ordinal(pod: Pod) -> int:
    return int(pod.name.rpartition("-")[2])
