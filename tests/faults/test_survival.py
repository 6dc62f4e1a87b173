"""ticker neither exits, nor spins, nor doubles a restart, behind a proxy that injects faults."""

import json
import sys
import time
from collections import Counter

import pytest

from harness.proxy import anything, is_watch
from harness.waiting import wait_for
from harness.webhook import ValidatingWebhook
from tests.support.rights import Account
from tests.support.world import SHORT_LEASE
from ticker.sandbox import samples


def deployments(method, path):
    return "/deployments" in path


def is_patch(method, path):
    return method == "PATCH"


@pytest.mark.slow
def test_the_server_is_away_for_two_minutes(world, proxy):
    world.configure(defaults={"interval": "30s"})
    world.create("web")
    controller = world.start(kubeconfig=proxy.kubeconfig)
    world.wait_clock("web")
    proxy.away()
    began, cpu = time.monotonic(), controller.metric("process_cpu_seconds_total")
    wait_for(lambda: not controller.probe("/readyz"))
    wait_for(lambda: not controller.probe("/healthz") or time.monotonic() > began + 122, timeout=150)
    assert controller.probe("/healthz")
    assert controller.metric("process_cpu_seconds_total") - cpu < 20
    # Each part says so once, or once a minute. Which of them had work under way is chance.
    said = Counter(line["message"].partition(":")[0] for line in controller.logs())
    assert max(said.values()) <= 3, said
    proxy.back()
    world.wait_outcome("web")
    assert len(world.stamps()) == 1


@pytest.mark.slow
def test_the_server_restarts_and_forgets_old_versions(own_world):
    world = own_world
    world.configure(defaults={"interval": "2s"})
    world.create("web")
    controller = world.launch(
        f"--kubeconfig={world.cluster.kubeconfig}", f"--controller-namespace={world.ns}", *SHORT_LEASE
    )
    world.wait_stamps("web")
    world.cluster.compact()
    controller.wait_leading()
    world.let_pass()
    wait_for(lambda: len(controller.logs("Restarted", "web")) >= 3)


@pytest.mark.parametrize("fault", ["silent", "mid-line", "reset", "clean"])
def test_changes_made_while_a_watch_is_broken_apply(world, proxy, fault):
    world.configure({})
    world.create("web")
    controller = world.start("--watch-idle-timeout=3s", kubeconfig=proxy.kubeconfig)
    assert proxy.silence_watches()
    world.configure(defaults={"interval": "1s"})
    world.create("new")
    if fault != "silent":
        proxy.cut_watches(how=fault)
    world.wait_stamps("web")
    world.wait_stamps("new")
    assert controller.probe("/healthz")


@pytest.mark.slow
def test_watches_that_are_closed_at_once_or_refused_do_not_make_it_spin(world, proxy):
    controller = world.start(kubeconfig=proxy.kubeconfig)
    for status in (200, 500):
        began = time.monotonic()
        with proxy.answer(lambda m, p: is_watch(m, p) and deployments(m, p), status, times=None) as fault:
            proxy.cut_watches(deployments)
            wait_for(lambda fault=fault: fault.hits >= 4)
        assert time.monotonic() - began > 0.9
        controller.wait_ready()
    world.let_pass()


def test_workloads_that_leave_while_the_version_expires_leave_the_cache_and_free_their_slots(world, proxy):
    world.configure(limits={"maxConcurrentRollouts": 2})
    world.create("deleted", "leaves", "waits")
    controller = world.start(kubeconfig=proxy.kubeconfig)
    world.cluster.pods.set_readiness(world.ns, "never")
    for name in ("deleted", "leaves"):
        world.request(name)
        world.wait_stamps(name)
    world.request("waits")
    world.wait_event("waits", "WaitingForSlot")
    proxy.silence_watches(deployments)
    world.api.delete(samples.path("Deployment", world.ns, "deleted"))
    world.label("leaves", "ticker.io/enabled", None)
    expiry = proxy.expire_watch(deployments)
    proxy.cut_watches(deployments)
    world.wait_stamps("waits")
    assert expiry.hits == 1
    assert (controller.metric("ticker_workloads"), controller.metric("ticker_rollouts_in_flight")) == (1, 1)


