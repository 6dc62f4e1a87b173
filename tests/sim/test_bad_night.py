"""Nights on which a restart fails. One workload breaks, and the fix goes straight through."""

import pytest

from tests.sim.model.data import CRASHES, CRASHES_LATE, NEVER_READY
from tests.sim.script import FIRST, KINDS, METHODS, Simulator
from tests.support.states import DAY, HOUR, NOON, at
from ticker.core.values.reasons import NEEDS_A_PERSON

TIMEOUT = 120
SETTLE, STABLE = 10, 60

every_kind = pytest.mark.parametrize("kind", KINDS)
both_methods = pytest.mark.parametrize("method", METHODS)


def simulator(*, timeout=TIMEOUT, **defaults):
    return Simulator(limits={"rolloutTimeout": f"{timeout}s"}, **{"restartOn": "configmaps", **defaults})


def sharers(sim, names, kind="Deployment", **options):
    workloads = [sim.add(name, kind, uses=["app"], **options) for name in names]
    sim.run(5)
    return workloads


def first_to_load(sim, workloads, value):
    """Set that value. Returns the canary, once one of its pods has started with it, and the rest."""
    sim.edit("app", value)
    sim.run_until(lambda: any(value in each.values() for each in workloads))
    (canary,) = [each for each in workloads if value in each.values()]
    return canary, [each for each in workloads if each is not canary]


def untouched(workloads):
    return all(each.runs(FIRST) and not each.starts and not each.evictions for each in workloads)


def warnings(workload):
    return [notice for notice in workload.notices if notice.topic in NEEDS_A_PERSON]


@every_kind
@pytest.mark.parametrize("down", [0, 1])
def test_the_last_ready_pod_stays(kind, down):
    sim = simulator(method="evict", requireHealthy=False, interval="10m")
    web = sim.add("web", kind, replicas=2, fault=NEVER_READY)
    ill, ready = web.pods[down], web.pods[1 - down]
    ill.fall_ill()
    sim.run(HOUR)
    assert ready.serving


@every_kind
def test_of_three_stopped_evictions_one_resumes_into_a_bad_value(kind):
    sim = simulator(method="evict", interval="1h", windows="13:00-13:01")
    workloads = sharers(sim, "abc", kind, replicas=4, ready_after=25)
    sim.run_to(NOON + 2 * HOUR)
    assert all(0 < len(each.evictions) < 4 for each in workloads)
    sim.edit("app", NEVER_READY)
    sim.run(DAY)
    assert sorted(each.ready for each in workloads) == [3, 4, 4]


@every_kind
def test_a_canary_whose_first_replacement_is_only_slow_goes_on(kind):
    sim = simulator(method="evict")
    workloads = sharers(sim, "ab", kind, ready_after=TIMEOUT + 30)
    first_to_load(sim, workloads, "second")
    for each in workloads:
        each.ready_after = 2
    sim.run(HOUR)
    assert all(each.runs("second") for each in workloads)


@every_kind
@both_methods
def test_a_canary_that_is_down_before_and_after_proves_nothing(kind, method):
    sim = simulator(method=method, requireHealthy=False)
    (sick,) = sharers(sim, ["sick"], kind, fault=NEVER_READY, settings={"settle-time": "1s", "allow-downtime": "true"})
    healthy = sharers(sim, "abc", kind)
    for pod in sick.pods:
        pod.fall_ill()
    sim.run(60)
    sim.edit("app", NEVER_READY)
    sim.run(HOUR)
    assert sum(not each.runs(FIRST) for each in healthy) <= 1


@every_kind
@both_methods
def test_a_value_that_crashes_after_readiness_breaks_one_workload(kind, method):
    sim = simulator(method=method)
    canary, rest = first_to_load(sim, sharers(sim, "abcd", kind, ready_after=0), CRASHES_LATE)
    sim.run(HOUR)
    assert untouched(rest)
    assert canary.outcomes[-1] == "failed"
    assert "RolloutFailed" in canary.topics


@every_kind
@both_methods
@pytest.mark.parametrize("ticker_is", ["up", "down"])
@pytest.mark.parametrize("then", ["rollout_restart", "deploy", "delete"])
def test_whatever_becomes_of_a_broken_canary_the_rest_stay_held(kind, method, then, ticker_is):
    sim = simulator(method=method)
    canary, rest = first_to_load(sim, sharers(sim, "abc", kind), NEVER_READY)
    sim.run(2 * TIMEOUT if then == "delete" else 30)
    if ticker_is == "down":
        sim.ticker.stop()
    getattr(canary, then)()
    sim.run(60)
    if ticker_is == "down":
        sim.ticker.start()
    sim.run(HOUR)
    assert untouched(rest)


