"""What one tenant, or a clock that jumps, can and cannot do to the engine."""

from msgspec.structs import replace

from tests.support.states import DAY, HOUR, NOON, settings, workload
from ticker.core.engine import Engine
from ticker.core.record import Outcome, Record
from ticker.core.results import Conflict, Done, Failed, conclude

CONFIG = {"defaults": {"interval": "1h"}, "limits": {"maxConcurrentRollouts": 2}}


def recorded(name, namespace, *, clock=NOON - HOUR, version=1, **fields):
    subject = workload(name, namespace, version=version)
    return replace(subject, record=Record(subject.uid, serial=version, revision="1", clock=clock, **fields))


def forged(name, now, version):
    subject = recorded(name, "tenant", clock=now, version=version, outcome=Outcome.ROLLING, restarted=now)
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
    return list(iter(lambda: engine.next_job(now, lambda _: True), None))


def restarts(engine, now):
    return [job.workload.uid for job in jobs(engine, now) if job.cause]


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
                conclude(engine, job, Done() if job.cause else failure, NOON + HOUR)
        assert started == ["shop/web"]


def test_a_restart_whose_reply_was_lost_keeps_its_slot_for_a_bounded_time():
    engine = leading(*(recorded(name, "hung") for name in "ab"), recorded("web", "shop", clock=NOON - HOUR + 1))
    now, tries = NOON, 0
    while not (batch := jobs(engine, now)) or batch[0].workload.namespace == "hung":
        for job in batch:
            conclude(engine, job, Failed("no answer", uncertain=True), now)
        now, tries = now + 1, tries + len(batch)
    assert tries == 6
    assert 30 <= now - NOON <= 40


def test_a_wall_clock_that_jumps_restarts_nothing_twice():
    engine = leading(recorded("web", "shop", clock=NOON))
    (write,) = jobs(engine, NOON + 30 * DAY)
    done = replace(workload(revision=2, stamp=write.record.stamp, version=2), record=write.record)
    conclude(engine, write, Done(done), NOON + 30 * DAY)
    engine.touch(engine.entries)
    assert restarts(engine, NOON + 60) == []
    assert engine.entries["shop/web"].due == NOON + 60 + HOUR


def test_a_request_made_while_opted_out_is_ignored():
    engine = leading()
    jobs(engine, NOON)
    asked = workload(settings={"restart-requested-at": "2027-01-04T12:00:00Z"})
    engine.observe(replace(asked, record=recorded("web", "shop", clock=NOON).record), NOON + 5)
    assert restarts(engine, NOON + 5) == []
    assert [notice.topic for notice in engine.notices] == ["RequestIgnored"]


def test_a_missed_slot_says_what_held_it():
    engine = leading(workload(settings={"cron": "30 12 * * *"}, spec={"paused": True}))
    for now in (NOON, NOON + 1800, NOON + 2 * HOUR):
        engine.advance(now)
    assert [notice.topic for notice in engine.notices] == ["ClockStarted", "Paused", "Missed"]
    assert engine.notices[-1].message.endswith("It was held by Paused.")


def test_a_hold_that_ends_with_nothing_due_is_followed_by_the_reason_that_stands():
    engine = leading(recorded("web", "shop", clock=NOON))
    record = engine.entries["shop/web"].record
    states = [{"settings": {"jiter": "1m"}}, {"labels": {"ticker.io/suspend": "true"}}, {}, {"replicas": 2}]
    for version, state in enumerate(states, 2):
        engine.observe(replace(workload(version=version, **state), record=record), NOON)
        engine.advance(NOON)
    assert [notice.topic for notice in engine.notices] == ["InvalidSetting", "Suspended", "NotDue"]
