"""The manifests on a real API server. Its pods are admitted and marked ready, but run nothing."""

import os
import shutil
import subprocess

import pytest
import yaml

from harness.cluster import Cluster
from harness.waiting import wait_for
from tests.install.shipped import allowed, install, service_account
from ticker.sandbox.binaries import control_plane
from ticker.sandbox.client import ApiError, Client
from tools.manifests import MANIFESTS, NAMESPACE, helm

VERBS = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"]
READ = {"get", "list", "watch"}
REPORTING = {
    "events.events.k8s.io": {"create"},
    "flippers.ticker.io": {"list", "watch"},
    "flippers.ticker.io/status": {"patch"},
    "restarthistories.ticker.io": {"get", "list", "create", "update", "delete"},
    "teamviews.ticker.io": {"get", "list", "create", "update", "delete"},
}
WATCHING = {
    **REPORTING,
    "poddisruptionbudgets.policy": {"list", "watch"},
    "resourcequotas": {"list", "watch"},
    "pods": {"list"},
    "pods/eviction": {"create"},
    "persistentvolumeclaims": {"list"},
}
DEPLOYMENTS = {
    "deployments.apps": {*READ, "patch"},
    "deployments.apps/status": {"patch"},
    "replicasets.apps": {"list", "delete"},
}
OTHER_KINDS = {
    "statefulsets.apps": {*READ, "patch"},
    "daemonsets.apps": {*READ, "patch"},
    "statefulsets.apps/status": {"patch"},
    "daemonsets.apps/status": {"patch"},
    "widgets.example.test": {*READ, "patch"},
    "controllerrevisions.apps": {"list", "delete"},
}
EVERYWHERE = {"namespaces": {"list", "watch"}}
LEASES = "leases.coordination.k8s.io"
RESOURCES = [*WATCHING, *DEPLOYMENTS, *OTHER_KINDS, LEASES, "secrets", "configmaps", "namespaces", "pods/exec"]


@pytest.fixture
def empty_cluster():
    """Not shared: these tests own the CRD and the ClusterRoles."""
    with Cluster(audit=False) as cluster:
        yield cluster


def verbs(cluster, user, resource, namespace, name=""):
    return {verb for verb in VERBS if allowed(cluster, user, verb, resource, namespace, name)}


def rights(cluster, user, namespace):
    return {resource: found for resource in RESOURCES if (found := verbs(cluster, user, resource, namespace))}


def wait_until_rolled_out(cluster, namespace, name="ticker"):
    cluster.kubectl("rollout", "status", f"deployment/{name}", "-n", namespace, "--timeout=60s")


def kustomize(folder):
    command = [control_plane() / "kubectl", "kustomize", folder]
    return subprocess.check_output(command, env={"KUBECONFIG": os.devnull, "HOME": str(folder)}, text=True)


