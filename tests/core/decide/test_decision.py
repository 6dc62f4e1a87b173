import json

import pytest
from msgspec.structs import replace

from tests.support.states import DAY, HOUR, NOON, at, budget, decided, progressing, stored, workload
from ticker.core.decide import calendar, following, reverts, transitions, triggers
from ticker.core.decide.case import Attempt, Surroundings
from ticker.core.decide.methods import progress
from ticker.core.decide.triggers import TRIGGERS
from ticker.core.decide.triggers.request import RequestTrigger
from ticker.core.objects.budgets import Budgets
from ticker.core.objects.record import Reverts
from ticker.core.objects.record_format import decode_record, encode_record
from ticker.core.values.reasons import Reason

HOURLY = {"defaults": {"interval": "1h"}}
NIGHTLY = {"defaults": {"cron": "0 3 * * *"}}
RECREATE = {"strategy": {"type": "Recreate"}}


def rolling_update(**fields):
    return {"strategy": {"rollingUpdate": fields}}


def topics(decision):
    return [notice.topic for notice in decision.notices]


def stamp(subject, now, config=HOURLY, record=None, trigger=TRIGGERS[1]):
    case = decided(subject, now, config, record=record, since=None if record else NOON).case
    return transitions.started(replace(case, attempt=Attempt(trigger.name)), trigger)


def rehearsed(subject, record):
    return progress.rehearsed(replace(decided(subject, record.restart.began).case, record=record))


@pytest.mark.parametrize(
    ("state", "reason"),
    [
        ({}, "Due"),
        ({"labels": {"ticker.io/suspend": "true"}}, "Suspended"),
        ({"labels": {"ticker.io/suspend": "20270104T130001Z"}}, "Suspended"),
        ({"labels": {"ticker.io/suspend": "20270104T130000Z"}}, "Due"),
        ({"settings": {"windows": "Mon 12:00-13:00"}}, "OutsideWindow"),
        ({"settings": {"windows": "Mon 13:00-14:00"}}, "Due"),
        ({"settings": {"jiter": "1m"}}, "InvalidSetting"),
        ({"spec": {"paused": True}}, "Paused"),
        ({"replicas": 0}, "ScaledToZero"),
        ({"status": {"observedGeneration": 0}}, "RolloutInProgress"),
        ({"status": {"updatedReplicas": 3}}, "RolloutInProgress"),
        (
            {"status": {"availableReplicas": 3, **progressing("ReplicaSetUpdated", "2027-01-04T11:00:00")}},
            "RolloutInProgress",
        ),
        (
            {"status": {"updatedReplicas": 1, **progressing("ProgressDeadlineExceeded", "2027-01-04T11:00:00")}},
            "RolloutFailed",
        ),
        ({"status": progressing("ProgressDeadlineExceeded", "2027-01-04T11:00:00")}, "Due"),
        ({"status": {"availableReplicas": 3}}, "Due"),
        ({"status": {"availableReplicas": 2}}, "Unhealthy"),
        ({"status": {"availableReplicas": 0}, "settings": {"require-healthy": "false"}}, "Due"),
        ({"replicas": 3, "status": {"availableReplicas": 2}}, "Unhealthy"),
        ({"replicas": 1}, "Due"),
        ({"spec": RECREATE}, "WouldCauseDowntime"),
        ({"spec": RECREATE, "settings": {"allow-downtime": "true"}}, "Due"),
        ({"replicas": 1, "spec": rolling_update(maxUnavailable=1, maxSurge=0)}, "WouldCauseDowntime"),
        ({"replicas": 1, "spec": rolling_update(maxUnavailable=1, maxSurge=1)}, "WouldCauseDowntime"),
        ({"replicas": 1, "spec": rolling_update(maxUnavailable="25%", maxSurge=0)}, "WouldCauseDowntime"),
        ({"spec": rolling_update(maxUnavailable="99%")}, "Due"),
        ({"spec": rolling_update(maxUnavailable="100%")}, "WouldCauseDowntime"),
        ({"kind": "sts"}, "Due"),
        ({"kind": "sts", "replicas": 1}, "WouldCauseDowntime"),
        (
            {
                "kind": "sts",
                "replicas": 2,
                "status": {"availableReplicas": 1},
                "spec": {"podManagementPolicy": "Parallel"},
                "settings": {"require-healthy": "false"},
            },
            "WouldCauseDowntime",
        ),
        ({"kind": "sts", "spec": {"updateStrategy": {"type": "OnDelete"}}}, "UnsupportedStrategy"),
        ({"kind": "sts", "spec": {"updateStrategy": {"rollingUpdate": {"partition": 2}}}}, "UnsupportedStrategy"),
        ({"kind": "sts", "status": {"updateRevision": "b", "currentRevision": "a"}}, "RolloutInProgress"),
        ({"kind": "sts", "status": {"availableReplicas": 3}}, "Unhealthy"),
        ({"kind": "sts", "status": {"availableReplicas": 3}, "settings": {"require-healthy": "no"}}, "Unhealthy"),
        ({"kind": "sts", "status": {"availableReplicas": 3}, "spec": {"podManagementPolicy": "Parallel"}}, "Unhealthy"),
        ({"kind": "ds", "status": {"numberAvailable": 3}}, "Unhealthy"),
        (
            {
                "kind": "ds",
                "status": {"numberAvailable": 3},
                "spec": {"updateStrategy": {"rollingUpdate": {"maxUnavailable": 2}}},
            },
            "Due",
        ),
        ({"kind": "ds"}, "Due"),
        ({"kind": "ds", "replicas": 0}, "ScaledToZero"),
        (
            {"kind": "ds", "spec": {"updateStrategy": {"rollingUpdate": {"maxUnavailable": "76%"}}}},
            "WouldCauseDowntime",
        ),
        ({"kind": "ds", "spec": {"updateStrategy": {"type": "OnDelete"}}}, "UnsupportedStrategy"),
        ({"kind": "ds", "status": {"numberAvailable": 2}}, "Unhealthy"),
    ],
)
def test_gates(state, reason):
    subject = workload(**state)
    record = stored(subject.uid, revision=subject.revision, clock=NOON)
    decision = decided(subject, NOON + HOUR, HOURLY, record=record)
    assert decision.reason == reason
    if reason == "WouldCauseDowntime":
        assert "allowDowntime" in decision.hold.message


