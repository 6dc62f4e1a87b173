"""Against the real scheduler and controllers, with quotas, budgets, nodes that die and pods that linger."""

import itertools
import time

import pytest

from harness.waiting import wait_for
from tests.controller.scenes import ONE_DOWN, POLL, PORT, apart, ask, guard, held, on_claim, set_quota, start
from tests.sandbox.corner import is_ready, is_terminating, name_of
from tests.support.rights import Account
from tests.support.world import SHORT_LEASE, instant
from ticker.sandbox import samples


@pytest.mark.parametrize("policy", ["Parallel", "OrderedReady"])
def test_a_stateful_set_with_a_pod_down_is_held(world, policy):
    own = {"require-healthy": "false"} if policy == "OrderedReady" else {}
    world.create("db", kind="StatefulSet", replicas=3, podManagementPolicy=policy, settings=own)
    world.configure()
    start(world)
    world.cluster.pods.make_unready(world.ns, "db-0")
    wait_for(lambda: world.get("db", kind="StatefulSet")["status"]["availableReplicas"] == 2)
    # By a schedule, since a request would repair that pod.
    world.annotate("db", "ticker.io/interval", "1s", kind="StatefulSet")
    assert "Only 2 of 3" in held(world, "db", "Unhealthy", "StatefulSet")
    world.cluster.pods.make_ready(world.ns, "db-0")
    world.wait_stamps("db")


@pytest.mark.slow
def test_a_daemon_set_on_ten_nodes_of_which_one_is_dead(world, corner):
    world.configure(periods=POLL)
    dead, *_ = corner.add_nodes(10)
    options = {"kind": "DaemonSet", "pool": world.ns, "pod": {"terminationGracePeriodSeconds": 1}}
    world.create("one", **options)
    world.create("some", updateStrategy={"rollingUpdate": {"maxUnavailable": "30%"}}, **options)
    before = {name_of(pod) for pod in corner.wait_pods(is_ready, 10, "some")}
    controller = start(world)
    world.cluster.kill_node(dead)
    wait_for(lambda: all(world.get(n, kind="DaemonSet")["status"]["numberAvailable"] == 9 for n in ("one", "some")))
    ask(world, "one", "some", kind="DaemonSet")
    assert "Only 9 of 10" in held(world, "one", "Unhealthy", "DaemonSet")
    world.wait_outcome("some", kind="DaemonSet")
    assert not before & {name_of(pod) for pod in corner.wait_pods(is_ready, 9, "some")}
    assert not controller.logs("RolloutFailed")
    world.cluster.revive_node(dead)
    world.wait_outcome("one", kind="DaemonSet")


