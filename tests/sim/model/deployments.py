"""The Deployment and ReplicaSet controllers."""

import math

from tests.sim.model.clock import timestamp
from tests.sim.model.workloads import Workload, amount

REVISION = "deployment.kubernetes.io/revision"
AVAILABLE, TIMED_OUT, PAUSED = "NewReplicaSetAvailable", "ProgressDeadlineExceeded", "DeploymentPaused"
QUOTA_REFUSES = {
    "type": "ReplicaFailure",
    "status": "True",
    "reason": "FailedCreate",
    "message": 'pods "new" is forbidden: exceeded quota: team',
}


def _worth(pod):
    """A ReplicaSet deletes the pods that are worth least."""
    return pod.node is not None, pod.started is not None, pod.ready, -pod.ready_changed, -pod.created


class Deployment(Workload):
    kind = "Deployment"
    revisions_are = "replicasets"
    _scaled_for = None
    _progress, _progressed = "", 0.0

    def pause(self, paused=True):
        self.edit("pause" if paused else "unpause", {"spec": {"paused": paused}})

    def undo(self):
        if not self.spec.get("paused"):
            super().undo()

    @property
    def recreates(self):
        return self.spec["strategy"].get("type") == "Recreate"

    @property
    def surge(self):
        rolling = self.spec["strategy"].get("rollingUpdate", {})
        return 0 if self.recreates else amount(rolling.get("maxSurge", "25%"), self.replicas, math.ceil)

    @property
    def may_lose(self):
        if self.recreates:
            return self.replicas
        rolling = self.spec["strategy"].get("rollingUpdate", {})
        unavailable = amount(rolling.get("maxUnavailable", "25%"), self.replicas)
        return min(self.replicas, unavailable if unavailable or self.surge else 1)

    def _is_new_generation(self, spec, annotations):
        return spec != self.spec or annotations != self.annotations

    def _annotations_after_undo(self, revision):
        return {**revision.annotations, REVISION: self.annotations[REVISION]}

    def hash_label(self, digest):
        return {"pod-template-hash": digest}

    def owner_of(self, pod):
        return {"kind": "ReplicaSet", "name": pod.revision.name, "uid": pod.revision.uid, "controller": True}

    def revision_body(self, revision):
        labelled = {**revision.template["metadata"], "labels": revision.pod_labels}
        pods = self._pods_of(revision)
        return {
            "metadata": self._revision_metadata(revision),
            "spec": {"replicas": revision.replicas, "template": {**revision.template, "metadata": labelled}},
            "status": {"replicas": len(pods), "availableReplicas": sum(pod.ready for pod in pods)},
        }

    def reconcile(self):
        new = self._new_replica_set()
        old = [each for each in self.revisions if each is not new and each.replicas]
        sizes = [each.replicas for each in self.revisions]
        if self.spec.get("paused") or self._scaled_for not in (None, self.replicas):
            self._scale(new)
            if self._scaled_for != self.replicas:
                self.nudge()
        elif self.recreates:
            self._recreate(new, old)
        else:
            self._roll(new, old)
        self._scaled_for = self.replicas
        if sizes != [each.replicas for each in self.revisions]:
            self.nudge()
        for revision in self.revisions:
            self._keep_count(revision)
        return self._status(new)

    def _new_replica_set(self):
        if self.find_revision() is None:
            if self.spec.get("paused") or (self.recreates and self.all_pods):
                return None
            self._set_progress("NewReplicaSetCreated")
        new = self.newest_revision()
        if self.annotations.get(REVISION) != str(new.number):
            self.annotations = {**self.annotations, REVISION: str(new.number)}
        # Annotations are copied and never removed, which is what an undo brings back.
        new.annotations = new.annotations | self.annotations
        return new

    def _scale(self, new):
        active = [each for each in self.revisions if each.replicas]
        if len(active) <= 1:
            for revision in active or [new or self.revisions[-1]]:
                revision.replicas = self.replicas
        elif self._scaled_for != self.replicas:
            allowed = self.replicas + self.surge if self.replicas else 0
            total = sum(each.replicas for each in active)
            largest = max(active, key=lambda each: each.replicas)
            for revision in active:
                revision.replicas = round(revision.replicas * allowed / total)
            largest.replicas = max(0, largest.replicas + allowed - sum(each.replicas for each in active))

    def _recreate(self, new, old):
        for revision in old:
            revision.replicas = 0
        if new and all(pod.revision is new for pod in self.all_pods):
            new.replicas = self.replicas

    def _roll(self, new, old):
        room = self.replicas + self.surge - new.replicas - sum(each.replicas for each in old)
        new.replicas = min(self.replicas, new.replicas + max(0, room))
        least = self.replicas - self.may_lose
        spare = sum(each.replicas for each in old) + min(new.replicas, self._available(new)) - least
        if spare <= 0:
            return
        for revision in old:
            unhealthy = max(0, min(spare, revision.replicas - self._available(revision)))
            revision.replicas -= unhealthy
            spare -= unhealthy
        spare = self.ready - least
        for revision in old:
            healthy = max(0, min(spare, revision.replicas))
            revision.replicas -= healthy
            spare -= healthy

    def _pods_of(self, revision):
        return [pod for pod in self.all_pods if pod.revision is revision and pod.deleted is None]

    def _available(self, revision):
        return sum(pod.ready for pod in self._pods_of(revision))

    def _keep_count(self, revision):
        pods = self._pods_of(revision)
        if len(pods) > revision.replicas:
            for pod in sorted(pods, key=_worth)[: len(pods) - revision.replicas]:
                pod.delete("its controller")
        for _ in range(revision.replicas - len(pods)):
            self.make_pod(revision)

    def _status(self, new):
        counts = {
            "replicas": len(self.pods),
            "updatedReplicas": len(self._pods_of(new)),
            "readyReplicas": self.ready,
            "availableReplicas": self.ready,
        }
        self._follow_progress(counts)
        progressing = {
            "type": "Progressing",
            "status": {TIMED_OUT: "False", PAUSED: "Unknown"}.get(self._progress, "True"),
            "reason": self._progress,
            "lastUpdateTime": timestamp(self._progressed),
        }
        return counts | {"conditions": [progressing, QUOTA_REFUSES] if self.refused else [progressing]}

    def _follow_progress(self, counts):
        total, updated, available = counts["replicas"], counts["updatedReplicas"], counts["availableReplicas"]
        if self.spec.get("paused"):
            if self._progress not in (PAUSED, TIMED_OUT):
                self._set_progress(PAUSED)
            return
        if self._progress == PAUSED:
            self._set_progress("DeploymentResumed")
        if self._progress == AVAILABLE and total == updated:
            return
        was_updated = self.status.get("updatedReplicas", 0)
        fewer_old = total - updated < self.status.get("replicas", 0) - was_updated
        if total == updated == available == self.replicas:
            self._set_progress(AVAILABLE)
        elif updated > was_updated or fewer_old or available > self.status.get("availableReplicas", 0):
            self._set_progress("ReplicaSetUpdated")
        elif self._progress not in (AVAILABLE, TIMED_OUT) and self.cluster.now >= self._deadline():
            self._set_progress(TIMED_OUT)
            self.cluster.journal.note("deadline", self, "passes its progress deadline")

    def _deadline(self):
        return self._progressed + self.spec.get("progressDeadlineSeconds", 600)

    def _set_progress(self, reason):
        self._progress, self._progressed = reason, self.cluster.now
        if reason not in (AVAILABLE, TIMED_OUT, PAUSED):
            self.cluster.clock.at(self._deadline(), self._check_deadline)

    def _check_deadline(self):
        if self._progress != AVAILABLE and self.cluster.now >= self._deadline():
            self.nudge()
