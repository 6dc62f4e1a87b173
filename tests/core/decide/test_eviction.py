"""Which gates apply to an eviction, and which pods go next."""

import pytest
from msgspec.structs import replace

from tests.support.states import HOUR, NOON, budget, decided, quota, settings, stored, workload
from ticker.core.decide import transitions
from ticker.core.decide.case import Surroundings
from ticker.core.decide.sightings import Question, Sighting
from ticker.core.objects.pods import Health, PodState
from ticker.core.values import names
from ticker.core.views.plan import plan
from ticker.core.views.status import snapshots

HOURLY = {"interval": "1h"}
RECREATE = {"spec": {"strategy": {"type": "Recreate"}}}
ON_DELETE = {"kind": "sts", "spec": {"updateStrategy": {"type": "OnDelete"}}}
TIGHT = budget({}, allowed=1, expectedPods=20, desiredHealthy=19)


def under(*limiting):
    around = Surroundings()
    for body in limiting:
        (around.budgets if hasattr(body.spec, "selector") else around.quotas).put(body.metadata.uid, body)
    return around


@pytest.mark.parametrize(
    ("state", "limiting", "by_rollout", "by_eviction"),
    [
        (RECREATE, [], "WouldCauseDowntime", "Due"),
        (ON_DELETE, [], "UnsupportedStrategy", "Due"),
        ({**ON_DELETE, "status": {"updateRevision": "b", "currentRevision": "a"}}, [], "UnsupportedStrategy", "Due"),
        ({"replicas": 2}, [quota({"pods": "2"}, {"pods": "2"})], "CannotSurge", "Due"),
        ({"replicas": 2}, [quota({"pods": "1"}, {"pods": "2"})], "CannotSurge", "UnsupportedStrategy"),
        ({"replicas": 1}, [quota({"pods": "1"}, {"pods": "1"})], "CannotSurge", "WouldCauseDowntime"),
        ({"replicas": 20}, [TIGHT], "DisruptionBudget", "Due"),
        ({"replicas": 1}, [], "Due", "WouldCauseDowntime"),
        ({"replicas": 2}, [budget({})], "Due", "DisruptionBudget"),
        ({"status": {"availableReplicas": 3}}, [], "Due", "Unhealthy"),
    ],
)
def test_each_gate_says_whether_it_applies_and_whether_eviction_would_release_it(
    state, limiting, by_rollout, by_eviction
):
    subject, decisions = workload(**state), []
    record = stored(subject.uid, revision=subject.revision, clock=NOON)
    for method in ("rollout", "evict"):
        config = {"defaults": {**HOURLY, "method": method}}
        decisions.append(decided(subject, NOON + HOUR, config, record=record, around=under(*limiting)))
    assert [decision.reason for decision in decisions] == [by_rollout, by_eviction]
    assert ("method: evict" in decisions[0].describe()) == (by_eviction == "Due")


def old(name, up=True, ends=0.0):
    return PodState(name, name, 100, Health.UP if up else Health.DOWN, ends)


def new(name, up=True):
    return PodState(name, name, 101, Health.UP if up else Health.STARTING)


THREE = [old("a"), old("b"), old("c")]
HALF = {"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": "50%"}}}, "replicas": 6}
FROZEN = {"freezes": [{"from": "2027-01-04", "until": "2027-01-04"}]}


def evicting(pods, state=None, config=None, *, after=2, around=None, **fields):
    subject, config = workload(**{"replicas": 3, **(state or {})}), {"defaults": {"method": "evict"}, **(config or {})}
    begun = {"restarted": NOON, "outcome": "rolling", "method": "evict", "cutoff": 100, "updated": 9, "renewed": 9}
    record = stored(subject.uid, revision=subject.revision, **begun | fields)
    seen = Sighting(Question.EVICTION | Question.PODS, 1, NOON + after, subject.pods, tuple(pods), since=NOON)
    around = replace(around or Surroundings(), sightings={subject.uid: seen})
    return decided(subject, NOON + after, config, record=record, around=around)


@pytest.mark.parametrize(
    ("pods", "state", "config", "going"),
    [
        (THREE, {}, {}, ["a"]),
        ([old("a", up=False, ends=NOON + 30), *THREE[1:]], {}, {}, []),
        ([new("x", up=False), *THREE[1:]], {}, {}, []),
        ([new("x"), *THREE[1:]], {"status": {"availableReplicas": 2}}, {}, []),
        ([new("x"), old("a", up=False, ends=NOON + 30), *THREE[1:]], {}, {}, ["b"]),
        (THREE, {"replicas": 2}, {}, []),
        ([old(f"w-{n}") for n in (8, 9, 10)], {"kind": "sts"}, {}, ["w-10"]),
        ([old(name) for name in "abcdef"], HALF, {}, ["a", "b", "c"]),
        ([old("a", up=False), *map(old, "bcdef")], {**HALF, "status": {"availableReplicas": 5}}, {}, ["b", "c"]),
        (THREE, {"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": "100%"}}}}, {}, ["a", "b"]),
        ([old("a", up=False), *THREE[1:]], {}, {}, []),
        (THREE, {}, {"defaults": {"method": "rollout"}}, []),
        (THREE, {}, FROZEN, []),
        (THREE, {"labels": {"ticker.io/suspend": "true"}}, {}, []),
        (THREE, {"settings": {"windows": "Mon 11:00-12:00"}}, {}, []),
    ],
)
def test_which_pods_go_next(pods, state, config, going):
    assert [pod.name for pod in evicting(pods, state, config).evictions()] == going


