"""Restarts, pruning and rollback for each kind against its real controller, and resyncs of a custom kind."""

import pytest

from harness.waiting import wait_for
from tests.support.crds import install_syncs
from tests.support.rights import Account
from tests.support.world import SHORT_LEASE
from ticker.sandbox import samples

HISTORY = {"Deployment": "ReplicaSet", "StatefulSet": "ControllerRevision", "DaemonSet": "ControllerRevision"}


def history(world, kind="Deployment"):
    return world.api.get(samples.path(HISTORY[kind], world.ns))["items"]


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=() if kind == "Deployment" else pytest.mark.slow) for kind in HISTORY]
)
def test_after_15_restarts_an_undo_returns_to_the_previous_release(world, kind):
    world.create("web", kind=kind, replicas=2, image="app:release-1")
    world.deploy("web", "app:release-2", kind=kind)
    world.configure(defaults={"interval": "1s"})
    controller = world.start(f"--kind={kind}")
    world.wait_stamps("web", 15, timeout=180)
    world.cli("suspend", f"{kind}/web")
    world.wait_pruned("web", kind=kind)
    assert len(history(world, kind)) == 2
    troubles = {"ClockRestarted", "RolloutSuperseded", "RolloutFailed", "StampReverted"}
    assert not troubles & {line["reason"] for line in controller.logs(name="web")}

    world.kubectl("rollout", "undo", f"{kind}/web")
    world.wait_settled("web", kind=kind)
    assert world.get("web", kind=kind)["spec"]["template"]["spec"]["containers"][0]["image"] == "app:release-1"
    (row,) = world.json("status")
    assert (row["kind"], row["reason"]) == (kind, "Suspended")


def test_on_delete_and_a_partition_hold_and_other_kinds_need_asking_for(world):
    world.configure(defaults={"interval": "1s"})
    world.create("manual", kind="DaemonSet", updateStrategy={"type": "OnDelete"})
    world.create("canary", kind="StatefulSet", replicas=2, updateStrategy={"rollingUpdate": {"partition": 1}})
    world.once()
    assert not world.writes()
    world.start("--kind=sts", "--kind=daemonsets")
    assert "OnDelete" in world.wait_event("manual", "UnsupportedStrategy")["message"]
    assert "partition" in world.wait_event("canary", "UnsupportedStrategy")["message"]
    assert not world.stamps()


def test_pruning_leaves_other_owners_other_templates_and_can_be_switched_off(world):
    world.create("web")
    world.create("keeps", settings={"prune-restart-revisions": "false"})
    (original,) = [body for body in history(world) if body["metadata"]["name"].startswith("web")]
    owner = world.api.post(samples.path("ConfigMap", world.ns), {"metadata": {"name": "owner"}})["metadata"]
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["uid"], "controller": True}
    meta = {"name": "foreign", "labels": original["metadata"]["labels"], "ownerReferences": [reference]}
    world.api.post(
        samples.path("ReplicaSet", world.ns), {"metadata": meta, "spec": {**original["spec"], "replicas": 0}}
    )
    world.patch("web", {"spec": {"template": {"metadata": {"annotations": {"checksum": "1"}}}}})
    world.wait_settled("web")
    before = {body["metadata"]["name"] for body in history(world)}
    world.start()
    wait_for(lambda: world.record("web") and world.record("keeps"))
    world.cli("restart", "deploy/web", "deploy/keeps", "--wait")
    world.wait_pruned("web")
    (gone,) = before - {body["metadata"]["name"] for body in history(world)}
    assert gone.startswith("web-")
    assert gone != original["metadata"]["name"]
    deletions = [call for call in world.calls() if call["verb"] == "delete"]
    assert {(call["objectRef"]["name"], *call["requestObject"]["preconditions"]) for call in deletions} == {
        (gone, "uid", "resourceVersion")
    }


@pytest.mark.slow
def test_a_refused_deletion_warns_holds_nothing_and_a_new_leader_finishes_it(world):
    account = Account(world, without={"replicasets": ["delete"]})
    world.configure(defaults={"interval": "1s"})
    world.create("web")
    first = world.start(*SHORT_LEASE, kubeconfig=account.kubeconfig)
    world.wait_stamps("web", 3)
    assert "forbidden" in world.wait_event("web", "PruneFailed")["message"]
    world.configure(defaults={"interval": "1h"})
    wait_for(lambda: len(first.logs("ConfigApplied")) == 2 and world.record("web").get("unpruned"))
    first.process.kill()
    assert len(history(world)) > 3
    world.start(*SHORT_LEASE)
    wait_for(lambda: len(history(world)) == 1 and not world.record("web").get("unpruned"))


@pytest.mark.slow
def test_a_custom_kind_is_resynced_and_never_restarted(world):
    group = f"{world.ns}.example.com"
    install_syncs(world, group)
    key = "reconcile.fluxcd.io/requestedAt"
    world.configure(
        defaults={"interval": "1s"},
        rules=[{"match": {"kinds": ["Sync"]}, "resyncInterval": "1s", "resyncAnnotation": key}],
    )
    world.start(f"--kind=syncs.{group}")
    writes = wait_for(lambda: len(found := world.writes(resources=["syncs"])) >= 3 and found)
    assert len({write.body["metadata"]["annotations"][key] for write in writes[:3]}) == 3
    assert not any(write.is_stamp for write in writes)
    (row,) = world.json("status")
    assert (row["kind"], row["reason"], row["nextRestart"]) == ("Sync", "NoSchedule", None)
    assert "never restarted" in world.cli("explain", f"syncs.{group}/apps").stdout
    assert world.json("plan") == []
    assert "only resynced" in world.cli("restart", f"syncs.{group}/apps", expect=1).stderr
    assert "no kind" in world.once("--kind=absent.example.com", expect=1).stderr
    assert "not namespaced" in world.once("--kind=nodes", expect=1).stderr


def test_a_group_that_does_not_answer_is_not_taken_for_absent(world, proxy):
    with proxy.answer(lambda _, path: path == "/apis/batch/v1", 503, times=None):
        error = world.cli("status", "--kind=cronjobs.batch", kubeconfig=proxy.kubeconfig, expect=1).stderr
    assert "batch/v1 did not answer" in error
