"""The three rules where the storms do not go: single keys, many objects, missing rights, wrong clocks, an upgrade."""

import json

import pytest

from tests.sim import driver
from tests.sim.model import clock, data, deployments, pods, workloads
from tests.sim.model.data import CRASHES_LATE, NEVER_READY
from tests.sim.script import FIRST
from tests.sim.test_bad_night import STABLE, TIMEOUT, first_to_load, sharers, simulator, untouched
from tests.support.states import DAY, HOUR
from ticker.kube.errors import ApiError


def having(value, found):
    return [each for each in found if value in each.values()]


def failed_canary(sim, kind="Deployment"):
    canary, rest = first_to_load(sim, sharers(sim, "abc", kind), NEVER_READY)
    sim.run(2 * TIMEOUT)
    return canary, rest


def two_of_three_go_down_after_completing(sim):
    canary, rest = first_to_load(sim, sharers(sim, "abc"), "second")
    sim.run_until(lambda: canary.outcomes)
    sim.run(10)
    for pod in canary.pods[:2]:
        pod.fall_ill()
    return rest


@pytest.fixture
def set_server_clock(monkeypatch):
    def shift(seconds):
        for module in (data, deployments, pods, workloads):
            monkeypatch.setattr(module, "timestamp", lambda instant: clock.timestamp(instant + seconds))

    return shift


@pytest.fixture
def no_right_to_secrets(monkeypatch):
    real = driver.Engine

    def refused(watched):
        engine = real(watched=[*watched, "secret"])
        engine.reads.set_refused({("shop", "secret")})
        return engine

    monkeypatch.setattr(driver, "Engine", refused)


# What a proof covers.


@pytest.mark.parametrize("count", [7, 8])
def test_the_proof_of_many_objects_is_none_of_a_later_value(count):
    sim, many = simulator(), [f"c{index}" for index in range(count)]
    found = [sim.add(name, uses=[*many, "app"]) for name in "abcd"]
    sim.run(5)
    for name in many:
        sim.edit(name, "second")
    sim.run(HOUR)
    assert all(each.runs("second", "c0") for each in found)
    sim.edit("app", NEVER_READY)
    sim.run(HOUR)
    assert len(having(NEVER_READY, found)) == 1


@pytest.mark.parametrize("word", ["configmap/app", "configmap/ap*"])
def test_a_workload_that_only_names_an_object_proves_nothing_for_those_that_use_it(word):
    sim = simulator(restartOn=word)
    sim.add("a-bystander")
    users = sharers(sim, "bcd")
    sim.edit("app", NEVER_READY)
    sim.run(HOUR)
    assert len(having(NEVER_READY, users)) == 1


def test_sharers_that_each_have_a_key_of_their_own_need_one_canary_for_the_shared_key():
    sim, count = simulator(), 15
    values = {"shared": FIRST, **{f"k{index}": FIRST for index in range(count)}}
    sim.set_up("app", values)
    for index in range(count):
        sim.add(f"w{index}", replicas=2, uses=["app:shared", f"app:k{index}"])
    sim.run(5)
    sim.edit("app", values | {"shared": "second"})
    sim.run(3 * STABLE)
    assert len(sim.started) == count


def test_a_user_of_one_key_that_opts_in_after_the_edit_waits_too():
    sim = simulator()
    late = sim.add("late", uses=["app:value"], settings={"interval": "1h"})
    late.opt_in(False)
    failed_canary(sim)
    late.opt_in()
    sim.run(3 * HOUR)
    assert untouched([late])


@pytest.mark.parametrize("kind", ["Deployment", "ParallelSet"])
def test_young_replacements_of_crashing_pods_prove_nothing(kind):
    sim = simulator()
    canary, rest = first_to_load(sim, sharers(sim, "abcd", kind), CRASHES_LATE)
    sim.run_until(lambda: canary.outcomes)
    sim.run(STABLE - 10)
    for pod in canary.pods:
        pod.delete("a person")
    sim.run(HOUR)
    assert untouched(rest)


# Which pods a request repairs.


