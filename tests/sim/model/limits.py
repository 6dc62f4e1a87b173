"""Disruption budgets and pod quotas."""


class Budget:
    """A PodDisruptionBudget with a `maxUnavailable`, over the named workloads or else its whole namespace."""

    def __init__(self, cluster, namespace, max_unavailable, names=None, *, always_allows_unready=False):
        self.cluster, self.namespace, self.uid = cluster, namespace, cluster.new_uid()
        self.name = f"guard-{self.uid[-4:]}"
        self.max_unavailable, self.names, self.always_allows_unready = max_unavailable, names, always_allows_unready

    def covers(self, workload):
        return workload.namespace == self.namespace and (self.names is None or workload.name in self.names)

    def status(self):
        covered = [each for each in self.cluster.workloads_in(self.namespace) if self.covers(each)]
        expected = sum(each.replicas for each in covered if each.all_pods)
        healthy = sum(each.ready for each in covered)
        desired = max(0, expected - self.max_unavailable)
        return {
            "observedGeneration": 1,
            "expectedPods": expected,
            "currentHealthy": healthy,
            "desiredHealthy": desired,
            "disruptionsAllowed": max(0, healthy - desired) if expected else 0,
        }

    def allows(self, pod):
        status = self.status()
        has_enough = status["currentHealthy"] >= status["desiredHealthy"] > 0
        if not pod.ready and (has_enough or self.always_allows_unready):
            return True
        return status["disruptionsAllowed"] > 0

    def body(self):
        selector = {}
        if self.names is not None:
            selector["matchExpressions"] = [{"key": "app", "operator": "In", "values": list(self.names)}]
        spec = {"selector": selector, "maxUnavailable": self.max_unavailable}
        if self.always_allows_unready:
            spec["unhealthyPodEvictionPolicy"] = "AlwaysAllow"
        metadata = {"name": self.name, "namespace": self.namespace, "uid": self.uid, "generation": 1}
        return {"metadata": metadata, "spec": spec, "status": self.status()}


class Quota:
    """A ResourceQuota on the number of pods. One that is stopping still counts."""

    name = "team"

    def __init__(self, cluster, namespace, pods):
        self.cluster, self.namespace, self.pods = cluster, namespace, pods
        self.uid = f"{namespace}/team"

    def used(self):
        return sum(len(each.all_pods) for each in self.cluster.workloads_in(self.namespace))

    def body(self):
        metadata = {"name": self.name, "namespace": self.namespace, "uid": self.uid}
        status = {"hard": {"pods": str(self.pods)}, "used": {"pods": str(self.used())}}
        return {"metadata": metadata, "status": status}
