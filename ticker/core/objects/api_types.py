"""The few fields of Kubernetes objects that ticker reads. Decoding into these skips the rest of each object.

Defaults are the API server's, so that a manifest that was never applied reads like the object it would become.
"""

from datetime import datetime
from typing import Any

from msgspec import Struct, field

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class Shape(Struct, rename="camel", gc=False):
    """A part of an object. Used bare, it decodes a reply of which nothing is read."""


class Owner(Shape):
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class Meta(Shape):
    """An object's metadata."""

    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = "0"
    generation: int = 0
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: list[Owner] = []
    fault: str = ""
    """Not from the server: why the rest of the object could not be read, and is left at its defaults."""

    def controller(self) -> Owner:
        return next((owner for owner in self.owner_references if owner.controller), Owner())


class Object(Shape):
    """Any object, by its metadata alone."""

    metadata: Meta = field(default_factory=Meta)


class Requirement(Shape):
    key: str
    operator: str
    values: list[str] = []


class Selector(Shape):
    match_labels: dict[str, str] = {}
    match_expressions: list[Requirement] = []


class Port(Shape):
    container_port: int = 0
    host_port: int = 0
    protocol: str = "TCP"
    host_ip: str = field(default="", name="hostIP")


class Ported(Shape):
    """A container, by its ports."""

    ports: list[Port] = []


class Claim(Shape):
    claim_name: str = ""


class Volume(Shape):
    persistent_volume_claim: Claim | None = None


class PodTerm(Shape):
    """An anti-affinity: the pods that a pod will not share a node or a zone with."""

    topology_key: str = ""
    label_selector: Selector | None = None
    namespaces: list[str] = []
    match_label_keys: list[str] = []


class AntiAffinity(Shape):
    required: list[PodTerm] = field(default_factory=list, name=REQUIRED)


class Affinity(Shape):
    pod_anti_affinity: AntiAffinity | None = None


class Placement(Shape):
    """The parts of a pod's spec that can keep a new pod from starting beside an old one."""

    host_network: bool = False
    containers: list[Ported] = []
    init_containers: list[Ported] = []
    volumes: list[Volume] = []
    affinity: Affinity | None = None


class TemplateMeta(Shape):
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}


class Template(Shape):
    """A pod template, without its spec."""

    metadata: TemplateMeta = field(default_factory=TemplateMeta)


class PlacedTemplate(Template):
    """A pod template with its placement."""

    spec: Placement = field(default_factory=Placement)


class WholeTemplate(Template):
    """A pod template with its spec."""

    spec: dict[str, Any] = {}


class RollingUpdate(Shape):
    max_unavailable: int | str | None = None
    max_surge: int | str | None = None
    partition: int = 0


class Strategy(Shape):
    type: str = "RollingUpdate"
    rolling_update: RollingUpdate = field(default_factory=RollingUpdate)


class Condition(Shape):
    """One of a Deployment's conditions."""

    type: str = ""
    reason: str = ""
    last_update_time: datetime | None = None


class ReplicaStatus(Shape):
    """The status of a Deployment, a StatefulSet or a ReplicaSet."""

    observed_generation: int = 0
    replicas: int = 0
    updated_replicas: int = 0
    available_replicas: int = 0
    conditions: list[Condition] = []
    current_revision: str = ""
    update_revision: str = ""


class DeploymentSpec(Shape):
    replicas: int = 1
    paused: bool = False
    selector: Selector = field(default_factory=Selector)
    strategy: Strategy = field(default_factory=Strategy)
    template: PlacedTemplate = field(default_factory=PlacedTemplate)


class Deployment(Object):
    """An apps/v1 Deployment."""

    spec: DeploymentSpec = field(default_factory=DeploymentSpec)
    status: ReplicaStatus = field(default_factory=ReplicaStatus)


class StatefulSetSpec(Shape):
    replicas: int = 1
    pod_management_policy: str = "OrderedReady"
    selector: Selector = field(default_factory=Selector)
    update_strategy: Strategy = field(default_factory=Strategy)
    template: WholeTemplate = field(default_factory=WholeTemplate)


class StatefulSet(Object):
    """An apps/v1 StatefulSet."""

    spec: StatefulSetSpec = field(default_factory=StatefulSetSpec)
    status: ReplicaStatus = field(default_factory=ReplicaStatus)


class DaemonSetSpec(Shape):
    selector: Selector = field(default_factory=Selector)
    update_strategy: Strategy = field(default_factory=Strategy)
    template: PlacedTemplate = field(default_factory=PlacedTemplate)


class DaemonSetStatus(Shape):
    """A DaemonSet's counts of nodes."""

    observed_generation: int = 0
    desired_number_scheduled: int = 0
    updated_number_scheduled: int = 0
    number_available: int = 0
    number_misscheduled: int = 0


class DaemonSet(Object):
    """An apps/v1 DaemonSet."""

    spec: DaemonSetSpec = field(default_factory=DaemonSetSpec)
    status: DaemonSetStatus | None = None


class BudgetSpec(Shape):
    selector: Selector | None = None


class BudgetStatus(Shape):
    observed_generation: int = 0
    disruptions_allowed: int = 0
    desired_healthy: int = 0
    expected_pods: int = 0


class Budget(Object):
    """A PodDisruptionBudget."""

    spec: BudgetSpec = field(default_factory=BudgetSpec)
    status: BudgetStatus = field(default_factory=BudgetStatus)


class ConfigMap(Object):
    """A ConfigMap, without its binary data."""

    data: dict[str, str] = {}


class LeaseSpec(Shape):
    holder_identity: str = ""
    lease_duration_seconds: int = 0
    renew_time: datetime | None = None


class Lease(Object):
    """A coordination.k8s.io Lease."""

    spec: LeaseSpec = field(default_factory=LeaseSpec)


class Custom(Object):
    """A custom resource, whose spec and status are checked later."""

    spec: Any = None
    status: Any = None


class Manager(Shape):
    time: datetime | None = None


class RevisionMeta(Meta):
    managed_fields: list[Manager] = []


class RevisionSpec(Shape):
    replicas: int = 0
    template: dict[str, Any] = {}


class RevisionData(Shape):
    spec: RevisionSpec = field(default_factory=RevisionSpec)


class Revision(Shape):
    """A ReplicaSet (`spec`, `status`) or a ControllerRevision (`data`, `revision`)."""

    metadata: RevisionMeta = field(default_factory=RevisionMeta)
    spec: RevisionSpec | None = None
    status: ReplicaStatus | None = None
    data: RevisionData = field(default_factory=RevisionData)
    revision: int = 0