@pytest.mark.parametrize(
    ("state", "guard", "reason"),
    [
        ({}, budget({"matchLabels": {"app": "web"}}), "DisruptionBudget"),
        ({}, budget({}), "DisruptionBudget"),
        ({}, budget({"matchExpressions": [{"key": "app", "operator": "Exists"}]}), "DisruptionBudget"),
        ({}, budget({}, allowed=1, observed=0), "DisruptionBudget"),
        (
            {"spec": RECREATE, "settings": {"allow-downtime": "true", "require-healthy": "no"}},
            budget({}),
            "DisruptionBudget",
        ),
        ({}, budget({}, allowed=1), "Due"),
        ({}, budget(None), "Due"),
        ({}, budget({}, namespace="bank"), "Due"),
        ({}, budget({"matchLabels": {"app": "web", "tier": "1"}}), "Due"),
        ({"replicas": 3}, budget({}), "Due"),
    ],
)
def test_a_budget_holds_a_restart_that_can_lower_availability(state, guard, reason):
    budgets = Budgets()
    budgets.put("guard", guard)
    assert (
        decided(workload(**state), NOON + HOUR, HOURLY, since=NOON, around=Surroundings(budgets=budgets)).reason
        == reason
    )


@pytest.mark.parametrize(
    ("around", "reason"),
    [
        (Surroundings(alert="Firing."), "AlertFiring"),
        (Surroundings(halted=frozenset({"shop"})), "TooManyFailures"),
        (Surroundings(halted=frozenset({"bank"})), "Due"),
        (Surroundings(all_halted=True), "TooManyFailures"),
    ],
)
def test_gates_on_the_surroundings(around, reason):
    assert decided(workload(), NOON + HOUR, HOURLY, since=NOON, around=around).reason == reason


def test_a_freeze_holds_what_it_matches_until_its_last_day_ends():
    config = {**HOURLY, "freezes": [{"from": "2027-01-04", "until": "2027-01-05", "match": {"namespace": "shop"}}]}
    held = decided(workload(), NOON + 3 * HOUR, config, since=NOON)
    assert (held.reason, held.wake) == ("Frozen", at("2027-01-06T00:00"))
    assert decided(workload(), held.wake, config, record=held.record).reason == "Due"
    assert decided(workload(namespace="bank"), NOON + HOUR, config, since=NOON).reason == "Due"


def test_a_year_old_workload_waits_a_whole_interval_after_opting_in():
    subject = workload(
        stamp="2026-01-01T00:00:00Z", status=progressing("NewReplicaSetAvailable", "2026-01-01T00:00:00")
    )
    assert decided(subject, NOON, {"defaults": {"interval": "24h"}}).due.at == NOON + DAY


