"""Never a stampede, never worse, never silent, and no fights, against the real Deployment controller."""

import itertools
import json
import time

import pytest

from harness.waiting import wait_for
from harness.webhook import StrippingWebhook
from tests.support.world import SHORT_LEASE, STAMP, STATE, instant
from ticker.sandbox import samples


def most_really_unfinished(world):
    """From each stamp until the Deployment controller's own status shows that rollout done."""
    changes = [(stamp.time, 1) for stamp in world.stamps()]
    for stamp in world.stamps():
        done = (
            instant(event["requestReceivedTimestamp"])
            for event in world.cluster.audit()
            if (body := event.get("responseObject", {})).get("kind") == "Deployment"
            and (body["metadata"]["namespace"], body["metadata"]["name"]) == (stamp.namespace, stamp.name)
            and body["metadata"].get("annotations", {}).get("deployment.kubernetes.io/revision") == "2"
            and body["status"].get("observedGeneration") == body["metadata"]["generation"]
            and [body["status"].get(key) for key in ("replicas", "updatedReplicas", "availableReplicas")] == [1, 1, 1]
        )
        changes.append((min(done), -1))
    return max(itertools.accumulate(step for _, step in sorted(changes)))


def make_due(world, names, namespace=None, **config):
    """Each is due once, and then not for an hour."""
    world.configure(defaults={"interval": "1h"}, **config)
    world.once()
    for name in names:
        world.backdate(name, 3600, namespace=namespace)


def test_50_due_under_a_cap_of_3_with_a_kill_halfway(world):
    names = [f"w{n:02}" for n in range(50)]
    world.create(*names)
    make_due(world, names, limits={"maxConcurrentRollouts": 3})
    world.cluster.pods.set_readiness(world.ns, 0.2)
    first = world.start(*SHORT_LEASE)
    world.wait_stamps(count=22)
    world.cluster.pods.set_readiness(world.ns, "never")
    # A patch whose client is killed can land with no success in the audit log, so all three must have been answered.
    wait_for(
        lambda: len(world.api.get(samples.path("Pod", world.ns), fieldSelector="status.phase=Pending")["items"]) == 3
    )
    wait_for(lambda: len(first.logs("Restarted")) - len(first.logs("RolloutCompleted")) == 3)
    first.process.kill()
    second = world.start(*SHORT_LEASE)
    wait_for(lambda: second.metric("ticker_rollouts_in_flight") == 3 and second.logs("WaitingForSlot"))
    world.cluster.pods.set_readiness(world.ns, 0.2)
    world.wait_stamps(count=50, timeout=120)
    world.wait_pruned(*names)
    assert sorted(stamp.name for stamp in world.stamps()) == names
    assert (world.most_in_flight(), most_really_unfinished(world)) == (3, 3)
    assert len(world.api.get(samples.path("ReplicaSet", world.ns))["items"]) == 50


def test_namespaces_take_turns_within_their_own_cap(world):
    other = world.add_namespace()
    for namespace in world.namespaces:
        world.create("a", "b", "c", namespace=namespace, ready=0.3)
    make_due(world, "abc", limits={"maxConcurrentRolloutsPerNamespace": 1})
    for name in "abc":
        world.backdate(name, 3600, namespace=other)
    world.once()
    assert [world.most_in_flight(namespace) for namespace in (world.ns, other, None)] == [1, 1, 2]
    assert len(world.stamps()) == 6


