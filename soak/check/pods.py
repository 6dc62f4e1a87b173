"""Every pod that there has been: whose it is, and when it started, was ready, crashed and went."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from soak.check.life import Life
from soak.check.log import Json, Write, instant, version
from soak.check.tolerances import ROUNDING


@dataclass(eq=False)
class Pod:
    uid: str
    name: str
    controller: str
    born: float
    """In whole seconds."""
    version: int = 0
    up: float = math.inf
    """When it was first ready."""
    faltered: bool = False
    """It has been down since."""
    ending: float = math.inf
    """When it was evicted or deleted."""
    grace_ends: float = -math.inf
    removed: float = math.inf
    readiness: list[tuple[float, bool]] = field(default_factory=list)
    """Each change in whether it is ready."""
    starts: list[float] = field(default_factory=list)
    """Each time that its container started, and so loaded its data."""
    crashes: list[float] = field(default_factory=list)

    @property
    def gone(self) -> bool:
        return self.removed != math.inf

    @property
    def last_start(self) -> float:
        """One that has yet to start will load the data as it is then."""
        return self.starts[-1] if self.starts else math.inf

    def lacks(self, change: float) -> bool:
        """It surely runs with the data from before that time."""
        return self.last_start + ROUNDING < change

    def was_ready(self, since: float, until: float) -> bool:
        """At some time between the two, as with `was_down`."""
        return True in self._states(since, until)

    def was_down(self, since: float, until: float) -> bool:
        return False in self._states(since, until)

    def _states(self, since: float, until: float) -> set[bool]:
        before = [ready for when, ready in self.readiness if when <= since]
        return {before[-1] if before else False, *(ready for when, ready in self.readiness if since < when <= until)}


class Pods:
    def __init__(self) -> None:
        self.by_uid: dict[str, Pod] = {}
        self._by_app: dict[tuple[str, str], list[Pod]] = defaultdict(list)
        self._owners: dict[str, str] = {}  # Of ReplicaSets.

    def see_replica_set(self, body: Json) -> None:
        self._owners[body["metadata"]["uid"]] = _controller(body) or self._owners.get(body["metadata"]["uid"], "")

    def see(self, write: Write, body: Json) -> None:
        metadata = body["metadata"]
        if not (pod := self.by_uid.get(uid := metadata["uid"])):
            born = instant(metadata["creationTimestamp"])
            pod = self.by_uid[uid] = Pod(uid, metadata["name"], _controller(body), born)
            self._by_app[metadata["namespace"], metadata["labels"]["app"]].append(pod)
        if write.verb == "delete":
            if not metadata.get("deletionGracePeriodSeconds"):
                pod.removed = min(pod.removed, write.received)
            pod.ending = min(pod.ending, write.received)
        if version(body) <= pod.version:
            return
        pod.version = version(body)
        if metadata.get("deletionGracePeriodSeconds"):
            pod.grace_ends = instant(metadata["deletionTimestamp"])
        # Any write but its own shows that the log lacks the one with which it came up.
        came_up_unseen = write.subresource != "status" and not pod.starts
        _see_status(pod, body.get("status", {}), pod.born if came_up_unseen else write.received)

    def see_census(self, note: Json) -> None:
        """A kill can lose a pod's removal."""
        listed = set(note["pods"])
        for pod in self.by_uid.values():
            if not pod.gone and pod.born + 1 < note["began"] and pod.uid[-12:] not in listed:
                pod.removed, pod.ending = note["began"], min(pod.ending, note["began"])

    def owner(self, pod: Pod) -> str:
        """The UID of its workload, by the chain of controllers."""
        return self._owners.get(pod.controller, pod.controller)

    def ever_of(self, life: Life) -> list[Pod]:
        return [pod for pod in self._by_app[life.namespace, life.name] if self.owner(pod) == life.uid]

    def of(self, life: Life) -> list[Pod]:
        return [pod for pod in self.ever_of(life) if not pod.gone]


def _see_status(pod: Pod, status: Json, time: float) -> None:
    if status.get("phase") in ("Succeeded", "Failed"):
        return  # The last status of a pod that was deleted.
    ready = any(each["type"] == "Ready" and each["status"] == "True" for each in status.get("conditions", []))
    if not pod.readiness or ready != pod.readiness[-1][1]:
        pod.readiness.append((time, ready))
    if ready:
        pod.up = min(pod.up, time)
    else:
        pod.faltered |= pod.up != math.inf
    for container in status.get("containerStatuses", [])[:1]:
        backs_off = container["state"].get("waiting", {}).get("reason") == "CrashLoopBackOff"
        crashed = backs_off or "terminated" in container["state"]
        if (crashed or "running" in container["state"]) and len(pod.starts) <= container["restartCount"]:
            pod.starts.append(time)
        if crashed and len(pod.crashes) < len(pod.starts):
            pod.crashes.append(time)


def _controller(body: Json) -> str:
    return next((each["uid"] for each in body["metadata"].get("ownerReferences", []) if each.get("controller")), "")
