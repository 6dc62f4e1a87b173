from collections import Counter

from tests.support.states import DAY, NOON, at, settings, workload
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
        admission.join(named(uid), restarted, cron)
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


def test_cron_first_then_namespaces_in_turn_longest_without_a_restart_first():
    tickets = [
        ("a/1", 5, False),
        ("a/2", 3, False),
        ("a/3", 4, False),
        ("b/1", 2, False),
        ("b/2", 1, False),
        ("c/1", 9, True),
    ]
    assert drain(lined_up(Limits(), *tickets)) == ["c/1", "b/2", "a/2", "b/1", "a/3", "a/1"]


def test_the_caps():
    tickets = [(f"{namespace}/{n}", 0, False) for namespace in "ab" for n in range(5)]
    assert len(drain(lined_up(Limits(3), *tickets), release=False)) == 3
    admission = lined_up(Limits(9, 2), *tickets)
    assert drain(admission, release=False) == ["a/0", "b/0", "a/1", "b/1"]
    admission.release("b/0")
    assert drain(admission, release=False) == ["b/2"]
    admission.retune(Limits(9, 3))
    assert drain(admission, release=False) == ["a/2", "b/3"]


def test_a_stream_of_cron_slots_does_not_starve_an_interval():
    admission, order = lined_up(Limits(1), ("quiet/1", 0, False), ("loud/1", 0, True), ("loud/2", 0, True)), []
    while "quiet/1" not in order and len(order) < 10:
        order.append(uid := admission.next())
        admission.take(named(uid))
        admission.release(uid)
        admission.join(named(uid), len(order), True)
    assert order == ["loud/1", "loud/2", "quiet/1"]


def test_those_that_left_are_skipped_and_not_kept():
    admission = lined_up(Limits(), ("a/stays", 7, False))
    flapping = named("a/flaps")
    for _ in range(5000):
        admission.join(flapping, 0, False)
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
