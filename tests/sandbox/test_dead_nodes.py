"""A dead node, its pods, and the DaemonSet that covers it."""

import pytest

from harness.waiting import wait_for
from tests.sandbox.corner import condition, image_of, is_ready, is_terminating, name_of
from ticker.sandbox.nodes import UNREACHABLE
from ticker.sandbox.samples import POOL


def test_nothing_starts_or_stops_on_a_dead_node_until_it_is_revived(world, corner):
    def node_state():
        node = world.api.get(f"/api/v1/nodes/{name}")
        return condition(node, "Ready")["status"], [(each["key"], each["effect"]) for each in node["spec"]["taints"]]

    [name] = corner.add_nodes(1)
    world.create("app", replicas=3, pool=world.ns)
    _, sick, deleted = corner.pods()
    world.cluster.pods.make_unready(world.ns, name_of(sick))
    world.cluster.kill_node(name)
    assert node_state() == ("Unknown", [(POOL, "NoSchedule"), (UNREACHABLE, "NoSchedule"), (UNREACHABLE, "NoExecute")])
    world.create("pinned", pod={"nodeName": name}, wait=False)
    corner.let_pass()
    corner.delete(deleted)
    assert "untolerated taint" in corner.wait_unschedulable()
    corner.let_pass()
    assert not corner.pods(is_ready)
    assert corner.pods(is_terminating)
    assert corner.pods(app="pinned")[0]["status"]["phase"] == "Pending"

    world.cluster.revive_node(name)
    assert node_state() == ("True", [(POOL, "NoSchedule")])
    world.wait_settled("pinned")
    wait_for(lambda: not corner.pods(is_terminating))
    assert name_of(sick) not in map(name_of, corner.wait_pods(is_ready, 2))


@pytest.mark.parametrize(("may_be_down", "replaced"), [(1, 0), (2, 2)])
def test_a_daemonset_counts_a_dead_node_against_max_unavailable(world, corner, may_be_down, replaced):
    def counts():
        status = world.get("app", kind="DaemonSet")["status"]
        return status["desiredNumberScheduled"], status.get("numberAvailable"), status["numberMisscheduled"]

    dead, *_ = corner.add_nodes(3)
    strategy = {"rollingUpdate": {"maxUnavailable": may_be_down}}
    world.create("app", kind="DaemonSet", pool=world.ns, updateStrategy=strategy)
    world.cluster.kill_node(dead)
    wait_for(lambda: counts() == (2, 2, 1), what="the dead node to show as misscheduled, not as unavailable")
    corner.let_pass("DaemonSet")
    corner.release("DaemonSet")
    corner.wait_pods(lambda pod: is_terminating(pod) and pod["spec"]["nodeName"] == dead)
    corner.let_pass("DaemonSet")
    wait_for(lambda: [image_of(pod) for pod in corner.pods(is_ready)].count("app:2") == replaced)

    world.cluster.revive_node(dead)
    corner.wait_pods(lambda pod: is_ready(pod) and image_of(pod) == "app:2", 3)