def test_nothing_starts_before_the_cache_is_complete(world, proxy):
    world.configure(defaults={"interval": "1s"})
    world.create("web")
    with proxy.hang(lambda _, path: "poddisruptionbudgets" in path) as hung:
        controller = world.launch(*world.flags(proxy.kubeconfig))
        wait_for(lambda: hung.hits and proxy.watches(deployments) and controller.metric("ticker_leader"))
        assert "poddisruptionbudgets" in controller.get("health-probe", "/readyz").text
        released = time.time()
    assert world.wait_stamps("web") and world.writes()[0].time > released


@pytest.mark.slow
def test_a_429_is_waited_out(world, proxy):
    world.create("web")
    world.start(kubeconfig=proxy.kubeconfig)
    wait_for(lambda: world.record("web"))
    before = len(proxy.requests)
    proxy.answer(is_patch, 429, times=2, headers={"Retry-After": "2"})
    world.request("web")
    world.wait_outcome("web")
    first, second, third = [when for when, method, _ in proxy.requests[before:] if method == "PATCH"][:3]
    assert min(second - first, third - second) >= 2
    assert len(world.stamps()) == 1


@pytest.mark.parametrize("watch", ["working", "silent"])
def test_a_patch_that_lands_while_its_reply_is_lost_counts_once_and_holds_its_slot(world, proxy, watch):
    world.configure(limits={"maxConcurrentRollouts": 1})
    world.create("a", "b")
    controller = world.start(kubeconfig=proxy.kubeconfig)
    world.cluster.pods.set_readiness(world.ns, "never")
    wait_for(lambda: world.record("a") and world.record("b"))
    world.cli("freeze", "--reason=until the faults are in place")
    wait_for(lambda: controller.metric("ticker_frozen"))
    world.cli("restart", "deploy/a", "deploy/b")
    wait_for(lambda: controller.metric("ticker_workloads", reason="Frozen") == 2)
    for name in "ab":
        world.wait_settled(name)
    lost = proxy.drop_reply(is_patch)
    if watch == "silent":
        proxy.silence_watches(deployments)
    world.cli("unfreeze")
    wait_for(lambda: controller.logs("Restarted") and controller.logs("WaitingForSlot"))
    assert (lost.hits, len(controller.logs("Restarted"))) == (1, 1)
    world.cluster.pods.set_readiness(world.ns, None)
    proxy.cut_watches(deployments)
    for name in "ab":
        world.wait_outcome(name)
    assert (sorted(stamp.name for stamp in world.stamps()), world.most_in_flight()) == (["a", "b"], 1)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["file", "plugin"])
def test_a_token_that_rotates(world, proxy, tmp_path, source):
    old, new = Account(world), Account(world)
    token = tmp_path / "token"
    token.write_text(old.token() + "\n")
    credential = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential"}
    status = f"dict(status=dict(token=open({json.dumps(str(token))}).read().strip()))"
    script = f"import json; print(json.dumps({credential} | {status}))"
    plugin = {"apiVersion": credential["apiVersion"], "command": sys.executable, "args": ["-c", script]}
    user = {"tokenFile": str(token)} if source == "file" else {"exec": plugin}
    kubeconfig = world.cluster.write_kubeconfig(tmp_path / "k", user=user, server=proxy.url)
    controller = world.start("--log-level=debug", kubeconfig=kubeconfig)
    secrets = [token.read_text().strip(), new.token()]
    token.write_text(secrets[1])
    world.kubectl("delete", "serviceaccount", old.name)
    wait_for(lambda: any(event["user"].get("username") == new.user for event in world.calls()))
    proxy.cut_watches()
    world.let_pass()
    assert not any(secret in controller.output() for secret in secrets)


