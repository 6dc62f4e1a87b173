"""Changes that meet deploys, reverts, scaling and slow reads: none is lost, and a bad one still breaks one workload."""

import pytest
from msgspec.structs import replace

from tests.core.engine.scripted import Scripted
from tests.core.engine.test_changes import fail, fleet, started
from tests.support.states import DAY, HOUR, env_from
from ticker.core.engine.jobs import Evict
from ticker.core.objects.pods import PodState
from ticker.core.objects.record import Outcome


def failed_canary(**defaults):
    world = fleet("a", "b", "c", **defaults)
    world.edit("app", {"a": "bad"})
    world.run(11)
    assert started(world) == ["a"]
    fail(world, "a")
    return world


def key_of(*keys):
    return {"containers": [{"env": [{"valueFrom": {"configMapKeyRef": {"name": "app", "key": k}}} for k in keys]}]}


@pytest.mark.parametrize("when", ["failed", "rolling"])
def test_scaling_the_canary_to_zero_proves_nothing(when):
    world = fleet("a", "b", "c")
    world.edit("app", {"a": "bad"})
    world.run(11)
    if when == "failed":
        fail(world, "a")
    world.put("a", replicas=0, status={}, generation=2)
    world.run(60)
    assert len(started(world)) <= (1 if when == "failed" else 2), (started(world), world.records["a"].trial)


@pytest.mark.parametrize("how", ["helm", "restart-on-none", "reference-dropped"])
def test_new_data_ends_the_hold_of_a_failed_canary(how):
    world = failed_canary()
    if how == "restart-on-none":
        world.put("a", settings={"restart-on": "none"})
    elif how == "reference-dropped":
        world.put("a", status={}, revision=3, generation=2, pod={})
    world.run(1)
    world.edit("app", {"a": "good"})
    if how == "helm":
        world.run(2)
        world.put("a", status={}, revision=3, generation=2)
        world.seen = {"first_born": int(world.now)}
        do = world.do

        def only_a_is_new(job, seen=world.seen):
            world.seen = seen if job.workload.name == "a" else {}
            do(job)

        world.do = only_a_is_new
    world.run(2 * DAY)
    assert "b" in started(world), (world.reason("b"), world.messages[-1])


def test_a_restart_whose_stamp_is_reverted_at_once_still_owes_the_change():
    world = fleet("web")
    world.edit("app", {"a": "2"})
    world.run(11)
    world.put("web", stamp=None, revision=3, generation=3, status={})  # The old ReplicaSet and its pods stay.
    world.seen = {"first_born": int(world.now - HOUR)}
    world.run(DAY)
    assert len(world.starts) > 1 or world.records["web"].changed, world.reason("web")


def test_a_value_put_back_after_a_deploy_has_loaded_the_other_restarts():
    world = fleet("web")
    world.edit("app", {"a": "2", "b": "1"})
    world.run(2)
    world.put("web", revision=2, generation=2, status={"updatedReplicas": 3, "replicas": 5})
    born = int(world.now)
    world.run(60)
    world.edit("app", {"a": "1", "b": "1"})
    world.run(5)
    world.seen = {"first_born": born}
    world.finish("web")
    world.run(HOUR)
    assert started(world) == ["web"]


def test_a_canary_vouches_only_for_the_keys_that_it_uses():
    world = fleet("b", "c", "d")
    world.put("a", pod=key_of("a"))
    world.run(5)
    world.edit("app", {"a": "2", "b": "bad"})
    world.run(11)
    assert started(world) == ["a"]
    world.finish("a")
    world.run(5)
    assert len(started(world)) == 2, started(world)


def test_scheduled_restarts_wait_while_an_object_that_has_moved_cannot_be_read():
    world = fleet("a", "b", "c", interval="1h")
    world.run(HOUR - 90)
    world.maps.answer = lambda *_: False  # Reads are slow, or get 429.
    world.edit("app", {"a": "bad"})
    world.run(60)
    assert len(started(world)) <= 1, started(world)


def glob_world(count):
    world = Scripted(interval="never", restartOn="configmap/part-*")
    for n in range(count):
        world.edit(f"part-{n}", {"a": "1"})
    world.put("web", pod={})
    world.run(60)
    return world


@pytest.mark.parametrize("count", [16, 24])
def test_a_change_while_down_survives_a_new_match(count):
    lost = []
    for n in range(count):
        world = glob_world(count)
        world.edit(f"part-{n}", {"a": "2"}, seen=False)
        world.edit("part-new", {"a": "1"}, seen=False)
        world.now += 60
        world.take_over()
        world.run(60)
        lost += [n] * (not world.starts)
    assert not lost


