"""No surprise restart, the clock in the cluster, exactly once, and nothing else changed."""

import itertools
import json
import signal
import time

import pytest

from harness.waiting import wait_for
from tests.support.world import REQUEST, STAMP, STATE, instant, rfc3339
from ticker.sandbox import samples

HOURLY = {"interval": "1h"}


def seen_once(world, *names, **options):
    """Workloads with a record, and no controller running."""
    world.create(*names, **options)
    world.once()


def test_an_interval_restarts_on_time_with_two_patches_and_changes_nothing_else(world):
    world.configure(defaults={"interval": "2s"})
    noted = {"metadata": {"labels": {"app": "noted"}, "annotations": {"keep": "me"}}}
    world.create("bare")
    world.create("noted", template={**noted, "spec": {"containers": [{"name": "app", "image": "app:1"}]}})
    world.create("outsider", opted_in=False)
    world.patch("bare", {"metadata": {"finalizers": ["kopf.zalando.org/KopfFinalizerMarker"]}})
    before = {name: world.get(name) for name in ("bare", "noted")}
    controller = world.start()
    world.wait_stamps("bare", 3)
    world.wait_stamps("noted")
    assert "interval 2s from defaults" in world.wait_event("bare", "Restarted")["message"]
    assert controller.stop() == 0

    # Only a revision that could not be deleted in time, because its status was late, costs a third patch.
    first, *_ = every = world.writes("bare")
    pairs = itertools.pairwise(every)
    writes = [first, *(write for last, write in pairs if write.is_stamp or not last.record.get("unpruned"))][:6]
    assert [write.record.get("outcome") for write in writes] == [None, *["rolling", "completed"] * 2, "rolling"]
    for earlier, stamp in zip(writes[::2], writes[1::2], strict=True):
        assert stamp.time >= instant(earlier.record["clock"]) + 2
        assert stamp.body["metadata"]["resourceVersion"]
        assert stamp.body["spec"] == {"template": {"metadata": {"annotations": {STAMP: stamp.record["stamp"]}}}}
    for name, original in before.items():
        after = world.get(name)
        stamp = after["spec"]["template"]["metadata"]["annotations"].pop(STAMP)
        assert stamp == rfc3339(instant(stamp))
        original["spec"]["template"]["metadata"].setdefault("annotations", {})
        assert after["spec"] == original["spec"]
        assert after["metadata"].get("finalizers") == original["metadata"].get("finalizers")
        assert after["metadata"]["annotations"].keys() - original["metadata"]["annotations"].keys() == {STATE}
        assert "ticker" in [entry["manager"] for entry in after["metadata"]["managedFields"]]
    own = ("restarthistories", "teamviews")
    changes = {(e["verb"], e["objectRef"]["resource"], e["objectRef"].get("subresource")) for e in world.calls()}
    assert {change for change in changes if change[0] not in ("get", "list", "watch") and change[1] not in own} == {
        ("patch", "deployments", None),
        ("patch", "deployments", "status"),
        ("delete", "replicasets", None),
        ("create", "events", None),
        ("create", "leases", None),
        ("update", "leases", None),
    }
    assert not world.writes("outsider")
    lists = [
        e["requestURI"] for e in world.calls() if e["verb"] == "list" and e["objectRef"]["resource"] == "deployments"
    ]
    assert lists
    assert all("labelSelector=ticker.io" in uri and "limit=" in uri for uri in lists)
    world.kubectl("delete", "deploy/noted", "--wait", "--timeout=30s")


def test_resyncs_have_their_own_clock_and_touch_no_pod(world):
    world.configure(defaults={"interval": "1h", "resyncInterval": "1s", "windows": "always"})
    world.create("web")
    world.patch("web", {"spec": {"paused": True}})
    world.start()
    resyncs = wait_for(
        lambda: (
            len(found := [w for w in world.writes("web") if len(w.body["metadata"]["annotations"]) == 2]) > 2 and found
        )
    )
    assert resyncs[0] == world.writes("web")[0]
    assert resyncs[2].time >= instant(resyncs[1].record["resynced"]) + 1
    assert "ticker.io/resynced-at" in world.get("web")["metadata"]["annotations"]
    assert not world.stamps()
    assert len(world.api.get(samples.path("ReplicaSet", world.ns))["items"]) == 1


@pytest.mark.slow
def test_500_workloads_none_due_get_no_write_from_a_restart_or_a_failover(world):
    world.configure(defaults=HOURLY, limits={"writesPerSecond": 500})
    names = [f"w{n}" for n in range(500)]
    world.create(*names, replicas=0)
    world.once()
    wait_for(lambda: len(world.writes()) == 500)
    first, second = world.start(), world.start(lead=False)
    wait_for(lambda: first.metric("ticker_workloads", reason="ScaledToZero") == 500)
    first.stop()
    second.wait_leading()
    world.let_pass()
    assert len([write for write in world.writes() if write.name in names]) == 500
    world.api.delete(samples.path("Deployment", world.ns))


