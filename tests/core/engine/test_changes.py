"""Changes in the simulator, where hours and thousands of objects cost little."""

import itertools
import random

import pytest

from tests.sim.model.data import NEVER_READY
from tests.sim.script import ALL_AT_ONCE, FIRST, Simulator
from tests.support.states import DAY, HOUR, NOON
from ticker.core.objects.record_format import MAX_SIZE
from ticker.core.views.plan import plan

SETTLE, STABLE, TIMEOUT = 10, 60, 600


def following(limits=None, **defaults):
    limits = {"rolloutTimeout": f"{TIMEOUT}s", **(limits or {})}
    return Simulator(limits=limits, **{"restartOn": "configmaps", **defaults})


def sharers(sim, *names, uses=("app",), **options):
    workloads = [sim.add(name, uses=uses, **options) for name in names]
    sim.run(60)
    return workloads


def break_the_canary(sim, workloads):
    """Returns it, once its restart has failed, and the rest."""
    sim.edit("app", NEVER_READY)
    sim.run(SETTLE + TIMEOUT + 5)
    (canary,) = [each for each in workloads if each.starts]
    assert canary.outcomes == ["failed"]
    return canary, [each for each in workloads if each is not canary]


def test_edits_that_never_rest_are_due_after_ten_settle_times_and_cost_few_writes():
    sim = following()
    (web,) = sharers(sim, "web")
    began, writes = sim.now, len(web.writes)
    for step in range(99):
        sim.edit("app", str(step))
        sim.run(1)
    assert web.starts == []
    assert len(web.writes) - writes < 10
    sim.run(2)
    assert web.starts == [pytest.approx(began + 100, abs=0.01)]


def test_a_value_that_is_put_back_or_made_again_is_no_change():
    sim = following()
    (web,) = sharers(sim, "web")
    for data in ("second", None, FIRST):
        sim.edit("app", data)
        sim.run(3)
    sim.run(HOUR)
    assert (web.starts, sim.reason(web)) == ([], "NotDue")


def test_an_app_that_writes_its_own_config_map_is_backed_off_from_ever_longer():
    sim = following()
    (web,) = sharers(sim, "web")
    for count in range(1, 14):
        sim.edit("app", f"started {count}")
        sim.run_until(lambda count=count: web.runs(f"started {count}"), within=DAY, step=20)
        if count == 11:
            sim.fail_over()
    gaps = [round((later - earlier) / HOUR) for earlier, later in itertools.pairwise(web.starts)]
    assert (gaps, web.topics.count("ChangingTooOften")) == ([0] * 9 + [1, 2, 4], 3)
    sim.run(HOUR)
    sim.edit("app", "by hand")
    sim.run(SETTLE + 1)
    assert len(web.starts) == 14


@pytest.mark.parametrize(("ignores", "frozen", "starts"), [(False, False, 0), (True, False, 1), (True, True, 0)])
def test_changes_may_skip_windows_and_never_a_freeze(ignores, frozen, starts):
    sim = following(windows="Sun", changesIgnoreWindows=ignores)
    (web,) = sharers(sim, "web")
    if frozen:
        sim.configure(freezes=[{"from": "2027-01-04", "until": "2027-01-05"}])
    sim.edit("app", "second")
    sim.run(HOUR)
    assert len(web.starts) == starts


def test_a_change_goes_before_intervals_that_have_waited_longer():
    sim = following({"maxConcurrentRollouts": 1})
    sharers(sim, "web")
    for name in "abc":
        sim.add(name, settings={"interval": "1m"}, spec=ALL_AT_ONCE, ready_after=30)
    sim.run(70)
    sim.edit("app", "second")
    sim.run(21)
    assert sim.started == ["a", "web"]


@pytest.mark.parametrize("seed", range(12))
def test_however_many_objects_the_record_fits_and_only_a_change_restarts(seed):
    rng, sim = random.Random(seed), following(restartOn="configmap/part-*")
    names = [f"part-{n}-{'x' * rng.randint(0, 200)}" for n in range(rng.choice([3, 15, 16, 17, 300]))]
    for name in names:
        sim.set_up(name, FIRST)
    (web,) = sharers(sim, "web", uses=())
    for step in range(6):
        before, changed = len(web.starts), rng.choice(names) if rng.random() < 0.6 else None
        if changed:
            sim.edit(changed, f"v{step}")
        sim.run(rng.choice([0, 1]) if len(names) > 100 else 1)
        names.append(f"part-new-{step}")
        sim.edit(names[-1], FIRST)
        sim.run(1)
        assert len(web.record_text) <= MAX_SIZE
        if rng.random() < 0.5:
            sim.fail_over()
        sim.run(2 * HOUR)
        assert len(web.starts) - before == bool(changed)
        if changed:
            restarts = [notice.message for notice in web.notices if notice.topic == "Restarted"]
            assert f"configmap/{changed}"[:30] in restarts[-1]


def test_600_rotations_restart_each_dependant_once_within_the_cap():
    sim = following({"maxConcurrentRollouts": 200})
    workloads = [sim.add(f"w{n}", namespace=f"n{n % 40}", replicas=1, uses=[f"m{n}"]) for n in range(600)]
    sim.run(1)
    for n, workload in enumerate(workloads):
        sim.edit(f"m{n}", "second", workload.namespace)
    sim.run(SETTLE + 1)
    assert len(sim.starts) == 200
    sim.run(20)
    assert sorted(sim.started) == sorted(each.name for each in workloads)


