"""Node objects, written as a kubelet and the node lifecycle controller would write them."""

import itertools
from collections.abc import Mapping, Sequence

from ticker.sandbox.client import Client, Json
from ticker.sandbox.pod_status import now
from ticker.sandbox.pods import Pods

ROOMY = {"pods": "10000", "cpu": "10000", "memory": "100Ti", "ephemeral-storage": "100Ti"}
UNREACHABLE = "node.kubernetes.io/unreachable"

_NODES = "/api/v1/nodes"
_ALIVE = {"status": "True", "reason": "KubeletReady", "message": "kubelet is posting ready status"}
_DEAD = {"status": "Unknown", "reason": "NodeStatusUnknown", "message": "Kubelet stopped posting node status."}


class Nodes:
    """Adds, kills, revives and removes nodes, and has their pods follow."""

    def __init__(self, api: Client, pods: Pods) -> None:
        self._api = api
        self._pods = pods
        self._numbers = itertools.count(1)

    def add(self, labels: Mapping[str, str], taints: Sequence[Json], capacity: Mapping[str, str | int]) -> str:
        name = f"node-{next(self._numbers)}"
        room = ROOMY | {resource: str(amount) for resource, amount in capacity.items()}
        node = {
            "metadata": {
                "name": name,
                "labels": {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", **labels},
            },
            "spec": {"taints": list(taints)},
            "status": {"capacity": room, "allocatable": room, "conditions": _ready(_ALIVE)},
        }
        self._api.post(_NODES, node)
        return name

    def remove(self, name: str) -> None:
        self._api.delete(f"{_NODES}/{name}")
        self._pods.clear_node(name)

    def set_alive(self, name: str, *, alive: bool) -> None:
        path = f"{_NODES}/{name}"
        taints = [each for each in self._api.get(path)["spec"].get("taints", []) if each["key"] != UNREACHABLE]
        if not alive:
            taints += [{"key": UNREACHABLE, "effect": each, "timeAdded": now()} for each in ("NoSchedule", "NoExecute")]
        self._api.patch(f"{path}/status", {"status": {"conditions": _ready(_ALIVE if alive else _DEAD)}})
        self._api.patch(path, {"spec": {"taints": taints}})
        self._pods.set_node_alive(name, alive=alive)


def _ready(state: Json) -> list[Json]:
    return [{"type": "Ready", "lastHeartbeatTime": now(), "lastTransitionTime": now(), **state}]
