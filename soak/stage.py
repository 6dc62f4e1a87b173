"""What a run stands on: the control plane with its webhook, the replicas behind their proxies, and the journal."""

import itertools
import json
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from harness.cluster import Cluster
from harness.proxy import FaultProxy
from harness.webhook import InjectingWebhook
from soak.check.log import HOME
from soak.journal import AUDIT_POLICY, Journal
from soak.replicas import Replica, Replicas
from soak.roles import HOOKED, NAMESPACES, OTHER_NAMESPACES
from ticker.sandbox import samples

TEAM = "team"
"""A user with the `view` role in the workloads' namespaces, and no other right."""
PATIENCE = 300
"""How long the soak waits for what must come. Only a hang reaches it, however busy the machine."""

_INSTALL = Path(__file__).parents[1] / "manifests/install.yaml"
_RBAC = "rbac.authorization.k8s.io"


@dataclass(frozen=True)
class Stage:
    cluster: Cluster
    replicas: Replicas
    journal: Journal
    server_up: threading.RLock
    """Held over the soak's own calls and over a restart of the API server, so that the audit log loses none of them."""


@contextmanager
def staged(folder: Path, lifetime: float) -> Iterator[Stage]:
    policy = folder / "audit-policy.json"
    policy.write_text(json.dumps(AUDIT_POLICY))
    flags = [f"--audit-policy-file={policy}", f"--audit-log-path={folder / 'audit.log'}"]
    with Cluster(apiserver_flags=flags) as cluster, ExitStack() as cleanup:
        _furnish(cluster)
        updates = itertools.count()
        cleanup.enter_context(InjectingWebhook(cluster, HOOKED, lambda _: str(next(updates))))
        server_up = threading.RLock()
        journal = Journal(cluster.api, server_up)
        pair = []
        for name in ("ticker-a", "ticker-b"):
            proxy = cleanup.enter_context(FaultProxy(cluster))
            token = _account(cluster, name, lifetime)
            kubeconfig = cluster.write_kubeconfig(cluster.folder / name, token=token, server=proxy.url)
            pair.append(Replica(name, proxy, kubeconfig, folder / f"{name}.log"))
            cleanup.callback(pair[-1].close)
        yield Stage(cluster, Replicas(pair, journal), journal, server_up)


def _furnish(cluster: Cluster) -> None:
    """The namespaces, ticker's own kinds as it ships them, and the team's right to read those."""
    shipped = [each for each in yaml.safe_load_all(_INSTALL.read_text()) if each]
    for each in shipped:
        if each["kind"] == "CustomResourceDefinition":
            cluster.define(each, f"/apis/ticker.io/v1alpha1/{each['spec']['names']['plural']}")
        elif each["metadata"]["name"] == "ticker-flippers-view":
            cluster.api.post(f"/apis/{_RBAC}/v1/clusterroles", each)
    cluster.api.post("/api/v1/namespaces", {"metadata": {"name": HOME}})
    for namespace in (*NAMESPACES, *OTHER_NAMESPACES):
        cluster.api.post("/api/v1/namespaces", {"metadata": {"name": namespace}})
        binding = {
            "metadata": {"name": TEAM},
            "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": "view"},
            "subjects": [{"kind": "User", "name": TEAM}],
        }
        cluster.api.post(samples.path("RoleBinding", namespace), binding)


def _account(cluster: Cluster, name: str, lifetime: float) -> str:
    """One for each replica, so that the audit log tells them apart. With full rights, no stray write is hidden."""
    cluster.api.post(samples.path("ServiceAccount", HOME), {"metadata": {"name": name}})
    binding = {
        "metadata": {"name": name},
        "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "namespace": HOME, "name": name}],
    }
    cluster.api.post(f"/apis/{_RBAC}/v1/clusterrolebindings", binding)
    request = {"spec": {"expirationSeconds": int(lifetime) + 3600}}
    return str(cluster.api.post(samples.path("ServiceAccount", HOME, name) + "/token", request)["status"]["token"])
