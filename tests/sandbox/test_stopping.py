"""Pods that take time to stop, and what that does to ReplicaSets and budgets."""

import time

import pytest

from harness.waiting import wait_for
from tests.sandbox.corner import Corner, image_of, is_ready, is_terminating, name_of
from ticker.sandbox.client import ApiError
from ticker.sandbox.samples import path


def add_budget(corner, **limit):
    corner.post("PodDisruptionBudget", "app", {"selector": {"matchLabels": {"app": "app"}}, **limit})


def budget(world):
    return world.get("app", kind="PodDisruptionBudget")["status"]


def evict(world, pod):
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name_of(pod)}}
    world.api.post(path("Pod", world.ns, name_of(pod)) + "/eviction", eviction)


@pytest.mark.parametrize(("stop", "grace"), [(1, 3600), (3600, 1)])
def test_a_pod_goes_when_it_has_stopped_or_its_grace_is_over(world, corner, stop, grace):
    world.create("app", stop=stop, pod={"terminationGracePeriodSeconds": grace})
    [pod], began = corner.pods(), time.monotonic()
    corner.delete(pod)
    wait_for(lambda: not corner.pods(is_terminating))
    assert time.monotonic() - began >= 1


def test_never_outlasts_the_grace_period_and_a_restart_of_the_server(own_world):
    world, corner = own_world, Corner(own_world)
    world.cluster.pods.set_stopping(world.ns, "never")
    world.create("app", pod={"terminationGracePeriodSeconds": 1})
    elsewhere = world.add_namespace()
    world.create("slow", namespace=elsewhere, stop=1.5)
    corner.delete(corner.pods()[0])
    [slow] = world.api.delete(path("Pod", elsewhere))["items"]
    world.cluster.stop_apiserver()
    world.cluster.start_apiserver()
    wait_for(lambda: name_of(slow) not in map(name_of, world.api.get(path("Pod", elsewhere))["items"]))
    corner.let_pass()
    assert corner.pods(is_terminating)
    world.cluster.pods.set_stopping(world.ns, None)
    wait_for(lambda: not corner.pods(is_terminating))


def test_deleting_a_replicaset_whose_pods_are_stopping_blocks_evictions(world, corner):
    world.create("app", replicas=2, stop="never")
    add_budget(corner, maxUnavailable=1)
    corner.release()
    world.wait_settled("app")
    owner = corner.wait_pods(is_terminating, 2)[0]["metadata"]["ownerReferences"][0]["name"]
    assert world.get(owner, kind="ReplicaSet")["status"]["replicas"] == 0
    wait_for(lambda: budget(world)["disruptionsAllowed"] == 1)

    world.api.delete(path("ReplicaSet", world.ns, owner))
    new = corner.pods(lambda pod: not is_terminating(pod))[0]

    def blocked():
        """The disruption controller does not watch ReplicaSets, so it notices at a pod's next change."""
        world.annotate(name_of(new), "touched", str(time.time()), kind="Pod")
        return budget(world)["disruptionsAllowed"] == 0

    wait_for(blocked)
    with pytest.raises(ApiError) as refused:
        evict(world, new)
    assert refused.value.status == 429

    world.cluster.pods.set_stopping(world.ns, 0)
    wait_for(lambda: budget(world)["disruptionsAllowed"] == 1)
    evict(world, new)
    wait_for(lambda: name_of(new) not in map(name_of, corner.pods()))


def test_a_rollout_ignores_its_budget(world, corner):
    world.create("app", replicas=2, strategy={"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}})
    add_budget(corner, minAvailable=2)
    wait_for(lambda: budget(world)["currentHealthy"] == 2)
    world.cluster.pods.set_readiness(world.ns, "never")
    corner.release()
    wait_for(lambda: budget(world)["currentHealthy"] == 1)
    assert [image_of(pod) for pod in corner.wait_pods(is_ready)] == ["app:1"]