def test_the_clock_starts_with_a_schedule_and_is_cleared_without_one():
    idle = decided(workload(), NOON - 90 * DAY)
    assert (idle.reason, idle.record.clock.started_at) == ("NoSchedule", 0)
    started = decided(workload(), NOON, HOURLY, record=idle.record)
    assert started.due.at == NOON + HOUR
    cleared = decided(workload(), NOON + 60, record=started.record)
    assert decided(workload(), NOON + DAY, HOURLY, record=cleared.record).due.at == NOON + DAY + HOUR


def test_retuning_and_a_passing_typo_keep_elapsed_time():
    record = decided(
        workload(settings={"interval": "soon"}), NOON + 60, record=decided(workload(), NOON, HOURLY).record
    ).record
    assert decided(workload(), NOON + 120, {"defaults": {"interval": "3h"}}, record=record).due.at == NOON + 3 * HOUR


def test_an_interval_catches_up_once():
    record = stamp(workload(), NOON + 5 * HOUR)
    after = decided(workload(revision=2, stamp=record.rollout.stamp), NOON + 5 * HOUR + 30, HOURLY, record=record)
    assert (after.record.restart.outcome, after.due.at) == ("completed", NOON + 6 * HOUR)


@pytest.mark.parametrize(
    ("back", "reason", "notices"),
    [("03:20", "Due", []), ("04:00", "NotDue", ["Missed"]), ("15:00", "NotDue", ["Missed"])],
)
def test_a_cron_slot_after_an_outage(back, reason, notices):
    decision = decided(workload(), at(f"2027-01-05T{back}"), NIGHTLY, since=NOON)
    assert (decision.reason, topics(decision)) == (reason, notices)
    assert (
        topics(
            decided(
                workload(),
                at("2027-01-05T03:30" if reason == "Due" else "2027-01-05T20:00"),
                NIGHTLY,
                record=decision.record,
            )
        )
        == []
    )


def test_a_deadline_of_never_waits():
    config = {"defaults": {"cron": "0 3 * * *", "startingDeadline": "never"}}
    assert decided(workload(), NOON + 9 * DAY, config, since=NOON).reason == "Due"


@pytest.mark.parametrize(
    "before",
    [HOURLY, {"defaults": {"cron": "0 5 * * *"}}, {"defaults": {"cron": "0 3 * * *", "timezone": "Asia/Tokyo"}}],
)
def test_slots_from_before_a_cron_was_set_do_not_count(before):
    record = decided(workload(), NOON, before).record
    decision = decided(workload(), at("2027-01-05T03:10"), NIGHTLY, record=record)
    assert (decision.due.at, topics(decision)) == (at("2027-01-06T03:00"), [])


@pytest.mark.parametrize(
    ("state", "config", "due"),
    [
        (
            {"revision": 2, "status": progressing("NewReplicaSetAvailable", "2027-01-04T12:59:00")},
            HOURLY,
            "2027-01-04T13:59:01",
        ),
        ({"revision": 2}, HOURLY, "2027-01-05T04:10"),
        ({"stamp": "2027-01-04T12:30:00Z"}, HOURLY, "2027-01-05T04:10"),
        (
            {"revision": 2, "status": progressing("NewReplicaSetAvailable", "2027-01-05T03:05:00")},
            NIGHTLY,
            "2027-01-06T03:00",
        ),
        ({"replicas": 9}, HOURLY, "2027-01-04T13:00"),
    ],
)
def test_anothers_rollout_restarts_the_clock_and_scaling_does_not(state, config, due):
    record = decided(workload(), NOON, config).record
    assert decided(workload(**state), at("2027-01-05T03:10"), config, record=record).due.at == at(due)


def test_a_long_deploy_is_not_followed_at_once_by_a_restart():
    record = decided(workload(), NOON, HOURLY).record
    record = decided(workload(revision=2, status={"updatedReplicas": 1}), NOON + 60, HOURLY, record=record).record
    assert decided(workload(revision=2), NOON + 3 * HOUR, HOURLY, record=record).due.at == NOON + 4 * HOUR


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"uid": "other"}, "copied"),
        ({"v": 2}, "format"),
        ({"clock": "yesterday"}, "garbled"),
        ({"serial": -1}, "garbled"),
        ({"written": "2027-01-06T00:00:00Z"}, "future"),
    ],
)
def test_a_record_that_cannot_be_trusted_restarts_the_clock(change, fault):
    text = json.dumps({**json.loads(encode_record(decided(workload(), NOON, HOURLY).record)), **change})
    subject = workload(settings={"state": text})
    decision = decided(subject, NOON + DAY, HOURLY, record=subject.record)
    assert decision.due.at == NOON + DAY + HOUR
    assert decision.notices[0].topic == "ClockRestarted"
    assert fault in decision.notices[0].message


