"""Waves in the simulator."""

import random

import pytest

from tests.sim.model.data import NEVER_READY
from tests.sim.script import ALL_AT_ONCE, METHODS, Simulator
from tests.support.states import DAY, HOUR, workload
from ticker.core.decide.calendar import share
from ticker.core.views.plan import plan

WAVES = {"db": "1", "proxy": "2", "app": "3"}


def simulator(cap=4, **defaults):
    return Simulator(limits={"maxConcurrentRollouts": cap, "rolloutTimeout": "600s"}, **defaults)


def waves(sim, members=WAVES, takes=30, **options):
    """Each rollout `takes` that long, in three steps."""
    workloads = [
        sim.add(name, settings={"wave": wave} if wave else {}, ready_after=takes / 3, **options)
        for name, wave in members.items()
    ]
    sim.run(1)
    return workloads


def run_with_failovers(sim, rounds, takes):
    for _ in range(rounds):
        sim.run(0.7 * takes)
        sim.fail_over()
        sim.run(0.3 * takes)


def together(sim, takes=30):
    """The names of those whose rollouts overlapped, in the order that they ran."""
    groups, ends = [], 0
    for name, start in sim.starts:
        if start >= ends - 0.01:
            groups.append([])
        groups[-1].append(name)
        ends = start + takes
    return [sorted(group) for group in groups]


@pytest.mark.parametrize("cap", [1, 4])
@pytest.mark.parametrize("jitter", ["0s", "3m", "7m", "9m"])
def test_one_cron_time_goes_in_order_whatever_the_jitter_and_however_long_it_takes(jitter, cap):
    sim = simulator(cap, cron="0 13 * * *", jitter=jitter, startingDeadline="10m")
    waves(sim, takes=1500)
    sim.run(HOUR - 2)
    sim.run_until(lambda: sim.starts)
    foreseen = plan(sim.engine.snapshot(), sim.now, sim.now + DAY / 2, 1500)
    run_with_failovers(sim, 4, 1500)
    assert together(sim, 1500) == [["db"], ["proxy"], ["app"]]
    assert ([each.workload.name for each in foreseen.restarts], foreseen.missed) == (["proxy", "app"], [])
    assert "Missed" not in sim.topics
    assert any("It waits for the restart of db of wave 1." in message for message in sim.messages)


@pytest.mark.parametrize("outage", [False, True])
def test_a_wave_that_is_stuck_uses_up_the_deadline_and_so_does_an_outage(outage):
    sim = simulator(cron="0 13 * * *", startingDeadline="10m")
    db, *_ = waves(sim)
    db.fault = None if outage else NEVER_READY
    sim.run(HOUR)
    if outage:
        sim.fail_over(down_for=5 * HOUR)
    sim.run(HOUR)
    assert (sim.started, sim.topics.count("Missed")) == (["db"], 2)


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
    sim = simulator(interval="1h")
    sim.add("lower", **lower)
    web = sim.add("web", settings={"wave": "1"})
    sim.run(HOUR + 1)
    assert (sim.reason(web) == "WaitingForWave", bool(web.starts)) == (waits, not waits)


def test_one_that_sets_none_counts_as_zero():
    sim = simulator(interval="1h")
    waves(sim, {"db": "-1", "plain": None, "app": "1"})
    sim.run(HOUR)
    run_with_failovers(sim, 6, 30)
    assert together(sim) == [["db"], ["app", "plain"]]


def test_requests_that_arrive_in_the_wrong_order_run_in_the_right_one():
    sim = simulator()
    workloads = waves(sim)
    asked = sim.now
    for each in reversed(workloads):
        each.request(asked)
        sim.run(0.3)
    run_with_failovers(sim, 10, 30)
    assert together(sim) == [["db"], ["proxy"], ["app"]]


def test_a_changes_canary_comes_from_the_lowest_wave_though_that_settles_last():
    sim = simulator(restartOn="configmaps")
    for each in waves(sim, {"a": "2", "b": "2", "y": "1", "z": "1"}, uses=["app"])[2:]:
        each.annotate(settle_time="1m")
    sim.edit("app", "second")
    sim.run(61)
    run_with_failovers(sim, 4, 90)
    first, second, rest = together(sim)
    assert (sorted(first + second), rest) == (["y", "z"], ["a", "b"])


def test_a_lower_wave_is_waited_for_while_a_write_to_it_is_out():
    sim = simulator(cron="0 13 * * *")
    db, _ = waves(sim, {"db": "1", "app": "2"})
    sim.run(HOUR - 2)
    db.annotate(resync_interval="1h")
    sim.stall(0)
    slow = sim.ticker.next_job()
    sim.run(5)
    assert sim.started == []
    sim.ticker.carry_out(slow)
    sim.run(1)
    assert sim.started == ["db"]


