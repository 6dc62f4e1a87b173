"""Changes on the scripted engine, where hours and thousands of objects cost nothing."""

import random

import pytest

from tests.core.engine.scripted import Scripted
from tests.support.states import DAY, HOUR, budget, env_from
from ticker.core.objects.record import MAX_SIZE, encode_record
from ticker.core.views.plan import plan

STUCK = {"replicas": 5, "updatedReplicas": 2, "availableReplicas": 3}


def fleet(*names, maps=("app",), namespace="shop", world=None, **defaults):
    world = world or Scripted(**{"interval": "never", "restartOn": "configmaps", **defaults})
    for name in maps:
        world.edit(name, {"a": "1", "b": "1"}, namespace)
    for name in names:
        world.put(name, namespace=namespace, pod=env_from(*maps))
    world.run(60)
    return world


def started(world):
    return [name for name, _ in world.starts]


def finish_all(world, seconds=1):
    done = 0
    while done < len(world.starts):
        for name in started(world)[done:]:
            world.finish(name)
        done = len(world.starts)
        world.run(seconds)


def fail(world, name):
    world.put(name, status=STUCK)
    world.run(1300)
    assert world.records[name].outcome == "failed"


def test_edits_that_never_rest_are_due_after_ten_settle_times_and_cost_few_writes():
    world = fleet("web")
    began, serial = world.now, world.records["web"].serial
    for step in range(99):
        world.edit("app", {"a": str(step + 2)})
        world.run(1)
    assert (world.starts, world.records["web"].serial - serial < 10) == ([], True)
    world.run(2)
    assert world.starts == [("web", pytest.approx(began + 100, abs=0.01))]


def test_a_value_that_is_put_back_or_made_again_is_no_change():
    world = fleet("web")
    for data in ({"a": "2"}, None, {"a": "1", "b": "1"}):
        world.edit("app", data)
        world.run(3)
    world.run(HOUR)
    assert (world.starts, world.reason("web")) == ([], "NotDue")


def test_an_app_that_writes_its_own_config_map_is_backed_off_from_ever_longer():
    world = fleet("web")
    for count in range(1, 7):
        world.edit("app", {"a": f"started {count}"})
        while len(world.starts) < count:
            world.run(60)
        finish_all(world)
        if count == 4:
            world.take_over()
    gaps = [round((b[1] - a[1]) / HOUR) for a, b in zip(world.starts, world.starts[1:], strict=False)]
    assert (gaps, world.topics.count("ChangingTooOften")) == ([0, 0, 1, 2, 4], 3)
    world.run(HOUR)
    world.edit("app", {"a": "by hand"})
    world.run(11)
    assert len(world.starts) == 7


@pytest.mark.parametrize(("ignores", "frozen", "starts"), [(False, False, 0), (True, False, 1), (True, True, 0)])
def test_changes_may_skip_windows_and_never_a_freeze(ignores, frozen, starts):
    world = fleet("web", windows="Sun", changesIgnoreWindows=ignores)
    world.config["freezes"] = [{"from": "2027-01-04", "until": "2027-01-05"}] * frozen
    world.take_over()
    world.edit("app", {"a": "2"})
    world.run(HOUR)
    assert len(world.starts) == starts


def test_a_change_goes_before_intervals_that_have_waited_longer():
    world = fleet("web", cap=1)
    for name in "abc":
        world.put(name, settings={"interval": "1m"})
    world.run(70)
    world.edit("app", {"a": "2"})
    world.run(20)
    world.finish("a")
    world.run(1)
    assert started(world) == ["a", "web"]


@pytest.mark.parametrize("seed", range(12))
def test_however_many_objects_the_record_fits_and_only_a_change_restarts(seed):
    rng, world = random.Random(seed), Scripted(interval="never", restartOn="configmap/part-*")
    names = [f"part-{n}-{'x' * rng.randint(0, 200)}" for n in range(rng.choice([3, 15, 16, 17, 300]))]
    for name in names:
        world.edit(name, {"a": "1"})
    world.put("web", pod={})
    world.run(60)
    for step in range(6):
        before, changes = len(world.starts), rng.random() < 0.6
        if changes:
            world.edit(changed := rng.choice(names), {"a": f"v{step}"})
        world.run(rng.choice([0, 1]) if len(names) > 100 else 1)
        names.append(f"part-new-{step}")
        world.edit(names[-1], {"a": "1"})
        world.run(1)
        assert len(encode_record(world.records["web"])) <= MAX_SIZE
        assert not changes or world.records["web"].changes == f"configmap/{changed}"[:70]
        if rng.random() < 0.5:
            world.take_over()
        world.run(20)
        finish_all(world)
        world.run(2 * HOUR)
        assert len(world.starts) - before == changes


