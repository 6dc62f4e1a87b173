"""`plan`, `status` and Flipper statuses say what the engine then does."""

import random

import pytest

from tests.sim.script import ALL_AT_ONCE, Simulator
from tests.support.states import DAY, HOUR, NOON
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_instant
from ticker.core.views.flipper_status import tally
from ticker.core.views.plan import plan
from ticker.core.views.status import instant_or_none, survey

SCHEDULES = [
    {},
    {"interval": "7h", "jitter": "1h"},
    {"interval": "5h", "windows": "Mon-Fri 02:00-02:30"},
    {"cron": "0 3 * * *", "starting-deadline": "20m"},
    {"cron": "0 */6 * * *", "jitter": "10m"},
    {"interval": "never"},
]
STATES = [
    *[{}] * 8,
    {"replicas": 1},
    {"spec": {"paused": True}},
    {"spec": {"strategy": {"type": "Recreate"}}},
    {"labels": {"ticker.io/suspend": "20270106T000000Z"}},
]
LONGEST_EVICTION = 21
"""ticker looks at the pods twice a second during one, so longer ones would make the test slow."""
FIRST_EVICTION_WAITS = 1


def fleet(rng, takes):
    """Every restart in it succeeds, and `takes` that long. Two of its namespaces have a change waiting.

    One whose pods must be looked at first joins the line a moment later, which the plan does not foresee. So no
    eviction here competes for a slot or a budget, and no two changes fall due at one instant.
    """
    evicts = takes <= LONGEST_EVICTION and rng.random() < 0.7
    tight = {"maxConcurrentRollouts": rng.randint(1, 4), "maxConcurrentRolloutsPerNamespace": rng.choice([None, 1, 2])}
    start = NOON + rng.randint(1, 70) * HOUR
    freeze = {"from": format_instant(start), "until": format_instant(start + rng.randint(1, 20) * HOUR)}
    sim = Simulator(
        interval="24h",
        timezone=rng.choice(["UTC", "Asia/Kolkata"]),
        config={"freezes": [freeze]},
        limits={"maxConcurrentRollouts": 20} if evicts else tight,
        flippers=[(namespace, "all", {}) for namespace in "abc"],
    )
    for namespace in "abc":
        sim.set_up("app", "first", namespace)
    with_waves = rng.sample("abc", rng.randint(0, 2))
    for n in range(14):
        namespace = rng.choice("abc")
        may_evict = evicts and namespace != "b"
        add_member(sim, rng, f"w{n}", namespace, takes, has_waves=namespace in with_waves, may_evict=may_evict)
    sim.cluster.add_budget("a", 0, ["w1"])
    sim.cluster.add_budget("b", 1)
    sim.run(5)
    for namespace in rng.sample("abc", 2):
        sim.edit("app", f"second in {namespace}", namespace)
        sim.run(1)
    return sim


def add_member(sim, rng, name, namespace, takes, *, has_waves, may_evict):
    own = dict(rng.choice(SCHEDULES))
    options = {"replicas": 4, "spec": ALL_AT_ONCE, "ready_after": takes, **rng.choice(STATES)}
    if has_waves and rng.random() < 0.7:
        own["wave"] = str(rng.randint(1, 2))
    if rng.random() < 0.5:
        own["restart-on"], options["uses"] = "configmaps", ["app"]
    # The plan does not foresee that the end of a window stops an eviction halfway.
    if may_evict and "windows" not in own and rng.random() < 0.4:
        own["method"] = "evict"
        options |= {"replicas": 2, "ready_after": (takes - FIRST_EVICTION_WAITS) / 2}
    sim.add(name, namespace=namespace, settings=own, **options)


def in_order(happenings):
    return sorted((round(time, 1), name) for name, time in happenings)


@pytest.mark.parametrize("seed", range(25))
def test_the_plan_is_what_the_engine_does(seed):
    rng = random.Random(seed)
    takes = rng.choice([7, 7, LONGEST_EVICTION, 301, 1213])
    sim = fleet(rng, takes)
    end = sim.now + 4 * DAY + 0.5
    planned = plan(sim.engine.snapshot(), sim.now, end, takes)
    sim.run_to(end)
    assert len(sim.starts) > 10
    assert in_order((each.workload.name, each.time) for each in planned.restarts) == in_order(sim.starts)
    # The plan stops following a workload once it is held for good.
    held = {workload.name for workload, _ in planned.held.values()}
    lines = [line for line in sim.journal.lines if line.text.startswith("Missed") and line.name not in held]
    foreseen = [(each.workload.name, each.time) for each in planned.missed if each.workload.name not in held]
    assert in_order(foreseen) == in_order((line.name, line.time) for line in lines)


@pytest.mark.parametrize("seed", range(25))
def test_a_flippers_next_restart_is_the_first_that_status_shows(seed):
    sim = fleet(random.Random(seed), takes=7)
    snapshot = sim.engine.snapshot()
    rows, tallies = list(survey(snapshot, sim.now)), tally(snapshot, sim.now)
    for namespace in "abc":
        first = min((row.next_restart for row in rows if row.workload.namespace == namespace), default=NEVER)
        assert tallies[f"{namespace}/all"].next_restart == instant_or_none(first)
