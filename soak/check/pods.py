"""Every pod that there has been: whose it is, and when it came up and went."""

import math
from collections import defaultdict
from dataclasses import dataclass

from soak.check.life import Life
from soak.check.log import Json, Write, instant, version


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
    gone: bool = False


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
            pod.gone |= not metadata.get("deletionGracePeriodSeconds")
            pod.ending = min(pod.ending, write.received)
        if version(body) <= pod.version:
            return
        pod.version = version(body)
        if metadata.get("deletionGracePeriodSeconds"):
            pod.grace_ends = instant(metadata["deletionTimestamp"])
        ready = next((each for each in body.get("status", {}).get("conditions", []) if each["type"] == "Ready"), {})
        if ready.get("status") != "True":
            pod.faltered |= pod.up != math.inf
        elif pod.up == math.inf:  # Any write but its own shows that the log lacks that one.
            pod.up = write.received if write.subresource == "status" else pod.born

    def see_census(self, note: Json) -> None:
        """A kill can lose a pod's removal."""
        listed = set(note["pods"])
        for pod in self.by_uid.values():
            if not pod.gone and pod.born + 1 < note["began"] and pod.uid[-12:] not in listed:
                pod.gone, pod.ending = True, min(pod.ending, note["began"])

    def owner(self, pod: Pod) -> str:
        """The UID of its workload, by the chain of controllers."""
        return self._owners.get(pod.controller, pod.controller)

    def ever_of(self, life: Life) -> list[Pod]:
        return [pod for pod in self._by_app[life.namespace, life.name] if self.owner(pod) == life.uid]

    def of(self, life: Life) -> list[Pod]:
        return [pod for pod in self.ever_of(life) if not pod.gone]


def _controller(body: Json) -> str:
    return next((each["uid"] for each in body["metadata"].get("ownerReferences", []) if each.get("controller")), "")
