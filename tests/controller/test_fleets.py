"""Opting in without labels, waves, and restarting many at once."""

import json
import signal
import time
from urllib.parse import parse_qs, urlsplit

import pytest

from harness.running import ticker
from harness.waiting import wait_for
from tests.controller.scenes import POLL, start
from tests.support.rights import Account
from tests.support.world import SHORT_LEASE, instant, rfc3339
from ticker.sandbox import samples

ENABLED = "ticker.io/enabled"


def label_namespace(world, namespace=None, **labels):
    world.api.patch(f"/api/v1/namespaces/{namespace or world.ns}", {"metadata": {"labels": labels}})


def last_selector(world):
    opened = [e for e in world.cluster.audit("ResponseStarted") if f"/{world.ns}/deployments?" in e["requestURI"]]
    return parse_qs(urlsplit(opened[-1]["requestURI"]).query)["labelSelector"][0]


def names(world, *args):
    return [row["name"] for row in world.json("status", *args)]


def test_a_namespace_opts_in_its_workloads_present_and_future_and_all_of_it_is_live(world):
    world.configure(defaults={"interval": "1h"}, periods=POLL)
    world.create("labelled")
    world.create("web", "owned", "out", opted_in=False)
    world.label("out", ENABLED, "false")
    owner = world.get("ticker", kind="ConfigMap")["metadata"]
    owners = [{"apiVersion": "v1", "kind": "ConfigMap", "name": "ticker", "uid": owner["uid"]}]
    world.patch("owned", {"metadata": {"ownerReferences": owners}})
    controller = world.start()

    def cached(*expected):
        wait_for(lambda: controller.metric("ticker_workloads") == len(expected), what=str(expected))
        assert names(world) == sorted(expected)

    cached("labelled")
    assert f"{ENABLED}=true" in last_selector(world)
    label_namespace(world, **{ENABLED: "true"})
    world.create("future", opted_in=False)
    cached("labelled", "web", "future")
    world.wait_clock("web")
    assert names(world, "--unmanaged") == ["out", "owned"]
    assert "Opted in by the label on its Namespace." in world.cli("explain", "web").stdout
    assert "A ConfigMap owns it" in world.json("explain", "owned")["message"]
    world.annotate("owned", "ticker.io/method", "evict")
    world.label("future", ENABLED, "false")
    cached("labelled", "web", "owned")
    assert world.stamps() == []
    world.cli("restart", "web", "--wait")

    label_namespace(world, **{ENABLED: None})
    cached("labelled")
    wait_for(lambda: f"{ENABLED}=true" in last_selector(world), what="the server to filter again")
    assert (len(world.stamps()), world.record("out")) == (1, {})


def test_a_rule_opts_in_by_the_labels_of_namespaces_from_the_start(world):
    other = world.add_namespace()
    rule = {"name": "prod", "match": {"namespaceLabels": {"env": world.ns}}, "optIn": True, "interval": "1h"}
    world.configure(rules=[rule])
    world.create("own", opted_in=False)
    world.create("web", namespace=other, opted_in=False)
    for namespace in world.namespaces:
        label_namespace(world, namespace, env=world.ns)
    assert world.once().returncode == 0
    assert (bool(world.record("web", namespace=other)), world.record("own")) == (True, {})
    assert world.json("explain", "web", namespace=other)["optedInBy"] == "rule prod"

    controller, late = world.start(), world.namespaces[1]
    for value, count in ((None, 0), (world.ns, 1)):
        label_namespace(world, late, env=value)
        wait_for(lambda count=count: controller.metric("ticker_workloads") == count)
    assert world.stamps() == []


def test_with_roles_only_what_namespace_labels_might_match_is_held(world):
    world.configure(defaults={"interval": "1s"}, rules=[{"match": {"names": ["web"], "namespaceLabels": {"env": "x"}}}])
    world.create("web", "api")
    controller = world.start(kubeconfig=Account(world).kubeconfig)
    message = world.wait_event("web", "InvalidSetting")["message"]
    world.wait_stamps("api")
    assert "may not list Namespaces" in message
    # The Lease tells the command, and may do so only from its first renewal.
    wait_for(lambda: world.json("status", "web")[0]["message"] == message, what="status to agree")
    assert world.stamps("web") == []
    assert not [line for line in controller.logs() if "namespaces" in line["message"] and line["level"] == "warning"]


def test_one_restart_goes_wave_by_wave_across_kinds_and_a_failover(world):
    leader = start(world, *SHORT_LEASE)
    start(world, *SHORT_LEASE, lead=False)
    world.create("app", settings={"wave": "3"}, ready=0.3)
    world.create("proxy", settings={"wave": "2"}, ready=0.3)
    world.create("zk", kind="StatefulSet", replicas=2, settings={"wave": "1"}, ready=0.5)
    world.wait_known("app", "proxy")
    world.wait_known("zk", kind="StatefulSet")
    world.cli("restart", "--all")
    world.wait_stamps("zk")
    leader.stop(signal.SIGKILL)
    world.wait_outcome("app")
    assert [stamp.name for stamp in world.stamps()] == ["zk", "proxy", "app"]
    ends = [instant(world.record("zk", kind="StatefulSet")["ended"]), instant(world.record("proxy")["ended"])]
    assert [end <= stamp.time + 0.001 for end, stamp in zip(ends, world.stamps()[1:], strict=True)] == [True, True]
    assert "of wave" in world.wait_event("app", "WaitingForWave")["message"]


