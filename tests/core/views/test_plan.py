"""`plan`, `status` and Flipper statuses say what the engine then does."""

import heapq
import random

import pytest
from msgspec.structs import replace

from tests.support.states import DAY, HOUR, NOON, answer, budget, settings, workload
from ticker.core.engine.engine import Engine
from ticker.core.engine.jobs import Done, Write
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_instant
from ticker.core.views.flipper_status import tally
from ticker.core.views.plan import plan
from ticker.core.views.status import instant_or_none, snapshots, survey


def by_the_engine(loaded, workloads, budgets, end, rollout_time):
    """The restarts and missed cron times of a real engine, whose every write lands and every rollout succeeds."""
    engine, now, finishing, restarts, missed = Engine(), NOON, [], [], []
    engine.retune(loaded)
    for body in budgets:
        engine.set_budget(body)
    for each in workloads:
        engine.observe(each, now)
    engine.lead(True)
    latest = {each.uid: each for each in workloads}

    def store(uid, **changes):
        latest[uid] = replace(latest[uid], version=latest[uid].version + 1, **changes)
        return latest[uid]

    while now < end:
        while finishing and finishing[0][0] <= now:
            uid = heapq.heappop(finishing)[1]
            engine.observe(store(uid, pods=replace(latest[uid].pods, rolling=False, complete=True)), now)
        while not engine.advance(now) and (job := engine.next_job(now, lambda _: True)):
            old = job.workload
            if not isinstance(job, Write):
                engine.conclude(job, answer(job), now)
                continue
            if job.cause:
                restarts.append((now, old.uid))
                pods = replace(old.pods, rolling=True, complete=False)
                store(old.uid, stamp=job.record.stamp, revision=old.revision_after(old.revision), pods=pods)
                heapq.heappush(finishing, (now + rollout_time, old.uid))
            engine.conclude(job, Done(store(old.uid, record=job.record)), now)
        missed += [
            (now, f"{n.subject.namespace}/{n.subject.name}") for n in engine.take_notices() if n.topic == "Missed"
        ]
        now = min(engine.next_wake(), finishing[0][0] if finishing else NEVER)
    return restarts, missed


def fleet(rng):
    start = NOON + rng.randint(1, 100) * HOUR
    config = {
        "defaults": {"interval": "24h", "timezone": rng.choice(["UTC", "Asia/Kolkata"])},
        "freezes": [{"from": format_instant(start), "until": format_instant(start + rng.randint(1, 30) * HOUR)}],
        "limits": {
            "maxConcurrentRollouts": rng.randint(1, 4),
            "maxConcurrentRolloutsPerNamespace": rng.choice([None, 1, 2]),
        },
    }
    own = [
        {},
        {"interval": "7h", "jitter": "1h"},
        {"interval": "5h", "windows": "Mon-Fri 02:00-02:30"},
        {"cron": "0 3 * * *", "starting-deadline": "20m"},
        {"cron": "0 */6 * * *", "jitter": "10m"},
        {"interval": "never"},
    ]
    states = [
        *[{}] * 6,
        {"replicas": 1},
        {"spec": {"paused": True}},
        {"spec": {"strategy": {"type": "Recreate"}}},
        {"labels": {"ticker.io/suspend": "20270106T000000Z"}},
    ]
    workloads = [
        workload(f"w{n}", rng.choice("abc"), settings=rng.choice(own), **rng.choice(states)) for n in range(16)
    ]
    flippers = [(namespace, "all", {}) for namespace in "abc"]
    return (
        settings(config, flippers),
        workloads,
        [budget({"matchLabels": {"app": "w1"}}, namespace="a"), budget({}, allowed=1, namespace="b")],
    )


@pytest.mark.parametrize("seed", range(25))
def test_the_plan_is_what_the_engine_does(seed):
    rng = random.Random(seed)
    (loaded, workloads, budgets), rollout_time, end = fleet(rng), rng.choice([7, 301, 1213]), NOON + 7 * DAY
    restarts, missed = by_the_engine(loaded, workloads, budgets, end, rollout_time)
    planned = plan(snapshots(loaded, workloads, budgets, NOON)[""], NOON, end, rollout_time)
    assert len(restarts) > 20
    assert sorted((each.time, each.workload.uid) for each in planned.restarts) == sorted(restarts)
    # The plan stops following a workload once it is held for good.
    followed = sorted(each for each in missed if each[1] not in planned.held)
    assert sorted((p.time, p.workload.uid) for p in planned.missed if p.workload.uid not in planned.held) == followed


@pytest.mark.parametrize("seed", range(25))
def test_a_flippers_next_restart_is_the_first_that_status_shows(seed):
    snapshot = snapshots(*fleet(random.Random(seed)), NOON)[""]
    rows, tallies = list(survey(snapshot, NOON)), tally(snapshot, NOON)
    for namespace in "abc":
        first = min((row.next_restart for row in rows if row.workload.namespace == namespace), default=NEVER)
        assert tallies[f"{namespace}/all"].next_restart == instant_or_none(first)