@every_kind
@both_methods
def test_schedules_without_restart_on_wait_behind_a_failed_canary(kind, method):
    sim = simulator(method=method)
    follower = sharers(sim, ["canary"], kind)
    scheduled = sharers(sim, "ab", kind, settings={"restart-on": "none", "interval": "30m"})
    first_to_load(sim, follower, NEVER_READY)
    sim.run(2 * HOUR)
    assert untouched(scheduled)


@every_kind
@both_methods
def test_a_value_that_is_copied_into_15_namespaces_breaks_at_most_7(kind, method):
    sim = simulator(method=method, timeout=30)
    workloads = [sim.add("web", kind, namespace=f"team-{index}", uses=["app"]) for index in range(15)]
    sim.run(5)
    for each in workloads:
        sim.edit("app", NEVER_READY, each.namespace)
    sim.run(3 * HOUR)
    assert 1 <= sum(not each.runs(FIRST) for each in workloads) <= 7
    for each in workloads:
        assert not any("team-" in notice.for_team().message.replace(each.namespace, "") for notice in each.notices)


@every_kind
@both_methods
@pytest.mark.parametrize("bad", [NEVER_READY, CRASHES])
def test_a_value_that_is_mended_at_once_does_not_wait_for_the_timeout(kind, method, bad):
    sim = simulator(method=method, timeout=1800)
    workloads = sharers(sim, "ab", kind)
    canary, _ = first_to_load(sim, workloads, bad)
    sim.run(10)
    sim.edit("app", "mended")
    sim.run(SETTLE + 10)
    assert bad not in canary.values()
    sim.run(2 * STABLE + 30)
    assert all(each.runs("mended") for each in workloads)


@every_kind
@both_methods
def test_the_fix_after_three_edits_in_an_hour_is_not_held(kind, method):
    sim = simulator(method=method)
    (web,) = sharers(sim, ["web"], kind)
    for value in ("second", "third", NEVER_READY):
        sim.edit("app", value)
        sim.run(300)
    assert NEVER_READY in web.values()
    sim.edit("app", "mended")
    sim.run(60)
    assert web.runs("mended")


@every_kind
def test_a_broken_pod_is_repaired_outside_the_window_and_ready_ones_wait(kind):
    sim = simulator(method="evict", windows="12:00-12:05")
    (web,) = sharers(sim, ["web"], kind)
    first_to_load(sim, [web], NEVER_READY)
    sim.run(HOUR)
    sim.edit("app", "mended")
    sim.run(SETTLE + 20)
    assert web.ready == 3
    sim.run(HOUR)
    assert sorted(pod.value() for pod in web.pods) == [FIRST, FIRST, "mended"]
    sim.run(DAY)
    assert web.runs("mended")


@both_methods
@pytest.mark.parametrize("budget", [False, True], ids=["no budget", "a budget of 1"])
def test_an_ordered_stateful_set_gets_the_mended_value_and_all_follow(method, budget):
    sim = simulator(method=method)
    ordered = sharers(sim, ["db"], "StatefulSet", settings={"settle-time": "1s"})
    workloads = ordered + sharers(sim, "ab")
    if budget:
        sim.cluster.add_budget("shop", 1, ["db"])
    first_to_load(sim, ordered, NEVER_READY)
    sim.run(2 * TIMEOUT)
    sim.edit("app", "mended")
    sim.run(STABLE + 60)
    assert all(each.runs("mended") for each in workloads)


@both_methods
def test_a_deployment_whose_password_was_rotated_under_it_is_repaired(method):
    sim = simulator(method=method)
    (web,) = sharers(sim, ["web"])
    sim.edit("app", "rotated")
    for pod in web.pods:
        pod.fall_ill()
    sim.run(SETTLE + 30)
    assert web.runs("rotated")


@every_kind
@both_methods
def test_a_value_that_is_renewed_every_15_minutes_restarts_each_time(kind, method):
    sim = simulator(method=method)
    (web,) = sharers(sim, ["web"], kind)
    for lease in range(12):
        sim.edit("app", f"lease {lease}")
        sim.run(900)
        assert web.runs(f"lease {lease}")
    assert not warnings(web)


