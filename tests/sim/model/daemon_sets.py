"""The DaemonSet controller, without surge."""

import math

from tests.sim.model.workloads import Workload, amount

TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"


class DaemonSet(Workload):
    kind = "DaemonSet"

    def __init__(self, cluster, namespace, name, spec, labels, annotations):
        """It wants the first `replicas` nodes, as by a node selector."""
        self._nodes = cluster.nodes[: spec.pop("replicas")]
        super().__init__(cluster, namespace, name, spec, labels, {**annotations, TEMPLATE_GENERATION: "1"})

    @property
    def replicas(self):
        return sum(node.alive for node in self._nodes)

    @property
    def may_lose(self):
        rolling = self.spec["updateStrategy"].get("rollingUpdate", {})
        return amount(rolling.get("maxUnavailable", 1), self.replicas, math.ceil)

    def _update(self, spec, labels, annotations):
        rollouts = int(self.annotations[TEMPLATE_GENERATION]) + (spec["template"] != self.template)
        super()._update(spec, labels, {**annotations, TEMPLATE_GENERATION: str(rollouts)})

    def reconcile(self):
        newest = self.newest_revision()
        taken = {pod.node for pod in self.all_pods}
        for node in self._nodes:
            if node.alive and node not in taken and self.schedulable:
                self.make_pod(newest, node=node)
        if self.spec["updateStrategy"].get("type") != "OnDelete":
            self._roll(newest)
        wanted = [pod for pod in self.all_pods if pod.on_live_node]
        ready = sum(pod.ready for pod in wanted)
        return {
            "desiredNumberScheduled": self.replicas,
            "currentNumberScheduled": len(wanted),
            "updatedNumberScheduled": sum(pod.revision is newest for pod in wanted),
            "numberReady": ready,
            "numberAvailable": ready,
            "numberMisscheduled": len(self.all_pods) - len(wanted),
        }

    def _roll(self, newest):
        """Old pods that are down go at once. Any node without a ready pod, a dead one too, uses up the allowance."""
        old = [pod for pod in self.pods if pod.revision is not newest]
        nodes = {node for node in self._nodes if node.alive} | {pod.node for pod in self.all_pods}
        allowed = max(0, self.may_lose - (len(nodes) - self.ready))
        for pod in [pod for pod in old if not pod.ready] + [pod for pod in old if pod.ready][:allowed]:
            pod.delete("its controller")