def test_a_pod_that_was_down_and_stays_down_fails_no_restart(world, corner):
    corner.add_nodes(1, capacity={"pods": 3})
    world.create("app", replicas=4, pool=world.ns, progressDeadlineSeconds=60, wait=False)
    corner.wait_pods(is_ready, 3)
    world.patch("app", {"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 2, "maxSurge": 0}}}})
    world.api.patch(
        samples.path("Deployment", world.ns, "app") + "/status",
        {"status": {"conditions": [{"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"}]}},
    )
    start(world)
    for count in (1, 2):
        ask(world, "app")
        world.wait_stamps("app", count)
        world.wait_outcome("app")


@pytest.mark.parametrize("resource", ["pods", "requests.cpu"])
@pytest.mark.slow
def test_a_full_quota_holds_only_what_must_surge_until_there_is_room(world, corner, resource):
    # The pods' requests come from a LimitRange, as an injected sidecar's would: the template does not show them.
    corner.post("LimitRange", "defaults", {"limits": [{"type": "Container", "defaultRequest": {"cpu": "100m"}}]})
    world.create("app")
    world.create("lean", replicas=2, strategy=ONE_DOWN)
    set_quota(corner, {resource: "3" if resource == "pods" else "350m"})
    world.configure(defaults={"interval": "1h"})
    start(world)
    assert "it would be held by CannotSurge" in world.cli("explain", "app").stdout
    assert f"Held: {world.ns}/app: CannotSurge" in world.cli("plan").stdout
    assert "CannotSurge" in ask(world, "app").stderr
    assert f"the ResourceQuota team has no room for its {resource}" in held(world, "app", "CannotSurge")
    ask(world, "lean")
    world.wait_stamps("lean")
    set_quota(corner, {resource: "4" if resource == "pods" else "400m"})
    world.wait_outcome("app")


@pytest.mark.parametrize(
    ("pod", "cause"), [(PORT, "hostPort 8080"), (apart("app"), "anti-affinity")], ids=["port", "apart"]
)
def test_one_pod_to_a_node_needs_a_node_to_spare(world, corner, pod, cause):
    world.configure(periods=POLL)
    corner.add_nodes(2)
    world.create("app", replicas=2, pool=world.ns, pod=pod)
    cordoned, dead = corner.add_nodes(2)
    world.kubectl("cordon", cordoned)
    world.cluster.kill_node(dead)
    if pod is PORT:
        corner.add_nodes(1)
        world.create("neighbour", pool=world.ns, pod=PORT, opted_in=False)
    start(world)
    ask(world, "app")
    message = held(world, "app", "CannotSurge")
    assert cause in message
    assert "Add a node, allow a maxUnavailable of 1" in message
    world.kubectl("uncordon", cordoned)
    world.wait_outcome("app")


def test_a_pod_that_lost_its_node_leaves_a_rollout_nothing_to_take_and_one_that_crashes_does(world, corner):
    world.configure(periods=POLL)
    corner.add_nodes(4)
    world.create("app", replicas=4, pool=world.ns, pod=PORT)
    pod = corner.wait_pods(is_ready, 4)[0]
    world.kubectl("cordon", pod["spec"]["nodeName"])
    corner.delete(pod)
    corner.wait_unschedulable()
    start(world)
    ask(world, "app")
    assert "allow a maxUnavailable of 2" in held(world, "app", "CannotSurge")
    world.cluster.pods.set_readiness(world.ns, "never")
    world.kubectl("uncordon", pod["spec"]["nodeName"])
    world.wait_stamps("app")
    world.cluster.pods.set_readiness(world.ns, None)
    world.wait_outcome("app")


def test_shapes_that_have_room_are_not_held(world, corner):
    corner.add_nodes(2)
    world.cluster.add_claim(world.ns, "many", ["ReadWriteMany"])
    world.cluster.add_claim(world.ns, "once")
    world.create("in-turn", replicas=2, pool=world.ns, pod=PORT, strategy=ONE_DOWN)
    world.create(
        "by-revision", replicas=2, pool=world.ns, pod=apart("by-revision", matchLabelKeys=["pod-template-hash"])
    )
    world.create("shared", pod=on_claim("many"))
    world.create("told", pod=on_claim("once"), settings={"require-room": "false"})
    world.create("recreated", pod=on_claim("once"), strategy={"type": "Recreate"}, settings={"allow-downtime": "true"})
    controller = start(world)
    names = ("in-turn", "by-revision", "shared", "told", "recreated")
    ask(world, *names)
    for name in names:
        world.wait_outcome(name)
    assert not controller.logs("CannotSurge")


def test_a_single_writer_claim_and_a_daemon_set_that_surges_onto_its_own_port(world, corner):
    corner.add_nodes(2)
    world.cluster.add_claim(world.ns, "ledger")
    world.create("app", pod=on_claim("ledger"))
    surge = {"rollingUpdate": {"maxUnavailable": 0, "maxSurge": 1}}
    world.create("agent", kind="DaemonSet", pool=world.ns, pod=PORT, updateStrategy=surge)
    start(world)
    ask(world, "app")
    ask(world, "agent", kind="DaemonSet")
    assert "share the ReadWriteOnce claim ledger. Use the strategy Recreate" in held(world, "app", "CannotSurge")
    assert "hostPort 8080" in held(world, "agent", "CannotSurge", "DaemonSet")


def test_with_roles_only_the_check_of_nodes_is_left_out_in_silence(world, corner):
    corner.add_nodes(1)
    world.create("app", pool=world.ns, pod=PORT)
    controller = world.start(kubeconfig=Account(world).kubeconfig)
    ask(world, "app")
    world.wait_stamps("app")
    assert "May not" not in controller.output()


@pytest.mark.slow
def test_a_failure_gives_its_cause_and_a_halt_names_the_workloads(world, corner):
    causes = {
        "quota": "exceeded quota: team",
        "node": "free ports",
        "bad-image": "cannot get its image",
        "crash": "crashes",
    }
    places = {"quota": world.ns, **{name: world.add_namespace() for name in list(causes)[1:]}}
    corner.add_nodes(1)
    for name, namespace in places.items():
        shape = {"pool": world.ns, "pod": PORT} if name == "node" else {}
        world.create(name, namespace=namespace, settings={"require-room": "false"}, **shape)
    world.create("later", settings={"require-room": "false"})
    set_quota(corner, {"pods": "2"})
    for name in ("bad-image", "crash"):
        world.cluster.pods.set_readiness(places[name], name)
    world.configure(limits={"rolloutTimeout": "3s", "maxFailedRollouts": 4})
    start(world)
    for name, namespace in places.items():
        world.request(name, namespace, 0)
    for name, namespace in places.items():
        assert causes[name] in world.wait_event(name, "RolloutFailed", namespace)["message"]
        wait_for(lambda n=name, ns=namespace: causes[n] in world.json("status", n, namespace=ns)[0]["message"])
    world.request("later")
    assert "failed in different namespaces" in world.wait_event("later", "TooManyFailures")["message"]
    names = [f"{namespace}/{name}" for name, namespace in places.items()]
    wait_for(lambda: all(name in world.json("status", "later")[0]["message"] for name in names), what="their names")
    assert all(name in world.controllers[0].logs("TooManyFailures", "later")[-1]["message"] for name in names)


@pytest.mark.slow
def test_healthy_rollouts_that_outlast_the_timeout_go_one_at_a_time_across_a_failover(world):
    world.configure(limits={"maxConcurrentRollouts": 1, "rolloutTimeout": "4s"})
    world.create("a", "b", replicas=16, strategy=ONE_DOWN)
    first = start(world, *SHORT_LEASE)
    world.cluster.pods.set_readiness(world.ns, 1)
    ask(world, "a", "b")
    (stamp,) = world.wait_stamps()
    wait_for(lambda: time.time() > stamp.time + 6)
    first.process.kill()
    second = start(world, *SHORT_LEASE)
    for name in "ab":
        world.wait_outcome(name)
    assert world.stamps()[1].time > stamp.time + 16
    assert (world.most_in_flight(), first.logs("RolloutFailed"), second.logs("RolloutFailed")) == (1, [], [])


def test_a_restart_keeps_its_slot_and_its_replica_set_until_its_old_pods_are_gone(world, corner):
    world.configure(limits={"maxConcurrentRollouts": 1})
    world.create("a", "b", pod={"terminationGracePeriodSeconds": 600})
    status = guard(corner, {}, maxUnavailable=1)
    start(world)
    world.cluster.pods.set_stopping(world.ns, "never")
    ask(world, "a")
    corner.wait_pods(is_terminating, app="a")
    ask(world, "b")
    wait_for(lambda: "waits for its old pods to stop" in world.json("status", "a")[0]["message"])
    world.wait_event("b", "WaitingForSlot")
    assert len(world.api.get(samples.path("ReplicaSet", world.ns), labelSelector="app=a")["items"]) == 2
    wait_for(lambda: status()["disruptionsAllowed"] == 1)
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name_of(corner.pods(app="b")[0])}}
    world.api.post(samples.path("Pod", world.ns, eviction["metadata"]["name"]) + "/eviction", eviction, dryRun="All")
    assert len(world.stamps()) == 1
    world.cluster.pods.set_stopping(world.ns, None)
    world.wait_pruned("a", "b")
    assert (len(world.api.get(samples.path("ReplicaSet", world.ns))["items"]), world.most_in_flight()) == (2, 1)


