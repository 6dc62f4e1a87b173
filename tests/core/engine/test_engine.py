"""What one tenant, or a clock that jumps, can and cannot do to the engine."""

import gc

import pytest
from msgspec.structs import replace

from tests.support.states import DAY, HOUR, NOON, answer, budget, quota, settings, stored, tracked, workload
from ticker.core.engine.engine import Engine
from ticker.core.engine.jobs import Conflict, Done, Failed, Look, Write
from ticker.core.policy.keys import Freeze
from ticker.core.values.durations import NEVER

CONFIG = {"defaults": {"interval": "1h"}, "limits": {"maxConcurrentRollouts": 2}}


def recorded(name, namespace, *, clock=NOON - HOUR, version=1, **fields):
    subject = workload(name, namespace, version=version)
    return replace(subject, record=stored(subject.uid, serial=version, revision="1", clock=clock, **fields))


def forged(name, now, version):
    subject = recorded(name, "tenant", clock=now, version=version, outcome="rolling", restarted=now)
    return replace(subject, pods=replace(subject.pods, observed=False))


def leading(*workloads):
    engine = Engine()
    engine.retune(settings(CONFIG))
    for subject in workloads:
        engine.observe(subject, NOON)
    engine.lead(True)
    return engine


def jobs(engine, now):
    engine.advance(now)
    found = []
    while job := engine.next_job(now, lambda _: True):
        if isinstance(job, Look):
            engine.conclude(job, answer(job), now)
            engine.advance(now)
        else:
            found.append(job)
    return found


def restarts(engine, now):
    return [job.workload.uid for job in jobs(engine, now) if isinstance(job, Write) and job.cause]


def test_forged_rollouts_take_no_slot_from_a_running_leader():
    engine = leading(recorded("web", "shop", clock=NOON))
    jobs(engine, NOON)
    for n in range(5):
        engine.observe(forged(f"w{n}", NOON + HOUR, 1), NOON + HOUR)
    assert restarts(engine, NOON + HOUR) == ["shop/web"]


def test_forged_rollouts_found_at_a_takeover_cannot_be_kept_alive():
    engine = leading(recorded("web", "shop"), forged("a", NOON, 1), forged("b", NOON, 1))
    assert restarts(engine, NOON) == []
    for name in "ab":
        engine.observe(forged(name, NOON + 60, 2), NOON + 60)
    assert restarts(engine, NOON + 60) == ["shop/web"]


def test_an_outcome_that_cannot_be_written_frees_its_slot():
    for failure in (Failed("denied"), Conflict(forged("a", NOON, 1))):
        engine = leading(recorded("web", "shop", clock=NOON), forged("a", NOON, 1), forged("b", NOON + 50 * 60, 1))
        engine.observe(forged("b", NOON, 2), NOON)
        engine.lead(True)
        jobs(engine, NOON)
        started = []
        for _ in range(6):
            for job in jobs(engine, NOON + HOUR):
                started += [job.workload.uid] * bool(job.cause)
                engine.conclude(job, Done() if job.cause else failure, NOON + HOUR)
        assert started == ["shop/web"]


def test_a_restart_whose_reply_was_lost_keeps_its_slot_for_a_bounded_time():
    engine = leading(*(recorded("app", f"hung-{n}") for n in "ab"), recorded("web", "shop", clock=NOON - HOUR + 1))
    now, tries = NOON, 0
    while not (batch := jobs(engine, now)) or batch[0].workload.namespace != "shop":
        for job in batch:
            engine.conclude(job, Failed("no answer", uncertain=True), now)
        now, tries = now + 1, tries + len(batch)
    assert tries == 6
    assert 30 <= now - NOON <= 40


def test_a_wall_clock_that_jumps_restarts_nothing_twice():
    engine = leading(recorded("web", "shop", clock=NOON))
    (write,) = jobs(engine, NOON + 30 * DAY)
    done = replace(workload(revision=2, stamp=write.record.rollout.stamp, version=2), record=write.record)
    engine.conclude(write, Done(done), NOON + 30 * DAY)
    engine.step_clock(NOON + 60)
    assert restarts(engine, NOON + 60) == []
    assert tracked(engine, "shop/web").due == NOON + 60 + HOUR


def test_a_request_made_while_opted_out_is_ignored():
    engine = leading()
    jobs(engine, NOON)
    asked = workload(settings={"restart-requested-at": "2027-01-04T12:00:00Z"})
    engine.observe(replace(asked, record=recorded("web", "shop", clock=NOON).record), NOON + 5)
    assert restarts(engine, NOON + 5) == []
    assert [notice.topic for notice in engine.take_notices()] == ["RequestIgnored"]


def test_a_missed_slot_says_what_held_it():
    engine = leading(workload(settings={"cron": "30 12 * * *"}, spec={"paused": True}))
    for now in (NOON, NOON + 1800, NOON + 2 * HOUR):
        engine.advance(now)
    notices = engine.take_notices()
    assert [notice.topic for notice in notices] == ["ClockStarted", "Paused", "Missed"]
    assert notices[-1].message.endswith("It was held by Paused.")


def test_a_hold_that_ends_with_nothing_due_is_followed_by_the_reason_that_stands():
    engine = leading(recorded("web", "shop", clock=NOON))
    record = tracked(engine, "shop/web").record
    states = [{"settings": {"jiter": "1m"}}, {"labels": {"ticker.io/suspend": "true"}}, {}, {"replicas": 2}]
    for version, state in enumerate(states, 2):
        engine.observe(replace(workload(version=version, **state), record=record), NOON)
        engine.advance(NOON)
    assert [notice.topic for notice in engine.take_notices()] == ["InvalidSetting", "Suspended", "NotDue"]


