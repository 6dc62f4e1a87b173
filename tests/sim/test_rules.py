"""The edges of the three rules: what a restart's watch costs, who waits for a canary, and which pods are repaired."""

import pytest

from tests.sim.model.data import CRASHES_LATE, NEVER_READY, NO_IMAGE
from tests.sim.script import FIRST, Simulator
from tests.sim.test_bad_night import (
    SETTLE,
    STABLE,
    TIMEOUT,
    both_methods,
    every_kind,
    first_to_load,
    sharers,
    simulator,
    untouched,
)
from tests.support.states import DAY, HOUR
from ticker.core.decide.sightings import Question
from ticker.core.engine.jobs import Look


def looks_of(sim):
    """From now on, the time and the question of each look."""
    found, carry_out = [], sim.ticker.carry_out

    def noting(job):
        if isinstance(job, Look):
            found.append((sim.now, job.question))
        carry_out(job)

    sim.ticker.carry_out = noting
    return found


def completed(sim, workload):
    sim.run_until(lambda: workload.outcomes, within=2 * HOUR)
    return sim.now


def broken(sim, kind="Deployment", **options):
    (web,) = sharers(sim, ["web"], kind, **options)
    first_to_load(sim, [web], NEVER_READY)
    sim.run(2 * TIMEOUT)
    assert web.outcomes == ["failed"]
    return web


# The watch through stableTime.


@both_methods
def test_the_watch_takes_no_slot_one_look_and_no_write(method):
    sim = Simulator(interval="1h", method=method)
    web = sim.add("web")
    ended = completed(sim, web)
    sim.run(2)
    looks, writes = looks_of(sim), len(web.writes)
    assert sim.engine.pulse().in_flight == 0
    sim.run(HOUR / 2)
    assert looks == [(pytest.approx(ended + STABLE, abs=1), Question.PODS)]
    assert (len(web.writes), sim.engine.pulse().around.sightings) == (writes, {})


def test_a_proof_costs_one_write_and_those_that_follow_it_none():
    sim = simulator()
    canary, (other,) = first_to_load(sim, sharers(sim, "ab"), "second")
    for workload, more in ((canary, 1), (other, 0)):
        completed(sim, workload)
        sim.run(2)
        writes = len(workload.writes)
        sim.run(STABLE)
        assert len(workload.writes) == writes + more


@pytest.mark.parametrize(("down_for", "outcomes"), [(10, ["completed", "failed"]), (HOUR / 2, ["completed"])])
def test_the_watch_survives_a_failover_but_not_a_long_outage(down_for, outcomes):
    sim = Simulator(interval="1h")
    web = sim.add("web", fault=CRASHES_LATE, ready_after=0)
    completed(sim, web)
    sim.fail_over(down_for)
    sim.run(2 * STABLE)
    assert web.outcomes == outcomes


@pytest.mark.parametrize(("after", "outcomes"), [(STABLE / 2, ["completed", "failed"]), (2 * STABLE, ["completed"])])
def test_a_late_look_blames_the_restart_only_for_a_pod_that_turned_unready_within_stable_time(after, outcomes):
    sim = Simulator(interval="1h")
    web = sim.add("web")
    completed(sim, web)
    sim.ticker.stop()
    sim.run(after)
    web.pods[0].fall_ill()
    sim.fail_over(2 * STABLE)
    sim.run(10)
    assert web.outcomes == outcomes


def test_with_no_stable_time_nothing_is_watched_and_sharers_follow_at_once():
    sim = simulator(stableTime="0s")
    one, other = sharers(sim, "ab", ready_after=0)
    sim.edit("app", CRASHES_LATE)
    sim.run(HOUR)
    assert (one.outcomes, other.outcomes) == (["completed"], ["completed"])
    assert abs(other.starts[0] - one.starts[0]) < 5


@pytest.mark.parametrize("what", ["scaled up", "scaled down", "node lost"])
def test_scaling_and_lost_nodes_fail_no_restart(what):
    sim = Simulator(interval="1h")
    web = sim.add("web")
    completed(sim, web)
    sim.run(3)
    web.fault = NEVER_READY
    if what == "node lost":
        web.pods[0].node.die()
    else:
        web.scale(6 if what == "scaled up" else 1)
    sim.run(2 * STABLE)
    assert web.outcomes == ["completed"]


