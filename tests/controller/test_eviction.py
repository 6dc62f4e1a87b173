"""`method: evict`, against the real scheduler and controllers, with the audit log as the witness."""

import threading
import time
from contextlib import contextmanager

import pytest

from harness.waiting import wait_for
from tests.controller.scenes import POLL, PORT, ask, guard, held, start
from tests.sandbox.corner import is_ready, is_terminating, name_of
from tests.support.rights import Account
from tests.support.world import SHORT_LEASE, instant
from ticker.sandbox import samples

EVICT = {"method": "evict"}
ON_DELETE = {"updateStrategy": {"type": "OnDelete"}}


def evictions(world, code=201):
    """The name and uid of each pod, in order."""
    return [
        (event["objectRef"]["name"], event["requestObject"]["deleteOptions"]["preconditions"]["uid"])
        for event in world.calls()
        if event["objectRef"].get("subresource") == "eviction" and event["responseStatus"]["code"] == code
    ]


def uids(pods):
    return {pod["metadata"]["uid"] for pod in pods}


@contextmanager
def fewest_up(corner):
    """Follows every change to the pods. The list that it yields has, at the end, how many were up after each."""
    path, counts = samples.path("Pod", corner.ns), []
    listed = corner.api.get(path, labelSelector="app=app")
    up = {pod["metadata"]["uid"]: is_ready(pod) for pod in listed["items"]}

    def follow():
        version = listed["metadata"]["resourceVersion"]
        while True:
            for event in corner.api.watch(path, resourceVersion=version):
                pod, version = event["object"], event["object"]["metadata"]["resourceVersion"]
                if name_of(pod) == "last":
                    return
                if pod["metadata"].get("labels", {}).get("app") == "app":
                    up[pod["metadata"]["uid"]] = (
                        event["type"] != "DELETED" and is_ready(pod) and not is_terminating(pod)
                    )
                    counts.append(sum(up.values()))

    thread = threading.Thread(target=follow, daemon=True)
    thread.start()
    try:
        yield counts
    finally:
        corner.post("Pod", "last", {"containers": [{"name": "app", "image": "app:1"}]})
        thread.join(30)


SHAPES = {"Deployment": {"replicas": 3, "pod": PORT}, "StatefulSet": {"replicas": 3, **ON_DELETE}, "DaemonSet": {}}


def skewed(tmp_path, seconds):
    (tmp_path / "sitecustomize.py").write_text(
        f"import time\nreal = time.time\ntime.time = lambda: real() + {seconds}\n"
    )
    return {"PYTHONPATH": str(tmp_path)}


@pytest.mark.parametrize(
    ("kind", "skew"),
    [
        ("Deployment", 0),
        pytest.param("StatefulSet", 7200, marks=pytest.mark.slow),
        pytest.param("DaemonSet", -7200, marks=pytest.mark.slow),
    ],
)
def test_every_pod_is_replaced_once_under_a_budget_of_one_with_a_kill_halfway(
    world, corner, proxy, tmp_path, kind, skew
):
    corner.add_nodes(3)
    world.create("app", kind=kind, pool=world.ns, settings=EVICT, ready=0.7, stop=0.3, **SHAPES[kind])
    guard(corner, {}, minAvailable=2)
    old, before = corner.wait_pods(is_ready, 3), world.get("app", kind=kind)
    with fewest_up(corner) as counts:
        # So that the kill comes before the third, however late this test notices the second.
        proxy.hang(lambda _, path: "/eviction" in path and len(evictions(world)) == 2)
        first = start(world, *SHORT_LEASE, kubeconfig=proxy.kubeconfig)
        ask(world, "app", kind=kind)
        wait_for(lambda: len(evictions(world)) == 2)
        first.process.kill()
        second = world.launch(*world.flags(), "--kind", kind, *SHORT_LEASE, env=skewed(tmp_path, skew))
        world.wait_outcome("app", kind=kind)
    after = world.get("app", kind=kind)
    assert sorted(uid for _, uid in evictions(world)) == sorted(uids(old))
    assert not uids(old) & uids(corner.wait_pods(is_ready, 3))
    assert min(counts) == 2
    assert (after["spec"], after["metadata"]["generation"]) == (before["spec"], before["metadata"]["generation"])
    assert not [event for event in world.calls() if event["verb"] == "delete"]
    assert kind != "StatefulSet" or [name for name, _ in evictions(world)] == ["app-2", "app-1", "app-0"]
    assert "by eviction" in first.logs("Restarted")[0]["message"]
    assert second.metric("ticker_rollouts_total", outcome="completed") == 1


