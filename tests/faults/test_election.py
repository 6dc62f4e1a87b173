import signal
import time

import pytest

from harness.proxy import FaultProxy
from harness.waiting import wait_for
from tests.support.world import SHORT_LEASE, instant
from ticker.sandbox import samples


def lease(world, name="ticker"):
    return world.api.get(samples.path("Lease", world.ns, name))["spec"]


def is_lease(method, path):
    return "/leases" in path


def test_a_standby_is_warm_writes_nothing_and_is_handed_the_lease_on_sigterm(world):
    # With these timings only the release, heard through the watch, can explain a handover within the test's wait.
    slow = ("--lease-duration=10m", "--renew-deadline=9m", "--retry-period=5m")
    world.configure(defaults={"interval": "2s"})
    world.create("web")
    first, second = world.start(*slow), world.start(*slow, lead=False)
    world.wait_stamps("web")
    wait_for(lambda: second.metric("ticker_workloads") == 1)
    assert (second.metric("ticker_leader"), second.metric("ticker_ticks_total")) == (0, 0)
    assert first.stop() == 0
    second.wait_leading()
    assert lease(world)["leaseTransitions"] == 1
    wait_for(lambda: second.metric("ticker_ticks_total", action="restart"))
    world.assert_spaced("web", 2)


@pytest.mark.slow
def test_a_leader_that_cannot_renew_stops_writing_before_its_lease_ends(world, tmp_path):
    world.configure(defaults={"resyncInterval": "1s"})
    world.create(*"abcde")
    with FaultProxy(world.cluster) as proxy:
        leader = world.start(*SHORT_LEASE, kubeconfig=world.cluster.write_kubeconfig(tmp_path / "k", server=proxy.url))
        wait_for(world.writes)
        with proxy.answer(is_lease, 500, times=None):
            wait_for(lambda: leader.metric("ticker_leader") == 0)
            ends = instant(lease(world)["renewTime"]) + 4
            wait_for(lambda: time.time() > ends + 2)
            assert max(instant(write.record["written"]) for write in world.writes()) < ends - 0.9
            assert leader.probe("/healthz")
        wait_for(lambda: world.writes()[-1].time > ends + 2)


@pytest.mark.slow
def test_patches_that_hang_do_not_starve_renewal(world, tmp_path):
    world.configure(defaults={"interval": "1h"}, limits={"writesPerSecond": 1000})
    world.create(*(f"w{n}" for n in range(110)), replicas=0, wait=False)
    with FaultProxy(world.cluster) as proxy, proxy.hang(lambda method, _: method == "PATCH") as hung:
        kubeconfig = world.cluster.write_kubeconfig(tmp_path / "k", server=proxy.url)
        leader = world.start("--workers=256", kubeconfig=kubeconfig)
        wait_for(lambda: hung.hits >= 110)  # More than the usual limit of a connection pool.
        began = time.time()
        wait_for(lambda: instant(lease(world)["renewTime"]) > began + 4)
        assert leader.metric("ticker_leader") == 1
    world.api.delete(samples.path("Deployment", world.ns))


@pytest.mark.slow
def test_a_leader_that_is_frozen_and_thawed_stands_by(world):
    world.configure(defaults={"interval": "2s"})
    world.create("web")
    first, second = world.start(*SHORT_LEASE), world.start(*SHORT_LEASE, lead=False)
    world.wait_outcome("web")
    first.process.send_signal(signal.SIGSTOP)
    second.wait_leading()
    wait_for(lambda: second.logs("Restarted"))
    thawed = time.time()
    first.process.send_signal(signal.SIGCONT)
    wait_for(lambda: len(second.logs("Restarted")) >= 3)
    assert first.wait_ready().metric("ticker_leader") == 0
    assert not [line for line in first.logs("Restarted") if instant(line["time"]) > thawed + 1]
    world.assert_spaced("web", 2)


@pytest.mark.slow
def test_a_standby_whose_watch_was_silent_counts_the_rollouts_in_flight_before_it_starts_any(world, tmp_path):
    world.configure(defaults={"interval": "1h"}, limits={"maxConcurrentRollouts": 1})
    world.create("a", "b")
    world.once()
    world.backdate("b", 1800)
    first = world.start(*SHORT_LEASE)
    with FaultProxy(world.cluster) as proxy:
        kubeconfig = world.cluster.write_kubeconfig(tmp_path / "k", server=proxy.url)
        second = world.start(*SHORT_LEASE, kubeconfig=kubeconfig, lead=False)
        assert proxy.silence_watches(lambda _, path: "deployments" in path) == 1
        world.cluster.pods.set_readiness(world.ns, "never")
        world.cli("restart", "deploy/a")
        world.wait_stamps("a")
        world.configure(defaults={"interval": "20m"}, limits={"maxConcurrentRollouts": 1})
        first.stop()
        wait_for(lambda: second.logs("WaitingForSlot", "b"))
    assert not world.stamps("b")


def test_each_shard_has_its_own_lease_and_status_flags_one_with_no_controller(world):
    world.configure(defaults={"interval": "1s"})
    world.create("plain")
    for shard in ("blue", "green"):
        world.create(shard, labels={"ticker.io/shard": shard})
    plain, blue = world.start(), world.start("--shard-id=blue")
    world.wait_stamps("plain", 2)
    world.wait_stamps("blue", 2)
    assert lease(world)["holderIdentity"] != lease(world, "ticker-blue")["holderIdentity"]
    assert [{line["name"] for line in c.logs("Restarted")} for c in (plain, blue)] == [{"plain"}, {"blue"}]
    assert not world.writes("green")
    result = world.cli("status")
    assert "green (no controller)" in result.stdout
    assert result.stderr == "warning: no controller is alive for shard green\n"
    world.label("green", "ticker.io/shard", "blue")
    world.wait_stamps("green")
