"""The real scheduler and quota controller decide whether there is room for a pod."""

import pytest

from harness.waiting import wait_for
from tests.sandbox.corner import condition, image_of, is_ready
from ticker.sandbox.samples import path

APP = {"name": "app", "image": "app:1"}
APART = {"labelSelector": {"matchLabels": {"app": "app"}}, "topologyKey": "kubernetes.io/hostname"}
ONE_TO_A_NODE = {
    "free ports": {"containers": [{**APP, "ports": [{"containerPort": 80, "hostPort": 80}]}]},
    "anti-affinity": {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [APART]}}},
    "Insufficient cpu": {"containers": [{**APP, "resources": {"requests": {"cpu": "600m"}}}]},
}


@pytest.mark.parametrize("cause", ONE_TO_A_NODE)
def test_a_surge_waits_for_a_node_with_room(world, corner, cause):
    corner.add_nodes(1, capacity={"cpu": 1})
    world.create("app", pool=world.ns, pod=ONE_TO_A_NODE[cause])
    corner.release()
    assert cause in corner.wait_unschedulable()
    corner.let_pass()
    assert [image_of(pod) for pod in corner.pods(is_ready)] == ["app:1"]
    [spare] = corner.add_nodes(1)
    world.wait_settled("app")
    [pod] = corner.wait_pods()
    assert (pod["spec"]["nodeName"], condition(pod, "PodScheduled")["status"]) == (spare, "True")


def test_a_pool_keeps_to_itself_and_its_pods_go_with_it(world, corner):
    def nodes_of(app):
        return {pod["spec"]["nodeName"] for pod in corner.pods(app=app)}

    pool = corner.add_nodes(3)
    world.create("app", kind="DaemonSet", pool=world.ns, stop="never")
    world.create("other", kind="DaemonSet")
    assert nodes_of("app") == set(pool)
    assert nodes_of("other") == {"node-1", "node-2"}
    world.cluster.kill_node(pool[0])
    world.cluster.remove_nodes(pool)
    corner.nodes.clear()
    wait_for(lambda: not corner.pods(), what="the pool's pods to go")


def test_a_full_quota_refuses_the_surge(world, corner):
    def used():
        return world.get("pods", kind="ResourceQuota")["status"].get("used")

    world.create("app")
    corner.post("ResourceQuota", "pods", {"hard": {"pods": "1"}})
    wait_for(lambda: used() == {"pods": "1"})
    corner.release()
    assert "exceeded quota" in wait_for(lambda: condition(world.get("app"), "ReplicaFailure"))["message"]
    world.patch("pods", {"spec": {"hard": {"pods": "2"}}}, kind="ResourceQuota")
    world.wait_settled("app")
    wait_for(lambda: used() == {"pods": "1"}, what="the old pod's share to be returned")


def test_a_limit_range_gives_pods_their_requests(world, corner):
    corner.post("LimitRange", "defaults", {"limits": [{"type": "Container", "defaultRequest": {"cpu": "250m"}}]})
    wait_for(lambda: world.api.get(path("LimitRange", world.ns), resourceVersion=0)["items"])
    world.create("app")
    assert corner.pods()[0]["spec"]["containers"][0]["resources"] == {"requests": {"cpu": "250m"}}


@pytest.mark.parametrize(("mode", "placed"), [("ReadWriteOnce", 2), ("ReadWriteOncePod", 1)])
def test_pods_are_placed_once_their_claim_is_bound(world, corner, mode, placed):
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    world.create("app", pod={"volumes": [volume]}, wait=False)
    assert '"data" not found' in corner.wait_unschedulable()
    claim = world.cluster.add_claim(world.ns, "data", [mode])
    assert (claim["status"]["phase"], claim["spec"]["accessModes"]) == ("Bound", [mode])
    world.wait_settled("app")
    world.patch("app", {"spec": {"replicas": 2}})
    if placed == 1:
        assert mode in corner.wait_unschedulable()
    corner.wait_pods(is_ready, placed)