def test_a_late_failure_halts_only_its_own_namespace():
    sim = Simulator(interval="1h", limits={"maxFailedRollouts": 1})
    sim.add("crashing", fault=CRASHES_LATE, ready_after=0)
    near = sim.add("near", settings={"interval": "70m"})
    far = sim.add("far", namespace="bank", settings={"interval": "70m"})
    sim.run(HOUR + 15 * 60)
    assert (sim.reason(near), len(far.starts)) == ("TooManyFailures", 1)


def test_recovery_takes_a_clean_stable_time():
    sim = Simulator(interval="1h", limits={"rolloutTimeout": "30s"})
    web = sim.add("web", replicas=1, ready_after=60)
    sim.run_until(lambda: web.outcomes and web.ready == len(web.pods) == 1, within=2 * HOUR)
    sim.run(STABLE - 5)
    assert sim.reason(web) == "RolloutFailed"
    sim.run(10)
    assert sim.reason(web) == "NotDue"


# Canaries.


def test_a_workload_that_shares_nothing_waits_for_nothing():
    sim = simulator()
    (web,) = sharers(sim, ["web"])
    for value in ("second", "third"):
        sim.edit("app", value)
        sim.run(SETTLE + 10)
        assert web.runs(value)
    assert "WaitingForCanary" not in sim.topics


def test_a_deploy_proves_a_value_too():
    sim = simulator()
    deployed, other = sharers(sim, "ab", settings={"settle-time": "30s"})
    sim.edit("app", "second")
    sim.run(2)
    deployed.deploy()
    sim.run(STABLE - 10)
    assert untouched([other])
    sim.run(40)
    assert (other.runs("second"), deployed.starts) == (True, [])


@both_methods
def test_a_canary_that_lacks_its_image_is_replaced(method):
    sim = simulator(method=method)
    sharers(sim, ["canary"], fault=NO_IMAGE, settings={"settle-time": "1s"})
    (other,) = sharers(sim, ["other"])
    sim.edit("app", "second")
    sim.run(2 * TIMEOUT)
    assert other.runs("second")


@pytest.mark.parametrize("ticker_is", ["up", "down"])
@pytest.mark.parametrize("then", ["undo", "scale", "opt_in", "delete"])
def test_a_canary_that_is_taken_away_while_it_hangs_leaves_the_rest_held_and_warned(then, ticker_is):
    sim = simulator()
    canary, rest = first_to_load(sim, sharers(sim, "abc"), NEVER_READY)
    sim.run(20)
    if ticker_is == "down":
        sim.ticker.stop()
    getattr(canary, then)(*{"scale": [0], "opt_in": [False]}.get(then, []))
    sim.run(20)
    sim.fail_over() if ticker_is == "up" else sim.ticker.start()
    sim.run(HOUR)
    assert untouched(rest)
    assert all(any(notice.is_warning for notice in each.notices) for each in rest)
    sim.edit("app", "mended")
    sim.run(HOUR)
    assert all(each.runs("mended") for each in rest)


@pytest.mark.parametrize("ends_by", ["a day", "a proof"])
def test_the_hold_across_namespaces_survives_a_failover_and_ends(ends_by):
    sim = Simulator(restartOn="configmaps", limits={"maxFailedRollouts": 2, "rolloutTimeout": "30s"})
    failing = [sim.add("web", namespace=name, uses=["app"], fault=NEVER_READY) for name in ("one", "two")]
    sound = [sim.add("web", namespace=name, uses=["app"], settings={"settle-time": "5m"}) for name in ("six", "ten")]
    sim.run(5)
    for each in failing + sound:
        sim.edit("app", "second", each.namespace)
    sim.run(HOUR)
    sim.fail_over()
    sim.run(HOUR)
    assert untouched(sound)
    if ends_by == "a proof":
        sound[0].request()
    sim.run(DAY if ends_by == "a day" else 2 * STABLE)
    assert all(each.runs("second") for each in sound)


# Repairs.


@pytest.mark.parametrize("kind", ["StatefulSet", "DaemonSet", "Deployment"])
@pytest.mark.parametrize("allowed_by", ["nothing", "requireHealthy", "a request"])
def test_a_pod_that_ticker_did_not_break_may_be_a_database_in_recovery(kind, allowed_by):
    sim = simulator(windows="Sun", requireHealthy=allowed_by != "requireHealthy")
    (db,) = sharers(sim, ["db"], kind)
    ill = db.pods[0]
    ill.fall_ill()
    sim.run(60)
    sim.edit("app", "second")
    if allowed_by == "a request":
        db.request()
    sim.run(HOUR)
    assert db.evictions == ([] if allowed_by == "nothing" else [ill])


