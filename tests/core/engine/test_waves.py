"""Waves on the scripted engine."""

import random

import pytest

from tests.core.engine.scripted import Scripted
from tests.core.engine.test_changes import STUCK, fail, finish_all, started
from tests.support.states import DAY, HOUR, NOON, budget, env_from, settings, workload
from ticker.core.decide.calendar import share
from ticker.core.values.instants import format_exact, format_instant
from ticker.core.views.plan import plan

WAVES = {"db": "1", "proxy": "2", "app": "3"}


def waves(members=WAVES, *, pod=None, **defaults):
    world = Scripted(**defaults)
    world.edit("app", {"a": "1"})
    for name, wave in members.items():
        world.put(name, settings={"wave": wave} if wave else {}, pod=pod)
    world.run(1)
    return world


def one_by_one(world, rounds, seconds):
    """Each restart takes that long. Returns those that ran together."""
    together = []
    for _ in range(rounds):
        running = started(world)[sum(map(len, together)) :]
        together.append(sorted(running))
        for step in range(1, 4):
            for name in running:
                world.put(name, status={"replicas": 5, "updatedReplicas": step})
            world.run(seconds / 3)
            if step == 2:
                world.take_over()
        for name in running:
            world.finish(name)
        world.run(1)
    return [each for each in together if each]


@pytest.mark.parametrize("cap", [1, 4])
@pytest.mark.parametrize("jitter", ["0s", "3m", "7m", "9m"])
def test_one_cron_time_goes_in_order_whatever_the_jitter_and_however_long_it_takes(jitter, cap):
    world = waves(cron="0 13 * * *", jitter=jitter, startingDeadline="10m", cap=cap)
    world.run(HOUR - 2)
    while not world.starts:
        world.run(1)
    foreseen = plan(world.engine.snapshot(), world.now, world.now + DAY / 2, 1500)
    assert one_by_one(world, 4, 1500) == [["db"], ["proxy"], ["app"]]
    assert ([each.workload.name for each in foreseen.restarts], foreseen.missed) == (["proxy", "app"], [])
    assert "Missed" not in world.topics
    assert any("It waits for the restart of db of wave 1." in message for message in world.messages)


def test_a_wave_that_is_stuck_uses_up_the_deadline_and_so_does_an_outage():
    for outage in (False, True):
        world = waves(cron="0 13 * * *", startingDeadline="10m")
        world.run(HOUR)
        if outage:
            world.now += 5 * HOUR
            world.finish("db")
            world.take_over()
        else:
            fail(world, "db")
        world.run(HOUR)
        assert (started(world), world.topics.count("Missed")) == (["db"], 2)


@pytest.mark.parametrize(
    ("lower", "waits"),
    [
        ({"settings": {"wave": "0"}, "spec": {"paused": True}}, True),
        ({"settings": {"wave": "0"}, "labels": {"ticker.io/suspend": "true"}}, False),
        ({"settings": {"wave": "0"}, "replicas": 0}, False),
        ({"settings": {"wave": "0", "interval": "2h"}}, False),
        ({"settings": {"wave": "0"}, "namespace": "other"}, False),
        ({"settings": {"wave": "1"}}, False),
        ({"settings": {}}, False),
    ],
)
def test_whom_a_workload_waits_for(lower, waits):
    world = Scripted()
    world.put("lower", **lower)
    world.put("web", settings={"wave": "1"})
    world.run(HOUR + 1)
    assert (world.reason("web") == "WaitingForWave", "web" in started(world)) == (waits, not waits)


def test_one_that_sets_none_counts_as_zero():
    world = waves({"db": "-1", "plain": None, "app": "1"})
    world.run(HOUR)
    assert one_by_one(world, 3, 30) == [["db"], ["app", "plain"]]


def test_requests_that_arrive_in_the_wrong_order_run_in_the_right_one():
    world = waves(interval="never")
    asked = format_exact(world.now)
    for name in reversed(WAVES):
        world.put(name, settings={"wave": WAVES[name], "restart-requested-at": asked})
        world.run(0.3)
    assert one_by_one(world, 4, 30) == [["db"], ["proxy"], ["app"]]


def test_a_changes_canary_comes_from_the_lowest_wave_though_that_settles_last():
    world = waves(
        {"a": "2", "b": "2", "y": "1", "z": "1"}, pod=env_from("app"), interval="never", restartOn="configmaps"
    )
    for name in "yz":
        world.put(name, settings={"wave": "1", "settle-time": "1m"})
    world.edit("app", {"a": "2"})
    world.run(61)
    first, second, rest = one_by_one(world, 4, 30)
    assert (sorted(first + second), rest) == (["y", "z"], ["a", "b"])


def test_a_lower_wave_is_waited_for_while_a_write_to_it_is_out():
    world = waves({"db": "1", "app": "2"}, cron="0 13 * * *")
    world.run(HOUR - 2)
    world.put("db", settings={"wave": "1", "resync-interval": "1h"})
    slow = world.next_job()
    world.run(5)
    assert started(world) == []
    world.do(slow)
    world.run(1)
    assert started(world) == ["db"]