def test_kustomize_installs_restricted_pods_with_least_privilege(empty_cluster):
    cluster, user = empty_cluster, service_account()
    assert cluster.kubectl("apply", "-k", MANIFESTS).stderr == ""

    labels = cluster.api.get(f"/api/v1/namespaces/{NAMESPACE}")["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "restricted"
    wait_until_rolled_out(cluster, NAMESPACE)
    budget = f"/apis/policy/v1/namespaces/{NAMESPACE}/poddisruptionbudgets/ticker"
    expected = {"currentHealthy": 2, "disruptionsAllowed": 1}
    wait_for(lambda: expected.items() <= cluster.api.get(budget)["status"].items(), what="the budget")
    # The level is really enforced here, so the two pods above did pass it.
    plain = {"metadata": {"name": "plain"}, "spec": {"containers": [{"name": "c", "image": "registry.invalid/c"}]}}
    plain["spec"]["serviceAccountName"] = "ticker"
    with pytest.raises(ApiError, match="violates PodSecurity"):
        cluster.api.post(f"/api/v1/namespaces/{NAMESPACE}/pods", plain)

    assert rights(cluster, user, "") == WATCHING | EVERYWHERE | DEPLOYMENTS
    assert rights(cluster, user, NAMESPACE) == WATCHING | EVERYWHERE | DEPLOYMENTS | {LEASES: {"create"}}
    for name in ["ticker", "ticker-freeze"]:
        assert verbs(cluster, user, "configmaps", NAMESPACE, name) == READ
        assert verbs(cluster, user, "configmaps", "default", name) == set()
    assert verbs(cluster, user, "configmaps", NAMESPACE, "other") == set()
    assert verbs(cluster, user, LEASES, NAMESPACE, "ticker") == {*READ, "create", "update"}
    assert verbs(cluster, user, LEASES, NAMESPACE, "other") == {"create"}

    for role, expected_verbs in {"view": READ, "edit": set(VERBS), "admin": set(VERBS)}.items():
        cluster.kubectl("create", "rolebinding", role, f"--clusterrole={role}", f"--user={role}", "-n", "default")
        wait_for(lambda r=role, v=expected_verbs: verbs(cluster, r, "flippers.ticker.io", "default") == v, what=role)
        assert verbs(cluster, role, "flippers.ticker.io/status", "default") == set()
        for own in ("restarthistories.ticker.io", "teamviews.ticker.io"):
            wait_for(lambda r=role, own=own: verbs(cluster, r, own, "default") == READ, what=f"{role} to read {own}")

    cluster.kubectl("delete", "-k", MANIFESTS, "--wait=false")
    wait_for(lambda: rights(cluster, user, "") == {}, what="the rights to go")


def test_the_image_is_set_in_place_or_in_an_overlay(tmp_path):
    base = shutil.copytree(MANIFESTS, tmp_path / "manifests") / "kustomization.yaml"
    image = {"name": "registry.invalid/ticker", "newName": "registry.example/mine", "newTag": "7"}
    (tmp_path / "kustomization.yaml").write_text(yaml.safe_dump({"resources": ["manifests"], "images": [image]}))
    assert "image: registry.example/mine:7" in kustomize(tmp_path)
    base.write_text(base.read_text().replace("newName: registry.invalid/ticker", "newName: registry.example/mine"))
    assert "image: registry.example/mine:" in kustomize(base.parent)


def test_helm_installs_upgrades_and_leaves_the_crd(empty_cluster):
    cluster, user = empty_cluster, service_account()
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    cluster.api.post("/api/v1/namespaces", {"metadata": {"name": NAMESPACE, "labels": labels}})
    install(cluster)
    wait_until_rolled_out(cluster, NAMESPACE)

    kinds = ["statefulsets", "daemonsets", "widgets.example.test"]
    installed = install(cluster, {"kinds": kinds, "shards": ["eu"]})
    wait_until_rolled_out(cluster, NAMESPACE, "ticker-eu")
    assert [arg for arg in installed.args if arg.startswith("--kind")] == [f"--kind={kind}" for kind in kinds]
    assert installed.shard_args == {"eu": [*installed.args, "--shard-id=eu"]}
    assert rights(cluster, user, "") == WATCHING | EVERYWHERE | OTHER_KINDS
    assert verbs(cluster, user, LEASES, NAMESPACE, "ticker-eu") == {*READ, "create", "update"}

    helm("uninstall", "ticker", "-n", NAMESPACE, kubeconfig=cluster.kubeconfig)
    wait_for(lambda: rights(cluster, user, NAMESPACE) == {}, what="the rights to go")
    assert "deletionTimestamp" not in cluster.kubectl("get", "crd/flippers.ticker.io", "-o=yaml").stdout


def test_a_role_only_install_reaches_only_its_namespaces(empty_cluster):
    cluster, user = empty_cluster, service_account("ops")
    installed = install(cluster, {"namespaces": ["shop", "billing"], "crd": {"install": False}}, namespace="ops")
    assert "ticker" not in cluster.kubectl("get", "clusterroles,clusterrolebindings,crds", "-o=name").stdout

    assert rights(cluster, user, "shop") == rights(cluster, user, "billing") == WATCHING | DEPLOYMENTS
    assert rights(cluster, user, "ops") == REPORTING | {LEASES: {"create"}}
    assert rights(cluster, user, "default") == {}

    whoami = cluster.kubectl("--kubeconfig", installed.kubeconfig, "auth", "whoami").stdout
    assert user in whoami
    api = Client(cluster.server, cluster.ca_file, installed.token)
    configmaps = "/api/v1/namespaces/ops/configmaps"
    assert len(api.get(configmaps, fieldSelector="metadata.name=ticker")["items"]) == 1
    with pytest.raises(ApiError, match="403"):
        api.get(configmaps)
    api.close()