def test_4000_rotations_restart_each_dependant_once_within_the_cap():
    world = Scripted(interval="never", restartOn="configmaps", cap=200)
    for value in "12":
        for n in range(4000):
            world.edit(f"m{n}", {"a": value}, f"n{n % 40}")
            if value == "1":
                world.put(f"w{n}", namespace=f"n{n % 40}", pod=env_from(f"m{n}"))
        world.run(11)
    assert len(world.starts) == 200
    finish_all(world)
    assert sorted(started(world)) == sorted(f"w{n}" for n in range(4000))


def test_nothing_is_read_or_kept_beyond_what_workloads_ask_for():
    world = Scripted(interval="never")
    for name in ("app", "plain", "stranger"):
        world.edit(name, {"a": "1"})
    world.put("web", pod=env_from("app"), settings={"restart-on": "configmaps"})
    world.put("api", pod=env_from("plain"))
    world.run(1)
    for name in ("plain", "stranger"):
        world.edit(name, {"a": "2"})
    world.run(1)
    assert {(read.name, read.data) for read in world.maps.asked} == {
        ("configmap/app", True),
        ("configmap/plain", False),
    }
    assert len(world.maps.asked) == 2
    world.engine.forget("shop/web", world.now)
    world.put("api", pod={})
    world.run(1)
    assert world.engine.pulse().around.contents.known == {}


def test_a_cure_passes_the_failure_its_halt_and_the_budget_that_it_has_used_up():
    world = Scripted(interval="never", restartOn="configmaps")
    world.config["limits"]["maxFailedRollouts"] = 1
    world.take_over()
    fleet("web", "api", world=world)
    world.put("far", namespace="other", settings={"interval": "30m"})
    world.edit("app", {"a": "bad"})
    world.run(11)
    (canary,) = started(world)
    fail(world, canary)
    world.engine.set_budget(budget({"matchLabels": {"app": canary}}, 0, expectedPods=4, desiredHealthy=3))
    world.run(600)
    assert started(world) == [canary, "far"], "a failure after a change halts no other namespace"
    world.finish("far")
    world.edit("app", {"a": "good"})
    world.run(1)
    foreseen = [each.workload.name for each in plan(world.engine.snapshot(), world.now, world.now + 60, 5).restarts]
    world.run(11)
    assert (started(world)[2:], foreseen[0]) == ([canary], canary)
    finish_all(world)
    assert sorted(started(world)[2:]) == ["api", "web"]


@pytest.mark.parametrize("afterwards", ["undo", "request", "revert"])
def test_what_ends_the_hold_of_a_failed_canary(afterwards):
    world = fleet("a", "b", "c")
    world.edit("app", {"a": "bad"})
    world.run(11)
    (canary,) = started(world)
    first, second = sorted({"a", "b", "c"} - {canary})
    fail(world, canary)
    if afterwards == "undo":
        world.put(canary, status={}, stamp=None, revision=3)
    elif afterwards == "request":
        world.put(first, settings={"restart-requested-at": "2027-01-04T13:00:00Z"})
    else:
        world.edit("app", {"a": "1", "b": "1"})
    world.run(1)
    world.take_over()
    world.run(HOUR - 1400)
    world.run(60)
    for name in started(world)[1:]:
        world.finish(name)
    world.run(2 * DAY if afterwards == "undo" else 1)
    assert started(world)[1:] == {"undo": [], "request": [first, second], "revert": [canary]}[afterwards]


def test_workloads_that_use_other_keys_do_not_wait_for_each_other():
    world = fleet()
    for key in "ab":
        variable = {"valueFrom": {"configMapKeyRef": {"name": "app", "key": key}}}
        world.put(key, pod={"containers": [{"env": [variable]}]})
    world.run(1)
    world.edit("app", {"a": "2", "b": "2"})
    world.run(11)
    assert sorted(started(world)) == ["a", "b"]


def test_the_plan_shows_the_canary_and_then_the_rest():
    world = fleet("a", "b", "c")
    world.edit("app", {"a": "2"})
    world.run(1)
    restarts = plan(world.engine.snapshot(), world.now, world.now + DAY, 60).restarts
    assert [round(each.time - world.now) for each in restarts] == [9, 69, 69]


def test_a_refused_watch_loses_no_change():
    world = fleet("web")
    world.engine.reads.set_refused({("", "configmap")})
    world.run(60)
    world.edit("app", {"a": "2"}, seen=False)
    world.engine.reads.set_refused(set())
    world.run(60)
    assert (started(world), world.topics.count("ChangeNotWatched")) == (["web"], 1)


@pytest.mark.parametrize(("steps", "restarts"), [("edit deploy", 0), ("deploy edit", 1), ("deploy edit annotate", 1)])
def test_within_one_second_a_deploy_carries_only_a_change_that_came_before_it(steps, restarts):
    world = fleet("web")
    world.seen = {"first_born": int(world.now)}
    for generation, step in enumerate(steps.split(), 2):
        if step == "edit":
            world.edit("app", {"a": "2"})
        else:
            world.put("web", generation=generation, status={"observedGeneration": 1})
            world.put("web", status={}, revision=2)
        world.run(0.1)
    world.run(60)
    assert len(world.starts) == restarts