def test_nothing_is_read_or_kept_beyond_what_workloads_ask_for():
    sim = Simulator()
    sim.set_up("stranger", FIRST)
    web = sim.add("web", uses=["app"], settings={"restart-on": "configmaps"})
    api = sim.add("api", uses=["plain"])
    sim.run(1)
    for name in ("plain", "stranger"):
        sim.edit(name, "second")
    sim.run(1)
    asked = sorted((read.name, read.data) for read in sim.ticker.reads)
    assert asked == [("configmap/app", True), ("configmap/plain", False)]
    web.delete()
    api.use()
    sim.run(10)
    assert sim.engine.pulse().around.contents.known == {}


def test_the_fix_passes_the_failure_its_halt_and_the_budget_that_it_has_used_up():
    sim = following({"maxFailedRollouts": 1})
    workloads = sharers(sim, "web", "api", replicas=4)
    far = sim.add("far", namespace="other", settings={"interval": "15m"})
    canary, (other,) = break_the_canary(sim, workloads)
    sim.cluster.add_budget("shop", 1, [canary.name])
    sim.run(600)
    assert far.starts, "a failure after a change halts no other namespace"
    sim.edit("app", "mended")
    sim.run(SETTLE + 30)
    assert canary.runs("mended")
    assert other.starts == []
    sim.run(2 * STABLE)
    assert other.runs("mended")


def test_the_plan_shows_the_failed_canary_first_once_the_data_is_mended():
    sim = following()
    canary, (other,) = break_the_canary(sim, sharers(sim, "web", "api"))
    sim.edit("app", "mended")
    sim.run(1)
    restarts = plan(sim.engine.snapshot(), sim.now, sim.now + HOUR, 5).restarts
    assert list(dict.fromkeys(each.workload.name for each in restarts)) == [canary.name, other.name]


def test_an_undo_does_not_end_the_hold_of_a_failed_canary():
    sim = following()
    canary, rest = break_the_canary(sim, sharers(sim, "a", "b", "c"))
    canary.undo()
    sim.run(1)
    sim.fail_over()
    sim.run(2 * DAY)
    assert all(each.runs(FIRST) for each in rest)


def test_a_requested_restart_that_proves_the_value_ends_the_hold_of_a_failed_canary():
    sim = following()
    first, second, third = sharers(sim, "a", "b", "c")
    first.fault = NEVER_READY
    sim.edit("app", "second")
    sim.run(SETTLE + TIMEOUT + 5)
    assert sim.started == ["a"]
    second.request()
    sim.run(1)
    sim.fail_over()
    sim.run(STABLE - 2)
    assert third.starts == []
    sim.run(60)
    assert second.runs("second") and third.runs("second")


def test_a_value_that_is_put_back_restarts_only_the_failed_canary():
    sim = following()
    canary, rest = break_the_canary(sim, sharers(sim, "a", "b", "c"))
    sim.edit("app", FIRST)
    sim.run(1)
    sim.fail_over()
    sim.run(HOUR)
    assert canary.runs(FIRST)
    assert [(each.starts, sim.reason(each)) for each in rest] == [([], "NotDue")] * 2


def test_workloads_that_use_other_keys_do_not_wait_for_each_other():
    sim = following()
    sim.set_up("app", {"a": "1", "b": "1"})
    for key in "ab":
        sim.add(key, uses=[f"app:{key}"])
    sim.run(1)
    sim.edit("app", {"a": "2", "b": "2"})
    sim.run(SETTLE + 1)
    assert sorted(sim.started) == ["a", "b"]


def test_the_plan_shows_the_canary_and_then_the_rest():
    sim = following()
    sharers(sim, "a", "b", "c")
    sim.edit("app", "second")
    sim.run(1)
    restarts = plan(sim.engine.snapshot(), sim.now, sim.now + DAY, 60).restarts
    assert [round(each.time - sim.now) for each in restarts] == [9, 69 + STABLE, 69 + STABLE]


def test_a_refused_watch_loses_no_change():
    sim = following()
    (web,) = sharers(sim, "web")
    sim.engine.reads.set_refused({("", "configmap")})
    sim.ticker.hears_of_data = False
    sim.run(60)
    sim.edit("app", "second")
    sim.engine.reads.set_refused(set())
    sim.run(60)
    assert (web.runs("second"), web.topics.count("ChangeNotWatched")) == (True, 1)


@pytest.mark.parametrize(("steps", "restarts"), [("edit deploy", 0), ("deploy edit", 1), ("deploy edit annotate", 1)])
def test_within_one_second_a_deploy_carries_only_a_change_that_came_before_it(steps, restarts):
    sim = following()
    (web,) = sharers(sim, "web", spec=ALL_AT_ONCE)
    assert sim.now == NOON + 60
    actions = {
        "edit": lambda: sim.edit("app", "second"),
        "deploy": web.deploy,
        "annotate": lambda: web.edit("annotate", {"metadata": {"annotations": {"team": "shop"}}}),
    }
    for step in steps.split():
        actions[step]()
        sim.run(0.1)
    sim.run(60)
    assert (len(web.starts), web.runs("second")) == (restarts, True)
