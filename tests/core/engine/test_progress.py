"""Restarts that are slow, scaled or broken, and budgets that are shared."""

from collections import Counter

import pytest

from tests.core.engine.scripted import Scripted
from tests.support.states import DAY, HOUR, budget, quota
from ticker.core.engine.jobs import Failed, Look
from ticker.core.objects.pods import PodState
from ticker.core.values.durations import NEVER
from ticker.core.views.plan import plan


def counts(replicas, updated, available):
    return {"replicas": replicas, "updatedReplicas": updated, "availableReplicas": available}


def strategy(**rolling):
    return {"strategy": {"rollingUpdate": rolling}}


@pytest.mark.parametrize(("surge", "stuck"), [("25%", counts(5, 3, 3)), ("100%", counts(7, 4, 3))])
def test_old_pods_that_still_serve_do_not_make_a_broken_restart_recover(surge, stuck):
    world = Scripted()
    world.put("a", spec=strategy(maxSurge=surge, maxUnavailable=1), status=counts(4, 4, 3))
    world.run(HOUR + 1)
    world.seen = {"until": NEVER, "text": "It crashes."}
    world.put("a", status=stuck)
    world.run(3 * HOUR)
    assert (len(world.starts), world.records["a"].outcome) == (1, "failed")
    assert "RolloutFailed" in world.topics and "RolloutCompleted" not in world.topics


@pytest.mark.parametrize(("steps", "outcome"), [((5, 6, 7, 8, 9), "rolling"), ((5, 6, 5, 6, 5, 6), "failed")])
def test_a_restart_that_is_scaled_down_goes_by_its_old_pods(steps, outcome):
    world = Scripted()
    world.put("a", replicas=20)
    world.run(HOUR + 1)
    world.put("a", status=counts(25, 12, 23))
    world.run(100)
    for updated in steps:
        world.put("a", replicas=10, status=counts(11, updated, 10))
        world.run(200)
    assert world.records["a"].outcome == outcome


@pytest.mark.parametrize(("grace", "outcome"), [(DAY, "superseded"), (0, "failed")])
def test_old_pods_that_must_stop_first_and_are_within_their_grace_are_no_failure(grace, outcome):
    world = Scripted(allowDowntime=True)
    world.put("a", spec={"strategy": {"type": "Recreate"}})
    world.run(HOUR + 1)
    world.seen = {"until": world.now + grace}
    world.put("a", revision=1, status=counts(0, 0, 0))
    world.run(2 * HOUR)
    assert (world.records["a"].outcome, len(world.starts), world.engine.pulse().in_flight) == (outcome, 1, 0)
    assert ("RolloutFailed" in world.topics) == (outcome == "failed")


def test_one_that_needs_a_whole_budget_is_not_starved_by_those_that_need_less():
    world, ended = Scripted(interval="30m"), 0
    world.engine.set_budget(budget({}, 2, expectedPods=40, desiredHealthy=38))
    for n in range(8):
        world.put(f"s{n}", spec=strategy(maxUnavailable=1))
    world.put("s9", spec=strategy(maxUnavailable=2))
    for _ in range(6 * 360):
        world.run(10)
        assert sum(1 + (name == "s9") for name, _ in world.starts[ended:]) <= 2
        if world.starts[ended:] and world.now >= world.starts[ended][1] + 400 + 70 * (ended % 3):
            world.put(world.starts[ended][0], status={})
            ended += 1
    restarts = Counter(name for name, _ in world.starts)
    assert len(restarts) == 9 and min(restarts.values()) >= 4


def test_a_restart_in_flight_does_not_make_a_shared_budget_look_too_small_or_spent_for_good():
    world = Scripted()
    world.engine.set_budget(budget({}, 1, expectedPods=6, desiredHealthy=5))
    for name in "ab":
        world.put(name, kind="StatefulSet", replicas=3)
    world.run(HOUR + 1)
    world.put(world.starts[0][0], status=counts(2, 0, 2))
    world.engine.set_budget(budget({}, 0, expectedPods=5, desiredHealthy=5))
    world.run(1)
    world.engine.set_budget(budget({}, 0, expectedPods=6, desiredHealthy=5))
    coming = plan(world.engine.snapshot(), world.now, world.now + DAY, 60)
    assert (coming.held, {each.workload.name for each in coming.restarts}) == ({}, {"a", "b"})
    assert not [message for message in world.messages if "no disruption" in message]


def test_a_turn_is_lost_with_the_slot_when_a_watch_is_forbidden():
    world = Scripted(cap=1)
    world.engine.set_quota(quota({"cpu": "9"}, {"cpu": "1"}))
    world.put("a", replicas=2)
    world.run(1)
    world.put("b", namespace="tenant")
    world.run(HOUR - 2)
    world.now += 1.5
    world.do(world.next_job())
    world.engine.advance(world.now)
    world.now += 3
    look = world.next_job()
    assert isinstance(look, Look)
    world.engine.set_forbidden({("shop", "Deployment")})
    world.do(look)
    world.run(5)
    world.engine.set_forbidden(set())
    world.run(5)
    assert [name for name, _ in world.starts] == ["b"]


def evicting_under_a_cap_of_one():
    world = Scripted(cap=1, method="evict")
    world.seen = {"pods": tuple(PodState(name, name, 100, True) for name in "wxyz")}
    world.put("a")
    world.run(HOUR + 2)
    assert world.records["a"].in_flight
    return world


def test_an_eviction_does_not_go_on_after_opting_out_and_in():
    world = evicting_under_a_cap_of_one()
    world.engine.forget("shop/a", world.now)
    world.put("a")
    world.run(5)
    assert (world.records["a"].outcome, world.engine.pulse().in_flight) == ("superseded", 0)


def test_an_eviction_whose_pods_cannot_be_read_frees_its_slot_at_the_timeout():
    world = evicting_under_a_cap_of_one()
    world.failure = Failed("500")
    world.run(700)
    assert (world.records["a"].outcome, world.engine.pulse().in_flight) == ("rolling", 0)


def test_a_leader_that_adopts_a_restart_under_a_budget_with_only_old_pods_left_goes_on():
    world, steps = Scripted(interval="1m"), iter(range(1000))
    world.engine.set_budget(budget({}, 2, expectedPods=4, desiredHealthy=2))
    world.put("a", spec=strategy(maxUnavailable=1))
    world.run(61)
    world.seen = {"until": NEVER, "text": "An old pod is stopping."}
    world.finish("a")
    world.run(1)
    world.engine.lead(False)
    world.engine.lead(True)
    assert not world.engine.advance(world.now, lambda: next(steps, None) is not None), "it decides for ever"


@pytest.mark.parametrize("overtaken", [{"status": {}}, {"revision": 9}, None], ids=["recovered", "redeployed", "gone"])
def test_a_failure_is_accounted_for_though_it_is_over_before_its_pods_are_looked_at(overtaken):
    world = Scripted()
    world.put("a")
    world.run(HOUR + 1)
    world.now += 601
    look = world.next_job()
    assert isinstance(look, Look)
    if overtaken:
        world.put("a", **overtaken)
    else:
        world.engine.forget(look.workload.uid, world.now)
    world.do(look)
    world.engine.advance(world.now)
    assert [notice.account.outcome for notice in world.engine.take_notices() if notice.account] == ["failed"]
