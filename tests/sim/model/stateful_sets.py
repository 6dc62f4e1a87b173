"""The StatefulSet controller, which updates one pod at a time."""

from tests.sim.model.workloads import Workload
from ticker.core.values import names


def _ordinal(pod):
    return int(pod.name.rpartition("-")[2])


class StatefulSet(Workload):
    kind = "StatefulSet"
    may_lose = 1
    _current = None

    def make_again(self):
        """`kubectl delete --cascade=orphan` and an apply: a new object adopts the pods and the revisions."""
        self.cluster.journal.note("person", self, "orphan its pods, and make it again", "spoil-record")
        self.cluster.remove(self)
        self.uid, self.created = self.cluster.new_uid(), self.cluster.now
        self.generation, self.status = 1, {}
        self.annotations = {key: value for key, value in self.annotations.items() if key != names.STATE}
        for pod in self.all_pods:
            pod.shapes.clear()
        self.cluster.add(self)

    def hash_label(self, digest):
        return {"controller-revision-hash": f"{self.name}-{digest}"}

    def reconcile(self):
        update = self.newest_revision()
        rolls = self.spec["updateStrategy"].get("type") != "OnDelete"
        if self._keep_count(update) and rolls:
            self._update_one(update)
        updated = sum(pod.revision is update for pod in self.pods)
        ready = sum(pod.ready for pod in self.all_pods)
        if self._current is None or (rolls and updated == ready == len(self.all_pods) == self.replicas):
            self._current = update
        return {
            "replicas": len(self.all_pods),
            "updatedReplicas": updated,
            "readyReplicas": ready,
            "availableReplicas": ready,
            "currentRevision": self._current.name,
            "updateRevision": update.name,
        }

    def _keep_count(self, update):
        """False while an OrderedReady set waits for a pod. It then replaces nothing, whatever its template says."""
        ordered = self.spec.get("podManagementPolicy") != "Parallel"
        pods = {_ordinal(pod): pod for pod in self.all_pods}
        for ordinal in range(self.replicas):
            if ordinal not in pods:
                self.make_pod(update, f"{self.name}-{ordinal}")
            if ordered and not (ordinal in pods and pods[ordinal].serving):
                return False
        extra = [pods[ordinal] for ordinal in sorted(pods) if ordinal >= self.replicas]
        if ordered and extra:
            if extra[-1].serving or all(pod.serving for pod in extra[:-1]):
                extra[-1].delete("its controller")
            return False
        for pod in extra:
            pod.delete("its controller")
        return True

    def _update_one(self, update):
        pods = {_ordinal(pod): pod for pod in self.all_pods}
        for ordinal in reversed(range(self.replicas)):
            pod = pods.get(ordinal)
            if pod and pod.revision is not update:
                pod.delete("its controller")
            if not (pod and pod.serving):
                return
