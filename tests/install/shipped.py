"""Installs the chart into a sandbox, so that a test can run ticker as its pod would: same arguments, same rights."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml

from harness.cluster import Cluster
from harness.running import environment
from harness.waiting import wait_for
from tests.support.programs import run
from tools.manifests import CHART, NAMESPACE, helm, template

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Installed:
    namespace: str
    args: list[str]  # Of the Deployment `ticker`, from "run" on.
    shard_args: dict[str, list[str]]  # The same for each shard.
    token: str
    kubeconfig: Path


def install(
    cluster: Cluster, values: Mapping | None = None, namespace: str = NAMESPACE, chart: Path = CHART, flags=()
) -> Installed:
    """Installs or upgrades the release, creating any missing namespace, and waits until its rights are in force.

    Where the cluster has the CRD from another source, pass `{"crd": {"install": False}}`.
    """
    values = values or {}
    watched = values.get("namespaces", [])
    for name in {namespace, *watched}:
        if cluster.kubectl("get", "namespace", name, check=False).returncode:
            cluster.api.post("/api/v1/namespaces", {"metadata": {"name": name}})
    helm(
        "upgrade",
        "--install",
        "ticker",
        str(chart),
        "-n",
        namespace,
        *flags,
        values=values,
        kubeconfig=cluster.kubeconfig,
    )
    if values.get("crd", {}).get("install", True):
        cluster.kubectl("wait", "--for=condition=Established", "crd", "-l=app.kubernetes.io/name=ticker")

    user = service_account(namespace)
    kind = values.get("kinds", ["deployments"])[0]
    resource = kind if "." in kind else f"{kind}.apps"
    wait_for(lambda: allowed(cluster, user, "create", "leases.coordination.k8s.io", namespace), what="the Role")
    wait_for(lambda: all(allowed(cluster, user, "patch", resource, name) for name in watched or [""]), what="the roles")
    return current(cluster, namespace, values.get("shards", []))


def current(cluster: Cluster, namespace: str = NAMESPACE, shards=()) -> Installed:
    """What a pod of the release would be given now."""

    def args(name):
        deployment = cluster.api.get(f"/apis/apps/v1/namespaces/{namespace}/deployments/{name}")
        return deployment["spec"]["template"]["spec"]["containers"][0]["args"]

    token = cluster.kubectl("create", "token", "ticker", "-n", namespace).stdout.strip()
    kubeconfig = cluster.write_kubeconfig(cluster.folder / f"{namespace}.kubeconfig", token=token, namespace=namespace)
    shard_args = {shard: args(f"ticker-{shard}") for shard in shards}
    return Installed(namespace, args("ticker"), shard_args, token, kubeconfig)


def make(*args: str, **variables: str) -> str:
    """Runs make in the checkout, niced, and without the flags and variables of a make that runs the tests."""
    variables = environment(**variables, MAKEFLAGS="", ARGS="")
    return run(shutil.which("nice"), shutil.which("make"), "--silent", *args, cwd=ROOT, env=variables)


def service_account(namespace: str = NAMESPACE) -> str:
    return f"system:serviceaccount:{namespace}:ticker"


def allowed(cluster: Cluster, user: str, verb: str, resource: str, namespace: str = "", name: str = "") -> bool:
    """The server's own answer. `resource` is PLURAL[.GROUP][/SUBRESOURCE], and no namespace means all of them."""
    resource, _, subresource = resource.partition("/")
    plural, _, group = resource.partition(".")
    attributes = {"verb": verb, "group": group, "resource": plural, "subresource": subresource}
    spec = {"user": user, "resourceAttributes": {**attributes, "namespace": namespace, "name": name}}
    return cluster.api.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})["status"]["allowed"]


def rendered(values: Mapping | None = None, namespace: str = NAMESPACE) -> dict[str, dict]:
    """The chart's objects, by KIND/NAME, or by KIND/NAMESPACE/NAME outside the release's namespace."""
    objects = {}
    for item in yaml.safe_load_all(template(values, namespace)):
        where = item["metadata"].get("namespace", namespace)
        key = "/".join([item["kind"], *([] if where == namespace else [where]), item["metadata"]["name"]])
        assert key not in objects, f"{key} is rendered twice"
        objects[key] = item
    return objects


def pod(objects, name="ticker"):
    return objects[f"Deployment/{name}"]["spec"]["template"]


def container(objects, name="ticker"):
    return pod(objects, name)["spec"]["containers"][0]


def config_text(objects):
    return objects["ConfigMap/ticker"]["data"]["config.yaml"]