def test_a_bulk_restart_names_what_it_leaves_out_and_can_be_resumed(world):
    world.configure(freezes=[{"from": "2020-01-01", "until": "2099-01-01", "match": {"labels": {"cold": "yes"}}}])
    mesh = {"mesh": "true"}
    world.create("a", labels=mesh)
    world.create("b", "c", labels={**mesh, "cold": "yes"})
    world.create("stray", labels=mesh, opted_in=False)
    world.create("db", kind="StatefulSet", replicas=2, labels=mesh)
    world.start()
    cutoff = int(time.time()) + 1
    wait_for(lambda: time.time() > cutoff and all(map(world.record, "abc")))
    command = ("restart", "-l", "mesh=true", "--older-than", rfc3339(cutoff), "--reason", "CVE-2027-1")

    dry = world.cli(*command, "--dry-run", expect=1)
    assert dry.stdout.count("restart requested (dry run)") == 3
    assert dry.stderr.count("(Frozen)") == 1
    for text in ("deploy/b and deploy/c wait", "deploy/stray is left out: it has not opted in", "sts/db is left out"):
        assert text in dry.stderr
    assert [write for write in world.writes() if "restart-requested-at" in str(write.body)] == []

    first = world.cli(*command, "--wait", "--timeout=3s", "-o", "json", expect=1)
    outcomes = {row["name"]: row["outcome"] for row in json.loads(first.stdout)}
    assert outcomes | {"a": ""} == {"a": "", "b": "waiting", "c": "waiting", "stray": "left out", "db": "left out"}
    world.wait_outcome("a")
    assert world.wait_event("a", "Restarted")["message"].endswith('for "CVE-2027-1".')

    world.label("stray", ENABLED, "true")
    world.api.delete(samples.path("StatefulSet", world.ns, "db"))
    wait_for(lambda: world.record("stray"))
    assert world.cli(*command).stdout.count("is being restarted already") == 2
    world.configure({})
    assert {row["outcome"] for row in world.json(*command, "--wait")} <= {"completed"}
    assert sorted(stamp.name for stamp in world.stamps()) == ["a", "b", "c", "stray"]
    assert "0 of 4 workloads have a pod from before" in world.cli(*command).stderr


def test_an_undo_does_not_rewind_a_skip(world):
    world.configure(defaults={"interval": "1h"})
    world.create("web")
    world.start()
    world.wait_clock("web")
    world.deploy("web", "app:2")
    assert "skips its next" in world.cli("skip", "web").stdout
    assert "skip withdrawn" in world.cli("skip", "web", "--cancel").stdout
    world.cli("skip", "web")
    world.kubectl("rollout", "undo", "deploy/web")
    world.wait_settled("web")
    row = wait_for(lambda: [row for row in world.json("status") if row["reason"] == "NotDue"])[0]
    assert ("will be skipped" in row["message"], instant(row["nextRestart"]) > time.time() + 7000) == (True, True)
    world.configure(defaults={"interval": "2s"})
    skipped = world.wait_event("web", "Skipped")
    assert (skipped["type"], world.wait_stamps("web")[0].time > instant(skipped["eventTime"]) + 1.5) == ("Normal", True)


@pytest.mark.parametrize(
    ("text", "label"), [("2099-01-17", "20990117T230000Z"), ("2099-07-01 08:00Z", "20990701T080000Z")]
)
def test_suspend_until(world, text, label):
    world.configure(defaults={"timezone": "Europe/Berlin"})
    world.create("web")
    world.cli("suspend", "web", "--until", text)
    assert world.get("web")["metadata"]["labels"]["ticker.io/suspend"] == label
    assert "has passed" in world.cli("suspend", "web", "--until", "2020-01-01", expect=1).stderr


def test_resuming_many_goes_wave_by_wave(world):
    for name, wave in (("app", "3"), ("cache", "2"), ("db", "1")):
        world.create(name, settings={"wave": wave}, labels={"ticker.io/suspend": "true"}, wait=False)
    assert world.cli("resume", "-l", "ticker.io/suspend").stdout.split()[::2] == [
        "deploy/db",
        "deploy/cache",
        "deploy/app",
    ]


@pytest.mark.slow
def test_a_start_in_all_namespaces_has_what_their_labels_and_the_rules_opt_in(own_world):
    world, labelled, ruled = own_world, own_world.add_namespace(), own_world.add_namespace()
    label_namespace(world, labelled, **{ENABLED: "true"})
    for namespace in (labelled, ruled):
        world.create("web", namespace=namespace, opted_in=False)
    for rules, expected in (([], [True, False]), ([{"match": {"namespace": ruled}, "optIn": True}], [True, True])):
        world.configure(defaults={"interval": "1h"}, rules=rules)
        ticker("run", "--once", *world.flags()[:2])
        assert [bool(world.record("web", namespace=namespace)) for namespace in (labelled, ruled)] == expected