def landed(engine, write, now):
    """The server's answer: for a stamp, with a rollout that has begun."""
    old = write.workload
    new = replace(old, version=old.version + 1, record=write.record)
    if write.cause:
        pods = replace(old.pods, rolling=True, complete=False)
        new = replace(new, revision=str(int(old.revision) + 1), stamp=write.record.rollout.stamp, pods=pods)
    engine.conclude(write, Done(new), now)


def work(engine, now):
    """Lands every write, and returns the names that were restarted."""
    started = []
    while batch := jobs(engine, now):
        for write in batch:
            started += [write.workload.name] * bool(write.cause)
            landed(engine, write, now)
    return started


@pytest.mark.parametrize("step", [-120, -30 * DAY, -30, 2 * HOUR, 30 * DAY])
@pytest.mark.parametrize("failover", [False, True])
def test_a_clock_step_frees_no_slot(step, failover):
    engine = leading(*(recorded(name, "shop", clock=NOON - HOUR - 600) for name in "abc"))
    assert work(engine, NOON) == ["a", "b"]
    engine.step_clock(NOON + step)
    if failover:
        engine.lead(True)
    asked = workload("c", settings={"restart-requested-at": "2026-01-01T00:00:00Z"}, version=9)
    engine.observe(replace(asked, record=tracked(engine, "shop/c").workload.record), NOON + step)
    assert work(engine, NOON + step) == work(engine, NOON + step + 1700) == []
    assert sorted(engine.snapshot().slots.in_flight) == ["shop/a", "shop/b"]
    assert work(engine, NOON + step + 1840) == ["c"]


def test_a_cron_time_is_not_served_again_after_the_clock_steps_back_over_it():
    engine = leading(workload(settings={"cron": "0 13 * * *"}))
    assert work(engine, NOON) + work(engine, NOON + HOUR) == ["web"]
    engine.step_clock(NOON + HOUR - 120)
    work(engine, NOON + HOUR - 120)
    assert tracked(engine, "shop/web").due == NOON + HOUR + DAY


def test_an_answer_of_404_removes_nothing():
    engine = leading(recorded("web", "shop"))
    (write,) = jobs(engine, NOON)
    engine.conclude(write, Conflict(None), NOON)
    assert (restarts(engine, NOON), restarts(engine, NOON + 1)) == ([], ["shop/web"])


def test_what_is_due_goes_before_bookkeeping():
    engine = leading(*(workload(f"w{n}") for n in range(3000)), workload("sync", settings={"resync-interval": "1m"}))
    engine.advance(NOON)
    first = engine.next_job(NOON, lambda _: True)
    assert first.workload.name == "sync"
    landed(engine, first, NOON)
    engine.advance(NOON + 60)
    assert engine.next_job(NOON + 60, lambda _: True, spare=False).workload.name == "sync"
    assert engine.next_job(NOON + 60, lambda _: True, spare=False) is None


def test_namespaces_that_come_and_go_leave_nothing_behind():
    def churn(numbers):
        for n in numbers:
            engine.set_budget(budget({}, namespace=f"n{n}"))
            engine.set_quota(quota({"pods": "9"}, {}, f"n{n}"))
            for subject in (
                recorded("held", f"n{n}"),
                replace(recorded("web", f"n{n}"), pods=workload(replicas=1).pods),
            ):
                engine.observe(subject, NOON)
            for job in jobs(engine, NOON):
                engine.conclude(job, Failed("denied"), NOON)
            for name in ("held", "web"):
                engine.forget(f"n{n}/{name}", NOON)
            engine.set_budget(f"n{n}/guard")
            engine.set_quota(f"n{n}/team")
        engine.advance(NOON + DAY)
        engine.next_wake()
        engine.take_notices()
        found, seen = [engine], {}
        while found:
            if id(each := found.pop()) not in seen and not callable(each):
                seen[id(each)] = each
                found += gc.get_referents(each)
        return sum(len(each) for each in seen.values() if isinstance(each, dict | set | list))

    engine = leading()
    jobs(engine, NOON)
    assert churn(range(5)) + 20 > churn(range(5, 300))


def test_a_flood_of_resyncs_leaves_bookkeeping_a_share():
    flood = [workload(f"w{n}", "loud", settings={"resync-interval": "1m"}) for n in range(50)]
    engine = leading(*flood)
    work(engine, NOON)
    engine.observe(workload("new"), NOON + 60)
    engine.advance(NOON + 60)
    assert "new" in [engine.next_job(NOON + 60, lambda _: True, spare=False).workload.name for _ in range(5)]


def test_an_emergency_stop_takes_hold_once_no_earlier_stamp_can_land():
    engine = leading(recorded("web", "shop"))
    (write,) = jobs(engine, NOON)
    engine.retune(replace(settings(CONFIG, stop=Freeze(0, NEVER, "now")), stop_version=7))
    assert engine.pulse().stop == 0
    engine.conclude(write, Failed("gateway timeout", uncertain=True), NOON)
    assert (restarts(engine, NOON + 34), engine.pulse().stop) == ([], 0)
    assert (restarts(engine, NOON + 35), engine.pulse().stop) == ([], 7)