def test_a_version_1_record_opens_whole():
    text = (
        '{"v":1,"uid":"u","serial":7,"revision":"4","stamp":"2027-01-04T12:00:00Z","deploying":true,"jitter":30,'
        '"cron":"0a1b2c3d","outcome":"failed","unpruned":true,"request":"2027-01-04T11:00:00Z","reverts":2,'
        '"written":"2027-01-04T12:00:01.000Z","rolled":"2027-01-04T12:00:02.000Z","clock":"2027-01-04T12:00:03.250Z",'
        '"since":"2027-01-04T12:00:04.000Z","missed":"2027-01-04T12:00:05.000Z","restarted":"2027-01-04T12:00:06.000Z",'
        '"ended":"2027-01-04T12:00:07.000Z","resynced":"2027-01-04T12:00:08.000Z","reverted":"2027-01-04T12:00:09.000Z"}'
    )
    record = decode_record(text, "u")
    assert (record.clock.started_at, record.restart.outcome) == (NOON + 3.25, "failed")
    assert json.loads(encode_record(record)) == json.loads(text)


@pytest.mark.parametrize(
    ("state", "after", "outcome"),
    [
        ({"revision": 1, "status": {"observedGeneration": 0}}, 1, "rolling"),
        ({"revision": 1, "spec": RECREATE, "status": {"replicas": 0, "updatedReplicas": 0}}, 1, "rolling"),
        ({"revision": 1, "spec": {"paused": True}}, 1, "rolling"),
        ({"status": {"replicas": 5}}, 60, "rolling"),
        ({"status": {"replicas": 5, **progressing("ProgressDeadlineExceeded", "2027-01-04T11:00:00")}}, 60, "rolling"),
        ({"status": {"replicas": 5, **progressing("ProgressDeadlineExceeded", "2027-01-04T13:10:00")}}, 600, "failed"),
        ({"status": {"replicas": 5}}, 1800, "failed"),
        ({}, 60, "completed"),
        (
            {"status": {"availableReplicas": 1, **progressing("NewReplicaSetAvailable", "2027-01-04T13:01:00")}},
            DAY,
            "completed",
        ),
        ({"revision": 3}, 60, "superseded"),
        ({"stamp": None}, 60, "superseded"),
    ],
)
def test_a_rollout_is_followed_to_its_outcome(state, after, outcome):
    record = stamp(workload(), NOON + HOUR)
    subject = workload(**{"revision": 2, "stamp": record.rollout.stamp, **state})
    record = decided(subject, NOON + HOUR, HOURLY, record=record, around=Surroundings()).record
    assert decided(subject, NOON + HOUR + after, HOURLY, record=record).record.restart.outcome == outcome


@pytest.mark.parametrize(
    ("state", "after", "stands"),
    [
        ({}, HOUR, True),
        ({}, DAY, False),
        ({"status": {}}, HOUR, False),
        ({"revision": 3}, HOUR, False),
        ({"labels": {"ticker.io/suspend": "true"}}, HOUR, False),
    ],
)
def test_how_long_a_failure_stands(state, after, stands):
    record = stamp(workload(), NOON + HOUR)
    stuck, failed_at = {"revision": 2, "stamp": record.rollout.stamp, "status": {"replicas": 5}}, NOON + HOUR + 1800
    for now in (NOON + HOUR, failed_at, failed_at + 1):
        record = decided(workload(**stuck), now, HOURLY, record=record).record
    decision = decided(workload(**stuck | state), failed_at + after, HOURLY, record=record)
    assert following.failure_stands(decision.case) == stands
    assert decision.reason != "Due"


def test_jitter_is_stable_spread_and_does_not_add_up():
    for schedule in ({"interval": "24h"}, {"cron": "0 12 * * *"}, {"cron": "*/5 * * * *"}):
        config, subject = {"defaults": {**schedule, "jitter": "1h"}}, workload()
        decision, starts = decided(subject, NOON, config), []
        for _ in range(4):
            starts.append(decision.due.at)
            record = rehearsed(subject, stamp(subject, decision.due.at, config, decision.record, decision.due.trigger))
            decision = decided(subject, starts[-1], config, record=record)
        period = 300 if schedule.get("cron", "").startswith("*") else DAY
        assert 0 < starts[0] - NOON - period < HOUR
        assert starts == [starts[0] + n * period for n in range(4)]
    delays = sorted(calendar.share(workload(f"web-{n}")) for n in range(1000))
    assert all(abs(delay - n / 1000) < 0.06 for n, delay in enumerate(delays))


