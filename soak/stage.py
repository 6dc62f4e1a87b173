"""What a run stands on: the control plane, the replicas behind their proxies, and the journal."""

import json
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.proxy import FaultProxy
from soak.check.log import HOME
from soak.journal import AUDIT_POLICY, Journal
from soak.replicas import Replica, Replicas
from ticker.sandbox import samples
from ticker.sandbox.cluster import Cluster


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
        cluster.api.post("/api/v1/namespaces", {"metadata": {"name": HOME}})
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


def _account(cluster: Cluster, name: str, lifetime: float) -> str:
    """One for each replica, so that the audit log tells them apart. With full rights, no stray write is hidden."""
    cluster.api.post(samples.path("ServiceAccount", HOME), {"metadata": {"name": name}})
    binding = {
        "metadata": {"name": name},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "namespace": HOME, "name": name}],
    }
    cluster.api.post("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", binding)
    request = {"spec": {"expirationSeconds": int(lifetime) + 3600}}
    return str(cluster.api.post(samples.path("ServiceAccount", HOME, name) + "/token", request)["status"]["token"])
