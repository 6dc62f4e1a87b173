"""Manifests and API paths for sample workloads."""

from collections.abc import Mapping
from typing import Any

from ticker.sandbox.client import Json
from ticker.sandbox.pod_settings import LOAD_ANNOTATION, READY_ANNOTATION, STOP_ANNOTATION

POOL = "sandbox.ticker.io/pool"

_COLLECTIONS = {
    "Deployment": ("/apis/apps/v1", "deployments"),
    "StatefulSet": ("/apis/apps/v1", "statefulsets"),
    "DaemonSet": ("/apis/apps/v1", "daemonsets"),
    "ReplicaSet": ("/apis/apps/v1", "replicasets"),
    "ControllerRevision": ("/apis/apps/v1", "controllerrevisions"),
    "Pod": ("/api/v1", "pods"),
    "ConfigMap": ("/api/v1", "configmaps"),
    "Secret": ("/api/v1", "secrets"),
    "ServiceAccount": ("/api/v1", "serviceaccounts"),
    "ResourceQuota": ("/api/v1", "resourcequotas"),
    "LimitRange": ("/api/v1", "limitranges"),
    "PersistentVolumeClaim": ("/api/v1", "persistentvolumeclaims"),
    "Event": ("/api/v1", "events"),
    "Lease": ("/apis/coordination.k8s.io/v1", "leases"),
    "PodDisruptionBudget": ("/apis/policy/v1", "poddisruptionbudgets"),
    "Role": ("/apis/rbac.authorization.k8s.io/v1", "roles"),
    "RoleBinding": ("/apis/rbac.authorization.k8s.io/v1", "rolebindings"),
}


def path(kind: str, namespace: str | None, name: str | None = None) -> str:
    """The API path of an object, of a namespace's collection, or, with no namespace, of the cluster's."""
    root, plural = _COLLECTIONS[kind]
    return "/".join(filter(None, [root, namespace and f"namespaces/{namespace}", plural, name]))


def node_pool(name: str) -> Json:
    """Arguments of `Cluster.add_nodes` for nodes that take only the pods of a `workload(pool=name)`."""
    return {"labels": {POOL: name}, "taints": [_pool_taint(name)]}


def workload(
    name: str,
    namespace: str,
    *,
    kind: str = "Deployment",
    replicas: int = 1,
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, str] | None = None,
    opted_in: bool = True,
    ready: str | float | None = None,
    stop: str | float | None = None,
    loads: bool = False,
    image: str = "app:1",
    pool: str | None = None,
    pod: Json | None = None,
    **spec: Any,
) -> Json:
    """A workload whose pods start as `ready` says and stop as `stop` says, on the nodes of `pool`.

    With `loads`, they read the ConfigMaps and Secrets that they use, and do as the values say.
    Each `spec` key replaces that whole key of the workload's spec, and each key of `pod` that of the pod's.
    """
    pod_metadata: Json = {"labels": {"app": name}}
    settings = {READY_ANNOTATION: ready, STOP_ANNOTATION: stop, LOAD_ANNOTATION: "true" if loads else None}
    for key, value in settings.items():
        if value is not None:
            pod_metadata.setdefault("annotations", {})[key] = str(value)
    pod_spec: Json = {"containers": [{"name": "app", "image": image}], **(pod or {})}
    if pool is not None:
        pod_spec["nodeSelector"] = {**pod_spec.get("nodeSelector", {}), POOL: pool}
        pod_spec["tolerations"] = [*pod_spec.get("tolerations", []), _pool_taint(pool)]
    own_fields: dict[str, Json] = {
        "Deployment": {"replicas": replicas},
        "StatefulSet": {"replicas": replicas, "serviceName": name},
        "DaemonSet": {},
    }
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {
            "name": name,
            "namespace": namespace,
            "labels": {**({"ticker.io/enabled": "true"} if opted_in else {}), **(labels or {})},
            "annotations": dict(annotations or {}),
        },
        "spec": {
            "selector": {"matchLabels": {"app": name}},
            "template": {"metadata": pod_metadata, "spec": pod_spec},
            **own_fields[kind],
            **spec,
        },
    }


def _pool_taint(name: str) -> Json:
    """The taint of a pool's nodes. The same fields serve as the toleration."""
    return {"key": POOL, "value": name, "effect": "NoSchedule"}
