"""A slow server, a late watch, a long backlog and a wall clock that steps."""

import signal
import subprocess
import time

import pytest

from harness.proxy import anything, is_watch
from harness.running import TICKER, environment
from harness.waiting import wait_for
from tests.support.world import SHORT_LEASE, instant
from ticker.sandbox import samples


def of_the_stop(_, path):
    return "ticker-freeze" in path


@pytest.mark.slow
def test_every_call_takes_over_three_seconds(world, proxy):
    world.create("db", kind="StatefulSet", replicas=2)
    world.create("web")
    world.once("--kind=sts", "--kind=deploy")
    world.cli("restart", "sts/db", "deploy/web")
    proxy.delay(anything, 3.2)
    controller = world.launch(*world.flags(proxy.kubeconfig), "--kind=sts", "--kind=deploy")
    for name, kind, history in (("db", "StatefulSet", "ControllerRevision"), ("web", "Deployment", "ReplicaSet")):
        wait_for(lambda name=name, kind=kind: world.record(name, kind=kind).get("outcome") == "completed", 120)
        assert len(world.api.get(samples.path(history, world.ns))["items"]) == 1
    assert [line for line in controller.logs() if line["level"] != "info"] == []


@pytest.mark.slow
def test_resyncs_do_not_wait_for_the_records_of_a_first_install(world):
    world.configure(defaults={"interval": "1h"}, limits={"writesPerSecond": 2})
    world.create(*(f"w{n}" for n in range(40)), replicas=0, wait=False)
    world.create("sync", replicas=0, settings={"resync-interval": "2s"})
    world.start()
    wait_for(lambda: len(world.writes("sync")) >= 3)
    order = [write.name for write in world.writes()]
    # At this rate there is room for three records between two resyncs, and the backlog is forty.
    assert order[0] == "sync"
    assert [place for place, name in enumerate(order) if name == "sync"][2] <= 12


@pytest.mark.slow
def test_once_exits_when_a_freeze_follows_a_failed_write(world, proxy):
    world.configure(periods={"retry": "3s"})
    world.create("web")
    world.once()
    world.request("web", seconds=0)
    failure = proxy.answer(lambda method, _: method == "PATCH", 400, times=None)
    controller = world.launch("--once", *world.flags(proxy.kubeconfig))
    wait_for(lambda: failure.hits)
    world.kubectl("create", "configmap", "ticker-freeze")
    assert controller.process.wait(60) == 1
    assert "restarts or writes failed: 1" in controller.output()


@pytest.mark.slow
def test_freeze_returns_once_a_leader_with_a_late_watch_has_the_stop(world, proxy):
    world.create("web")
    controller = world.start(kubeconfig=proxy.kubeconfig)
    assert proxy.silence_watches(lambda method, path: is_watch(method, path) and of_the_stop(method, path))
    said = world.cli("freeze", "--reason=first", "--timeout=1s", expect=1)
    assert "the stop is stored, but the controller did not answer within 1s" in said.stderr
    assert "Frozen" not in said.stdout

    command = [*TICKER, *world.command("freeze", "--reason=second")]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        assert any("Waiting for the controller" in line for line in run.stderr)
        assert (run.poll(), controller.metric("ticker_frozen")) == (None, 0)
        proxy.cut_watches(of_the_stop)
        assert "Frozen until" in run.communicate(timeout=60)[0]
    assert (run.returncode, controller.metric("ticker_frozen")) == (0, 1)


def test_freeze_waits_for_a_stamp_that_is_already_on_its_way_and_lists_it(world, proxy):
    world.create("web")
    world.start(kubeconfig=proxy.kubeconfig)
    wait_for(lambda: world.record("web"))
    world.cluster.pods.set_readiness(world.ns, "never")
    stamp = proxy.delay(lambda method, _: method == "PATCH", 4, times=1)
    world.request("web")
    wait_for(lambda: stamp.hits)
    assert "Still in flight, and not stopped by this: 1 rollout" in world.cli("freeze", "--reason=now").stdout


@pytest.mark.slow
def test_freeze_outwaits_a_leader_that_has_died(world):
    world.start(*SHORT_LEASE).stop(signal.SIGKILL)
    assert "did not answer, and has lost its Lease" in world.cli("freeze", "--reason=now").stderr


@pytest.mark.slow
def test_a_wall_clock_that_steps_lets_no_sixth_start(world, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, time\nreal = time.time\n"
        f"time.time = lambda: real() + os.stat({str(tmp_path / 'step')!r}).st_size - 120\n"
    )

    def step(seconds):
        with (tmp_path / "step").open("ab") as file:
            file.truncate(120 + seconds)

    step(0)
    world.create(*"abcdef")
    controller = world.start(env={"PYTHONPATH": str(tmp_path)})
    wait_for(lambda: all(world.record(name) for name in "abcdef"))
    world.cluster.pods.set_readiness(world.ns, "never")
    world.cli("restart", "-l", "ticker.io/enabled")
    (waiting,) = {*"abcdef"} - {stamp.name for stamp in world.wait_stamps(count=5)}
    step(-120)
    rolling = {*"abcdef"} - {waiting}
    wait_for(lambda: all(instant(world.record(name)["written"]) < time.time() - 60 for name in rolling))
    step(7200)
    wait_for(lambda: "ahead of" in controller.get("health-probe", "/readyz").text)
    step(0)
    controller.wait_ready()
    wait_for(lambda: controller.metric("ticker_workloads", reason="WaitingForSlot"))
    assert (len(world.stamps()), controller.metric("ticker_rollouts_in_flight")) == (5, 5)
    world.cluster.pods.set_readiness(world.ns, None)
    world.wait_stamps(waiting)
