"""ticker repairs what is already down, by evicting it under either method, and takes no last ready pod."""

import pytest

from harness.waiting import wait_for
from tests.controller.night import BAD, EVICT, SETTLE, Night, closed_window, uid_of
from tests.controller.scenes import ask
from tests.sandbox.corner import is_ready, name_of


def test_the_last_ready_pod_stays(world):
    night = Night(world)
    night.start()
    night.create("app", replicas=2, follows=False, settings=EVICT | {"require-healthy": "false"})
    down, ready = night.pods("app")
    night.take_down("app", [down])
    night.change(BAD)  # So that no replacement turns ready either.
    ask(world, "app")
    wait_for(night.evicted)
    night.let_pass()
    assert list(night.evicted()) == [uid_of(down)]
    assert [uid_of(pod) for pod in night.pods("app") if is_ready(pod)] == [uid_of(ready)]


@pytest.mark.parametrize(
    ("kind", "method"),
    [
        ("Deployment", "rollout"),
        pytest.param("Deployment", "evict", marks=pytest.mark.slow),
        pytest.param("DaemonSet", "rollout", marks=pytest.mark.slow),
    ],
)
def test_a_mended_value_repairs_a_hanging_canary_without_waiting_for_the_timeout(world, corner, kind, method):
    corner.add_nodes(2)
    night = Night(world)
    night.start(timeout="30m")
    night.create("a", "b", kind=kind, replicas=2, pool=world.ns, settings={"method": method})
    night.change(BAD)
    canary = night.wait_canary()
    [broken] = night.pods_with(BAD)
    mended = night.change("mended")
    night.wait_all_have("mended", "a", "b", replicas=2)
    assert night.evicted()[uid_of(broken)] >= mended + SETTLE
    assert len(world.stamps(canary)) == (1 if method == "rollout" else 0)


@pytest.mark.slow
def test_the_fix_goes_through_after_two_good_edits_and_a_bad_one(world):
    night = Night(world)
    night.start(timeout="4s")
    night.create("app")
    for value in ("second", "third"):
        night.change(value)
        night.wait_all_have(value, "app")
    night.change(BAD)
    world.wait_event("app", "RolloutFailed")
    [broken] = night.pods_with(BAD)
    night.change("mended")
    night.wait_all_have("mended", "app")
    assert list(night.evicted()) == [uid_of(broken)]
    assert not world.events("app", "ChangingTooOften")


@pytest.mark.slow
def test_a_repair_passes_a_closed_window_and_the_ready_pods_wait_for_it(world):
    night = Night(world)
    night.start(timeout="2s")
    night.create("app", replicas=3, settings=EVICT)
    night.change(BAD)
    world.wait_event("app", "RolloutFailed")
    [broken] = night.pods_with(BAD)
    night.configure(windows=[closed_window()])
    night.change("mended")
    wait_for(lambda: any(map(is_ready, night.pods_with("mended"))), what="the repair")
    night.let_pass()
    assert list(night.evicted())[1:] == [uid_of(broken)]
    assert len(night.pods_with("first")) == 2

    night.configure()
    night.wait_all_have("mended", "app", replicas=3)


@pytest.mark.slow
def test_an_ordered_stateful_set_has_its_down_pod_replaced_and_all_follow(world):
    night = Night(world)
    night.start(timeout="2s")
    night.create("db", kind="StatefulSet", replicas=2, podManagementPolicy="OrderedReady")
    night.create("web", replicas=2)
    night.suspend("web")
    night.change(BAD)
    world.wait_event("db", "RolloutFailed")
    night.resume("web")
    [broken] = night.pods_with(BAD)
    night.configure()
    night.change("mended")
    night.wait_all_have("mended", "db", "web", replicas=2)
    assert (name_of(broken), list(night.evicted())) == ("db-1", [uid_of(broken)])
    assert len(world.stamps("db")) == 1


def test_a_deployment_whose_pods_all_lost_their_password_is_repaired(world):
    night = Night(world, "Secret")
    night.start()
    night.create("app", replicas=3)
    old = night.pods("app")
    night.take_down("app", old)
    world.cluster.pods.set_readiness(world.ns, 1)
    night.change("rotated")
    night.wait_all_have("rotated", "app", replicas=3)
    assert (night.evicted().keys(), world.stamps("app")) == (set(map(uid_of, old)), [])
    first, second, _ = night.evicted().values()
    assert second >= first + 1, "the rest go only once the first replacement is ready"
