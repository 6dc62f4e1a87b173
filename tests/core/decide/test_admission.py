from collections import Counter

import pytest
from msgspec.structs import replace

from tests.support.states import DAY, NOON, at, policy, settings, workload
from ticker.core.decide.admission import Admission
from ticker.core.decide.slots import halts
from ticker.core.policy.settings import Limits
from ticker.core.values.durations import NEVER
from ticker.core.views.plan import plan
from ticker.core.views.status import snapshots, survey


def lined_up(limits, *tickets):
    """Each ticket is "namespace/name", its last restart, and whether it is a cron time."""
    admission = Admission(limits)
    for uid, restarted, cron in tickets:
        admission.remember(uid.split("/")[0], restarted)
        admission.join(named(uid), restarted, 0 if cron else 2)
    return admission


def named(uid):
    return workload(*reversed(uid.split("/")))


def drain(admission, release=True):
    order = []
    while uid := admission.next():
        order.append(uid)
        admission.take(named(uid))
        if release:
            admission.release(uid)
    return order


def test_cron_first_then_alternately_a_namespaces_turn_and_the_longest_without_a_restart():
    tickets = [
        ("a/1", 5, False),
        ("a/2", 3, False),
        ("a/3", 4, False),
        ("b/1", 2, False),
        ("b/2", 1, False),
        ("c/1", 9, True),
    ]
    assert drain(lined_up(Limits(), *tickets)) == ["c/1", "b/2", "b/1", "a/2", "a/3", "a/1"]


def test_the_caps():
    tickets = [(f"{namespace}/{n}", 0, False) for namespace in "ab" for n in range(5)]
    assert len(drain(lined_up(Limits(3), *tickets), release=False)) == 3
    admission = lined_up(Limits(9, 2), *tickets)
    assert drain(admission, release=False) == ["a/0", "a/1", "b/0", "b/1"]
    admission.release("b/0")
    assert drain(admission, release=False) == ["b/2"]
    admission.retune(Limits(9, 3), shared=True)
    assert drain(admission, release=False) == ["a/2", "b/3"]


def test_a_stream_of_cron_slots_does_not_starve_an_interval():
    admission, order = lined_up(Limits(1), ("quiet/1", 0, False), ("loud/1", 0, True), ("loud/2", 0, True)), []
    while "quiet/1" not in order and len(order) < 10:
        order.append(uid := admission.next())
        admission.take(named(uid))
        admission.release(uid)
        admission.join(named(uid), len(order), 0)
    assert order == ["loud/1", "loud/2", "quiet/1"]


def test_those_that_left_are_skipped_and_not_kept():
    admission = lined_up(Limits(), ("a/stays", 7, False))
    flapping = named("a/flaps")
    for _ in range(5000):
        admission.join(flapping, 0, 2)
        admission.leave(flapping.uid)
    assert drain(admission) == ["a/stays"]


def test_failures_hold_a_namespace_and_then_all():
    assert halts(Counter(a=2, b=2), Limits()) == (frozenset(), False)
    assert halts(Counter(a=50, b=1), Limits()) == ({"a"}, False)
    assert halts(Counter(a=1, b=1, c=1), Limits()) == (frozenset(), True)


def planned(config, count, days, rollout_time):
    (snapshot,) = snapshots(settings(config), [workload(f"w{n}") for n in range(count)], (), NOON).values()
    return plan(snapshot, NOON, NOON + days * DAY, rollout_time)


def test_slots_that_the_cap_cannot_start_are_missed_and_go_first_next_time():
    config = {"defaults": {"cron": "0 3 * * *", "startingDeadline": "10m"}, "limits": {"maxConcurrentRollouts": 2}}
    result = planned(config, 6, 2, 300)
    assert [p.workload.name for p in result.restarts] == ["w0", "w1", "w2", "w3", "w4", "w5", "w0", "w1"]
    assert [(p.workload.name, p.time) for p in result.missed[:2]] == [(n, at("2027-01-05T03:10")) for n in ("w4", "w5")]


def test_the_cap_pushes_a_restart_out_of_its_window():
    config = {"defaults": {"interval": "7d", "windows": "03:00-03:10"}, "limits": {"maxConcurrentRollouts": 1}}
    result = planned(config, 3, 9, 300)
    assert [p.time for p in result.restarts] == [at(f"2027-01-{t}") for t in ("12T03:00", "12T03:05", "13T03:00")]
    assert [p.workload.name for p in result.pushed] == ["w2"]


def test_status_promises_no_restart_that_the_plan_would_not_make():
    subjects = [workload("fine"), workload("fragile", spec={"strategy": {"type": "Recreate"}})]
    (snapshot,) = snapshots(settings({"defaults": {"interval": "1h"}}), subjects, (), NOON).values()
    promised = [(row.workload.name, row.next_restart) for row in survey(snapshot, NOON) if row.next_restart != NEVER]
    assert (
        promised
        == [(p.workload.name, p.time) for p in plan(snapshot, NOON, NOON + 3601).restarts]
        == [("fine", NOON + 3600)]
    )


def test_requests_go_after_crons_and_before_intervals():
    subjects = [workload("interval"), workload("cron", settings={"cron": "0 13 * * *"}), workload("request")]
    config = {"defaults": {"interval": "1h"}, "limits": {"maxConcurrentRollouts": 1}}
    (snapshot,) = snapshots(settings(config), subjects, (), NOON).values()
    asked = workload("request", settings={"restart-requested-at": "2027-01-04T13:00:00Z"})
    snapshot.tracked[2] = replace(snapshot.tracked[2], workload=asked, policy=policy(asked, config))
    order = [each.workload.name for each in plan(snapshot, NOON, NOON + 3700, 10).restarts]
    assert order == ["cron", "request", "interval"]


@pytest.mark.parametrize(("cap", "shared", "most"), [(5, True, 4), (5, False, 5), (2, True, 1), (1, True, 1)])
def test_no_namespace_takes_every_slot_while_another_has_workloads(cap, shared, most):
    admission = lined_up(Limits(cap), *((f"big/{n}", 0, False) for n in range(50)))
    admission.retune(Limits(cap), shared=shared)
    assert len(drain(admission, release=False)) == most
    admission.join(named("small/1"), 0, 2)
    assert (admission.next() == "small/1") == (most < cap)


def test_with_room_for_a_third_each_night_large_and_small_all_restart_within_a_week():
    subjects = [workload(f"w{n}", "large") for n in range(200)] + [workload("w", f"small-{n}") for n in range(100)]
    (snapshot,) = snapshots(settings({"defaults": {"cron": "0 3 * * *"}}), subjects, (), NOON).values()
    restarts = plan(snapshot, NOON, NOON + 21 * DAY, 180).restarts
    assert len(restarts) == 21 * 100
    assert 45 <= sum(each.workload.namespace == "large" for each in restarts[:100]) <= 55
    for first in range(15):
        assert len({each.workload.uid for each in restarts[first * 100 : (first + 7) * 100]}) == 300
