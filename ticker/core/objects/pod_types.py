"""The few fields of pods, nodes, claims and quotas that ticker reads, to tell whether a new pod has room."""

from datetime import datetime

from msgspec import field

from ticker.core.objects.api_types import REQUIRED, AntiAffinity, Object, Ported, Requirement, Shape, Volume

Quantities = dict[str, str]


class Resources(Shape):
    requests: Quantities = {}
    limits: Quantities = {}


class Container(Ported):
    resources: Resources = field(default_factory=Resources)
    restart_policy: str = ""


class Taint(Shape):
    """A node's taint, or a pod's toleration."""

    key: str = ""
    value: str = ""
    effect: str = ""
    operator: str = ""


class NodeTerm(Shape):
    match_expressions: list[Requirement] = []
    match_fields: list[Requirement] = []


class NodeSelector(Shape):
    node_selector_terms: list[NodeTerm] = []


class NodeAffinity(Shape):
    required: NodeSelector | None = field(default=None, name=REQUIRED)


class Affinity(Shape):
    node_affinity: NodeAffinity = field(default_factory=NodeAffinity)
    pod_anti_affinity: AntiAffinity = field(default_factory=AntiAffinity)


class PodSpec(Shape):
    containers: list[Container] = []
    init_containers: list[Container] = []
    resources: Resources = field(default_factory=Resources)
    overhead: Quantities = {}
    volumes: list[Volume] = []
    affinity: Affinity = field(default_factory=Affinity)
    node_selector: dict[str, str] = {}
    tolerations: list[Taint] = []
    node_name: str = ""
    priority_class_name: str = ""


class State(Shape):
    """A condition, or why a container waits."""

    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: datetime | None = None


class Run(Shape):
    """One run of a container."""

    started_at: datetime | None = None
    finished_at: datetime | None = None


class ContainerState(Shape):
    waiting: State | None = None
    running: Run | None = None
    terminated: Run | None = None


class ContainerStatus(Shape):
    name: str = ""
    ready: bool = False
    started: bool | None = None
    """The container runs, and has passed its startup probe if it has one."""
    restart_count: int = 0
    state: ContainerState = field(default_factory=ContainerState)
    last_state: ContainerState = field(default_factory=ContainerState)


class Status(Shape):
    """The status of a pod, a node, a claim or a workload."""

    conditions: list[State] = []
    init_container_statuses: list[ContainerStatus] = []
    container_statuses: list[ContainerStatus] = []
    qos_class: str = ""
    access_modes: list[str] = []

    def condition(self, name: str) -> State:
        return next((each for each in self.conditions if each.type == name), State())


class Pod(Object):
    """A pod."""

    spec: PodSpec = field(default_factory=PodSpec)
    status: Status = field(default_factory=Status)


class OtherSpec(Shape):
    unschedulable: bool = False
    taints: list[Taint] = []
    access_modes: list[str] = []


class Other(Object):
    """A node or a claim; or a workload, for its conditions."""

    spec: OtherSpec = field(default_factory=OtherSpec)
    status: Status = field(default_factory=Status)


class ScopeRequirement(Shape):
    scope_name: str
    operator: str = "Exists"
    values: list[str] = []


class ScopeSelector(Shape):
    match_expressions: list[ScopeRequirement] = []


class QuotaSpec(Shape):
    scopes: list[str] = []
    scope_selector: ScopeSelector = field(default_factory=ScopeSelector)


class QuotaStatus(Shape):
    hard: Quantities = {}
    used: Quantities = {}


class Quota(Object):
    """A ResourceQuota."""

    spec: QuotaSpec = field(default_factory=QuotaSpec)
    status: QuotaStatus = field(default_factory=QuotaStatus)
