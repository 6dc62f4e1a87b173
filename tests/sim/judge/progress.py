"""Writes that lead nowhere back off, and outcomes are true and on time."""

from collections import Counter

from tests.sim.judge.promise import Promise
from tests.sim.judge.terms import GRACE
from ticker.core.values.reasons import NEEDS_A_PERSON

FREE_TRIES = 30
"""The writes, refused evictions and Warnings of a backoff that doubles from a second. One a minute may follow."""
OUTCOME_TAKES = 10


class Backoff(Promise):
    name = "writes without progress back off"

    def __init__(self, judge):
        super().__init__(judge)
        self._tries, self._since = Counter(), {}

    def on_write(self, workload):
        self._count(workload)

    def on_restart(self, workload, cause, stamps, sent):
        self._count(workload)

    def on_evict(self, workload, pod, sent):
        self._count(workload)

    def on_refused(self, workload):
        self.tested()
        self._count(workload)

    def on_notice(self, workload, notice):
        if notice.topic in NEEDS_A_PERSON and not notice.repeat:
            self._count(workload)

    def on_pod(self, workload, pod):
        if pod.serving and not (pod.restarts and pod.fault):
            self._tries.pop(workload, None)

    def on_person(self, workload, action):
        self._tries.pop(workload, None)

    def on_data(self, value):
        for workload in self.cluster.workloads_in(value.namespace):
            self._tries.pop(workload, None)

    def on_ticker(self, _, leading):
        self._tries.clear()

    def _count(self, workload):
        if workload not in self._tries:
            self._since[workload] = self.now
        self._tries[workload] += 1
        minutes = (self.now - self._since[workload]) / 60
        if self._tries[workload] > FREE_TRIES + minutes:
            self.broken(workload, f"{self._tries.pop(workload)} tries in {minutes:.0f} minutes, and no new pod ready")


class Outcomes(Promise):
    name = "outcomes are true and on time"

    def on_notice(self, workload, notice):
        life = self.facts[workload]
        restart = life.restart
        if restart is None or not restart.healthy or life.disturbed >= restart.began - GRACE:
            return
        if notice.outcome == "failed" and not restart.ended and life.troubled < restart.began - GRACE:
            self.broken(workload, "it was only slow")
        if notice.outcome == "completed" and self.now > restart.began + GRACE:
            self.tested()
            # A pod that was made just before the restart may be newer than ticker's look at the pods.
            if any(pod.serving and pod.created < restart.replaces_up_to - GRACE for pod in restart.old_pods):
                self.broken(workload, "it is called completed with an old pod left")

    def on_pod(self, workload, pod):
        restart = self.facts[workload].restart
        if restart and not restart.ended and self._is_done(workload, restart):
            self.cluster.clock.after(OUTCOME_TAKES, self._check_ended, workload, restart)

    def _is_done(self, workload, restart):
        return workload.ready == workload.replicas and all(pod.gone for pod in restart.old_pods)

    def _check_ended(self, workload, restart):
        life = self.facts[workload]
        quiet = max(life.disturbed, life.troubled, self.facts.interrupted) < restart.began - GRACE
        if life.restart is restart and restart.healthy and quiet and not restart.ended:
            self.broken(workload, f"its pods were done {OUTCOME_TAKES} s ago, and it still has its slot")
