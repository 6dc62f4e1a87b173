"""Custom kinds, installed and served by the time that each function returns."""

import json

import yaml

from harness.waiting import wait_for
from ticker.kube.own_objects import definitions
from tools.generate import CRD
from tools.manifests import MANIFESTS


def install_flippers(cluster):
    cluster.kubectl("apply", "-f", CRD)
    wait_for(lambda: cluster.kubectl("get", "flippers", check=False).returncode == 0)


def install_own(cluster):
    """The kinds that only ticker writes, and the chart's role by which teams read them."""
    shipped = {
        each["metadata"]["name"]: each for each in yaml.safe_load_all((MANIFESTS / "install.yaml").read_text()) if each
    }
    for resource in definitions():
        cluster.define(shipped[resource.full_name], resource.path())
    roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles"
    cluster.api.post(roles, shipped["ticker-flippers-view"])
    wait_for(lambda: "teamviews" in str(cluster.api.get(f"{roles}/edit")["rules"]))


def install_syncs(world, group):
    """The kind Sync, and one named `apps` that has opted in."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Sync", "plural": "syncs"},
        "versions": [{"name": "v2", "served": True, "storage": True, "schema": schema}],
    }
    crd = {"metadata": {"name": f"syncs.{group}"}, "spec": spec}
    world.api.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd)
    meta = {"name": "apps", "labels": {"ticker.io/enabled": "true"}}
    body = {"apiVersion": f"{group}/v2", "kind": "Sync", "metadata": meta, "spec": {"a": 1}}
    wait_for(lambda: world.kubectl("apply", "-f-", input=json.dumps(body), check=False).returncode == 0)