@pytest.mark.parametrize("seed", range(60))
def test_waves_canaries_budgets_and_caps_never_deadlock(seed):
    """Some restarts fail, and a good value follows each failure. Then all must end, in the order of the waves."""
    rng, maps = random.Random(seed), ["m0", "m1", "m2"]
    world = Scripted(interval="never", restartOn="configmaps", cap=rng.randint(1, 4))
    world.config["limits"] |= {
        "maxFailedRollouts": rng.randint(1, 3),
        "maxConcurrentRolloutsPerNamespace": rng.randint(1, 3),
    }
    fleet = {f"w{n}": rng.choice([None, -1, 0, 1, 1, 2]) for n in range(rng.randint(2, 9))}
    own = {
        name: {"settle-time": f"{rng.choice([1, 10, 40])}s"} | ({} if wave is None else {"wave": str(wave)})
        for name, wave in fleet.items()
    }
    uses = {name: rng.sample(maps, rng.randint(1, 2)) for name in fleet}
    allowed, covered = rng.randint(2, 3), rng.sample(list(fleet), rng.randint(1, len(fleet)))

    def take_over():
        world.take_over()
        selector = {"matchExpressions": [{"key": "app", "operator": "In", "values": covered}]}
        world.engine.set_budget(budget(selector, allowed, expectedPods=40, desiredHealthy=40 - allowed))

    for name in maps:
        world.edit(name, {"a": "first"})
    for name in fleet:
        world.put(name, settings=own[name], pod=env_from(*uses[name]), replicas=rng.choice([2, 4, 8]))
    take_over()
    world.run(5)
    ended, asked = 0, set()
    for step in range(400):
        if step < 12 and rng.random() < 0.4:
            world.edit(rng.choice(maps), {"a": str(step)})
        if step < 12 and rng.random() < 0.2:
            asked.add(name := rng.choice(list(fleet)))
            world.put(name, settings=own[name] | {"restart-requested-at": format_exact(world.now)})
        if rng.random() < 0.1:
            take_over()
        for name in started(world)[ended:]:
            ended += 1
            if step < 12 and rng.random() < 0.3:
                world.put(name, status=STUCK)
            else:
                world.finish(name)
        if step == 12:
            world.run(1300)
        for name, record in world.records.items() if step >= 12 else ():
            if record.outcome == "failed" and not record.changed:
                world.edit(uses[name][0], {"a": f"cure {step}"})
        rolling = {name for name, record in world.records.items() if record.outcome == "rolling"}
        rolling -= set(started(world)[:ended]) - {n for n in fleet if world.states[n].get("status")}
        before = len(world.starts)
        world.run(20 if step < 60 else 300)
        for name in started(world)[before:]:
            lower = [
                n
                for n in rolling
                if fleet[n] is not None and fleet[n] < (fleet[name] or 0) and world.records[n].outcome == "rolling"
            ]
            assert not [n for n in lower if world.records[n].restarted < world.records[name].restarted], "out of order"
        if step > 14 and all(world.reason(name) == "NotDue" and not world.records[name].changed for name in fleet):
            break
    assert {name: world.reason(name) for name in fleet} == dict.fromkeys(fleet, "NotDue")
    finish_all(world)
    assert all(world.records[name].restarted > NOON for name in asked)


def test_a_held_lower_wave_holds_the_higher_whatever_the_jitter():
    low, high = sorted(["one", "two"], key=lambda name: share(workload(name)))
    world = Scripted(cron="0 13 * * *", jitter="10m")
    world.put(low, settings={"wave": "1"}, spec={"paused": True})
    world.put(high, settings={"wave": "2"})
    world.run(4 * HOUR)
    assert [(name, format_instant(when)) for name, when in world.starts] == []


def test_plan_knows_that_a_lower_wave_will_be_held():
    world = Scripted(cron="0 13 * * *")
    world.put("db", settings={"wave": "1"}, spec={"strategy": {"type": "Recreate"}})
    world.put("app", settings={"wave": "2"})
    world.run(1)
    foreseen = plan(world.engine.snapshot(), world.now, world.now + 3 * DAY)
    world.run(3 * DAY)
    assert [each.workload.name for each in foreseen.restarts] == started(world)


def test_a_cron_time_that_a_lower_wave_never_owed_holds_nobody():
    world = Scripted(cron="0 13 * * *")
    world.put("db", settings={"wave": "1", "windows": "Sat"})
    world.put("app", settings={"wave": "2"})
    world.run(3 * HOUR)
    assert (started(world), world.topics.count("Missed")) == (["app"], 0)


@pytest.mark.parametrize("edit", ["suspension lifted", "interval shortened"])
def test_waves_keep_their_order_when_new_settings_are_gone_by_in_slices(edit):
    lifted = edit == "suspension lifted"
    world = Scripted(cron="0 13 * * *", suspend=True) if lifted else Scripted(interval="1d")
    world.put("db", settings={"wave": "-1"})
    for n in range(20):
        world.put(f"idle{n}", settings={"interval": "30d"})
    world.put("app", settings={} if lifted else {"wave": "2"})
    world.run(HOUR + 60)
    world.config["defaults"] = {"cron": "0 13 * * *"} if lifted else {"interval": "1h"}
    world.engine.retune(settings(world.config))
    for _ in range(200):  # As TimeTicker._turn does, with a slice that has room for one decision.
        world.engine.advance(world.now, iter([True, False]).__next__)
        while job := world.engine.next_job(world.now, lambda _: True):
            world.do(job)
    assert started(world) == ["db"]
