"""What a workload's pods show that its own status does not."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from ticker.core.objects import api_types
from ticker.core.objects.pod_types import Pod
from ticker.core.values.durations import NEVER
from ticker.core.values.labels import pack_labels
from ticker.core.values.match import Expression, Match

HASH_LABELS = ("pod-template-hash", "controller-revision-hash")

_ORDINARY_WAITS = ("", "ContainerCreating", "PodInitializing")


class PodState(Struct, frozen=True, gc=False):
    """One of a workload's pods, as eviction needs to know it."""

    name: str
    uid: str
    born: int
    up: bool
    ends: float = 0.0
    """When its grace period ends, if it is stopping."""


def state_of(pod: Pod) -> PodState:
    meta = pod.metadata
    return PodState(meta.name, meta.uid, int(born(meta)), is_up(pod), grace_ends(meta))


def grace_ends(meta: api_types.Meta) -> float:
    """Zero if it is not stopping. The server cuts that time to the second."""
    return meta.deletion_timestamp.timestamp() + 1 if meta.deletion_timestamp else 0.0


def match_of(selector: api_types.Selector) -> Match:
    expressions = tuple(Expression(r.key, r.operator, tuple(r.values)) for r in selector.match_expressions)
    return Match(labels=pack_labels(selector.match_labels), expressions=expressions)


def revision_of(meta: api_types.Meta) -> str:
    return meta.labels.get(HASH_LABELS[0]) or meta.labels.get(HASH_LABELS[1], "")


def owner_of(meta: api_types.Meta) -> tuple[str, str]:
    """The kind and name of a pod's workload. A Deployment's ReplicaSets are named after it and the template's hash."""
    owner = meta.controller()
    if owner.kind == "ReplicaSet" and HASH_LABELS[0] in meta.labels:
        return "Deployment", owner.name.removesuffix(f"-{revision_of(meta)}")
    return owner.kind, owner.name


def born(meta: api_types.Meta) -> float:
    return meta.creation_timestamp.timestamp() if meta.creation_timestamp else 0.0


def is_up(pod: Pod) -> bool:
    return not pod.metadata.deletion_timestamp and pod.status.condition("Ready").status == "True"


def newest(pods: Iterable[Pod]) -> Pod | None:
    """The one that a new pod will be most like, with whatever webhooks and LimitRanges add."""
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


def first_born(pods: Iterable[api_types.Meta], *, newest_revision: bool) -> int:
    """The second in which the oldest pod that is to stay was made, or zero. A rollout ends those of older revisions."""
    staying = [meta for meta in pods if not meta.deletion_timestamp]
    latest = revision_of(max(staying, key=born)) if staying and newest_revision else None
    return int(min((born(meta) for meta in staying if latest in (None, revision_of(meta))), default=0))


def trouble(pods: Iterable[Pod]) -> str:
    """Why the newest of the pods that are not up is not."""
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