def test_none_goes_in_the_second_of_the_cutoff_or_under_an_alert_and_a_request_keeps_skipping_windows():
    assert not evicting(THREE, after=0.9).evictions()
    assert not evicting(THREE, around=Surroundings(alert="Firing.")).evictions()
    assert evicting(THREE, {"settings": {"windows": "Sun"}}, any_time=True).evictions()


def test_a_wait_for_a_gate_frees_the_slot_if_it_lasts_and_never_fails():
    assert evicting(THREE, config=FROZEN, after=4).record.restart.in_flight
    for after in (6, 5 * HOUR):
        decision = evicting(THREE, config=FROZEN, after=after)
        assert (decision.record.restart.outcome, decision.record.restart.in_flight, decision.reason) == (
            "rolling",
            False,
            "Frozen",
        )
    assert evicting([new("x", up=False), *THREE[1:]], config=FROZEN, after=60).record.restart.in_flight
    assert evicting(THREE, after=5 * HOUR, stopped=NOON + 6).reason == "Due"


def up(count):
    return [new(f"n{n}") for n in range(count)]


def agents(available):
    spec = {"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 3}}}
    return {"kind": "ds", "replicas": 5, "spec": spec, "status": {"numberAvailable": available}}


def test_pods_that_were_down_at_the_start_hold_up_no_other():
    on_dead_node = old("z", up=False, ends=NOON - HOUR)
    assert evicting([on_dead_node, *map(old, "abcd")], agents(4), down=1).evictions()
    assert evicting([*up(3), new("x", up=False), old("z", up=False)], agents(3), down=2).evictions()
    assert not evicting(
        [*up(2), new("x", up=False), new("y", up=False), old("z", up=False)], agents(2), down=2
    ).evictions()
    assert evicting(THREE, down=1).record.restart.down_before == 0


TWO_UP, LATE = {"status": {"availableReplicas": 2}}, 2 * HOUR


@pytest.mark.parametrize(
    ("pods", "state", "outcome", "stopped"),
    [
        ([new("x", up=False), *THREE[1:]], TWO_UP, "failed", False),
        ([new("x", up=False), old("a", up=False, ends=NOON + 3 * HOUR), *THREE[1:]], TWO_UP, "rolling", True),
        (
            [*up(1), new("x", up=False), *THREE[1:]],
            {"replicas": 4, "status": {"availableReplicas": 3}},
            "rolling",
            True,
        ),
        ([*up(3), new("x", up=False)], {"replicas": 4, "status": {"availableReplicas": 3}}, "completed", False),
        ([], {"replicas": 0}, "completed", False),
    ],
    ids=["broken", "long grace", "added pod", "added pod at the end", "scaled to zero"],
)
def test_only_a_replacement_that_could_have_come_up_fails_it(pods, state, outcome, stopped):
    record = evicting(pods, state, after=LATE, replicas=3, left=1).record
    assert (record.restart.outcome, bool(record.restart.stopped)) == (outcome, stopped)


def test_a_request_lends_a_stopped_restart_its_leave_to_skip_windows_and_begins_no_other():
    asked = dict.fromkeys((names.REQUEST, names.IGNORE_WINDOWS), "2027-01-04T12:00:30Z")
    state = {"settings": {"windows": "Sun"}, "annotations": asked}
    decision = evicting(THREE, state, after=60, stopped=NOON + 6)
    record = transitions.started(decision.case, decision.due.trigger)
    assert (decision.reason, record.restart.began, record.restart.in_flight, record.restart.progress.any_time) == (
        "Due",
        NOON,
        True,
        True,
    )


def test_the_plan_has_evictions_under_the_same_caps_and_budgets():
    subjects = [workload(name, **RECREATE) for name in "ab"]
    loaded = settings({"defaults": {**HOURLY, "method": "evict"}})
    restarts = plan(snapshots(loaded, subjects, [TIGHT], NOON)[""], NOON, NOON + 1.5 * HOUR, 60).restarts
    assert [each.time for each in restarts] == [NOON + HOUR, NOON + HOUR + 60]