def test_a_request_does_not_repair_a_pod_that_went_down_after_it():
    sim = Simulator(windows="Sun")
    db = sim.add("db", "StatefulSet")
    sim.run(5)
    db.request()
    sim.run(60)
    db.pods[0].fall_ill()
    sim.run(HOUR)
    assert db.evictions == []


def test_a_deployment_that_would_not_be_restarted_when_healthy_is_not_repaired():
    sim = simulator()
    (web,) = sharers(sim, ["web"], spec={"strategy": {"type": "Recreate"}})
    sim.edit("app", "rotated")
    for pod in web.pods:
        pod.fall_ill()
    sim.run(HOUR)
    assert web.evictions == []


def test_one_pod_goes_first_and_the_rest_once_that_is_ready():
    sim = simulator()
    (web,) = sharers(sim, ["web"], ready_after=20)
    sim.edit("app", "rotated")
    for pod in web.pods:
        pod.fall_ill()
    sim.run(SETTLE + 15)
    assert len(web.evictions) == 1
    sim.run(10)
    assert len(web.evictions) == 3
    sim.run(HOUR)
    assert (web.runs("rotated"), len(web.starts)) == (True, 1)


@pytest.mark.parametrize("hold", ["Frozen", "Suspended", "AlertFiring", "WaitingForSlot"])
def test_what_holds_a_repair(hold):
    sim = Simulator(restartOn="configmaps", limits={"maxConcurrentRollouts": 1})
    (web,) = sharers(sim, ["web"])
    first_to_load(sim, [web], NEVER_READY)
    sim.run(HOUR)
    if hold == "Frozen":
        sim.configure(freezes=[{"from": "2027-01-01", "until": "2027-02-01"}])
    elif hold == "Suspended":
        web.suspend()
    elif hold == "AlertFiring":
        sim.ticker.set_alert("Firing.")
    else:
        slow = sim.add("slow", ready_after=300)
        sim.run(5)
        slow.request()
    sim.edit("app", "mended")
    sim.run(200)
    assert (web.evictions, sim.reason(web)) == ([], hold)


@every_kind
@both_methods
def test_after_three_repairs_that_do_not_help_only_a_request_repairs(kind, method):
    sim = simulator(method=method)
    web = broken(sim, kind)
    for attempt in range(4):
        sim.edit("app", f"{NEVER_READY} {attempt}")
        sim.run(2 * TIMEOUT)
    sim.edit("app", "mended")
    sim.run(HOUR)
    assert sum(message.endswith("to repair the pods that are down.") for message in sim.messages) == 3
    assert "only ticker restart" in [notice.message for notice in web.notices if notice.is_warning][-1]
    web.request()
    sim.run(HOUR)
    assert web.runs("mended")


def test_a_budget_that_refuses_a_repair_gets_the_pod_named():
    sim = simulator()
    (web,) = sharers(sim, ["web"])
    sim.cluster.add_budget("shop", 1, ["web"])
    sim.edit("app", "rotated")
    for pod in web.pods:
        pod.fall_ill()
    sim.run(HOUR)
    warning = [notice for notice in web.notices if notice.is_warning][-1]
    assert f"refuses the eviction of {web.pods[0].name}. To repair the workload, delete that pod." in warning.message
    assert len(web.writes) < 30
    for pod in web.pods:
        pod.delete("a person")
    sim.run(STABLE)
    assert (web.runs("rotated"), sim.reason(web)) == (True, "NotDue")


@both_methods
def test_a_canary_without_restart_on_is_repaired_too(method):
    sim = simulator(method=method)
    sharers(sim, ["follower"], labels={"ticker.io/suspend": "true"})
    (nightly,) = sharers(sim, ["nightly"], settings={"restart-on": "none", "interval": "1h"})
    sim.edit("app", NEVER_READY)
    sim.run(HOUR + 2 * TIMEOUT)
    assert nightly.outcomes == ["failed"]
    sim.edit("app", "mended")
    sim.run(SETTLE + 20)
    assert nightly.ready == 3 and NEVER_READY not in nightly.values()


def test_a_hanging_restart_keeps_its_slot_for_its_repair():
    sim = Simulator(restartOn="configmaps", limits={"maxConcurrentRollouts": 1})
    (web,) = sharers(sim, ["web"])
    other = sim.add("other", fault=NEVER_READY)
    first_to_load(sim, [web], NEVER_READY)
    other.request()
    sim.run(20)
    sim.edit("app", FIRST)
    sim.run(SETTLE + 20)
    assert web.runs(FIRST)
    assert sim.started == ["web", "web", "other"]