@pytest.mark.parametrize(("grace", "timeout"), [(1, "30m"), (600, "2s")], ids=["past its grace", "past the timeout"])
@pytest.mark.slow
def test_a_pod_that_never_stops_is_no_failure_and_its_revision_waits_for_it(world, corner, grace, timeout):
    world.configure(limits={"rolloutTimeout": timeout})
    world.create("app", pod={"terminationGracePeriodSeconds": grace})
    start(world)
    world.cluster.pods.set_stopping(world.ns, "never")
    ask(world, "app")
    world.wait_outcome("app")
    assert world.record("app")["unpruned"]
    assert len(world.api.get(samples.path("ReplicaSet", world.ns))["items"]) == 2
    world.cluster.pods.set_stopping(world.ns, 0)
    wait_for(lambda: len(world.api.get(samples.path("ReplicaSet", world.ns))["items"]) == 1)


@pytest.mark.slow
def test_one_that_can_never_fit_its_budget_is_told_at_once(world, corner):
    world.configure(defaults={"interval": "30d"})
    world.create("app", replicas=20)
    start(world)
    world.wait_clock("app")
    guard(corner, {}, maxUnavailable=1)
    message = held(world, "app", "DisruptionBudget")
    assert "takes down up to 5 at once" in message
    assert "Lower the strategy's maxUnavailable, or set method: evict" in message
    assert world.json("status")[0]["nextRestart"] is None
    world.annotate("app", "ticker.io/require-room", "false")
    ask(world, "app")
    world.wait_stamps("app")


