"""Which pods the kubelet's stand-in has yet to start or to remove, and when. No I/O and no locks."""

from dataclasses import dataclass

from ticker.sandbox.client import Json
from ticker.sandbox.pod_data import Source
from ticker.sandbox.pod_runs import Run
from ticker.sandbox.pod_settings import NEVER, Readiness, loads_data, readiness_of, stopping_of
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
    """The tasks, and the overrides and node states that decide when each is due.

    A running pod is kept only if it loads data, since that may crash it later.
    """

    def __init__(self) -> None:
        self.tasks: dict[str, Task] = {}  # By UID: a StatefulSet reuses its pods' names.
        self.runs: dict[str, Run] = {}  # By UID, once a pod that loads data has tried to start.
        self.readiness: dict[str, Readiness] = {}  # By namespace, as is `stopping`.
        self.stopping: dict[str, float] = {}
        self.dead_nodes: set[str] = set()
        self.removed_nodes: set[str] = set()

    def note(self, pod: Json, now: float) -> bool:
        """Take in a version of a pod, and return whether it needs anything."""
        uid, node = pod["metadata"]["uid"], pod["spec"].get("nodeName")
        known = self.tasks.pop(uid, None)
        removal = "deletionTimestamp" in pod["metadata"] or node in self.removed_nodes
        yet_to_start = pod["status"].get("phase") == "Pending" or fault_shown(pod)
        if removal or (node and (yet_to_start or loads_data(pod))):
            since = known.since if known and known.removal == removal else now
            self.tasks[uid] = Task(pod, removal, since, stopping_of(pod) if removal else readiness_of(pod))
        else:
            self.forget(uid)
        return uid in self.tasks

    def forget(self, uid: str) -> None:
        self.tasks.pop(uid, None)
        self.runs.pop(uid, None)

    def cached(self, pod: Json, source: Source) -> Json | None:
        """A kubelet never reads an immutable object again while a pod on its node uses it."""
        for uid, run in self.runs.items():
            if source in run.immutables and _place(self.tasks[uid].pod) == _place(pod):
                return run.immutables[source]
        return None

    def run_of(self, task: Task) -> Run | None:
        return None if task.removal else self.runs.get(task.pod["metadata"]["uid"])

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
        if node in self.dead_nodes:
            return NEVER
        if run := self.run_of(task):
            return run.due
        setting = self.setting(task)
        if setting in (NEVER, fault_shown(task.pod)):
            return NEVER
        if isinstance(setting, Fault):
            return task.since
        return task.since + (setting if grace is None else min(setting, float(grace)))


def _place(pod: Json) -> tuple[str, str]:
    return pod["spec"]["nodeName"], pod["metadata"]["namespace"]
