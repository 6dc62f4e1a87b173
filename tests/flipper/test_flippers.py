import json
import time

import pytest

from harness.cluster import Cluster
from harness.waiting import wait_for
from tests.support.crds import install_flippers
from tests.support.rights import Account
from tests.support.world import rfc3339
from ticker.sandbox import samples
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
    assert any("only the oldest" in note for note in answer["notes"])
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


def lease_path(world, name=""):
    return f"/apis/coordination.k8s.io/v1/namespaces/{world.ns}/leases/{name}".rstrip("/")


def add_entries(world, name, **entries):
    """As shards that have stopped left them, each with one workload."""
    entry = {"observedGeneration": 1, "workloads": 1, "nextRestart": "2020-01-01T00:00:00Z"}
    path = f"/apis/ticker.io/v1alpha1/namespaces/{world.ns}/flippers/{name}/status"
    world.api.patch(path, {"status": {"shards": {shard: entry | more for shard, more in entries.items()}}})


def test_retired_shards_leave_the_status_and_live_ones_do_not_fight(world):
    def add_lease(name, age, shard):
        note = {"ticker.io/leader": json.dumps({"scope": {"shard": shard}, "config": ""})}
        spec = {"renewTime": rfc3339(time.time() - age).replace("Z", ".000000Z"), "leaseDurationSeconds": 15}
        world.api.post(lease_path(world), {"metadata": {"name": name, "annotations": note}, "spec": spec})

    def wait_shards(*names):
        wait_for(lambda: set(status(world, "f")["shards"]) == set(names), what=f"the entries {names}")
        return status(world, "f", workloads=len(names))

    def drops():
        entries = [write.body["status"]["shards"].items() for write in world.writes(resources=["flippers"])]
        return [shard for items in entries for shard, entry in items if entry is None]

    world.configure(periods={"poll": "200ms"})
    for shard in ("named", "bare"):
        world.create(shard, labels={"ticker.io/shard": shard}, wait=False)
    apply(world, "f", {"interval": "12h"})
    add_lease("ticker-expired", 3600, "expired")
    add_lease("ticker-upgrading", 60, "upgrading")
    add_lease("reused", 0, "other")
    add_entries(world, "f", absent={}, expired={}, upgrading={}, renamed={"lease": "reused"}, odd={"lease": "../x"})
    named = world.launch(*world.flags(), "--shard-id=named", "--lease-name=custom")
    world.start("--shard-id=bare", "--no-leader-elect")
    wait_for(lambda: "bare" in drops(), what="the shard with no Lease to be taken for retired")
    assert wait_shards("named", "bare", "upgrading")["shards"]["named"]["lease"] == "custom"
    world.api.delete(lease_path(world, "ticker-upgrading"))
    assert wait_shards("named", "bare")["nextRestart"] > rfc3339(time.time())

    def looks():
        return sum(call["objectRef"].get("name") == "ticker-bare" for call in world.calls())

    written, looked = len(world.writes(resources=["flippers"])), looks()
    wait_for(lambda: looks() >= looked + 4, what="more looks at the Lease")
    assert len(world.writes(resources=["flippers"])) == written
    assert sorted(drops()) == ["absent", "bare", "expired", "odd", "renamed", "upgrading"]

    assert named.stop() == 0
    world.api.delete(lease_path(world, "custom"))
    wait_shards("bare")


def test_a_shard_whose_lease_is_forbidden_is_retired(world):
    world.configure({})
    apply(world, "f", {"interval": "12h"})
    add_entries(world, "f", blue={})
    account = Account(world, without={"leases": ["get"]})
    rules = [
        {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "resourceNames": ["ticker"], "verbs": ["get"]},
        {"apiGroups": ["ticker.io"], "resources": ["flippers/status"], "verbs": ["patch"]},
    ]
    world.api.post(samples.path("Role", world.ns), {"metadata": {"name": "own"}, "rules": rules})
    world.kubectl("create", "rolebinding", "own", "--role=own", f"--user={account.user}")
    world.start(kubeconfig=account.kubeconfig)
    assert list(status(world, "f", workloads=0)["shards"]) == ["_default"]
    looks = [call for call in world.calls() if call["objectRef"].get("name") == "ticker-blue"]
    assert {call["responseStatus"]["code"] for call in looks} == {403}


def test_a_secret_under_a_wrong_key_is_in_no_output(world):
    world.configure({})
    world.create("web", settings={"token": "SECRET"}, wait=False)
    world.create("api", wait=False)
    apply(world, "f", {"match": {"names": "api"}, "password": "SECRET", "token:SECRET": 1, "cron": "h.example/SECRET"})
    controller = world.start("--log-level=debug")
    assert "spec.password: is not a key" in status(world, "f", reason="InvalidSetting")["message"]
    assert "ticker.io/token: is not a setting" in world.wait_event("web", "InvalidSetting")["message"]
    world.wait_event("api", "InvalidSetting")
    world.configure(alerts={"url": "http://localhost", "query": "up", "bearerTokn": "SECRET"})
    assert "alerts.bearerTokn: is not a key" in world.wait_event("ticker", "ConfigInvalid")["message"]
    page = controller.get("ui", "/api/status").text
    assert "bearerTokn" in page
    command = world.cli("status", "-o", "json", expect=None)
    seen = [page, controller.output(), world.events(), status(world, "f"), world.api.get(lease_path(world))]
    assert "secret" not in str([*seen, command.stdout, command.stderr]).replace("or a secret", "").lower()


@pytest.mark.slow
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
