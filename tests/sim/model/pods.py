"""Nodes, and pods as a kubelet runs and reports them."""

from tests.sim.model.clock import timestamp
from tests.sim.model.data import (
    CRASHES,
    CRASHES_LATE,
    LATE_CRASH_AFTER,
    NEVER_READY,
    NO_IMAGE,
    fault_in,
    named_keys,
    references,
)

GRACE_PERIOD = 30
TOLERATES_DEAD_NODE = 300
CRASH_TAKES = 0.5
FIRST_BACKOFF, LONGEST_BACKOFF = 10, 300


def _condition(name, holds, since):
    return {"type": name, "status": str(holds), "lastTransitionTime": timestamp(since)}


class Node:
    namespace = ""

    def __init__(self, cluster, name):
        self.cluster, self.name = cluster, name
        self.alive, self.since = True, cluster.now
        self.pods = {}
        self._immutables = {}

    def read(self, namespace, name):
        key = namespace, name
        found = self._immutables.get(key) or self.cluster.config_maps.get(key)
        if found and found.immutable:
            self._immutables[key] = found
        return found

    def release(self, pod):
        """An immutable object stays cached while any pod here uses it."""
        del self.pods[pod.uid]
        for namespace, name in list(self._immutables):
            if not any(each.namespace == namespace and name in each.needs for each in self.pods.values()):
                del self._immutables[namespace, name]

    def die(self):
        self._become(alive=False)
        self.cluster.clock.after(TOLERATES_DEAD_NODE, self._drain, self.since)

    def revive(self):
        self._become(alive=True)

    def _become(self, *, alive):
        if alive == self.alive:
            return
        self.alive, self.since = alive, self.cluster.now
        self.cluster.journal.note("node", None, f"{self.name} {'is back' if alive else 'dies'}")
        for pod in list(self.pods.values()):
            pod.follow_node()
        self.cluster.nudge_all()

    def _drain(self, died):
        if self.since == died:
            for pod in list(self.pods.values()):
                if pod.workload.kind != "DaemonSet":
                    pod.delete("its dead node")

    def body(self):
        effects = () if self.alive else ("NoSchedule", "NoExecute")
        taints = [{"key": "node.kubernetes.io/unreachable", "effect": effect} for effect in effects]
        ready = _condition("Ready", True if self.alive else "Unknown", self.since)
        metadata = {"name": self.name, "uid": self.name, "labels": {"kubernetes.io/hostname": self.name}}
        return {"metadata": metadata, "spec": {"taints": taints}, "status": {"conditions": [ready]}}