def test_requests():
    idle = decided(workload(), NOON).record
    ahead = workload(settings={"restart-requested-at": "2027-01-04T13:00:00Z"})
    assert decided(ahead, NOON + 1, record=idle).wake == NOON + HOUR
    assert decided(ahead, NOON + HOUR, record=idle).reason == "Due"
    served = rehearsed(ahead, stamp(ahead, NOON + HOUR, None, idle, RequestTrigger()))
    assert decided(ahead, NOON + DAY, record=served).reason == "NoSchedule"
    assert decided(ahead, NOON + HOUR, since=NOON).reason == "NoSchedule"
    overtaken = decided(replace(ahead, revision="2"), NOON + HOUR + 5, record=idle)
    assert (overtaken.reason, topics(overtaken)) == ("NoSchedule", ["RequestIgnored"])
    old = workload(settings={"restart-requested-at": "2027-01-04T12:30:00Z"})
    assert decided(old, NOON + DAY, record=served).reason == "NoSchedule"


def test_a_request_can_skip_windows_but_never_a_freeze():
    when, config = "2027-01-04T12:00:00Z", {"defaults": {"windows": "Sun"}}
    idle, asked = decided(workload(), NOON - 1).record, {"restart-requested-at": when}
    urgent = workload(settings={**asked, "restart-ignores-windows": when})
    assert decided(urgent, NOON, config, record=idle).reason == "Due"
    stale = workload(settings={**asked, "restart-ignores-windows": "2027-01-01T00:00:00Z"})
    assert decided(stale, NOON, config, record=idle).reason == "OutsideWindow"
    assert (
        decided(urgent, NOON, {"freezes": [{"from": "2027-01-04", "until": "2027-01-04"}]}, record=idle).reason
        == "Frozen"
    )


@pytest.mark.parametrize(("config", "overdue"), [(HOURLY, "2027-01-04T14:00"), (NIGHTLY, "2027-01-06T03:00")])
def test_overdue_after_a_whole_period_more(config, overdue):
    paused = workload(spec={"paused": True})
    before = decided(paused, at(overdue) - 1, config, since=NOON)
    assert (before.overdue, before.wake) == (False, at(overdue))
    assert decided(paused, at(overdue), config, record=before.record).overdue


def test_resyncs_heed_only_suspension():
    config = {
        "defaults": {"resyncInterval": "5m", "windows": "Sun"},
        "freezes": [{"from": "2027-01-01", "until": "2028-01-01"}],
    }
    first = decided(workload(spec={"paused": True}), NOON, config)
    assert first.resync == NOON
    assert decided(workload(), NOON + 1, config, record=replace(first.record, resynced=NOON)).wake == NOON + 300
    assert decided(workload(labels={"ticker.io/suspend": "20270105T120000Z"}), NOON, config).resync == NOON + DAY


def test_the_backoff_doubles_up_to_a_day():
    waits = [reverts.backoff_ends(Reverts(count, reverted_at=1)) for count in (2, 3, 4, 11, 2**53)]
    assert waits == [0, 601, 1201, DAY + 1, DAY + 1]
    held = decided(
        workload(), NOON + 1, HOURLY, record=stored("shop/web", revision="1", clock=NOON, reverts=3, reverted=NOON)
    )
    assert held.reason is Reason.STAMP_REVERTED


def test_next_restart_skips_what_the_calendar_forbids():
    config = {
        "defaults": {"cron": "0 * * * *", "windows": "22:30-04:00"},
        "freezes": [{"from": "2027-01-04", "until": "2027-01-05 23:45"}],
    }
    assert triggers.next_restart(decided(workload(), NOON, config).case) == at("2027-01-05T23:45")


@pytest.mark.parametrize(("found", "count"), [(None, 1), ("2027-01-01T00:00:00Z", 1), ("2027-01-04T08:02:00-05:00", 0)])
def test_only_a_stamp_that_is_gone_or_older_is_a_revert(found, count):
    record = stamp(workload(), NOON + HOUR)
    assert (
        decided(workload(revision=3, stamp=found), NOON + HOUR + 125, HOURLY, record=record).record.reverts.stamps
        == count
    )