def test_ten_under_one_budget_of_one_go_one_at_a_time(world, corner):
    names = [f"w{n}" for n in range(10)]
    world.create(*names, replicas=2, strategy=ONE_DOWN)
    guard(corner, {}, maxUnavailable=1)
    start(world)
    ask(world, *names)
    for name in names:
        world.wait_outcome(name)
    replaced = {}
    for event in world.cluster.audit():
        body = event.get("responseObject", {})
        if body.get("kind") == "Deployment" and body["metadata"]["namespace"] == world.ns:
            status = body["status"]
            counts = [
                status.get(key) for key in ("observedGeneration", "updatedReplicas", "availableReplicas", "replicas")
            ]
            if counts == [2, 2, 2, 2]:
                replaced.setdefault(name_of(body), instant(event["requestReceivedTimestamp"]))
    for earlier, later in itertools.pairwise(world.stamps()):
        assert later.time > replaced[earlier.name]


def test_one_replica_under_a_budget_that_wants_one_restarts_with_no_gap(world, corner):
    world.create("app", ready=0.3)
    guard(corner, {}, minAvailable=1)
    start(world)
    ask(world, "app")
    world.wait_outcome("app")
    statuses = [
        body["status"]
        for event in world.cluster.audit()
        if (body := event.get("responseObject", {})).get("kind") == "Deployment"
        and (body["metadata"]["namespace"], body["metadata"]["generation"]) == (world.ns, 2)
    ]
    assert min(status.get("availableReplicas", 0) for status in statuses) == 1


@pytest.mark.slow
def test_a_namespace_with_fifty_slow_rollouts_leaves_a_slot_for_another(world):
    other, names = world.add_namespace(), [f"w{n}" for n in range(50)]
    world.create(*names)
    world.create("web", namespace=other)
    controller = start(world)
    world.cluster.pods.set_readiness(world.ns, "never")
    ask(world, *names)
    wait_for(lambda: controller.metric("ticker_workloads", reason="WaitingForSlot") == 46)
    wait_for(lambda: sum(row["reason"] == "WaitingForSlot" for row in world.json("status")) == 46)
    world.request("web", other)
    world.wait_outcome("web", namespace=other)
    assert len(world.stamps(namespace=world.ns)) == 4
