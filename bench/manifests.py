"""An everyday Deployment, and the status that the Deployment controller would give it."""

import json
import time
import zlib

from ticker.core.values import names
from ticker.core.values.instants import format_instant
from ticker.sandbox import samples
from ticker.sandbox.client import Json

REVISION = "deployment.kubernetes.io/revision"
REPLICAS = 2
RELEASE = "1.24.3"
FAR_AHEAD = 10**6
"""An `observedGeneration` that stays current through any annotation write. The server does not check it."""


def container(name: str, release: str = RELEASE) -> Json:
    return {
        "name": "app",
        "image": f"registry.example.com/shop/{name}:{release}",
        "ports": [{"name": "http", "containerPort": 8080}],
        "env": [
            {"name": "SERVICE_NAME", "value": name},
            {"name": "LOG_LEVEL", "value": "info"},
            {"name": "REGION", "value": "eu-1"},
            {"name": "DATABASE_URL", "valueFrom": {"secretKeyRef": {"name": name, "key": "url"}}},
        ],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
        "readinessProbe": {"httpGet": {"path": "/readyz", "port": "http"}},
        "livenessProbe": {"httpGet": {"path": "/healthz", "port": "http"}},
    }


def deployment(
    name: str, namespace: str, group: str, *, opted_in: bool = True, parked: bool = False, configured: bool = False
) -> Json:
    """As `kubectl apply` sends it. A parked one is paused at zero, and gives a real controller nothing to do.

    Each uses the Secret of its own name, and a `configured` one also the ConfigMap.
    """
    app = container(name) | ({"envFrom": [{"configMapRef": {"name": name}}]} if configured else {})
    labels = {"app": name, "team": namespace, "group": group}
    body = samples.workload(
        name,
        namespace,
        replicas=0 if parked else REPLICAS,
        labels=labels,
        opted_in=opted_in,
        strategy={"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 1}},
        template={"metadata": {"labels": labels}, "spec": {"containers": [app]}},
        **({"paused": True} if parked else {}),
    )
    return _applied(body)


def config_map(name: str, padding: int = 0) -> Json:
    """As `kubectl apply` sends it, so half of the padding is in the metadata, where no watch can leave it out."""
    data = {"LOG_FORMAT": "json", "TIMEOUT": "30s", "FEATURES": "search,cart" + "x" * (padding // 2)}
    return _applied({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})


def secret(name: str, padding: int = 0) -> Json:
    """As Helm or an operator makes it, with no copy in the metadata."""
    return {"metadata": {"name": name}, "stringData": {"url": f"postgres://db/{name}", "ca": "x" * padding}}


def _applied(body: Json) -> Json:
    copy = json.dumps(body, separators=(",", ":"), sort_keys=True) + "\n"
    body["metadata"].setdefault("annotations", {})["kubectl.kubernetes.io/last-applied-configuration"] = copy
    return body


def progress_message(name: str, stamp: str, image: str) -> str:
    """It names the template that was rolled out, as the real message does."""
    digest = zlib.crc32(f"{stamp} {image.rpartition(':')[2]}".encode())
    return f'ReplicaSet "{name}-{digest:08x}" has successfully progressed.'


def rolled_out(revision: int, message: str, when: float) -> Json:
    """A patch for the status subresource, through which the real controller also sets the revision."""
    counts = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), REPLICAS)
    conditions = _conditions(when, "True", "NewReplicaSetAvailable", message)
    return {
        "metadata": {"annotations": {REVISION: str(revision)}},
        "status": {"observedGeneration": FAR_AHEAD, **counts, "conditions": conditions},
    }


def parked(generation: int) -> Json:
    conditions = _conditions(time.time(), "Unknown", "DeploymentPaused", "Deployment is paused")
    return {"status": {"observedGeneration": generation, "conditions": conditions}}


def _conditions(when: float, status: str, reason: str, message: str) -> list[Json]:
    times = dict.fromkeys(("lastUpdateTime", "lastTransitionTime"), format_instant(when))
    available = {"reason": "MinimumReplicasAvailable", "message": "Deployment has minimum availability."}
    return [
        {"type": "Available", "status": "True", **available, **times},
        {"type": "Progressing", "status": status, "reason": reason, "message": message, **times},
    ]


def annotated(key: str, value: str) -> Json:
    return {"metadata": {"annotations": {key: value}}}


def recorded(record: str) -> Json:
    return annotated(names.STATE, record)