@pytest.mark.slow
@pytest.mark.parametrize("behaviour", ["refuse", "hang"])
def test_one_namespaces_webhook_gets_backoff_and_an_event_and_the_others_are_unaffected(world, behaviour):
    good = world.add_namespace()
    world.configure(defaults={"interval": "1s"}, limits={"maxConcurrentRollouts": 2})
    world.create(*"abcd")
    world.create("web", namespace=good)
    with ValidatingWebhook(world.cluster, world.ns, timeout=3) as webhook:
        getattr(webhook, behaviour)()
        controller = world.start()
        assert "webhook" in world.wait_event("a", "WriteFailed")["message"]
        world.wait_stamps("web", len(world.stamps("web")) + 4)
        assert len(webhook.reviews) < 50
        assert len(world.events("a", "WriteFailed")) == 1
        assert controller.metric("ticker_write_errors_total") >= 4
        assert not world.writes(namespace=world.ns)
    world.wait_stamps("a")


def test_a_403_affects_that_namespace_alone(world):
    closed, blind = world.add_namespace(), world.add_namespace()
    account = Account(world, namespaces=[world.ns])
    account.grant(blind, without={"poddisruptionbudgets": ["list", "watch"]})
    world.configure(defaults={"interval": "1s"}, periods={"poll": "500ms"})
    for namespace in world.namespaces:
        world.create("web", namespace=namespace, replicas=4)
    controller = world.start(kubeconfig=account.kubeconfig)
    world.wait_stamps("web", 2, world.ns)
    assert "may not list" in world.wait_event("web", "DisruptionBudget", blind)["message"]
    assert f"May not watch deployments in {closed}" in controller.output()
    assert {stamp.namespace for stamp in world.stamps()} == {world.ns}
    for namespace in (closed, blind):
        account.grant(namespace)
        world.wait_stamps("web", namespace=namespace)


def test_a_passing_403_loses_no_slot_and_no_request(world, proxy):
    other = world.add_namespace()
    world.configure(limits={"maxConcurrentRollouts": 1})
    world.create("rolling", "later")
    world.create("waits", namespace=other)
    controller = world.start(kubeconfig=proxy.kubeconfig)
    world.cluster.pods.set_readiness(world.ns, "never")
    world.request("rolling")
    world.wait_stamps("rolling")
    world.request("later")

    def own(method, path):
        return f"{world.ns}/deployments" in path

    with proxy.answer(own, 403, times=None):
        proxy.cut_watches(own)
        wait_for(lambda: "Lost the watch of deployments" in controller.output())
        world.request("waits", other)
        world.wait_event("waits", "WaitingForSlot", other)
    world.cluster.pods.set_readiness(world.ns, None)
    world.wait_stamps(count=3)
    assert world.most_in_flight() == 1


def test_a_rollout_keeps_its_slot_through_a_takeover_during_a_403(world, proxy):
    other = world.add_namespace()
    world.configure(limits={"maxConcurrentRollouts": 1})
    world.create("web")
    world.create("waits", namespace=other)
    leader, standby = world.start(), world.start(kubeconfig=proxy.kubeconfig, lead=False)
    world.cluster.pods.set_readiness(world.ns, "never")
    world.request("web")
    wait_for(lambda: standby.metric("ticker_rollouts_in_flight"))

    def own(_, path):
        return f"{world.ns}/deployments" in path

    with proxy.answer(own, 403, times=None):
        proxy.cut_watches(own)
        wait_for(lambda: "Lost the watch of deployments" in standby.output())
        leader.stop()
        standby.wait_leading()
        world.request("waits", other)
        wait_for(lambda: world.stamps("waits") or world.events("waits", "WaitingForSlot", other))
    assert not world.stamps("waits")


def test_a_replica_that_waits_for_its_config_outlasts_the_403s_of_a_server_that_is_starting(world, proxy):
    world.configure("broken")
    controller = world.launch(*world.flags(proxy.kubeconfig), *SHORT_LEASE)
    wait_for(lambda: controller.logs("ConfigInvalid") and len(proxy.watches()) == 7)
    with proxy.answer(anything, 403, times=None) as refusals:
        proxy.cut_watches()
        wait_for(lambda: refusals.hits > 15)
    world.configure({})
    controller.wait_leading()