def test_each_gate_holds_says_why_once_and_lets_go(world):
    world.configure(defaults={"interval": "1h"})
    risky = {"rollingUpdate": {"maxUnavailable": 1, "maxSurge": 0}}
    world.create("paused", "suspended", "sick", "deploying", "stalled")
    world.create("zero", replicas=0)
    world.create("recreate", strategy={"type": "Recreate"})
    world.create("single", strategy=risky)
    world.create("guarded", replicas=2, strategy=risky)
    world.create("night", settings={"windows": time.strftime("%a", time.gmtime(time.time() + 3 * 86400))})
    world.kubectl("create", "pdb", "guard", "--selector=app=guarded", "--min-available=2")
    world.kubectl("rollout", "pause", "deploy/paused")
    world.label("suspended", "ticker.io/suspend", "true")
    (pod,) = world.api.get(samples.path("Pod", world.ns), labelSelector="app=sick")["items"]
    world.cluster.pods.make_unready(world.ns, pod["metadata"]["name"])
    never = {"template": {"metadata": {"annotations": {"sandbox.ticker.io/ready": "never"}}}}
    world.patch("deploying", {"spec": never})
    world.patch("stalled", {"spec": {**never, "progressDeadlineSeconds": 1}})
    wait_for(lambda: "ProgressDeadlineExceeded" in str(world.get("stalled")["status"]))
    wait_for(lambda: not world.get("sick")["status"].get("availableReplicas"))
    world.configure(defaults={"interval": "2s"})
    controller = world.start()

    held = {
        "paused": "Paused", "suspended": "Suspended", "sick": "Unhealthy", "deploying": "RolloutInProgress",
        "stalled": "RolloutFailed", "zero": "ScaledToZero", "recreate": "WouldCauseDowntime",
        "single": "WouldCauseDowntime", "guarded": "DisruptionBudget", "night": "OutsideWindow",
    }  # fmt: skip
    for name, reason in held.items():
        # Warnings are posted first, so either can be the later.
        world.wait_event(name, reason)
        world.wait_event(name, "Overdue")
    assert not world.stamps()
    assert {row["name"]: row["reason"] for row in world.json("status")} == held
    for name, reason in held.items():
        assert sorted(event["reason"] for event in world.events(name) if event["reason"] != "ClockStarted") == sorted(
            [reason, "Overdue"]
        )
    assert "allowDowntime" in world.events("recreate", "WouldCauseDowntime")[0]["message"]
    assert controller.metric("ticker_workloads_overdue") == 10
    assert controller.metric("ticker_workloads_overdue_on_purpose") == 3

    world.kubectl("rollout", "resume", "deploy/paused")
    world.label("suspended", "ticker.io/suspend", None)
    world.cluster.pods.make_ready(world.ns, pod["metadata"]["name"])
    world.kubectl("scale", "deploy/zero", "--replicas=1")
    world.kubectl("patch", "pdb/guard", "-p", '{"spec":{"minAvailable":1}}')
    world.annotate("night", "ticker.io/windows", "always")
    for name in ("recreate", "single"):
        world.annotate(name, "ticker.io/allow-downtime", "true")
    for name in ("deploying", "stalled"):
        world.kubectl("rollout", "undo", f"deploy/{name}")
    for name in held:
        world.wait_stamps(name)
    world.wait_outcome("recreate")
    assert not controller.logs("RolloutSuperseded")


@pytest.mark.slow
def test_no_second_stamp_until_a_slow_rollout_ends(world):
    world.configure(defaults={"interval": "1s"})
    world.create("web", ready=3)
    world.start()
    first, second = world.wait_stamps("web", 2)[:2]
    assert second.time > first.time + 3


def test_scaling_and_evictions_after_a_restart_take_no_slot_and_move_no_clock(world):
    world.create("web")
    make_due(world, ["web"], limits={"maxConcurrentRollouts": 1})
    world.once()
    record = world.record("web")
    world.cluster.pods.set_readiness(world.ns, "never")
    world.kubectl("scale", "deploy/web", "--replicas=5")
    other = world.add_namespace()
    world.start()
    world.let_pass(namespace=other)
    assert world.record("web") == record


@pytest.mark.slow
def test_when_new_pods_never_become_ready_restarts_stop_and_old_pods_serve(world):
    others = [world.add_namespace() for _ in range(3)]
    for namespace in world.namespaces:
        world.create("a", "b", "c", namespace=namespace, progressDeadlineSeconds=2)
        world.cluster.pods.set_readiness(namespace, "never")
    world.configure(defaults={"interval": "1s", "stableTime": "1s"}, limits={"maxConcurrentRollouts": 1})
    controller = world.start()
    wait_for(lambda: controller.metric("ticker_halted"))
    # Every other start goes to whoever has waited longest, who may be in a namespace that has a failure already.
    failed = len(world.stamps())
    assert len({stamp.namespace for stamp in world.stamps()}) == 3 and failed <= 5
    wait_for(lambda: controller.metric("ticker_workloads", reason="TooManyFailures") == 12 - failed)
    # A command for one namespace learns of the others from the Lease, at its next renewal.
    wait_for(lambda: {row["reason"] for row in world.json("status", namespace=others[-1])} == {"TooManyFailures"})
    for stamp in world.stamps():
        assert world.get(stamp.name, stamp.namespace)["status"]["availableReplicas"] == 1
        assert "progress deadline" in controller.logs("RolloutFailed")[0]["message"]
    controller.stop()
    successor = world.start()
    wait_for(lambda: successor.metric("ticker_halted"))
    assert len(world.stamps()) == failed
    for namespace in world.namespaces:
        world.cluster.pods.set_readiness(namespace, None)
    world.wait_stamps("c", namespace=others[-1])


