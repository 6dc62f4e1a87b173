"""Only a restart rolls pods, whatever a mutating webhook does to each update."""

import time

import pytest

from harness.waiting import wait_for
from harness.webhook import InjectingWebhook
from tests.support.crds import install_syncs
from tests.support.rights import Account, tenant_kubeconfig
from tests.support.world import REQUEST, SHORT_LEASE
from ticker.sandbox import samples

KINDS = ("Deployment", "StatefulSet", "DaemonSet")
EVERY_KIND = [f"--kind={kind}" for kind in KINDS]
FROZEN = [{"from": "2020-01-01", "until": "2999-01-01"}]


def the_time(_):
    return str(time.time_ns())


def injected(world):
    """The workloads whose template the webhook has changed."""
    bodies = [body for kind in KINDS for body in world.api.get(samples.path(kind, world.ns))["items"]]
    return sorted(b["metadata"]["name"] for b in bodies if "injected" in b["spec"]["template"]["metadata"]["labels"])


@pytest.mark.parametrize("value", [lambda _: "yes", the_time], ids=["a label", "the time"])
def test_an_install_under_a_freeze_writes_records_and_resyncs_and_rolls_nothing(world, value):
    names = [f"w{n}" for n in range(40)]
    world.create(*names, replicas=0)
    for kind in KINDS:
        world.create(kind.lower(), kind=kind, settings={"resync-interval": "1s"})
    world.configure(defaults={"interval": "1s"}, freezes=FROZEN)
    with InjectingWebhook(world.cluster, world.ns, value) as webhook:
        world.start(*EVERY_KIND)
        wait_for(lambda: all(world.record(name) for name in names))
        wait_for(lambda: all(len(world.writes(kind.lower())) >= 3 for kind in KINDS))
        assert len(webhook.reviews) >= 49
    assert injected(world) == []
    assert world.get("deployment")["metadata"]["generation"] == 1
    assert "ticker.io/resynced-at" in world.get("daemonset", kind="DaemonSet")["metadata"]["annotations"]


def test_without_the_right_to_the_status_it_warns_checks_first_and_still_restarts(world):
    plain = world.add_namespace()
    account = Account(world, without={"deployments/status": ["patch"]})
    world.configure(defaults={"interval": "1h"})
    for namespace in world.namespaces:
        world.create("web", namespace=namespace)
    with InjectingWebhook(world.cluster, world.ns, the_time):
        controller = world.start(kubeconfig=account.kubeconfig)
        message = world.wait_event("web", "WriteFailed")["message"]
        assert "spec.template.metadata.labels.injected" in message
        assert "Grant ticker patch on deployments/status" in message
        world.wait_clock("web", namespace=plain)
        assert (injected(world), world.writes(namespace=world.ns)) == ([], [])
        world.configure(defaults={"interval": "2s"})
        world.wait_stamps("web", 2, world.ns)
        controller.stop()
    assert all(write.is_stamp for write in world.writes(namespace=world.ns))
    assert controller.output().count("May not patch deployments/status") == 1


def test_a_webhook_that_spares_dry_runs_gets_away_with_it_once(world):
    account = Account(world, without={"deployments/status": ["patch"]})
    world.create(*"abcdefgh")
    with InjectingWebhook(world.cluster, world.ns, lambda request: None if request["dryRun"] else the_time(request)):
        world.start(kubeconfig=account.kubeconfig)
        assert all("dry run" in world.wait_event(name, "WriteFailed")["message"] for name in "abcdefgh")
        assert (len(injected(world)), len(world.writes())) == (1, 1)
        world.cli("suspend", "-l", "ticker.io/enabled", expect=1)
    assert len(world.writes()) == 2


def test_a_custom_kind_is_not_resynced_where_a_webhook_would_change_its_spec(world):
    group = f"{world.ns}.example.com"
    install_syncs(world, group)
    world.configure(defaults={"resyncInterval": "1s"})
    with InjectingWebhook(world.cluster, world.ns, group=group, path="/spec/injected"):
        assert "would change its spec (spec.injected)" in world.once(f"--kind=syncs.{group}", expect=1).stderr
    assert not world.writes(resources=["syncs"])


def test_commands_roll_nothing_and_name_another_way(world):
    world.create("web")
    world.create("held", labels={"ticker.io/suspend": "true"})
    world.once()
    editor = tenant_kubeconfig(world, world.ns, "edit")
    with InjectingWebhook(world.cluster, world.ns):
        for command, kubeconfig, way in (
            (("suspend", "web"), None, "a Flipper with suspend: true"),
            (("resume", "held"), None, "with its next deploy"),
            (("restart", "web"), editor, "status subresource"),
            (("forget", "web"), editor, "status subresource"),
        ):
            said = world.cli(*command, kubeconfig=kubeconfig, expect=1).stderr
            assert "a mutating webhook would change its pod template" in said
            assert way in said
        assert "ticker.io/suspend" not in world.get("web")["metadata"]["labels"]
        world.cli("restart", "web")
        assert REQUEST in world.get("web")["metadata"]["annotations"]
        world.cli("forget", "web")
        assert not world.record("web")
    assert injected(world) == []
    world.cli("suspend", "web", kubeconfig=editor)
    world.cli("restart", "held", kubeconfig=editor)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_a_restart_that_a_webhook_adds_to_is_still_tickers_and_keeps_its_slot_through_a_failover(world, proxy, kind):
    world.configure(limits={"maxConcurrentRollouts": 1})
    world.create("a", "b", kind=kind, replicas=2)
    first = world.start(*SHORT_LEASE, f"--kind={kind}", kubeconfig=proxy.kubeconfig)
    wait_for(lambda: all(world.record(name, kind=kind) for name in "ab"))
    world.cluster.pods.set_readiness(world.ns, "never")
    with InjectingWebhook(world.cluster, world.ns, the_time):
        # So that the next leader has nothing to go by but the patch that carried the stamp.
        proxy.answer(lambda _, path: "/status" in path, 503, times=None)
        world.cli("restart", f"{kind}/a", f"{kind}/b")
        wait_for(lambda: first.logs("Restarted"))
        first.process.kill()
        second = world.start(*SHORT_LEASE, f"--kind={kind}")
        wait_for(lambda: second.logs("WaitingForSlot") or len(world.stamps()) > 1)
        assert len(world.stamps()) == 1
        world.cluster.pods.set_readiness(world.ns, None)
        for name in "ab":
            world.wait_outcome(name, kind=kind)
    assert (injected(world), len(world.stamps()), world.most_in_flight()) == (["a", "b"], 2, 1)