class Pod:
    def __init__(self, workload, revision, name, node):
        self.workload, self.revision, self.name, self.node = workload, revision, name, node
        self.cluster, self.namespace = workload.cluster, workload.namespace
        self.uid = self.cluster.new_uid()
        self.created = self.cluster.now
        self.needs = references(revision.template["spec"])
        self.loaded = {}
        """The version of each ConfigMap that its container last started with."""
        self.fault = None
        self.waiting = "ContainerCreating"
        """Why its container does not run, or empty if it does."""
        self.started = self.deleted = self.last_run = None
        self.restarts = 0
        self.ready = self.container_ready = self.gone = False
        self.ready_changed = self.container_ready_changed = self.created
        self.shapes = {}
        """Its body as each shape that was asked for, until it changes."""
        self._turn = 0
        self._overdue = None
        if node:
            node.pods[self.uid] = self
            self._next(workload.starts_after, self._start)

    def __repr__(self):
        return self.name

    @property
    def serving(self):
        return self.ready and self.deleted is None

    @property
    def on_live_node(self):
        return self.node is not None and self.node.alive

    @property
    def troubled(self):
        return bool(self.fault) or not self.on_live_node

    def value(self, name="app", key="value"):
        return self.loaded[name].data.get(key) if name in self.loaded else None

    # What happens to it.

    def fall_ill(self):
        """It runs on unready, as when the password that it has loaded is revoked."""
        if not self.waiting and self.deleted is None and self.on_live_node:
            self._turn += 1
            self.fault = NEVER_READY
            self._set_ready(False, "falls ill")

    def recover(self):
        if not self.waiting and self.deleted is None and self.on_live_node:
            self._turn += 1
            self._set_ready(True, "recovers")
            self.fault = None

    def delete(self, by):
        if self.deleted is not None:
            return
        self.cluster.journal.tell("deleting", self, by)
        self.deleted = self.cluster.now
        self._changed(f"is deleted by {by}")
        self._next(0 if self.waiting else self.workload.stops_after, self._vanish)

    def follow_node(self):
        """Of a dead node's pods only the condition Ready changes, since no kubelet writes the rest."""
        if self.ready != (self.container_ready and self.node.alive):
            self.ready, self.ready_changed = not self.ready, self.cluster.now
        self._changed("has its node back" if self.node.alive else "loses its node")
        if self.node.alive and self._overdue:
            step, self._overdue = self._overdue, None
            self._next(0, step)

    def retry_config(self):
        if self.waiting == "CreateContainerConfigError" and self.deleted is None:
            self._next(1, self._start)

    # The kubelet.

    def _next(self, delay, step):
        """A pod has one next step, which replaces any that was planned before."""
        self._turn += 1
        self._overdue = None
        self.cluster.clock.after(delay, self._take_step, self._turn, step)

    def _take_step(self, turn, step):
        if turn != self._turn:
            return
        if self.node and not self.node.alive:
            self._overdue = step
        else:
            step()

    def _start(self):
        image = self.revision.template["spec"]["containers"][0].get("image", "")
        if NO_IMAGE in (image.partition(":")[0], self.workload.fault):
            return self._wait("ImagePullBackOff")
        loaded = {name: self.node.read(self.namespace, name) for name in self.needs}
        named = named_keys(self.revision.template["spec"])
        if not all(loaded.values()) or any(key not in loaded[name].data for name, key in named):
            return self._wait("CreateContainerConfigError")
        values = [found.data[key] for name, found in loaded.items() for key in self.needs[name] or found.data]
        self.restarts += self.started is not None
        self.loaded, self.waiting, self.started = loaded, "", self.cluster.now
        self.fault = self.workload.fault or fault_in([image, *values])
        self._changed(f"starts with {', '.join(values)}" if values else "starts")
        if self.fault == CRASHES:
            self._next(CRASH_TAKES, self._crash)
        elif self.fault != NEVER_READY:
            self._next(self.workload.ready_after, self._turn_ready)

    def _wait(self, reason):
        self.waiting = self.fault = reason
        self._changed(f"waits: {reason}")

    def _turn_ready(self):
        self._set_ready(True, "is ready")
        if self.fault == CRASHES_LATE:
            self._next(LATE_CRASH_AFTER, self._crash)

    def _crash(self):
        self.last_run, self.waiting = (self.started, self.cluster.now), "CrashLoopBackOff"
        self._set_ready(False, "crashes")
        backoff = min(LONGEST_BACKOFF, FIRST_BACKOFF * 2 ** min(self.restarts - 1, 9)) if self.restarts else 1
        self._next(backoff, self._start)

    def _set_ready(self, ready, text):
        if ready != self.container_ready:
            self.ready = self.container_ready = ready
            self.ready_changed = self.container_ready_changed = self.cluster.now
        self._changed(text)

    def _vanish(self):
        self.gone = True
        self.workload.all_pods.remove(self)
        if self.node:
            self.node.release(self)
        self._changed("is gone")

    def _changed(self, text):
        self.shapes.clear()
        self.cluster.journal.note("pod", self.workload, f"{self.name} {text}", self)
        self.cluster.pod_changed(self)

    # As the API shows it.

    @property
    def labels(self):
        return self.revision.pod_labels

    def body(self):
        template = self.revision.template
        metadata = {
            "name": self.name,
            "namespace": self.namespace,
            "uid": self.uid,
            "creationTimestamp": timestamp(self.created),
            "labels": self.labels,
            "annotations": template["metadata"]["annotations"],
            "ownerReferences": [self.workload.owner_of(self)],
        }
        if self.deleted is not None:
            metadata["deletionTimestamp"] = timestamp(self.deleted + self.workload.grace_period)
            metadata["deletionGracePeriodSeconds"] = self.workload.grace_period
        spec = {**template["spec"], "nodeName": self.node.name if self.node else ""}
        return {"metadata": metadata, "spec": spec, "status": self._status()}

    def _status(self):
        scheduled = _condition("PodScheduled", self.node is not None, self.created)
        if self.node is None:
            why = {"reason": "Unschedulable", "message": "0 nodes are available."}
            return {"phase": "Pending", "conditions": [scheduled | why]}
        return {
            "phase": "Pending" if self.started is None else "Running",
            "startTime": timestamp(self.created),
            "qosClass": "BestEffort",
            "conditions": [
                _condition("Ready", self.ready, self.ready_changed),
                _condition("ContainersReady", self.container_ready, self.container_ready_changed),
                scheduled,
            ],
            "containerStatuses": [self._container_status()],
        }

    def _container_status(self):
        if self.waiting:
            state = {"waiting": {"reason": self.waiting}}
        else:
            state = {"running": {"startedAt": timestamp(self.started)}}
        last_state = {}
        if self.last_run:
            started, finished = map(timestamp, self.last_run)
            last_state["terminated"] = {"exitCode": 1, "reason": "Error", "startedAt": started, "finishedAt": finished}
        return {
            "name": "app",
            "ready": self.container_ready,
            "started": not self.waiting,
            "restartCount": self.restarts,
            "state": state,
            "lastState": last_state,
        }