def test_opting_in_and_adding_a_schedule_both_start_the_clock_then(world):
    old = {"metadata": {"labels": {"app": "old"}, "annotations": {STAMP: "2026-01-01T00:00:00Z"}}}
    world.create("old", opted_in=False, template={**old, "spec": {"containers": [{"name": "app", "image": "app:1"}]}})
    seen_once(world, "idle")
    world.backdate("idle", 90 * 86400)
    world.start()
    began = time.time()
    world.configure(defaults={"interval": "24h"})
    world.annotate("old", REQUEST, rfc3339(began))
    world.label("old", "ticker.io/enabled", "true")
    assert world.wait_clock("old") >= began
    assert world.wait_clock("idle") >= began
    world.let_pass()
    assert not world.stamps("old") + world.stamps("idle")


def test_after_an_outage_an_interval_catches_up_once(world):
    world.configure(defaults=HOURLY)
    seen_once(world, "web")
    world.backdate("web", 5 * 3600)
    world.start()
    world.wait_outcome("web")
    world.let_pass()
    (stamp,) = world.stamps("web")
    assert world.json("status", "deploy/web")[0]["nextRestart"] == rfc3339(instant(stamp.record["stamp"]) + 3600)


def test_a_cron_slot_after_an_outage_runs_if_it_is_recent_and_is_missed_if_not(world):
    for name, minutes in (("recent", 20), ("stale", 720)):
        slot = time.gmtime(time.time() - minutes * 60)
        world.create(name, settings={"cron": f"{slot.tm_min} {slot.tm_hour} * * *"})
    world.once()
    for name in ("recent", "stale"):
        world.backdate(name, 13 * 3600)
    world.once()
    world.once()
    assert [stamp.name for stamp in world.stamps()] == ["recent"]
    assert [event["involvedObject"]["name"] for event in world.events(reason="Missed")] == ["stale"]


def test_a_deploy_an_undo_and_a_replace_restart_the_clock_and_scaling_does_not(world):
    world.configure(defaults=HOURLY)
    world.create("web")
    controller = world.start()
    clock = world.wait_clock("web")
    world.kubectl("scale", "deploy/web", "--replicas=3")
    world.wait_settled("web")
    world.let_pass()
    assert world.wait_clock("web") == clock
    wait_for(lambda: controller.metric("ticker_rollouts_in_flight") == 0)

    fresh = json.dumps(samples.workload("web", world.ns, image="app:3"))
    for command in (("set", "image", "deploy/web", "app=app:2"), ("rollout", "undo", "deploy/web"), ("replace", "-f-")):
        began = time.time()
        world.kubectl(*command, input=fresh)
        world.wait_settled("web")
        world.wait_clock("web", after=began)
    assert not world.stamps("web")
    messages = wait_for(
        lambda: len(found := world.events("web", "ClockRestarted")) == 2 and [e["message"] for e in found]
    )
    assert sorted("rewound" in message for message in messages) == [False, True]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_a_deploy_and_an_undo_while_ticker_is_down_put_off_a_restart_that_was_due(world, kind):
    world.configure(defaults=HOURLY)
    world.create("web", kind=kind, replicas=2)
    world.once(f"--kind={kind}")
    world.backdate("web", 2 * 3600, kind=kind)
    began = time.time()
    world.deploy("web", "app:bad", kind=kind)
    world.kubectl("rollout", "undo", f"{kind}/web")
    world.wait_settled("web", kind=kind)
    world.once(f"--kind={kind}")
    assert not world.stamps()
    assert world.wait_clock("web", kind=kind) >= began - 1


def test_a_record_that_is_missing_garbled_copied_or_from_the_future_restarts_the_clock(world):
    world.configure(defaults=HOURLY)
    names = ("missing", "garbled", "copied", "future")
    seen_once(world, *names)
    for name in names:
        world.backdate(name, -3600 if name == "future" else 2 * 3600)
    world.annotate("copied", STATE, json.dumps(world.record("missing")))
    world.annotate("missing", STATE, None)
    world.annotate("garbled", STATE, '{"v":1,"clock":')
    began = time.time()
    world.once()
    assert not world.stamps()
    for name in names:
        assert began <= world.wait_clock(name) <= time.time()
        assert world.events(name, "ClockStarted" if name == "missing" else "ClockRestarted")


@pytest.mark.slow
def test_a_request_for_later_is_served_once_then(world):
    world.create("web")
    first = world.start()
    wait_for(lambda: world.record("web"))
    when = rfc3339(time.time() + 4)
    world.annotate("web", REQUEST, when)
    world.wait_outcome("web")
    first.stop()
    world.start()
    world.let_pass()
    (stamp,) = world.stamps("web")
    assert stamp.time >= instant(when)


def test_two_controllers_with_no_election_do_not_double_a_restart(world):
    world.configure(defaults={"interval": "2s"})
    world.create("a", "b", "c")
    for _ in range(2):
        world.start("--no-leader-elect")
    for name in "abc":
        world.wait_stamps(name, 3)
        world.assert_spaced(name, 2)


@pytest.mark.slow
def test_a_stopped_process_catches_up_once(world):
    world.configure(defaults={"interval": "2s"})
    world.create("web")
    controller = world.start("--no-leader-elect")
    clock = world.wait_clock("web")
    controller.process.send_signal(signal.SIGSTOP)
    wait_for(lambda: time.time() > clock + 7)
    before = len(world.stamps())
    controller.process.send_signal(signal.SIGCONT)
    first, second = world.wait_stamps("web", before + 2)[before : before + 2]
    assert second.time >= instant(first.record["clock"]) + 2
