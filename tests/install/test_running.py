"""ticker run with the shipped Deployment's own arguments and its ServiceAccount's token."""

import json

import pytest

from harness.running import ticker
from harness.waiting import wait_for
from tests.install.shipped import install
from tests.support.crds import install_syncs
from tests.support.world import config_text
from ticker.sandbox import samples


@pytest.mark.parametrize("mode", ["as shipped", pytest.param("roles only, every kind", marks=pytest.mark.slow)])
def test_a_restart_a_prune_and_a_failover_with_no_403(own_world, mode):
    world, cluster = own_world, own_world.cluster
    other = world.add_namespace()
    targets = [("web", world.ns, "Deployment"), ("web", other, "Deployment")]
    if mode == "as shipped":
        installed = install(cluster)
    else:
        install_syncs(world, "example.com")
        kinds = ["deployments", "statefulsets", "daemonsets", "syncs.example.com"]
        installed = install(cluster, {"namespaces": [world.ns, other], "kinds": kinds})
        targets += [("db", world.ns, "StatefulSet"), ("agent", other, "DaemonSet")]
    world.namespaces.append(installed.namespace)
    for name, namespace, kind in targets:
        world.create(name, namespace=namespace, kind=kind, replicas=2)
    wait_for(lambda: world.kubectl("get", "flippers", check=False).returncode == 0)
    flipper = {
        "apiVersion": "ticker.io/v1alpha1",
        "kind": "Flipper",
        "metadata": {"name": "own"},
        "spec": {"resyncInterval": "1h"},
    }
    world.kubectl("apply", "-f-", input=json.dumps(flipper))

    first, second = (
        world.launch(*installed.args[1:], f"--kubeconfig={installed.kubeconfig}").wait_ready() for _ in range(2)
    )
    world.wait_clock("web")
    admin = f"--kubeconfig={cluster.kubeconfig}"
    status = ticker("status", "-A", "-ojson", admin)
    assert status.stderr == ""
    assert {row["reason"] for row in json.loads(status.stdout) if row["kind"] != "Sync"} == {"NotDue"}
    retuned = {"data": {"config.yaml": config_text({"defaults": {"interval": "2s"}})}}
    world.api.patch(samples.path("ConfigMap", installed.namespace, "ticker"), retuned)
    for name, namespace, _ in targets:
        world.wait_stamps(name, 2, namespace)
    assert first.stop() == 0
    wait_for(lambda: second.logs("RolloutCompleted"))
    world.kubectl("wait", "--for=condition=Ready", "flipper/own", "--timeout=60s")
    world.wait_event("web", "Restarted")
    ticker("freeze", "--reason=test", admin)
    world.wait_event("web", "Frozen")

    calls = [
        event
        for event in cluster.audit() + cluster.audit("ResponseStarted")
        if event["user"].get("username") == f"system:serviceaccount:{installed.namespace}:ticker"
    ]
    if mode != "as shipped":
        # No Role can grant the Namespaces' labels. ticker asks for them, and goes on without.
        calls = [event for event in calls if event["requestURI"].partition("?")[0] != "/api/v1/namespaces"]
    assert not [event["requestURI"] for event in calls if event["responseStatus"]["code"] == 403]
    pruned = {event["objectRef"]["resource"] for event in calls if event["verb"] == "delete"}
    assert pruned == ({"replicasets"} if mode == "as shipped" else {"replicasets", "controllerrevisions"})
    if mode != "as shipped":
        assert not [
            event["requestURI"] for event in calls if not event.get("objectRef", {"namespace": "none"}).get("namespace")
        ]
        assert world.writes(resources=["syncs"])