@pytest.mark.parametrize(
    ("strategy", "fewest"),
    [({"rollingUpdate": {"maxUnavailable": 2}}, 2), ({"type": "Recreate"}, 3)],
    ids=["two at once", "Recreate"],
)
@pytest.mark.slow
def test_how_many_go_at_once_and_that_only_its_own_pods_do(world, corner, strategy, fewest):
    world.create("app", replicas=4, settings=EVICT, strategy=strategy, ready=0.3)
    old = corner.wait_pods(is_ready, 4)
    owner = world.api.post(samples.path("ConfigMap", world.ns), {"metadata": {"name": "owner"}})["metadata"]
    labels = old[0]["metadata"]["labels"]
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["uid"], "controller": True}
    meta = {"name": "stranger", "labels": labels, "ownerReferences": [reference]}
    world.api.post(
        samples.path("Pod", world.ns), {"metadata": meta, "spec": {"containers": [{"name": "app", "image": "app:1"}]}}
    )
    corner.wait_pods(is_ready, 5)
    start(world)
    wait_for(lambda: world.record("app"))
    with fewest_up(corner) as counts:
        world.cli("restart", "app", "--wait")
    assert ({uid for _, uid in evictions(world)}, min(counts) - 1) == (uids(old), fewest)
    assert len(world.api.get(samples.path("ReplicaSet", world.ns))["items"]) == 1


@pytest.mark.parametrize(
    "why",
    [
        "Frozen",
        pytest.param("Suspended", marks=pytest.mark.slow),
        pytest.param("DisruptionBudget", marks=pytest.mark.slow),
    ],
)
def test_it_stops_between_pods_frees_its_slot_and_goes_on_from_there(world, corner, why):
    world.configure(periods=POLL, limits={"maxConcurrentRollouts": 1})
    world.create("app", replicas=3, settings=EVICT)
    guard(corner, {"matchLabels": {"app": "app"}}, minAvailable=2)
    old, controller = corner.wait_pods(is_ready, 3), start(world)
    budget = samples.path("PodDisruptionBudget", world.ns, "guard")
    stop, go = {
        "Frozen": (lambda: world.cli("freeze", "--reason=now"), lambda: world.cli("unfreeze")),
        "Suspended": (lambda: world.cli("suspend", "app"), lambda: world.cli("resume", "app")),
        "DisruptionBudget": tuple(lambda n=n: world.api.patch(budget, {"spec": {"minAvailable": n}}) for n in (3, 2)),
    }[why]
    world.cluster.pods.set_readiness(world.ns, "never")
    ask(world, "app")
    wait_for(lambda: evictions(world))
    stop()
    world.cluster.pods.set_readiness(world.ns, None)
    assert "stopped between two pods" in world.wait_event("app", why)["message"]
    wait_for(lambda: world.record("app").get("stopped") and not controller.metric("ticker_rollouts_in_flight"))
    # Not before, or the time that the commands take to start would count against the first replacement.
    world.configure(periods=POLL, limits={"maxConcurrentRollouts": 1, "rolloutTimeout": "4s"})
    assert world.json("status")[0]["reason"] == why
    stopped = instant(world.record("app")["stopped"])
    wait_for(lambda: len(controller.logs("ConfigApplied")) == 2 and time.time() > stopped + 4)
    assert len(evictions(world)) == 1
    go()
    world.wait_outcome("app")
    assert sorted(uid for _, uid in evictions(world)) == sorted(uids(old))
    assert (len(controller.logs("Restarted")), controller.logs("RolloutFailed")) == (1, [])


@pytest.mark.slow
def test_a_replacement_that_does_not_come_up_fails_it_and_nothing_more_is_evicted(world, corner):
    world.configure(defaults={"stableTime": "1s"}, limits={"rolloutTimeout": "2s"})
    world.create("app", replicas=3, settings=EVICT)
    start(world)
    world.cluster.pods.set_readiness(world.ns, "crash")
    ask(world, "app")
    assert "crashes" in world.wait_event("app", "RolloutFailed")["message"]
    world.cluster.pods.set_readiness(world.ns, None)
    assert "stay until the next" in world.wait_event("app", "RolloutSuperseded")["message"]
    world.let_pass(1)
    assert len(evictions(world)) == 1