class Tangle:
    """A namespace whose workloads share waves, ConfigMaps and a budget at random."""

    MAPS = ("m0", "m1", "m2")

    def __init__(self, rng):
        limits = {
            "maxConcurrentRollouts": rng.randint(1, 4),
            "maxConcurrentRolloutsPerNamespace": rng.randint(1, 3),
            "maxFailedRollouts": rng.randint(1, 3),
            "rolloutTimeout": "30s",
        }
        self.sim = Simulator(limits=limits, restartOn="configmaps")
        self.waves = {}
        for n in range(rng.randint(2, 9)):
            wave = rng.choice([None, -1, 0, 1, 1, 2])
            own = {"settle-time": f"{rng.choice([1, 10, 40])}s", "method": rng.choice(METHODS)}
            own |= {} if wave is None else {"wave": str(wave)}
            uses = rng.sample(self.MAPS, rng.randint(1, 2))
            member = self.sim.add(f"w{n}", replicas=rng.choice([2, 4]), uses=uses, settings=own, spec=ALL_AT_ONCE)
            self.waves[member] = wave
        covered = rng.sample([each.name for each in self.waves], rng.randint(1, len(self.waves)))
        self.sim.cluster.add_budget("shop", rng.randint(2, 3), covered, always_allows_unready=True)
        self.sim.journal.listen("restart", self._check_order)
        self.sim.run(5)

    def _check_order(self, starting, cause, stamps, sent):
        """A repair takes no ready pod and an eviction that resumes has begun, so only a rollout is held to this."""
        for other, wave in self.waves.items():
            if stamps and wave is not None and wave < (self.waves[starting] or 0):
                rolling = len({pod.revision for pod in other.pods}) > 1 and other.starts[-1] > self.sim.now - 2
                assert not rolling, f"{starting} starts beside {other}, of a lower wave"


@pytest.mark.parametrize("seed", range(40))
def test_waves_canaries_budgets_and_caps_never_deadlock(seed):
    """Some values are bad, and a good one follows each. Then all must end, in the order of the waves."""
    rng = random.Random(seed)
    tangle = Tangle(rng)
    sim, asked = tangle.sim, {}
    for step in range(12):
        if rng.random() < 0.4:
            is_bad = rng.random() < 0.3
            sim.edit(rng.choice(Tangle.MAPS), f"{NEVER_READY if is_bad else 'good'} {step}")
        if rng.random() < 0.2:
            member = rng.choice(list(tangle.waves))
            member.request()
            asked[member] = sim.now
        if rng.random() < 0.1:
            sim.fail_over()
        sim.run(20)
    for value in list(sim.cluster.config_maps.values()):
        if value.fault:
            sim.edit(value.name, "mended")
    for member in tangle.waves:
        if sum(not pod.ready for pod in member.evictions[-3:]) == 3 and not all(pod.ready for pod in member.pods):
            member.request()  # Three repairs in a row that have not helped leave the next to a request.
    sim.run(3 * HOUR)
    for member in tangle.waves:
        assert sim.reason(member) == "NotDue"
        assert all(member.runs(sim.cluster.config_maps["shop", name].data["value"], name) for name in member.needs)
    assert all(pod.created >= time for member, time in asked.items() for pod in member.pods)


def test_a_held_lower_wave_holds_the_higher_whatever_the_jitter():
    low, high = sorted(["one", "two"], key=lambda name: share(workload(name)))
    sim = simulator(cron="0 13 * * *", jitter="10m")
    sim.add(low, settings={"wave": "1"}, spec={"paused": True})
    sim.add(high, settings={"wave": "2"})
    sim.run(4 * HOUR)
    assert sim.starts == []


def test_plan_knows_that_a_lower_wave_will_be_held():
    sim = simulator(cron="0 13 * * *")
    sim.add("db", settings={"wave": "1"}, spec={"strategy": {"type": "Recreate"}})
    sim.add("app", settings={"wave": "2"})
    sim.run(1)
    foreseen = plan(sim.engine.snapshot(), sim.now, sim.now + 3 * DAY)
    sim.run(3 * DAY)
    assert [each.workload.name for each in foreseen.restarts] == sim.started


def test_a_cron_time_that_a_lower_wave_never_owed_holds_nobody():
    sim = simulator(cron="0 13 * * *")
    sim.add("db", settings={"wave": "1", "windows": "Sat"})
    sim.add("app", settings={"wave": "2"})
    sim.run(3 * HOUR)
    assert (sim.started, sim.topics.count("Missed")) == (["app"], 0)


@pytest.mark.parametrize("edit", ["suspension lifted", "interval shortened"])
def test_waves_keep_their_order_when_new_settings_are_gone_by_in_slices(edit):
    lifted = edit == "suspension lifted"
    sim = simulator(cron="0 13 * * *", suspend=True) if lifted else simulator(interval="1d")
    sim.add("db", settings={"wave": "-1"})
    for n in range(20):
        sim.add(f"idle{n}", settings={"interval": "30d"})
    sim.add("app", settings={} if lifted else {"wave": "2"})
    sim.run(HOUR + 60)
    sim.configure(defaults={"suspend": None} if lifted else {"interval": "1h"})
    for _ in range(200):  # As TimeTicker._turn does, with a slice that has room for one decision.
        sim.engine.advance(sim.now, iter([True, False]).__next__)
        while job := sim.engine.next_job(sim.now, lambda _: True):
            sim.ticker.carry_out(job)
    assert sim.started == ["db"]
