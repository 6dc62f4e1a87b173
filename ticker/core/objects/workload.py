"""The small frozen value that ticker keeps of each workload, in the same words for every kind."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from msgspec import Struct

from ticker.core.objects.record import Record
from ticker.core.objects.references import Reference
from ticker.core.values import names
from ticker.core.values.instants import parse_instant
from ticker.core.values.labels import Labels, label_value
from ticker.core.values.reasons import Subject
from ticker.core.values.text import Invalid


class Resource(Struct, frozen=True):
    """A type of object, as the API names it."""

    api_version: str
    plural: str
    kind: str

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    @property
    def full_name(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural

    def path(self, namespace: str | None = None, name: str = "") -> str:
        root = f"/apis/{self.api_version}" if self.group else f"/api/{self.api_version}"
        return root + (f"/namespaces/{namespace}" if namespace else "") + f"/{self.plural}" + (name and f"/{name}")


REPLICA_SETS = Resource("apps/v1", "replicasets", "ReplicaSet")
CONTROLLER_REVISIONS = Resource("apps/v1", "controllerrevisions", "ControllerRevision")


class Pods(Struct, frozen=True, gc=False):
    """How a workload's pods stand. Workloads with equal counts share one instance."""

    replicas: int = 0
    available: int = 0
    updated: int = 0
    """How many are of the newest revision."""
    renewed: int = 0
    """How many, at the least, are both updated and available."""
    old: int = 0
    strays: int = 0
    """A DaemonSet's pods on nodes that it no longer wants, such as dead ones. The other counts leave them out."""
    may_lose: int = 0
    """How many replicas a rollout may take down at once."""
    at_once: int = 1
    """How many may be evicted at once."""
    tolerated: int = 0
    """How many may be unavailable before the workload counts as unhealthy."""
    goes_down: bool = False
    in_order: bool = False
    """The workload's controller replaces nothing while a pod is down."""
    exclusive: bool = False
    """A rollout runs new pods beside old ones, and a host port, an anti-affinity or a claim may not allow that."""
    selector: int = 0
    """Which of the pod labels the workload's selector uses, as one bit for each."""
    observed: bool = True
    """The workload's controller has seen the latest spec. Until then the status describes an earlier one."""
    rolling: bool = False
    complete: bool = True
    stalled: bool = False
    paused: bool = False
    unsupported: str = ""
    unreadable: str = ""
    """Why nothing is known of the pods, if the workload could not be read."""

    @property
    def down(self) -> int:
        return max(0, self.replicas - self.available)

    @property
    def unready(self) -> int:
        """Unlike `down`, this counts the extra pods of a rollout, and leaves out pods that were never made."""
        return max(0, self.updated + self.old - self.available)

    @property
    def at_rest(self) -> bool:
        """No rollout is going on. Under OnDelete or a partition, none goes on by itself."""
        return self.observed and (bool(self.unsupported) or not self.rolling)


class Template(Struct, frozen=True, gc=False):
    """What a kind's reader finds out."""

    pods: Pods
    revision: str = ""
    progressed: float = 0.0
    labels: dict[str, str] = {}
    stamp: str = ""
    references: tuple[Reference, ...] = ()


class Identity(Enum):
    """What a new pod takes over from the one that it replaces."""

    NOTHING = auto()
    ORDINAL = auto()
    NODE = auto()


class Kind(Struct, frozen=True):
    """A kind of workload: how to read one, and how its controller behaves."""

    resource: Resource
    aliases: tuple[str, ...]
    shape: Any
    inspect: Callable[[Any], Template] | None = None
    """None for a kind that is resynced and never restarted."""
    shape_with_references: Any = None
    owns_replica_sets: bool = False
    """ReplicaSets are the revisions and own the pods. Otherwise the workload owns them, and has ControllerRevisions."""
    surges: bool = False
    """The status counts a rollout's extra pods, and the controller removes old pods that are down."""
    rewinds: bool = False
    """Each revision keeps a copy of the workload's annotations, and an undo puts that copy back."""
    numbered: bool = False
    """`revision` counts rollouts. Otherwise it is a hash of the template, and comes back after an undo."""
    identity: Identity = Identity.NOTHING

    def shape_for(self, *, references: bool) -> Any:
        return (references and self.shape_with_references) or self.shape

    @property
    def name(self) -> str:
        return self.resource.kind

    @property
    def history(self) -> Resource:
        """The resource that holds this kind's revisions."""
        return REPLICA_SETS if self.owns_replica_sets else CONTROLLER_REVISIONS


class Workload(Struct, frozen=True, gc=False):
    """One version of a workload."""

    kind: Kind
    namespace: str
    name: str
    uid: str
    version: int
    generation: int
    labels: Labels
    settings: tuple[tuple[str, str], ...]
    """The `ticker.io/` annotations that ticker does not write itself, and the suspend label under the empty key."""
    request: str
    record: Record | None
    record_fault: str
    """Why an annotation that is there could not be used as the record."""
    pods: Pods
    pod_labels: Labels
    revision: str
    stamp: str
    progressed: float
    """When its last rollout last moved, or zero for a kind that does not say."""
    owner: str = ""
    """The kind of the object that owns the workload."""
    skip: str = ""
    request_details: str = ""
    """Who asked for the restart and why, as that person wrote it."""
    references: tuple[Reference, ...] = ()
    """Read only under `--watch-changes`."""
    created: int = 0
    """The second in which the workload was made. Zero unless it has references."""
    rolled_at: int = 0
    """The resourceVersion at which this process saw the template change."""

    @property
    def subject(self) -> Subject:
        kind = self.kind
        return Subject(
            kind.resource.api_version, kind.name, self.namespace, self.name, self.uid, self.labels, kind.aliases
        )

    @property
    def path(self) -> str:
        return self.kind.resource.path(self.namespace, self.name)

    @property
    def shard(self) -> str:
        return label_value(self.labels, names.SHARD) or ""

    @property
    def pod_selector(self) -> str:
        """A label selector for the workload's pods or revisions, old and new. Those of others may match too."""
        return ",".join(label for bit, label in enumerate(self.pod_labels) if self.pods.selector >> bit & 1)

    @property
    def as_owner(self) -> tuple[str, str]:
        """What `pods.owner_of` gives for its pods."""
        return REPLICA_SETS.kind if self.kind.owns_replica_sets else self.kind.name, self.name

    def stamped_at(self) -> float:
        """The stamp's instant, or zero. kubectl writes its stamps in local time, so their texts do not sort."""
        try:
            return parse_instant(self.stamp) if self.stamp else 0.0
        except Invalid:
            return 0.0

    def revision_after(self, revision: str) -> str:
        """The revision that a stamp on top of `revision` leads to."""
        return str(int(revision) + 1) if self.kind.numbered and revision.isdecimal() else revision
