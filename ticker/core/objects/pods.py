"""What a workload's pods show that its own status does not."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import Enum, auto

from msgspec import Struct

from ticker.core.objects import api_types
from ticker.core.objects.pod_types import ContainerStatus, Pod, Status
from ticker.core.objects.record import clipped
from ticker.core.objects.workload import REPLICA_SETS, Pods
from ticker.core.values import names
from ticker.core.values.durations import NEVER
from ticker.core.values.labels import pack_labels
from ticker.core.values.match import Expression, Match
from ticker.core.values.text import shared

HASH_LABELS = ("pod-template-hash", "controller-revision-hash")

_ORDINARY_WAITS = ("", "ContainerCreating", "PodInitializing")


class Health(Enum):
    """How a pod stands."""

    UP = auto()
    STARTING = auto()
    DOWN = auto()
    """The pod is unready on a node that is ready, and is crashing or past its startup probe."""
    STRANDED = auto()
    """The pod lacks its image or a node, or its node is lost. That says nothing of the app or its data."""


class PodState(Struct, frozen=True, gc=False):
    """One of a workload's pods. Its times are whole seconds, by the cluster's clocks."""

    name: str
    uid: str
    born: int
    health: Health
    ends: float = 0.0
    """When its grace period ends, if it is stopping."""
    turned_at: int = 0
    """When it last turned ready or unready."""
    crashed_at: int = 0
    """When one of its containers last ended or was started again, if any has."""
    started_at: int = 0
    """When the first of its containers was last started, or zero while one has not been."""
    stamp: str = ""

    @property
    def up(self) -> bool:
        return self.health is Health.UP and not self.ends


def state_of(pod: Pod) -> PodState:
    meta, status = pod.metadata, pod.status
    turned_at = _second(status.condition("Ready").last_transition_time)
    containers = status.init_container_statuses + status.container_statuses
    crashed_at = max(map(_crashed_at, containers), default=0)
    runs = (each.state.running or each.state.terminated or each.last_state.terminated for each in containers)
    started_at = min((_second(run.started_at) if run else 0 for run in runs), default=0)
    facts = turned_at, crashed_at, started_at, shared(clipped(meta.annotations.get(names.STAMP, "")))
    return PodState(meta.name, meta.uid, int(born(meta)), _health(status), grace_ends(meta), *facts)


def guessed(counts: Pods, now: float) -> tuple[PodState, ...]:
    """For pods that ticker may not list: as many as the workload's status counts, and all new."""
    healths = [Health.UP] * counts.available + [Health.DOWN] * counts.unready
    return tuple(PodState("", "", int(now), health) for health in healths)


def _second(moment: datetime | None) -> int:
    return int(moment.timestamp()) if moment else 0


def _crashed_at(container: ContainerStatus) -> int:
    if not container.restart_count:
        return 0
    runs = (container.state.running, container.state.terminated, container.last_state.terminated)
    return max((_second(run.finished_at or run.started_at) for run in runs if run), default=0)


def _health(status: Status) -> Health:
    ready, containers = status.condition("Ready"), status.container_statuses
    if ready.status == "True":
        return Health.UP
    unready = [each for each in status.init_container_statuses + containers if not each.ready]
    lacks_image = any(each.state.waiting and "Image" in each.state.waiting.reason for each in unready)
    # No kubelet reports on the containers of a lost node, so only the pod's own condition turns.
    node_lost = bool(containers) and not unready and ready.reason != "ReadinessGatesNotReady"
    if lacks_image or node_lost or status.condition("PodScheduled").status == "False":
        return Health.STRANDED
    crashing = any(each.restart_count or each.state.terminated for each in unready)
    past_startup = bool(containers) and all(each.started for each in containers)
    return Health.DOWN if crashing or past_startup else Health.STARTING


def grace_ends(meta: api_types.Meta) -> float:
    """When a pod's grace period ends, or zero if it is not stopping. The server cuts that time to the second."""
    return meta.deletion_timestamp.timestamp() + 1 if meta.deletion_timestamp else 0.0


def match_of(selector: api_types.Selector) -> Match:
    expressions = tuple(Expression(r.key, r.operator, tuple(r.values)) for r in selector.match_expressions)
    return Match(labels=pack_labels(selector.match_labels), expressions=expressions)


def revision_of(meta: api_types.Meta) -> str:
    return meta.labels.get(HASH_LABELS[0]) or meta.labels.get(HASH_LABELS[1], "")


def owner_of(meta: api_types.Meta) -> tuple[str, str]:
    """The kind of a pod's owner, and the name of its workload. A ReplicaSet's name is that and the template's hash."""
    owner = meta.controller()
    if owner.kind != REPLICA_SETS.kind:
        return owner.kind, owner.name
    return owner.kind, owner.name.removesuffix(f"-{revision_of(meta)}") if revision_of(meta) else ""


def born(meta: api_types.Meta) -> float:
    return meta.creation_timestamp.timestamp() if meta.creation_timestamp else 0.0


def is_up(pod: Pod) -> bool:
    return not pod.metadata.deletion_timestamp and pod.status.condition("Ready").status == "True"


def newest(pods: Iterable[Pod]) -> Pod | None:
    """The pod that a new one will be most like, with whatever webhooks and LimitRanges add."""
    return max(
        (pod for pod in pods if not pod.metadata.deletion_timestamp), key=lambda p: born(p.metadata), default=None
    )


def old_pods_end(pods: Sequence[api_types.Meta], strays: int = 0) -> float:
    """When the last grace period of an old pod ends: zero if there is none, and NEVER if one is not stopping yet.

    A DaemonSet that surges leaves its `strays` as they are.
    """
    staying = [meta for meta in pods if not meta.deletion_timestamp]
    latest = revision_of(max(staying, key=born)) if staying else None
    if sum(revision_of(meta) != latest for meta in staying) > strays:
        return NEVER
    return max((grace_ends(meta) for meta in pods if revision_of(meta) != latest), default=0.0)


def first_born(pods: Iterable[PodState]) -> int:
    """The second in which the oldest pod was made, or zero. Stopping and stranded pods serve no data, so none count."""
    return min((pod.born for pod in pods if not pod.ends and pod.health is not Health.STRANDED), default=0)


def trouble(pods: Iterable[Pod]) -> str:
    """What is wrong with the newest pod that is not up."""
    pod = newest(pod for pod in pods if not is_up(pod))
    if pod is None:
        return ""
    name, status = pod.metadata.name, pod.status
    if (scheduled := status.condition("PodScheduled")).status == "False":
        return f"No node takes the pod {name}: {scheduled.message.partition(' preemption:')[0].rstrip('.')}."
    for container in status.init_container_statuses + status.container_statuses:
        # Only the reason: the message can quote a registry's URL with its credentials.
        if (waiting := container.state.waiting) and waiting.reason not in _ORDINARY_WAITS:
            what = "cannot get its image" if "Image" in waiting.reason else "cannot start"
            what = "crashes" if "Crash" in waiting.reason else what
            return f"The container {container.name} of the pod {name} {what} ({waiting.reason})."
        if container.restart_count:
            return f"The container {container.name} of the pod {name} crashes ({container.restart_count} restarts)."
    return f"The pod {name} does not become ready."