def test_a_witnessed_change_with_old_managed_fields_is_not_taken_as_served():
    world = fleet("web")
    world.seen = {"first_born": int(world.now - 30)}
    world.edit("app", None)
    world.run(1)
    world.version += 1
    world.maps.put(world.engine, "app", {"a": "restored", "b": "1"}, world.now - DAY, world.version)
    world.run(HOUR)
    assert started(world) == ["web"], world.messages[-1]


def test_an_item_path_with_a_dot_is_followed():
    world = fleet()
    volume = {"name": "v", "configMap": {"name": "app", "items": [{"key": "a", "path": "./app.conf"}]}}
    world.put(
        "web", pod={"volumes": [volume], "containers": [{"volumeMounts": [{"name": "v", "subPath": "app.conf"}]}]}
    )
    world.run(5)
    world.edit("app", {"a": "2"})
    world.run(60)
    assert started(world) == ["web"]


def test_a_ninth_changed_object_has_a_canary_too():
    world = fleet(maps=["shared", *(f"{w}{n}" for w in "ab" for n in range(8))])
    for name in "ab":
        world.put(name, pod=env_from("shared", *(f"{name}{n}" for n in range(8))))
    world.run(5)
    for _, name in list(world.maps.bodies):
        world.edit(name, {"a": "2"})
    world.run(11)
    assert len(started(world)) == 1


def test_a_stopped_eviction_does_not_go_on_into_a_value_that_failed():

    world = fleet("a")
    world.put("e", pod=env_from("app"), settings={"method": "evict"}, labels={"ticker.io/suspend": "true"})
    world.run(5)
    born, record = int(world.now - HOUR), world.records["e"]
    world.records["e"] = replace(
        record,
        serial=record.serial + 1,
        outcome=Outcome.ROLLING,
        method="evict",
        cutoff=born,
        replicas=4,
        restarted=world.now - 3,
        stopped=world.now - 1,
    )
    world.put("e")
    fields = {"name": "", "uid": "u", "born": born, "up": True, "ends": 0.0}
    base = {k: fields.get(k, "") for k in PodState.__struct_fields__}
    world.seen = {"pods": tuple(PodState(**base | {"name": f"e-{n}"}) for n in range(4))}
    world.edit("app", {"a": "bad"})
    world.run(11)
    fail(world, "a")
    world.put("e", labels={})
    for _ in range(20):
        world.now += 0.5
        if job := world.next_job():
            assert not isinstance(job, Evict), "it evicts, though a's restart failed with this value"
            world.do(job)
    assert world.reason("e") == "WaitingForCanary", world.records["e"]


def test_those_behind_a_failed_canary_are_not_decided_for_every_other_trial():
    world = fleet(*(f"w{n}" for n in range(200)))
    world.edit("app", {"a": "bad"})
    world.run(11)
    fail(world, started(world)[0])
    for n in range(50):
        world.edit(f"m{n}", {"a": "1"})
        world.put(f"o{n}", pod=env_from(f"m{n}"))
    world.run(5)
    before = world.engine.pulse().changes
    for n in range(50):
        world.edit(f"m{n}", {"a": "2"})
        world.run(11)
        world.finish(f"o{n}")
    assert world.engine.pulse().changes - before < 2000


def test_a_person_who_undoes_the_canary_stops_the_change_there():
    world = fleet("a", "b")
    earlier = world.records["a"]
    world.edit("app", {"a": "bad"})
    world.run(15)
    world.records["a"] = earlier
    world.put("a", stamp=None, revision=3, generation=3, status={})
    world.run(DAY)
    assert (started(world), world.reason("a"), world.reason("b")) == (["a"], "NotDue", "WaitingForCanary")


@pytest.mark.parametrize("further", [False, True], ids=["one change", "a further one meanwhile"])
@pytest.mark.parametrize(("old_pods", "restarts"), [(False, 0), (True, 1)], ids=["all pods new", "an old pod left"])
def test_a_deploy_that_overtakes_an_eviction_carries_its_change_under_a_new_leader(further, old_pods, restarts):
    world = Scripted(interval="never")
    world.put("web", pod=env_from("app"), settings={"method": "evict", "restart-on": "configmaps"})
    world.edit("app", {"a": "1"})
    world.run(60)
    pod = dict.fromkeys(PodState.__struct_fields__, "") | {"name": "p", "born": int(world.now - HOUR), "up": False}
    world.seen = {"pods": (PodState(**pod | {"ends": world.now + HOUR}),)}
    world.edit("app", {"a": "2"})
    world.run(20)
    assert world.records["web"].outcome is Outcome.ROLLING
    if further:
        world.edit("app", {"a": "3"})
        world.run(5)
    world.take_over()
    world.run(5.5)
    world.topics.clear()
    world.seen = {"first_born": int(world.now - HOUR * old_pods), "pods": ()}
    world.put("web", revision=2, generation=2, status={})
    world.run(60)
    assert (world.topics.count("Restarted"), world.topics.count("ChangeServed")) == (restarts, 1 - restarts)
