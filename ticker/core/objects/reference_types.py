"""Workloads with the fields by which a pod uses ConfigMaps and Secrets, and those objects themselves.

These shapes are used only under `--watch-changes`, since decoding every variable of every container takes time.
"""

from datetime import datetime

from msgspec import Raw, field

from ticker.core.objects import api_types
from ticker.core.objects.api_types import Shape


class Item(Shape):
    """One key of an object, and the file that it becomes."""

    key: str = ""
    path: str = ""


class Named(Shape):
    """Any of the ways in which a pod names an object."""

    name: str = ""
    secret_name: str = ""
    key: str = ""
    items: list[Item] = []
    optional: bool = False


class Either(Shape):
    """An `envFrom`, or a source of a projected volume."""

    config_map_ref: Named | None = None
    secret_ref: Named | None = None
    config_map: Named | None = None
    secret: Named | None = None


class ValueFrom(Shape):
    config_map_key_ref: Named | None = None
    secret_key_ref: Named | None = None


class Variable(Shape):
    value_from: ValueFrom | None = None


class Mount(Shape):
    name: str = ""
    sub_path: str = ""


class Container(api_types.Ported):
    env: list[Variable] = []
    env_from: list[Either] = []
    volume_mounts: list[Mount] = []


class Projected(Shape):
    sources: list[Either] | None = None


class Driver(Shape):
    """A volume that is mounted with the credentials in a Secret."""

    secret_ref: Named | None = None
    node_publish_secret_ref: Named | None = None
    secret_name: str = ""


class Volume(api_types.Volume):
    name: str = ""
    config_map: Named | None = None
    secret: Named | None = None
    projected: Projected | None = None
    csi: Driver | None = None
    azure_file: Driver | None = None
    cephfs: Driver | None = None
    cinder: Driver | None = None
    flex_volume: Driver | None = None
    iscsi: Driver | None = None
    rbd: Driver | None = None
    scale_io: Driver | None = field(default=None, name="scaleIO")
    storageos: Driver | None = None

    def drivers(self) -> list[Driver]:
        return [found for name in self.__struct_fields__ if isinstance(found := getattr(self, name), Driver)]


class PodSpec(api_types.Placement):
    """A pod's spec."""

    containers: list[Container] = []  # type: ignore[assignment]
    init_containers: list[Container] = []  # type: ignore[assignment]
    volumes: list[Volume] = []  # type: ignore[assignment]


class Template(api_types.PlacedTemplate):
    """A pod template whose references are to be read."""

    spec: PodSpec = field(default_factory=PodSpec)


class WholeTemplate(api_types.WholeTemplate):
    """A pod template whose references are to be read, and whose spec is needed whole."""


class DeploymentSpec(api_types.DeploymentSpec):
    template: Template = field(default_factory=Template)


class Deployment(api_types.Deployment):
    """An apps/v1 Deployment."""

    spec: DeploymentSpec = field(default_factory=DeploymentSpec)


class StatefulSetSpec(api_types.StatefulSetSpec):
    template: WholeTemplate = field(default_factory=WholeTemplate)


class StatefulSet(api_types.StatefulSet):
    """An apps/v1 StatefulSet."""

    spec: StatefulSetSpec = field(default_factory=StatefulSetSpec)


class DaemonSetSpec(api_types.DaemonSetSpec):
    template: Template = field(default_factory=Template)


class DaemonSet(api_types.DaemonSet):
    """An apps/v1 DaemonSet."""

    spec: DaemonSetSpec = field(default_factory=DaemonSetSpec)


class Marks(Shape):
    """The one annotation that is read. Another annotation may hold a copy of the object's data."""

    ignore: str = field(default="", name="ticker.io/ignore")


class HeadMeta(Shape):
    name: str = ""
    namespace: str = ""
    resource_version: str = "0"
    annotations: Marks = field(default_factory=Marks)


class Head(Shape):
    """A ConfigMap or a Secret, without its data."""

    metadata: HeadMeta = field(default_factory=HeadMeta)


class Manager(Shape):
    time: datetime | None = None
    fields_v1: dict[str, Raw] = {}


class BodyMeta(HeadMeta):
    creation_timestamp: datetime | None = None
    managed_fields: list[Manager] = []


class Body(Head):
    """A ConfigMap or a Secret."""

    metadata: BodyMeta = field(default_factory=BodyMeta)
    data: dict[str, str] = {}
    binary_data: dict[str, str] = {}
    immutable: bool = False

    def __repr__(self) -> str:
        return f"Body({self.metadata.name})"
