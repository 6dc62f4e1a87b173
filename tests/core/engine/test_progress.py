"""Restarts that are slow, scaled or broken, and budgets that are shared."""

from collections import Counter

import pytest

from tests.sim.model.clock import NEVER
from tests.sim.model.data import CRASHES, NEVER_READY
from tests.sim.script import KINDS, METHODS, Simulator
from tests.support.states import DAY, HOUR, NOON, quota
from ticker.core.engine.jobs import Look
from ticker.core.views.plan import plan

TIMEOUT = 600


def hourly(cap=4, timeout=TIMEOUT, **defaults):
    limits = {"maxConcurrentRollouts": cap, "rolloutTimeout": f"{timeout}s"}
    return Simulator(limits=limits, **{"interval": "1h", **defaults})


def strategy(**rolling):
    return {"strategy": {"rollingUpdate": rolling}, "progressDeadlineSeconds": DAY}


@pytest.mark.parametrize("surge", ["25%", "100%"])
def test_old_pods_that_still_serve_do_not_make_a_broken_restart_recover(surge):
    sim = hourly()
    web = sim.add("web", replicas=4, spec=strategy(maxSurge=surge, maxUnavailable=1), fault=CRASHES)
    web.pods[0].fall_ill()
    sim.run(4 * HOUR)
    assert (len(web.starts), web.outcomes) == (1, ["failed"])
    assert "RolloutCompleted" not in web.topics


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("method", METHODS)
def test_a_restart_that_is_slow_does_not_fail_also_across_failovers(kind, method):
    sim = hourly(timeout=30, method=method)
    web = sim.add("web", kind, replicas=4, ready_after=27)
    sim.run(HOUR)
    for _ in range(8):
        sim.run(19)
        sim.fail_over()
    assert (len(web.starts), web.outcomes) == (1, ["completed"])


@pytest.mark.parametrize("fails_over", [False, True])
def test_a_restart_that_is_stuck_fails_on_time_though_old_pods_flap(fails_over):
    sim = hourly()
    web = sim.add("web", replicas=4, spec=strategy(maxUnavailable=1), fault=NEVER_READY)
    sim.run(HOUR + 1)
    flapping = next(pod for pod in web.pods if pod.ready)
    for _ in range(5):
        flapping.fall_ill()
        sim.run(50)
        flapping.recover()
        sim.run(50)
        if fails_over:
            sim.fail_over()
    sim.run_to(NOON + HOUR + TIMEOUT - 1)
    assert web.outcomes == []
    sim.run(0.1 * TIMEOUT + 2)
    assert web.outcomes == ["failed"]


@pytest.mark.parametrize(("stops_after", "freed_after"), [(0, 0), (9, 9), (NEVER, 20)])
def test_a_slot_is_freed_when_the_old_pods_are_gone_or_past_their_grace_period(stops_after, freed_after):
    sim = hourly(cap=1)
    for name in "ab":
        sim.add(name, replicas=1, ready_after=5, stops_after=stops_after, grace_period=20)
    sim.run(HOUR + 30)
    (_, first), (_, second) = sim.starts
    assert 5 + freed_after <= second - first <= 5 + freed_after + 1.5


@pytest.mark.parametrize(("fault", "outcome"), [(None, "completed"), (NEVER_READY, "failed")])
def test_a_restart_that_is_scaled_down_goes_by_its_old_pods(fault, outcome):
    sim = hourly()
    web = sim.add("web", replicas=20, spec=strategy(maxSurge=1, maxUnavailable=0), ready_after=1)
    sim.run(HOUR + 10.5)
    web.ready_after, web.fault = 200, fault
    web.scale(10)
    sim.run(1800)
    assert web.outcomes == [outcome]


@pytest.mark.parametrize(("grace", "outcome"), [(DAY, "superseded"), (0, "failed")])
def test_old_pods_that_must_stop_first_and_are_within_their_grace_are_no_failure(grace, outcome):
    sim = hourly(allowDowntime=True)
    web = sim.add("web", spec={"strategy": {"type": "Recreate"}}, stops_after=NEVER, grace_period=grace)
    sim.run(3 * HOUR)
    assert (web.outcomes, len(web.starts), sim.engine.pulse().in_flight) == ([outcome], 1, 0)
    assert ("RolloutFailed" in web.topics) == (outcome == "failed")


