"""From the previous release to this one and back, each by its own chart and code, in the middle of its work.

As in the Deployment's rolling update, each new process is ready before the one that it replaces is stopped.
"""

import subprocess
import time

import pytest

from harness.waiting import wait_for
from tests.install.shipped import ROOT, current, install
from tests.support.programs import lacking, run
from tests.support.world import instant
from ticker import __version__
from tools.manifests import NAMESPACE, HelmError, helm

PREVIOUS, COMMIT = "0.1.0", "e45ef19"
SOON = 3
VALUES = {
    "kinds": ["deployments", "statefulsets"],
    "config": {"defaults": {"interval": "1h"}, "limits": {"minInterval": "1s"}, "periods": {"retry": "200ms"}},
}
WAITING = {"hourly": "Deployment", "yearly": "Deployment", "db": "StatefulSet"}
ANCHORS = ("clock", "cron", "since", "restarted")


@pytest.fixture
def previous(tmp_path):
    """Its tree. Its code runs on today's dependencies."""
    archive, tree = tmp_path / "previous.tar", tmp_path / "previous"
    if subprocess.run(["git", "cat-file", "-e", COMMIT], cwd=ROOT, capture_output=True).returncode:
        lacking(f"release {PREVIOUS} is not in this checkout's history; run git fetch --unshallow")
    run("git", "archive", f"--output={archive}", COMMIT, "ticker", "manifests", cwd=ROOT)
    tree.mkdir()
    run("tar", "-xf", archive, "-C", tree)
    return tree


class Releases:
    """Starts either version, and tells from the audit log which of them did what."""

    def __init__(self, world, previous):
        self.world, self.trees = world, {PREVIOUS: previous, __version__: ROOT}

    def start(self, version, installed):
        # PYTHONSAFEPATH keeps the working directory, which is the checkout, off the path.
        variables = {"PYTHONPATH": str(self.trees[version]), "PYTHONSAFEPATH": "1"}
        controller = self.world.launch(*installed.args[1:], f"--kubeconfig={installed.kubeconfig}", env=variables)
        assert f"ticker {version} watches" in controller.wait_ready().output()
        return controller

    def restarts(self, name):
        """The version that made each."""
        stamps = self.world.stamps(name)
        by_time = {instant(call["requestReceivedTimestamp"]): call["userAgent"] for call in self.world.calls()}
        return [by_time[stamp.time].removeprefix("ticker/") for stamp in stamps]

    def wait_restart(self, name, version):
        """One more than there is now."""
        before = self.restarts(name).count(version)
        wait_for(lambda: self.restarts(name).count(version) > before, what=f"{version} to restart {name}")

    def hand_over(self, leader, standby, versions, namespace):
        """Both run for a whole restart. The leader then stops while another, which it began, is still rolling."""
        world, (leaving, arriving) = self.world, versions
        world.cluster.pods.set_readiness(namespace, "never")
        world.request("slow", namespace)
        world.wait_outcome("slow", "rolling", namespace=namespace)
        self.wait_restart("busy", leaving)
        assert not standby.metric("ticker_leader")
        assert leader.stop() == 0
        standby.wait_leading()
        self.wait_restart("busy", arriving)
        assert world.record("slow", namespace=namespace)["outcome"] == "rolling"
        world.cluster.pods.set_readiness(namespace, None)
        world.wait_outcome("slow", namespace=namespace)

    def assert_keeps_time(self, name, version):
        """Shortens the interval to end just ahead. The restart must count from the clock that the other version set."""
        world = self.world
        clock = world.writes(name)[0].record["clock"]
        interval = int(time.time() - instant(clock)) + 2
        world.annotate(name, "ticker.io/interval", f"{interval}s")
        first = world.wait_stamps(name)[0]
        world.annotate(name, "ticker.io/interval", None)
        assert self.restarts(name)[0] == version
        assert first.time >= instant(clock) + interval
        assert {write.record["clock"] for write in world.writes(name) if write.time < first.time} == {clock}


@pytest.mark.slow
def test_an_upgrade_and_going_back_restart_nothing_early_or_twice_and_keep_every_clock(own_world, previous):
    world, cluster, releases = own_world, own_world.cluster, Releases(own_world, previous)
    stalled = world.add_namespace()
    world.create("hourly", "older", "evicted", replicas=2)
    world.create("yearly", settings={"cron": f"0 0 1 {(time.gmtime().tm_mon + 5) % 12 + 1} *"})
    world.create("db", kind="StatefulSet")
    world.create("busy", settings={"interval": f"{SOON}s"})
    world.create("slow", namespace=stalled)

    def anchors(name, kind="Deployment"):
        record = world.record(name, kind=kind)
        return [record.get(key) for key in ANCHORS]

    old = releases.start(PREVIOUS, install(cluster, VALUES, chart=previous / "manifests/chart")).wait_leading()
    for name, kind in {**WAITING, "older": "Deployment", "evicted": "Deployment"}.items():
        world.wait_clock(name, kind=kind)
    started = {name: anchors(name, kind) for name, kind in WAITING.items()}

    # Reused whole, the old values would leave the pod with no security context.
    with pytest.raises(HelmError, match="securityContext"):
        install(cluster, flags=["--reuse-values"])
    new = releases.start(__version__, install(cluster, flags=["--reset-then-reuse-values"]))
    releases.hand_over(old, new, (PREVIOUS, __version__), stalled)
    releases.assert_keeps_time("older", __version__)
    world.create("newer", opted_in=False)  # Or the end of its first rollout would move its clock.
    world.label("newer", "ticker.io/enabled", "true")
    world.wait_clock("newer")
    world.annotate("evicted", "ticker.io/method", "evict")
    world.request("evicted")
    world.wait_outcome("evicted")
    evicted = anchors("evicted")

    # The rollback takes the new rights away while this version still leads.
    helm("rollback", "ticker", "1", "-n", NAMESPACE, kubeconfig=cluster.kubeconfig)
    back = releases.start(PREVIOUS, current(cluster))
    releases.hand_over(new, back, (__version__, PREVIOUS), stalled)
    # A new setting that was left behind holds its workload, and costs it no clock.
    world.wait_event("evicted", "InvalidSetting")
    world.annotate("evicted", "ticker.io/method", None)
    releases.assert_keeps_time("newer", PREVIOUS)
    assert back.stop() == 0

    assert {name: anchors(name, kind) for name, kind in WAITING.items()} == started
    assert anchors("evicted") == evicted
    assert not [name for name in [*WAITING, "evicted"] if world.stamps(name)]
    assert releases.restarts("slow") == [PREVIOUS, __version__]
    world.assert_spaced("busy", SOON)
    # No write but those restarts rolled any pod.
    for name, namespace in {"hourly": None, "yearly": None, "evicted": None, "slow": stalled}.items():
        revision = world.get(name, namespace)["metadata"]["annotations"]["deployment.kubernetes.io/revision"]
        assert int(revision) == 1 + len(world.stamps(name))
    assert [line["name"] for line in new.logs("ClockStarted") + back.logs("ClockStarted")] == ["newer"]
    for controller in [old, new, back]:
        assert not controller.logs("ClockRestarted") + controller.logs("ConfigInvalid")
