"""The cache stays true to the cluster when objects are odd, answers are false, or etcd goes back in time."""

import json

import pytest

from harness.proxy import FaultProxy
from harness.waiting import wait_for
from tests.support.crds import install_flippers
from tests.support.world import SHORT_LEASE
from ticker.sandbox import samples


def test_a_workload_that_cannot_be_read_is_held_alone(world):
    world.configure(defaults={"interval": "1s"})
    odd = {"type": "OnDelete", "rollingUpdate": {"maxUnavailable": "12.5%"}}
    world.create("listed", kind="DaemonSet", updateStrategy=odd)
    world.create("web")
    controller = world.start("--kind=deploy", "--kind=ds")
    world.create("watched", kind="DaemonSet", updateStrategy=odd)
    conditions = [{"type": "Other", "status": "True", "lastUpdateTime": "0000-01-01T00:00:00Z"}]
    world.create("status", replicas=0)
    world.api.patch(samples.path("Deployment", world.ns, "status") + "/status", {"status": {"conditions": conditions}})
    for name, cause in (("listed", "12.5%"), ("watched", "12.5%"), ("status", "lastUpdateTime")):
        assert cause in world.wait_event(name, "InvalidSetting")["message"]
    world.wait_stamps("web", len(world.stamps("web")) + 1)
    held = [row["name"] for row in world.json("status") if row["reason"] == "InvalidSetting"]
    assert sorted(held) == ["listed", "status", "watched"]
    assert "cannot read it" in world.cli("explain", "deploy/status").stdout
    assert {stamp.name for stamp in world.stamps()} == {"web"}
    assert "Lost the watch" not in controller.output()
    world.patch("listed", {"spec": {"updateStrategy": {"rollingUpdate": None}}}, kind="DaemonSet")
    world.wait_event("listed", "UnsupportedStrategy")


def test_a_gateways_404_removes_no_workload(world, proxy):
    world.create("web")
    controller = world.start(kubeconfig=proxy.kubeconfig)
    wait_for(lambda: world.record("web"))
    false = proxy.answer(lambda _, path: "/deployments/web" in path, 404, times=2)
    world.request("web")
    world.wait_outcome("web")
    assert (false.hits, controller.metric("ticker_workloads"), len(world.stamps())) == (2, 1, 1)


@pytest.mark.slow
def test_a_new_process_does_not_believe_a_404_for_flippers(own_world):
    world = own_world
    install_flippers(world.cluster)
    world.configure(rules=[{"match": {"names": ["held"]}, "interval": "1s"}])
    world.create("held", "timed")
    for name, spec in (("held", {"suspend": True}), ("timed", {"interval": "1h"})):
        body = {"apiVersion": "ticker.io/v1alpha1", "kind": "Flipper", "metadata": {"name": name}}
        world.kubectl("apply", "-f-", input=json.dumps(body | {"spec": spec | {"match": {"names": [name]}}}))
    world.once()
    world.backdate("held", 60)
    clock = world.wait_clock("timed")
    with FaultProxy(world.cluster) as proxy:
        kubeconfig = world.cluster.write_kubeconfig(world.folder / "k", server=proxy.url)
        for lie in (lambda _, path: path == "/apis/ticker.io/v1alpha1", lambda _, path: "/ticker.io/" in path):
            with proxy.answer(lie, 404, times=None) as fault:
                controller = world.launch(*world.flags(kubeconfig))
                wait_for(lambda fault=fault: fault.hits >= 6)
                assert "flippers" in controller.get("health-probe", "/readyz").text
                assert "NoSchedule" not in world.cli("status", kubeconfig=kubeconfig, expect=None).stdout
            wait_for(lambda controller=controller: controller.logs("Suspended"))
            controller.stop()
    assert (world.stamps(), world.wait_clock("timed")) == ([], clock)


@pytest.mark.slow
@pytest.mark.parametrize("bump", [True, False], ids=["revision moved past the old", "revision as it was"])
def test_restarts_resume_on_the_restored_objects_and_config(own_world, bump):
    world = own_world
    world.configure(defaults={"interval": "2s"})
    world.create("web")
    world.cluster.back_up()
    controller = world.start(*SHORT_LEASE)
    world.wait_outcome("web")
    world.configure(defaults={"interval": "1h"})
    world.create("later")
    world.cli("freeze", "--reason=after the backup")
    world.cluster.restore(bump=bump)
    wait_for(lambda: "gone back to an earlier state" in controller.output())
    before = len(controller.logs("Restarted"))
    wait_for(lambda: len(controller.logs("Restarted")) >= before + 2)
    assert (controller.metric("ticker_workloads"), controller.metric("ticker_frozen")) == (1, 0)
    assert not controller.logs("StampReverted")
