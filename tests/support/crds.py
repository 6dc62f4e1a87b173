"""Custom kinds, installed and served by the time that each function returns."""

import json

from harness.waiting import wait_for
from tools.generate import CRD


def install_flippers(cluster):
    cluster.kubectl("apply", "-f", CRD)
    wait_for(lambda: cluster.kubectl("get", "flippers", check=False).returncode == 0)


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
