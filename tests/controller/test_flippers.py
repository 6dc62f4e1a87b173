import json

import pytest

from tests.support.crds import install_flippers
from tests.support.waiting import wait_for
from ticker.sandbox.cluster import Cluster
from tools.generate import CRD


@pytest.fixture(scope="module")
def shared_cluster():
    with Cluster() as cluster:
        install_flippers(cluster)
        yield cluster


def apply(world, name, spec, namespace=None):
    body = {"apiVersion": "ticker.io/v1alpha1", "kind": "Flipper", "metadata": {"name": name}, "spec": spec}
    world.kubectl("apply", "-f-", input=json.dumps(body), namespace=namespace)


def status(world, name, namespace=None, **expected):
    def current():
        body = world.api.get(f"/apis/ticker.io/v1alpha1/namespaces/{namespace or world.ns}/flippers/{name}")
        found = body.get("status", {})
        found |= found.get("conditions", [{}])[0]
        return (
            found.get("observedGeneration") == body["metadata"]["generation"]
            and expected.items() <= found.items()
            and found
        )

    return wait_for(current, what=f"Flipper {name} to show {expected}")


def test_a_flipper_tunes_its_own_namespace_and_says_so(world):
    team = world.add_namespace()
    world.configure({})
    world.create("web", "api", namespace=team, labels={"tier": "1"})
    world.create("web")
    world.start()
    apply(world, "first", {"interval": "12h", "match": {"namespace": team, "labels": {"tier": 1}}}, team)
    world.kubectl("wait", "--for=condition=Ready", "flipper/first", "--timeout=60s", namespace=team)
    assert status(world, "first", team, workloads=2)["nextRestart"]
    apply(world, "second", {"interval": "1s", "match": {"names": ["web"]}}, team)
    status(world, "second", team, workloads=0, shadowed=1)
    header, first, _ = world.kubectl("get", "flippers", namespace=team).stdout.splitlines()
    assert (header.split()[:3], first.split()[:5]) == (
        ["NAME", "READY", "REASON"],
        ["first", "True", "Applied", "12h", "2"],
    )
    answer = world.json("explain", "deploy/web", namespace=team)
    assert answer["settings"]["interval"] == {"value": "12h", "source": f"Flipper {team}/first"}
    assert any("shadows" in note for note in answer["notes"])
    assert len(world.json("plan", "--for=25h", namespace=team)) == 4

    written = len(world.writes(resources=["flippers"]))
    world.let_pass(1)
    assert len(world.writes(resources=["flippers"])) == written
    world.kubectl("delete", "flipper/first", namespace=team)
    world.wait_stamps("web", namespace=team)
    assert not world.stamps("api") + world.stamps("web", world.ns)


def test_a_flipper_that_overreaches_says_so_and_changes_nothing(world):
    teams = [world.add_namespace() for _ in range(4)]
    world.configure(rules=[{"match": {"namespace": teams[1]}, "interval": "7d", "locked": True}])
    for namespace in world.namespaces:
        world.create("web", namespace=namespace)
    world.start()
    apply(world, "f", {"interval": "1s", "match": {"namespace": world.ns}}, teams[0])
    apply(world, "f", {"interval": "1s"}, teams[1])
    apply(
        world,
        "f",
        {"interval": "1s", "limits": {"maxConcurrentRollouts": 99}, "notifications": [{"url": "http://x/SECRET"}]},
        teams[2],
    )
    apply(world, "f", {"interval": "1s", "match": {"lables": {"a": "b"}}}, teams[3])
    status(world, "f", teams[0], status="False", reason="OutsideNamespace")
    status(world, "f", teams[1], status="False", reason="Locked", locked=1)
    assert "only the controller's config" in status(world, "f", teams[2], reason="InvalidSetting")["message"]
    assert "did you mean labels" in world.wait_event("web", "InvalidSetting", teams[3])["message"]
    world.let_pass(1)
    assert not world.stamps("web")


def test_one_in_the_controllers_namespace_reaches_all_and_each_shard_writes_its_entry(world):
    team = world.add_namespace()
    world.configure({})
    world.create("plain", namespace=team)
    world.create("x", "y", namespace=team, labels={"ticker.io/shard": "blue"})
    apply(world, "central", {"cron": "@daily"})
    world.start()
    world.start("--shard-id=blue")
    shards = status(world, "central", workloads=3)["shards"]
    assert {name: entry["workloads"] for name, entry in shards.items()} == {"_default": 1, "blue": 2}


def test_the_crd_may_arrive_later_and_go_again(own_world):
    world = own_world
    world.configure(periods={"poll": "500ms"})
    world.create("web")
    controller = world.start()
    install_flippers(world.cluster)
    apply(world, "late", {"interval": "1s"})
    world.wait_stamps("web")
    world.kubectl("delete", "-f", CRD)
    wait_for(lambda: not world.record("web").get("clock"))
    controller.wait_ready()
    world.let_pass()