def test_one_that_needs_a_whole_budget_is_not_starved_by_those_that_need_less():
    sim = hourly(interval="30m")
    workloads = [
        sim.add(f"s{n}", spec=strategy(maxSurge="100%", maxUnavailable=2 if n == 8 else 1), ready_after=400 + 20 * n)
        for n in range(9)
    ]
    sim.cluster.add_budget("shop", 2)
    for _ in range(6 * 360):
        sim.run(10)
        assert sum(each.replicas - each.ready for each in workloads) <= 2
    restarts = Counter(sim.started)
    assert len(restarts) == 9 and min(restarts.values()) >= 4


def test_a_restart_in_flight_does_not_make_a_shared_budget_look_too_small_or_spent_for_good():
    sim = hourly()
    for name in "ab":
        sim.add(name, "StatefulSet", stops_after=5, ready_after=30)
    sim.cluster.add_budget("shop", 1)
    sim.run(HOUR + 10)
    coming = plan(sim.engine.snapshot(), sim.now, sim.now + DAY, 60)
    assert (coming.held, {each.workload.name for each in coming.restarts}) == ({}, {"a", "b"})
    assert not [message for message in sim.messages if "no disruption" in message]


def test_a_rollout_that_must_surge_waits_for_room_in_the_quota():
    sim = hourly()
    web = sim.add("web")
    sim.cluster.set_quota("shop", 3)
    sim.run(HOUR + 60)
    assert (web.starts, sim.reason(web)) == ([], "CannotSurge")
    sim.cluster.set_quota("shop", 4)
    sim.run(60)
    assert web.outcomes == ["completed"]


def test_a_turn_is_lost_with_the_slot_when_a_watch_is_forbidden():
    sim = hourly(cap=1)
    sim.engine.set_quota(quota({"cpu": "9"}, {"cpu": "1"}))
    sim.add("a", replicas=2)
    sim.run(1)
    sim.add("b", namespace="tenant", ready_after=60)
    sim.run(HOUR - 2)
    sim.stall(1.5)
    sim.ticker.carry_out(sim.ticker.next_job())
    sim.engine.advance(sim.now)
    sim.stall(3)
    look = sim.ticker.next_job()
    assert isinstance(look, Look)
    sim.engine.set_forbidden({("shop", "Deployment")})
    sim.ticker.carry_out(look)
    sim.run(5)
    sim.engine.set_forbidden(set())
    sim.run(5)
    assert sim.started == ["b"]


def evicting_under_a_cap_of_one():
    sim = hourly(cap=1, method="evict")
    web = sim.add("web", ready_after=4)
    sim.run(HOUR + 2)
    assert len(web.evictions) == 1
    return sim, web


def test_an_eviction_does_not_go_on_after_opting_out_and_in():
    sim, web = evicting_under_a_cap_of_one()
    web.opt_in(False)
    web.opt_in()
    sim.run(60)
    assert (web.outcomes[-1], len(web.evictions), sim.engine.pulse().in_flight) == ("superseded", 1, 0)


def test_an_eviction_whose_pods_cannot_be_read_frees_its_slot_at_the_timeout():
    sim, web = evicting_under_a_cap_of_one()
    sim.ticker.api.failing = True
    sim.run(TIMEOUT + 100)
    assert (web.outcomes, sim.engine.pulse().in_flight) == ([], 0)
    sim.ticker.api.failing = False
    sim.run(TIMEOUT)
    assert (web.outcomes, len(web.evictions)) == (["completed"], 3)


def test_a_leader_that_adopts_a_restart_under_a_budget_with_only_old_pods_left_goes_on():
    sim, steps = hourly(interval="1m"), iter(range(1000))
    sim.add("web", spec=strategy(maxUnavailable=1), stops_after=25)
    sim.cluster.add_budget("shop", 2)
    sim.run(70)
    sim.ticker.lead(False)
    sim.ticker.lead(True)
    assert not sim.engine.advance(sim.now, lambda: next(steps, None) is not None), "it decides for ever"


@pytest.mark.parametrize("overtake", ["mend", "deploy", "delete"])
def test_a_failure_is_accounted_for_though_it_is_over_before_its_pods_are_looked_at(overtake):
    sim = hourly()
    web = sim.add("web", fault=NEVER_READY, ready_after=0)
    sim.run(HOUR + 100)
    sim.stall(TIMEOUT)
    look = sim.ticker.next_job()
    assert isinstance(look, Look)
    getattr(web, overtake)()
    sim.stall(0)
    sim.ticker.carry_out(look)
    sim.run(0)
    assert [notice.account.outcome for notice in sim.ticker.notices if notice.account][:2] == ["rolling", "failed"]
