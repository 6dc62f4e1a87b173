"""A new value is suspect until a workload has proved it, so a bad one breaks one workload."""

import pytest

from harness.waiting import wait_for
from tests.controller.night import BAD, EVICT, WATCH, Night, closed_window, next_second
from ticker.sandbox import samples
from ticker.sandbox.pod_settings import crash_after

SHARERS = ("a", "b", "c")


@pytest.mark.slow
def test_of_three_stopped_evictions_one_resumes_into_a_bad_value(world):
    night = Night(world)
    night.start()
    night.create(*SHARERS, replicas=3, settings=EVICT)
    world.cluster.pods.set_readiness(world.ns, "never")
    night.configure(interval="1s")
    wait_for(lambda: len(night.evicted()) == 3)
    night.configure(interval="1h", windows=[closed_window()])
    world.cluster.pods.set_readiness(world.ns, None)
    for name in SHARERS:
        world.wait_event(name, "OutsideWindow")
        night.wait_all_have("first", name, replicas=3)

    night.change(BAD)
    world.let_pass()
    night.configure(interval="1h", timeout="2s")
    wait_for(lambda: world.events(reason="RolloutFailed"))
    night.let_pass()
    assert (len(night.workloads_with(BAD)), len(night.evicted())) == (1, 4)


@pytest.mark.slow
def test_a_canary_that_was_down_before_and_after_proves_nothing(world):
    night = Night(world)
    night.start(timeout="2s")
    night.create("sick", settings={"require-healthy": "false"})
    night.create(*SHARERS)
    night.take_down("sick", night.pods("sick"))
    night.suspend(*SHARERS)
    night.change(BAD)
    assert night.wait_canary() == "sick"
    night.resume(*SHARERS)
    world.let_pass(5)
    # One may be tried in its place, since its failure may not be the value's.
    assert len(night.workloads_with(BAD) - {"sick"}) <= 1


@pytest.mark.slow
@pytest.mark.parametrize("method", ["rollout", "evict"])
def test_a_value_that_crashes_pods_after_they_were_ready_breaks_one_workload_which_has_failed(world, method):
    names, late_crash = {*SHARERS, "d"}, crash_after(2)
    night = Night(world)
    night.start(stableTime="5s")
    night.create(*names, replicas=2, settings={"method": method})
    night.change(late_crash)
    canary = night.wait_canary(late_crash)
    assert world.wait_event(canary, "RolloutFailed")["type"] == "Warning"
    night.let_pass()
    assert night.workloads_with(late_crash) == {canary}
    assert all(world.events(name, "WaitingForCanary") for name in names - {canary})


@pytest.mark.slow
@pytest.mark.parametrize("then", ["restarted by hand", "given a new image", "deleted"])
def test_the_rest_stay_held_whatever_is_done_to_a_broken_canary(world, then):
    night = Night(world)
    night.start(timeout="2s" if then == "deleted" else "30m")
    night.create(*SHARERS)
    night.change(BAD)
    canary = night.wait_canary()
    rest = set(SHARERS) - {canary}
    for name in rest:
        world.wait_event(name, "WaitingForCanary")
    if then == "restarted by hand":
        next_second()  # kubectl refuses a second restart within the second of the stamp.
        world.kubectl("rollout", "restart", f"deploy/{canary}")
    elif then == "given a new image":
        world.kubectl("set", "image", f"deploy/{canary}", "app=app:2")
    else:
        world.wait_event(canary, "RolloutFailed")
        world.api.delete(samples.path("Deployment", world.ns, canary))
    night.let_pass()
    assert not night.workloads_with(BAD) & rest
    assert {row["reason"] for row in world.json("status") if row["name"] in rest} == {"WaitingForCanary"}


@pytest.mark.slow
def test_schedules_without_restart_on_do_not_load_a_value_that_has_failed(world):
    night = Night(world)
    night.start(timeout="2s")
    night.create("canary")
    night.create("a", "b", follows=False)
    night.change(BAD)
    world.wait_event("canary", "RolloutFailed")
    for name in ("a", "b"):
        world.annotate(name, "ticker.io/interval", "1s")
    night.let_pass()
    assert night.workloads_with(BAD) == {"canary"}
    for name in ("a", "b"):
        world.wait_event(name, "WaitingForCanary")


@pytest.mark.slow
def test_a_bad_value_that_is_copied_into_many_namespaces_breaks_few(world):
    nights = [Night(world, namespace=world.add_namespace()) for _ in range(15)]
    nights[0].configure(timeout="3s", max_failed=3)
    world.start(*WATCH)
    for night in nights:
        night.create("app")
    next_second()
    for night in nights:
        night.edit(value=BAD)

    def has_failed_or_is_held(night):
        reasons = {event["reason"] for event in world.events("app", namespace=night.ns)}
        return "RolloutFailed" in reasons if night.pods_with(BAD) else reasons & {"WaitingForCanary", "TooManyFailures"}

    wait_for(lambda: all(map(has_failed_or_is_held, nights)), what="each to have failed or to be held")
    nights[0].let_pass()
    # Five slots, of which two are filled again before the third failure.
    assert len([night for night in nights if night.pods_with(BAD)]) <= 7
    for night in nights:
        told = " ".join(event["message"] for event in world.events(namespace=night.ns))
        assert not [other.ns for other in nights if other is not night and other.ns in told]


def test_an_immutable_secret_that_is_made_again_gets_one_restart_and_a_warning(world, corner):
    corner.add_nodes(1)
    night = Night(world, "Secret", immutable=True)
    night.start()
    night.create("app", pool=world.ns)
    next_second()
    world.api.delete(samples.path("Secret", world.ns, "shared"))
    night.post("second", immutable=True)
    world.wait_stamps("app")

    def advice():
        return [event["message"] for event in night.warnings("app") if "immutable" in event["message"]]

    assert "new name" in wait_for(advice, what="a Warning about the immutable Secret")[0]
    night.let_pass()
    assert night.all_have("first", "app")
    assert (len(world.stamps("app")), night.evicted()) == (1, {})