@every_kind
def test_evictions_that_are_always_denied_back_off_and_end_in_overdue(kind):
    sim = simulator(method="evict", interval="1h")
    web = sim.add("web", kind)
    sim.cluster.denies_evictions.add("shop")
    sim.run(2 * HOUR)
    assert len(web.writes) <= 60
    assert 1 <= len(warnings(web)) <= 30
    sim.run(HOUR)
    assert "Overdue" in web.topics
    sim.cluster.denies_evictions.clear()
    sim.run(HOUR)
    assert len(web.evictions) >= 3


@both_methods
def test_a_cron_time_is_missed_behind_a_wave_that_waits_for_a_suspended_canary(method):
    sim = simulator(method=method)
    (canary,) = sharers(sim, ["canary"], settings={"settle-time": "1s"})
    sharers(sim, ["lower"], settings={"wave": "1"})
    higher = sim.add("higher", settings={"wave": "2", "cron": "0 3 * * *", "starting-deadline": "10m"})
    sim.run_to(at("2027-01-05T02:59:40"))
    canary.ready_after = 30
    first_to_load(sim, [canary], "second")
    canary.suspend()
    canary.fault = NEVER_READY
    sim.run_to(at("2027-01-05T14:00"))
    canary.ready_after = 2
    canary.mend()
    canary.suspend(False)
    sim.run(HOUR)
    deadline = at("2027-01-05T03:10") + 2 * TIMEOUT
    assert all(start <= deadline for start in higher.starts)
    assert higher.starts or "Missed" in higher.topics


@every_kind
def test_the_clock_of_an_eviction_that_was_stopped_for_long_counts_from_its_end(kind):
    sim = simulator(method="evict", interval="1h")
    web = sim.add("web", kind, ready_after=10)
    sim.run_until(lambda: web.evictions, within=2 * HOUR)
    web.suspend()
    sim.run(3 * HOUR)
    web.suspend(False)
    sim.run(HOUR - 60)
    assert len(web.evictions) == 3
    sim.run(300)
    assert len(web.evictions) == 6


def test_a_rollout_past_its_progress_deadline_has_recovered_only_when_it_is_done():
    sim = Simulator(interval="1h", limits={"maxConcurrentRollouts": 1})
    spec = {"progressDeadlineSeconds": 30, "strategy": {"rollingUpdate": {"maxUnavailable": 1, "maxSurge": 0}}}
    web = sim.add("web", spec=spec, ready_after=40)
    web.pods[0].fall_ill()
    old = web.pods
    sim.run_until(lambda: "RolloutFailed" in web.topics, within=2 * HOUR, step=5)
    web.ready_after = 20
    sim.run_until(lambda: "RolloutCompleted" in web.topics)
    assert not set(old) & set(web.pods)
    assert web.ready == 3


@both_methods
@pytest.mark.parametrize("kind", ["StatefulSet", "ParallelSet"])
def test_a_stateful_set_that_is_made_again_while_a_change_waits_gets_it_or_a_warning(kind, method):
    sim = simulator(method=method, windows="14:00-15:00")
    (db,) = sharers(sim, ["db"], kind)
    sim.edit("app", "second")
    sim.run(600)
    db.make_again()
    sim.run(3 * HOUR)
    assert db.runs("second") or warnings(db)


@every_kind
@both_methods
def test_a_deploy_that_waits_for_a_key_rolls_once(kind, method):
    sim = simulator(method=method)
    (web,) = sharers(sim, ["web"], kind)
    container = web.template["spec"]["containers"][0]
    needed = {"name": "TOKEN", "valueFrom": {"configMapKeyRef": {"name": "app", "key": "token"}}}
    web.edit("deploy", {"spec": {"template": {"spec": {"containers": [{**container, "env": [needed]}]}}}})
    sim.run(3)
    sim.edit("app", {"value": FIRST, "token": "new"})
    sim.run(HOUR)
    assert (web.values(key="token"), web.ready) == ({"new"}, 3)
    assert (web.starts, web.evictions) == ([], [])


@every_kind
@both_methods
def test_an_immutable_object_that_is_made_again_gives_one_restart_and_a_warning(kind, method):
    sim = simulator(method=method, nodes=3 if kind == "DaemonSet" else 1)
    sim.set_up("app", FIRST, immutable=True)
    (web,) = sharers(sim, ["web"], kind)
    sim.edit("app", None)
    sim.run(1)
    sim.edit("app", "second", immutable=True)
    sim.run(DAY / 2)
    assert len(web.starts) == 1
    assert any("old data" in notice.message and "name" in notice.message for notice in warnings(web))
