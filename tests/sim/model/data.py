"""ConfigMaps, and what their values do to a container that loads them."""

from dataclasses import dataclass

from tests.sim.model.clock import timestamp

NEVER_READY, CRASHES, CRASHES_LATE = "never-ready", "crashes-at-start", "crashes-late"
FAULTS = (NEVER_READY, CRASHES, CRASHES_LATE)
"""A value or an image that begins with one of these has that effect. Any other is good."""
NO_IMAGE = "no-image"
LATE_CRASH_AFTER = 12.0


def fault_in(texts):
    return next((fault for text in texts for fault in FAULTS if text.startswith(fault)), None)


@dataclass(frozen=True, eq=False)
class ConfigMap:
    """One version of a ConfigMap."""

    namespace: str
    name: str
    data: dict
    version: int
    uid: str
    created: float
    written: float
    immutable: bool = False

    @property
    def fault(self):
        return fault_in(self.data.values())

    def body(self):
        metadata = {
            "name": self.name,
            "namespace": self.namespace,
            "uid": self.uid,
            "resourceVersion": str(self.version),
            "creationTimestamp": timestamp(self.created),
            "managedFields": [{"time": timestamp(self.written), "fieldsV1": {"f:data": {}}}],
        }
        return {"metadata": metadata, "data": self.data, "immutable": self.immutable}


def references(pod_spec):
    """The keys that a pod uses, by the name of their ConfigMap. None stands for all."""
    found = {}
    for name, key in named_keys(pod_spec):
        found.setdefault(name, []).append(key)
    for container in pod_spec.get("containers", ()):
        for source in container.get("envFrom", ()):
            found[source["configMapRef"]["name"]] = None
    for volume in pod_spec.get("volumes", ()):
        found[volume["configMap"]["name"]] = None
    return found


def named_keys(pod_spec):
    """Each ConfigMap and key without which the container cannot start."""
    variables = [variable for container in pod_spec["containers"] for variable in container.get("env", ())]
    found = [variable["valueFrom"]["configMapKeyRef"] for variable in variables]
    return [(reference["name"], reference["key"]) for reference in found]


def container_using(uses):
    """Each of `uses` is a ConfigMap's name, or `name:key` for one key of it."""
    container = {"name": "app", "image": "app:1", "env": [], "envFrom": []}
    for use in uses:
        name, _, key = use.partition(":")
        if key:
            source = {"configMapKeyRef": {"name": name, "key": key}}
            container["env"].append({"name": key.upper(), "valueFrom": source})
        else:
            container["envFrom"].append({"configMapRef": {"name": name}})
    return container
