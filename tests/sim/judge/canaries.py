"""While a value is on trial or has failed, only the canary restarts into it unasked.

Every doubt goes to ticker: a value is proved as early as the rules allow, and a canary that anything has disturbed
may be replaced, unless its pods with the value were down before that.
"""

from dataclasses import dataclass

from tests.sim.judge.promise import Promise
from tests.sim.judge.terms import GRACE
from tests.sim.model.clock import NEVER
from tests.sim.model.data import CRASHES_LATE, LATE_CRASH_AFTER, ConfigMap

ROUNDING = 2.0
"""Pods and edits are dated in whole seconds."""


@dataclass
class Trial:
    value: ConfigMap
    proved: float = NEVER
    canary: object = None
    began: float = NEVER
    failed: bool = False
    was_down: bool = False
    """The canary had no ready pod when it began, so its failure may not be the value's."""

    def is_in(self, pod):
        return pod.started is not None and pod.started >= int(self.value.written)

    def is_in_all(self, workload):
        return all(self.is_in(pod) for pod in workload.pods)


class Canaries(Promise):
    name = "only the canary loads a suspect value"

    def __init__(self, judge):
        super().__init__(judge)
        self._trials, self._seen = {}, set()

    def on_data(self, value):
        key, content = (value.namespace, value.name), (value.namespace, value.name, *value.data.items())
        self._trials.pop(key, None)
        # Nobody can know which of its objects a canary failed on, so new data in any of them may be the fix.
        for trial in self._trials.values():
            if trial.failed and trial.value.namespace == value.namespace and value.name in trial.canary.needs:
                trial.canary, trial.failed = None, False
        if content not in self._seen and not value.immutable:
            self._trials[key] = Trial(value)
        self._seen.add(content)

    def _trials_of(self, workload):
        found = (self._trials.get((workload.namespace, name)) for name in workload.needs)
        return [trial for trial in found if trial and self.now < trial.proved]

    def on_restart(self, workload, cause, stamps, sent):
        life = self.facts[workload]
        resumes_request = not stamps and life.would_resume() and life.restart.requested
        if not life.has_request() and not resumes_request:
            self._loads(life, "restarts")

    def on_evict(self, workload, pod, sent):
        life = self.facts[workload]
        if life.is_repair(pod) and not life.has_request():
            self._loads(life, "is repaired")

    def on_refused(self, workload):
        """It cannot try the value, so another may."""
        for trial in self._trials_of(workload):
            if trial.canary is workload and not trial.failed:
                trial.canary = None

    def _loads(self, life, verb):
        workload = life.workload
        for trial in self._trials_of(workload):
            if trial.canary is workload or trial.is_in_all(workload) or not self._is_known(trial, life):
                continue
            self.tested()
            if trial.failed:
                self.broken(workload, f"it {verb} into {trial.value.data}, with which {trial.canary} has failed")
            elif self._is_running(trial):
                self.broken(workload, f"it {verb} into {trial.value.data} while {trial.canary} tries that")
            else:
                trial.canary, trial.began, trial.was_down = workload, self.now, not workload.ready

    def _is_known(self, trial, life):
        """ticker knows that the value is new only by a workload that followed the old one."""
        value = trial.value
        if self.now < value.written + GRACE or max(life.joined, life.rewound) >= value.written - GRACE:
            return False
        return any(
            other.policy.follows and other.baseline <= value.written and other.rewound < value.written
            for other in ([life] if life.policy.follows else self.facts.neighbours(value.namespace))
            if value.name in other.workload.needs and other.workload.replicas
        )

    def _is_running(self, trial):
        if trial.canary is None or trial.was_down:
            return False
        life = self.facts[trial.canary]
        if life.disturbed >= trial.began - GRACE or life.suspended_since < NEVER:
            return False
        # One that lacks its image or a node has not tried the value, and nor has one that has no room for a pod.
        if trial.canary.refused or any(pod.started is None for pod in trial.canary.pods):
            return False
        if trial.is_in_all(trial.canary):
            return bool(trial.canary.pods)
        return life.holds_slot() and life.restart.healthy

    def on_pod(self, workload, pod):
        for trial in self._trials_of(workload):
            self._look_for_proof(trial, workload)
            if trial.canary is workload and trial.value.fault and trial.is_in(pod) and not pod.ready:
                self.cluster.clock.after(GRACE, self._look_for_failure, trial, pod, self.now)

    def _look_for_proof(self, trial, workload):
        if trial.value.fault == CRASHES_LATE and self.terms.stable_time > LATE_CRASH_AFTER + ROUNDING:
            return
        pods = [pod for pod in workload.pods if pod.on_live_node and pod.started is not None]
        if all(map(trial.is_in, pods)) and any(pod.ready for pod in pods):
            stable = max(pod.started for pod in pods) + self.terms.stable_time - ROUNDING
            trial.proved = min(trial.proved, stable)

    def _look_for_failure(self, trial, pod, since):
        still_down = not pod.ready and pod.ready_changed <= since and pod.deleted is None and pod.on_live_node
        ill = pod.fault == trial.value.fault and pod.loaded.get(trial.value.name) is trial.value
        undisturbed = self.facts[pod.workload].disturbed < trial.began - GRACE
        if trial.canary is pod.workload and still_down and ill and undisturbed and not trial.was_down:
            trial.failed = True