@pytest.mark.parametrize("change", ["deploy", "scale up", "scale down"])
@pytest.mark.slow
def test_a_deploy_supersedes_it_and_scaling_is_harmless(world, corner, change):
    world.create("app", replicas=3, settings=EVICT)
    old = corner.wait_pods(is_ready, 3)
    start(world)
    world.cluster.pods.set_readiness(world.ns, "never")
    ask(world, "app")
    wait_for(lambda: evictions(world))
    if change == "deploy":
        corner.release()
        world.wait_outcome("app", "superseded")
    else:
        world.patch("app", {"spec": {"replicas": 5 if change == "scale up" else 2}})
    world.cluster.pods.set_readiness(world.ns, None)
    world.wait_outcome("app", "superseded" if change == "deploy" else "completed")
    world.wait_settled("app")
    evicted = [uid for _, uid in evictions(world)]
    assert len(evicted) == len(set(evicted) & uids(old))
    assert len(evicted) in {"deploy": [1], "scale up": [3], "scale down": [2, 3]}[change]
    assert not uids(old) & uids(corner.pods(lambda pod: not is_terminating(pod)))


@pytest.mark.slow
def test_what_eviction_must_not_do_is_held(world, corner):
    world.configure(periods=POLL)
    world.create("app", kind="StatefulSet", replicas=2, settings=EVICT, **ON_DELETE)
    world.create(
        "canary", kind="StatefulSet", replicas=2, settings=EVICT, updateStrategy={"rollingUpdate": {"partition": 1}}
    )
    world.create("one", settings=EVICT)
    world.create("twice", replicas=3, settings=EVICT)
    for name in ("first", "second"):
        corner.post("PodDisruptionBudget", name, {"selector": {"matchLabels": {"app": "twice"}}, "maxUnavailable": 1})
    for name in ("app", "canary"):
        world.kubectl("set", "image", f"sts/{name}", "app=app:2")
    wait_for(lambda: world.get("canary", kind="StatefulSet")["status"].get("updatedReplicas") == 1)
    corner.wait_pods(is_ready, 2, "canary")
    start(world)
    ask(world, "one", "twice")
    ask(world, "app", "canary", kind="StatefulSet")
    assert "Add a replica" in held(world, "one", "WouldCauseDowntime")
    assert "first and second" in held(world, "twice", "DisruptionBudget")
    assert "Evicting app-0 and app-1 could release a change" in held(world, "app", "UnsupportedStrategy", "StatefulSet")
    assert "Evicting canary-0 could release" in held(world, "canary", "UnsupportedStrategy", "StatefulSet")
    assert not evictions(world)

    # Once somebody has released the change by hand, currentRevision is still the old one.
    world.cli("suspend", "sts/app")
    world.kubectl("delete", "pod", "app-0", "app-1", "--wait=false")
    wait_for(lambda: world.get("app", kind="StatefulSet")["status"].get("updatedReplicas") == 2)
    corner.wait_pods(is_ready, 2)
    world.cli("resume", "sts/app")
    world.wait_outcome("app", kind="StatefulSet")
    assert [name for name, _ in evictions(world)] == ["app-1", "app-0"]


def test_without_the_right_it_says_so_and_frees_its_slot(world):
    world.configure(limits={"rolloutTimeout": "2s"})
    world.create("app", replicas=2, settings=EVICT)
    controller = world.start(kubeconfig=Account(world, without={"pods/eviction": ["create"]}).kubeconfig)
    ask(world, "app")
    assert "pods/eviction" in world.wait_event("app", "UnsupportedStrategy")["message"]
    wait_for(lambda: not controller.metric("ticker_rollouts_in_flight"))
    assert not controller.logs("RolloutFailed")


@pytest.mark.slow
def test_a_daemon_set_with_a_dead_node_is_restarted_again_and_again(world, corner):
    dead, *_ = corner.add_nodes(4)
    strategy, pod = {"rollingUpdate": {"maxUnavailable": 2}}, {"terminationGracePeriodSeconds": 1}
    world.create("app", kind="DaemonSet", pool=world.ns, pod=pod, updateStrategy=strategy, settings=EVICT)
    controller = start(world)
    world.cluster.kill_node(dead)
    wait_for(lambda: world.get("app", kind="DaemonSet")["status"]["numberAvailable"] == 3)
    for count in (1, 2):
        old = corner.wait_pods(is_ready, 3)
        ask(world, "app", kind="DaemonSet")
        wait_for(lambda count=count: len(controller.logs("RolloutCompleted")) == count)
        assert not uids(old) & uids(corner.wait_pods(is_ready, 3))
