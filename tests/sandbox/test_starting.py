"""Pods that fail to start, and what a StatefulSet's rollout does with one that is down."""

import pytest

from tests.sandbox.corner import condition, image_of, is_ready, is_terminating, name_of


def state(pod):
    return next((each["state"] for each in pod["status"].get("containerStatuses", [])), {})


@pytest.mark.parametrize(
    ("value", "phase", "reason"),
    [("bad-image", "Pending", "ImagePullBackOff"), ("crash", "Running", "CrashLoopBackOff")],
)
def test_a_fault_shows_until_its_override_is_cleared(world, corner, value, phase, reason):
    world.cluster.pods.set_readiness(world.ns, value)
    world.create("app", wait=False)
    world.create("annotated", ready=value, wait=False)
    [pod] = corner.wait_pods(state)
    assert (pod["status"]["phase"], state(pod)["waiting"]["reason"]) == (phase, reason)
    assert condition(pod, "Ready")["reason"] == "ContainersNotReady"

    world.cluster.pods.set_readiness(world.ns, None)
    [pod] = corner.wait_pods(is_ready)
    assert state(pod).keys() == {"running"}
    [annotated] = corner.wait_pods(state, app="annotated")
    assert state(annotated)["waiting"]["reason"] == reason


def test_an_override_that_means_nothing_is_refused(world):
    with pytest.raises(ValueError, match="'bad-image' or 'crash', not 'soon'"):
        world.cluster.pods.set_readiness(world.ns, "soon")
    with pytest.raises(ValueError, match="seconds or 'never', not 'crash'"):
        world.cluster.pods.set_stopping(world.ns, "crash")


@pytest.mark.parametrize(("policy", "deleted"), [("OrderedReady", []), ("Parallel", ["app-2"])])
def test_with_a_pod_down_only_a_parallel_statefulset_deletes_another(world, corner, policy, deleted):
    world.create("app", kind="StatefulSet", replicas=3, stop="never", podManagementPolicy=policy)
    world.cluster.pods.make_unready(world.ns, "app-0")
    corner.let_pass("StatefulSet")
    corner.release("StatefulSet")
    corner.let_pass("StatefulSet")
    assert [name_of(pod) for pod in corner.pods(is_terminating)] == deleted
    assert [image_of(pod) for pod in corner.pods()] == ["app:1"] * 3
