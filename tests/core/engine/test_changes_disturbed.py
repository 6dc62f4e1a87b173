"""Changes that meet deploys, reverts, scaling and slow reads: none is lost, and a bad one still breaks one workload."""

import pytest

from tests.core.engine.test_changes import SETTLE, STABLE, TIMEOUT, break_the_canary, following, sharers
from tests.sim.model.data import NEVER_READY
from tests.sim.script import ALL_AT_ONCE, FIRST
from tests.support.states import DAY, HOUR


@pytest.mark.parametrize("after", [10, TIMEOUT + 5], ids=["rolling", "failed"])
def test_scaling_a_broken_canary_to_zero_proves_nothing(after):
    sim = following()
    canary, *_ = sharers(sim, "a", "b", "c")
    sim.edit("app", NEVER_READY)
    sim.run(SETTLE + after)
    canary.scale(0)
    sim.run(HOUR)
    assert sim.started == ["a"]


@pytest.mark.parametrize("how", ["helm", "restart-on-none", "reference-dropped"])
def test_new_data_ends_the_hold_of_a_failed_canary(how):
    sim = following()
    canary, rest = break_the_canary(sim, sharers(sim, "a", "b", "c"))
    if how == "restart-on-none":
        canary.annotate(restart_on="none")
    elif how == "reference-dropped":
        canary.use()
    sim.run(1)
    sim.edit("app", "mended")
    if how == "helm":
        sim.run(2)
        canary.deploy()
    sim.run(HOUR)
    assert all(each.runs("mended") for each in rest)


def test_a_restart_whose_stamp_is_reverted_at_once_still_owes_the_change():
    sim = following()
    (web,) = sharers(sim, "web")
    sim.edit("app", "second")
    sim.run(SETTLE + 1)
    web.revert_stamp()
    sim.run(DAY)
    assert web.runs("second")


def test_a_value_put_back_after_a_deploy_has_loaded_the_other_restarts():
    sim = following()
    (web,) = sharers(sim, "web", spec=ALL_AT_ONCE, ready_after=65)
    sim.edit("app", "second")
    sim.run(2)
    web.deploy()
    sim.run(60)
    sim.edit("app", FIRST)
    sim.run(HOUR)
    assert (len(web.starts), web.runs(FIRST)) == (1, True)


def test_a_canary_vouches_only_for_the_keys_that_it_uses():
    sim = following()
    sim.set_up("app", {"a": "1", "b": "1"})
    sharers(sim, "a", uses=["app:a"], settings={"settle-time": "1s"})
    rest = sharers(sim, "b", "c", "d")
    sim.edit("app", {"a": "2", "b": NEVER_READY})
    sim.run(HOUR)
    assert sim.started[0] == "a"
    assert sum(bool(each.starts) for each in rest) == 1


def test_scheduled_restarts_wait_while_an_object_that_has_moved_cannot_be_read():
    sim = following(interval="1h")
    sharers(sim, "a", "b", "c")
    sim.run(HOUR - 90)
    sim.ticker.answers_reads = False
    sim.edit("app", NEVER_READY)
    sim.run(60)
    assert len(sim.starts) <= 1


@pytest.mark.parametrize("count", [16, 24])
def test_a_change_while_down_survives_a_new_match(count):
    for changed in range(count):
        sim = following(restartOn="configmap/part-*")
        for n in range(count):
            sim.set_up(f"part-{n}", FIRST)
        sharers(sim, "web", uses=())
        sim.ticker.stop()
        sim.edit(f"part-{changed}", "second")
        sim.edit("part-new", FIRST)
        sim.run(60)
        sim.ticker.start()
        sim.run(60)
        assert sim.started == ["web"]


def test_a_witnessed_change_with_old_managed_fields_is_not_taken_as_served():
    sim = following()
    (web,) = sharers(sim, "web")
    web.deploy()
    sim.run(30)
    sim.edit("app", None)
    sim.run(1)
    sim.edit("app", "restored", written=sim.now - DAY)
    sim.run(HOUR)
    assert web.runs("restored")


def test_an_item_path_with_a_dot_is_followed():
    sim = following()
    sim.set_up("app", FIRST)
    volume = {"name": "v", "configMap": {"name": "app", "items": [{"key": "value", "path": "./app.conf"}]}}
    container = {"name": "app", "image": "app:1", "volumeMounts": [{"name": "v", "subPath": "app.conf"}]}
    web = sim.add("web", spec={"template": {"spec": {"volumes": [volume], "containers": [container]}}})
    sim.run(5)
    sim.edit("app", "second")
    sim.run(60)
    assert web.runs("second")


def test_a_ninth_changed_object_has_a_canary_too():
    sim = following()
    for name in "ab":
        sharers(sim, name, uses=["shared", *(f"{name}{n}" for n in range(8))])
    for _, name in list(sim.cluster.config_maps):
        sim.edit(name, "second")
    sim.run(SETTLE + 1)
    assert len(sim.starts) == 1


def test_a_stopped_eviction_does_not_go_on_into_a_value_that_failed():
    sim = following()
    canaries = sharers(sim, "a")
    (evicting,) = sharers(sim, "e", settings={"method": "evict"}, ready_after=10)
    evicting.request()
    sim.run_until(lambda: evicting.evictions)
    evicting.suspend()
    sim.run(60)
    break_the_canary(sim, canaries)
    evicting.suspend(False)
    sim.run(60)
    assert (len(evicting.evictions), sim.reason(evicting)) == (1, "WaitingForCanary")


def test_those_behind_a_failed_canary_are_not_decided_for_every_other_trial():
    sim = following()
    break_the_canary(sim, sharers(sim, *(f"w{n}" for n in range(200)), replicas=1))
    for n in range(50):
        sim.add(f"o{n}", replicas=1, uses=[f"m{n}"])
    sim.run(5)
    before = sim.engine.pulse().changes
    for n in range(50):
        sim.edit(f"m{n}", "second")
        sim.run(SETTLE + 5)
    assert sim.engine.pulse().changes - before < 3000


def test_a_person_who_undoes_the_canary_stops_the_change_there():
    sim = following()
    _, other = workloads = sharers(sim, "a", "b")
    sim.edit("app", NEVER_READY)
    sim.run(SETTLE + 10)
    workloads[0].undo()
    sim.run(DAY)
    assert (sim.started, sim.reason(other)) == (["a"], "WaitingForCanary")


@pytest.mark.parametrize("further", [False, True], ids=["one change", "a further one meanwhile"])
@pytest.mark.parametrize("undone", [False, True], ids=["all pods new", "an old pod left"])
def test_a_deploy_that_overtakes_an_eviction_carries_its_change_under_a_new_leader(further, undone):
    sim = following(method="evict")
    (web,) = sharers(sim, "web", ready_after=30)
    sim.edit("app", "second")
    sim.run(SETTLE + 10)
    assert len(web.evictions) == 1
    if further:
        sim.edit("app", "third")
        sim.run(5)
    sim.fail_over()
    sim.run(5.5)
    web.ready_after = 2
    web.notices.clear()
    web.deploy()
    if undone:
        sim.run(1)
        web.undo()
    sim.run(STABLE + 60)
    assert web.runs("third" if further else "second")
    assert (web.topics.count("Restarted"), web.topics.count("ChangeServed")) == ((1, 0) if undone else (0, 1))