@pytest.mark.slow
def test_a_namespace_whose_rollouts_fail_or_are_paused_halfway_does_not_stop_the_others(world):
    bad = world.add_namespace()
    world.create(*"abcde", namespace=bad)
    world.create("web")
    world.cluster.pods.set_readiness(bad, "never")
    world.configure(
        defaults={"interval": "1s"}, limits={"maxConcurrentRollouts": 1, "rolloutTimeout": "3s", "maxFailedRollouts": 2}
    )
    controller = world.start()
    (first, *_) = world.wait_stamps(namespace=bad)
    world.kubectl("rollout", "pause", f"deploy/{first.name}", namespace=bad)
    world.wait_event("e", "TooManyFailures", bad)
    world.wait_stamps("web", len(world.stamps("web")) + 2)
    assert (len(world.stamps(namespace=bad)), controller.metric("ticker_halted_namespaces")) == (2, 1)
    world.label(first.name, "ticker.io/suspend", "true", namespace=bad)
    world.wait_stamps(count=3, namespace=bad)


@pytest.mark.parametrize(
    "stripped", [{"annotations": [STATE]}, {"template_annotations": [STAMP]}], ids=["record", "stamp"]
)
def test_a_webhook_that_strips_each_write_gets_backoff_and_no_loop(world, stripped):
    calm = world.add_namespace()
    world.configure(defaults={"interval": "1s"})
    world.create("web")
    with StrippingWebhook(world.cluster, world.ns, **stripped):
        world.start()
        assert "backs off" in world.wait_event("web", "StampReverted")["message"]
        world.let_pass(2, namespace=calm)
    assert len(world.writes("web") if "annotations" in stripped else world.stamps("web")) == 3


def test_a_controller_that_removes_the_stamp_afterwards_gets_backoff(world):
    world.configure(defaults={"interval": "1s"})
    world.create("web")
    # No restart ends by itself, so none can follow before this test has taken the stamp off.
    world.cluster.pods.set_readiness(world.ns, "never")
    controller = world.start()
    for count in (1, 2, 3):
        world.wait_stamps("web", count)
        world.patch("web", {"spec": {"template": {"metadata": {"annotations": {STAMP: None}}}}})
    world.wait_event("web", "StampReverted")
    assert "took the stamp" in world.wait_event("web", "Overdue")["message"]
    assert controller.metric("ticker_workloads_overdue") - controller.metric("ticker_workloads_overdue_on_purpose") == 1
    wait_for(lambda: world.json("status", "deploy/web")[0]["reason"] == "StampReverted")
    world.cluster.pods.set_readiness(world.ns, None)
    world.let_pass(2)
    assert len(world.stamps("web")) == 3


def test_a_controller_that_removes_the_record_afterwards_gets_backoff(world):
    world.configure(defaults={"interval": "1h"})
    world.create("web")
    world.start()
    for _ in range(3):
        world.wait_clock("web")
        world.annotate("web", STATE, None)
    world.wait_event("web", "StampReverted")
    world.let_pass(1)
    assert (len(world.writes("web")), world.stamps("web")) == (3, [])


def test_replaces_between_resyncs_that_stay_are_no_fight(world):
    world.configure(defaults={"resyncInterval": "1s"})
    world.create("web")
    controller = world.start()
    for _ in range(4):
        written = len(world.writes("web"))
        wait_for(lambda written=written: len(world.writes("web")) >= written + 2)
        world.kubectl("replace", "-f-", input=json.dumps(samples.workload("web", world.ns)))
    wait_for(lambda: len(controller.logs("ClockRestarted")) == 4 and world.record("web"))
    assert not controller.logs("StampReverted")