def test_a_repair_that_does_not_help_has_not_recovered_and_makes_no_other_pod_tickers_own():
    sim = simulator()
    (db,) = sharers(sim, ["db"], "ParallelSet", fault=NEVER_READY)
    other, _, ill = db.pods
    ill.fall_ill()
    sim.run(30)
    db.request()
    sim.run(60)
    other.fall_ill()
    sim.run(HOUR)
    sim.edit("app", "second")
    sim.run(HOUR)
    assert ill in db.evictions and other not in db.evictions
    assert "RolloutCompleted" not in db.topics


def test_a_repair_leaves_a_pod_that_went_down_after_the_request():
    sim = simulator()
    (db,) = sharers(sim, ["db"], "ParallelSet", ready_after=60)
    other, _, ill = db.pods
    ill.fall_ill()
    sim.run(30)
    db.request()
    sim.run(30)
    other.fall_ill()
    sim.run(HOUR)
    assert db.evictions == [ill]


# Rights, keys and clocks.


@pytest.mark.parametrize("then", ["delete", "undo", "scale"])
def test_a_refused_watch_of_secrets_changes_nothing_for_a_config_map(no_right_to_secrets, then):
    sim = simulator()
    canary, rest = failed_canary(sim)
    getattr(canary, then)(*[0] if then == "scale" else [])
    sim.run(HOUR)
    assert untouched(rest)
    sim.edit("app", "mended")
    sim.run(DAY)
    assert all(each.runs("mended") for each in rest)


def test_with_no_right_to_pods_the_status_must_show_them_ready():
    sim = simulator()
    real = sim.ticker.api.list

    async def listing(path, *more, **options):
        if path.endswith("/pods"):
            raise ApiError("forbidden", 403)
        return await real(path, *more, **options)

    sim.ticker.api.list = listing
    rest = two_of_three_go_down_after_completing(sim)
    sim.run(TIMEOUT)
    assert untouched(rest)


@pytest.mark.parametrize("canary_is", ["there", "deleted"])
def test_a_new_key_is_no_new_data(canary_is):
    sim = simulator()
    canary, rest = failed_canary(sim)
    if canary_is == "deleted":
        canary.delete()
    sim.run(60)
    sim.engine.reads.set_key(b"another key")
    sim.run(HOUR)
    assert sim.started == [canary.name] and untouched(rest)


@pytest.mark.parametrize("seconds", [-4, 4, 20])
@pytest.mark.parametrize("kind", ["StatefulSet", "DaemonSet"])
def test_a_repair_knows_its_own_pods_whatever_the_clocks_say(set_server_clock, kind, seconds):
    set_server_clock(seconds)
    sim = simulator()
    canary, _ = failed_canary(sim, kind)
    sim.edit("app", "mended")
    sim.run(HOUR)
    assert canary.runs("mended")


def test_pods_that_are_down_prove_nothing_whatever_the_clocks_say(set_server_clock):
    set_server_clock(10)
    sim = simulator()
    rest = two_of_three_go_down_after_completing(sim)
    sim.run(HOUR)
    assert untouched(rest)


def test_an_undone_canary_of_release_0_2_0_is_not_restarted_into_its_bad_value():
    sim = simulator()
    canary, rest = first_to_load(sim, sharers(sim, "abc"), NEVER_READY)
    loading = json.loads(canary.record_text)
    sim.run(2 * TIMEOUT)
    canary.undo()
    sim.run(HOUR)
    sim.ticker.stop()
    unknown_to_it = ("tried", "mark", "from", "doubted", "heard", "refuted")
    for each in (canary, *rest):
        fields = {key: value for key, value in json.loads(each.record_text).items() if key not in unknown_to_it}
        if each is canary:
            fields = {key: fields[key] for key in fields.keys() - {"changes", "changed", "edited", "pending"}}
            fields |= {"digests": loading["digests"], "carried": loading["carried"], "trial": "failed"}
        each.set_record(json.dumps(fields))
    sim.ticker.start()
    sim.run(HOUR)
    assert sim.started == [canary.name]
