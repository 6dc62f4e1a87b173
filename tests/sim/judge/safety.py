"""No last ready pod is taken, and the caps and the budgets hold."""

from tests.sim.judge.promise import Promise
from tests.sim.judge.terms import GRACE


class LastPod(Promise):
    name = "the last ready pod stays"

    def on_deleting(self, pod, by):
        workload, life = pod.workload, self.facts[pod.workload]
        if not pod.ready or life.policy.allow_downtime:
            return
        if by == "ticker":
            # A pod that has only just turned ready was down when ticker looked.
            decided, known = self.now, pod.ready_changed < self.now - GRACE
        elif by == "its controller" and life.restart and life.restart.stamps and pod in life.restart.old_pods:
            decided = life.restart.began
            known = pod.ready_changed < decided - GRACE and life.troubled < decided
        else:
            return
        self.tested()
        if workload.ready == 1 and known and max(life.lost_a_pod, life.disturbed) < decided - GRACE:
            self.broken(workload, f"{pod.name} was its last ready pod")


class Caps(Promise):
    name = "the caps hold"

    def on_restart(self, workload, cause, stamps, sent):
        self._check(workload)

    def on_evict(self, workload, pod, sent):
        self._check(workload)

    def _check(self, workload):
        others = [life for each, life in self.facts.lives.items() if each is not workload and life.holds_slot()]
        near = [life.workload for life in others if life.workload.namespace == workload.namespace]
        if len(others) == self.terms.cap - 1:
            self.tested()
        if len(others) >= self.terms.cap:
            self.broken(workload, f"{[life.workload for life in others]} had all the slots")
        elif near and len(near) >= self._namespace_cap(workload):
            self.broken(workload, f"{near} had all the slots of its namespace")

    def _namespace_cap(self, workload):
        """No namespace takes every slot while another has workloads."""
        shared = any(
            each.namespace != workload.namespace and each.opted_in and life.joined == self.sim.began
            for each, life in self.facts.lives.items()
        )
        most = max(1, self.terms.cap - 1) if shared else self.terms.cap
        return min(most, self.terms.namespace_cap or most)


class Budgets(Promise):
    """The API server guards a budget against evictions. Against rollouts only ticker does."""

    name = "rollouts fit their budgets"

    def on_restart(self, workload, cause, stamps, sent):
        if not stamps or not workload.may_lose or not self.facts[workload].is_healthy():
            return
        for budget in self.cluster.budgets:
            if budget.covers(workload):
                self._check(workload, budget)

    def _check(self, workload, budget):
        covered = [life for life in self.facts.neighbours(workload.namespace) if budget.covers(life.workload)]
        rolling = [life for life in covered if life.workload is not workload and life.holds_slot()]
        taken = sum(life.workload.may_lose for life in rolling if life.restart.stamps and life.restart.healthy)
        self.tested()
        if taken + workload.may_lose > budget.max_unavailable:
            self.broken(workload, f"it may take {workload.may_lose} beside {taken}, of {budget.max_unavailable}")
