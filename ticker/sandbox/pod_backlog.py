"""Which pods the kubelet's stand-in has yet to start or to remove, and when. No I/O and no locks."""

from dataclasses import dataclass

from ticker.sandbox.client import Json
from ticker.sandbox.pod_settings import NEVER, Readiness, readiness_of, stopping_of
from ticker.sandbox.pod_status import Fault, fault_shown


@dataclass
class Task:
    """One version of a pod that is to be started or removed. Times are on the monotonic clock."""

    pod: Json
    removal: bool
    since: float
    annotated: Readiness
    done: bool = False


class Backlog:
    """The tasks, and the overrides and node states that decide when each is due. Running pods are not kept."""

    def __init__(self) -> None:
        self.tasks: dict[str, Task] = {}  # By UID: a StatefulSet reuses its pods' names.
        self.readiness: dict[str, Readiness] = {}  # By namespace, as is `stopping`.
        self.stopping: dict[str, float] = {}
        self.dead_nodes: set[str] = set()
        self.removed_nodes: set[str] = set()

    def note(self, pod: Json, now: float) -> bool:
        """Take in a version of a pod, and return whether it needs anything."""
        uid, node = pod["metadata"]["uid"], pod["spec"].get("nodeName")
        known = self.tasks.pop(uid, None)
        removal = "deletionTimestamp" in pod["metadata"] or node in self.removed_nodes
        if removal or (node and (pod["status"].get("phase") == "Pending" or fault_shown(pod))):
            since = known.since if known and known.removal == removal else now
            self.tasks[uid] = Task(pod, removal, since, stopping_of(pod) if removal else readiness_of(pod))
        return uid in self.tasks

    def setting(self, task: Task) -> Readiness:
        overrides = self.stopping if task.removal else self.readiness
        return overrides.get(task.pod["metadata"]["namespace"], task.annotated)

    def due(self, task: Task) -> float:
        node, grace = task.pod["spec"].get("nodeName"), task.pod["metadata"].get("deletionGracePeriodSeconds")
        if task.done:
            return NEVER
        # The server deletes a pod in two writes, a mark with no grace and the removal, and a kill can fall between
        # them. Controllers do not delete a marked pod again, so a StatefulSet would wait for it for ever.
        if grace == 0 or node in self.removed_nodes:
            return task.since
        setting = self.setting(task)
        if node in self.dead_nodes or setting in (NEVER, fault_shown(task.pod)):
            return NEVER
        if isinstance(setting, Fault):
            return task.since
        return task.since + (setting if grace is None else min(setting, float(grace)))
