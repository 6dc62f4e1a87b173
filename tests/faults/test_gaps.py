"""What is set while ticker cannot see it holds a restart that falls due in the same gap."""

import json
import signal
import time

import pytest

from harness.proxy import FaultProxy, is_watch
from harness.waiting import wait_for
from tests.support.crds import install_flippers
from tests.support.world import instant
from ticker.sandbox import samples

# So that the process which was blind is still the leader, and does not list again as a new one would.
LONG_LEASE = ("--lease-duration=10m", "--renew-deadline=9m")


def of(plural):
    return lambda _, path: plural in path


def hold(world, what):
    """Returns the reason that it gives."""
    if what == "budget":
        world.kubectl("create", "pdb", "guard", "--selector=app=web", "--min-available=4")
        return "DisruptionBudget"
    if what == "stop":
        world.kubectl("create", "configmap", "ticker-freeze")
    else:
        slow = [{"match": {"names": [f"w{n}"]}, "cron": f"{n % 60} {n // 60 % 24} * * *"} for n in range(3000)]
        world.configure(rules=slow, freezes=[{"from": "2020-01-01", "until": "2999-01-01"}])
    return "Frozen"


def fall_due(world):
    due = world.request("web")
    world.wait_settled("web")
    wait_for(lambda: time.time() > due + 1)


def assert_held(world, reason):
    wait_for(lambda: world.events("web", reason) or world.stamps())
    assert not world.stamps()


@pytest.fixture
def controller(world, proxy):
    world.configure({})
    world.create("web", replicas=4)
    started = world.start(*LONG_LEASE, kubeconfig=proxy.kubeconfig)
    wait_for(lambda: world.record("web"))
    return started


@pytest.mark.parametrize(
    ("what", "plural"), [("config", "configmaps"), ("stop", "configmaps"), ("budget", "poddisruptionbudgets")]
)
def test_while_its_watch_is_down(world, proxy, controller, what, plural):
    with proxy.hang(of(plural)):
        proxy.cut_watches(of(plural))
        wait_for(lambda: not controller.probe("/readyz"))
        reason = hold(world, what)
        fall_due(world)
    assert_held(world, reason)


def test_between_the_pages_of_a_list(world, proxy, controller):
    spec = {"maxUnavailable": 1, "selector": {"matchLabels": {"a": "b"}}}
    for n in range(151):
        world.api.post(samples.path("PodDisruptionBudget", world.ns), {"metadata": {"name": f"p{n}"}, "spec": spec})
    with proxy.hang(of("continue=")) as second_page:
        proxy.expire_watch(of("poddisruptionbudgets"))
        proxy.cut_watches(of("poddisruptionbudgets"))
        wait_for(lambda: second_page.hits)
        reason = hold(world, "budget")
        fall_due(world)
    assert_held(world, reason)


@pytest.mark.slow
def test_while_the_process_stands_still(world, controller):
    due = world.request("web", seconds=6)
    world.wait_settled("web")
    wait_for(lambda: controller.metric("ticker_workloads", reason="NotDue"))
    controller.process.send_signal(signal.SIGSTOP)
    reason = hold(world, "stop")
    wait_for(lambda: time.time() > due + 2)
    controller.process.send_signal(signal.SIGCONT)
    assert_held(world, reason)


@pytest.mark.slow
def test_a_suspension_outlasts_a_discovery_that_lacks_flippers_for_a_moment(own_world):
    world = own_world
    install_flippers(world.cluster)
    world.create("web")
    body = {"apiVersion": "ticker.io/v1alpha1", "kind": "Flipper", "metadata": {"name": "f"}, "spec": {"suspend": True}}
    world.kubectl("apply", "-f-", input=json.dumps(body))
    with FaultProxy(world.cluster) as proxy:
        controller = world.start(kubeconfig=world.cluster.write_kubeconfig(world.folder / "k", server=proxy.url))
        world.request("web")
        world.wait_event("web", "Suspended")
        lacking = proxy.answer(lambda _, path: path == "/apis/ticker.io/v1alpha1", 404, times=2)
        proxy.answer(lambda method, path: "flippers" in path and is_watch(method, path), 503)
        proxy.cut_watches(of("flippers"))
        wait_for(lambda: lacking.hits == 2 and proxy.watches(of("flippers")))
        assert controller.wait_ready().metric("ticker_workloads", reason="Suspended") == 1
    assert not world.stamps()


def test_an_undo_just_before_a_restart_puts_it_off_even_if_the_watch_has_not_shown_it(world, proxy):
    world.configure(defaults={"interval": "2h"})
    world.create("web")
    world.deploy("web", "app:2")
    world.once()
    world.backdate("web", 3600)
    world.start(kubeconfig=proxy.kubeconfig)
    # A new leader lists before it writes, and that list must not be what shows the undo.
    world.create("witness", replicas=0)
    world.wait_clock("witness")
    assert proxy.silence_watches(of("deployments")) == 1
    undone = time.time()
    world.kubectl("rollout", "undo", "deploy/web")
    world.wait_settled("web")
    world.configure(defaults={"interval": "1h"})
    world.wait_clock("web", after=undone)
    assert wait_for(lambda: [call for call in world.calls() if call["responseStatus"]["code"] == 409])
    assert instant(world.json("status", "web")[0]["nextRestart"]) >= int(undone) + 3600
    assert not world.stamps()


def test_the_403_of_a_server_that_is_starting_is_a_gap_and_no_lost_right(world, proxy, controller):
    quotas = of("resourcequotas")
    refusal = proxy.answer(quotas, 403, times=1)
    with proxy.hang(quotas) as slow:
        assert proxy.cut_watches(quotas)
        wait_for(lambda: refusal.hits and slow.hits)
        assert "waiting for resourcequotas" in controller.get("health-probe", "/readyz").text
    controller.wait_ready()
    with proxy.answer(quotas, 403, times=None) as lasting:
        assert proxy.cut_watches(quotas)
        wait_for(lambda: lasting.hits > 1)
        controller.wait_ready()
