"""kopf, as the operator for Flippers, through breaks and on odd objects. These fail if kopf's behaviour moves."""

import json
import sys
import time

import psutil
import pytest
from aiohttp import web

from harness.cluster import Cluster
from harness.proxy import is_watch
from harness.waiting import wait_for
from tests.support.crds import install_flippers

LONG_LEASE = ("--lease-duration=10m", "--renew-deadline=9m")
"""So that no new term, with its list, makes up for an event that was lost."""


@pytest.fixture(scope="module")
def shared_cluster():
    with Cluster() as cluster:
        install_flippers(cluster)
        yield cluster


def flippers(_, path):
    return "/flippers" in path


def flipper_watch(method, path):
    return flippers(method, path) and is_watch(method, path)


def path(world, name=""):
    return f"/apis/ticker.io/v1alpha1/namespaces/{world.ns}/flippers/{name}".rstrip("/")


def suspend(world, **metadata):
    body = {"apiVersion": "ticker.io/v1alpha1", "kind": "Flipper", "spec": {"suspend": True}}
    world.api.post(path(world), body | {"metadata": {"name": "f", **metadata}})


def suspended(controller):
    return controller.metric("ticker_workloads", reason="Suspended")


def errors(controller):
    return [line for line in controller.logs() if line["level"] in ("error", "critical")]


async def error_in_the_stream(*_):
    return web.Response(text=json.dumps({"type": "ERROR", "object": {"code": 500, "message": "injected"}}) + "\n")


@pytest.fixture
def controller(world, proxy):
    world.configure(defaults={"interval": "1h"})
    world.create("web")
    started = world.start(*LONG_LEASE, kubeconfig=proxy.kubeconfig)
    world.wait_clock("web")
    yield started
    assert (started.stop(), errors(started)) == (0, [])
    assert all(line.startswith("{") for line in started.output().splitlines())


@pytest.mark.parametrize("how", ["expired", "failed", "refused", "mid-line", "reset"])
def test_a_deletion_that_is_missed_during_a_break(world, proxy, controller, how):
    suspend(world)
    wait_for(lambda: suspended(controller))
    assert proxy.silence_watches(flippers) == 1
    world.api.delete(path(world, "f"))
    if how == "expired":
        proxy.expire_watch(flippers)
    elif how == "failed":
        proxy._add(flipper_watch, 1, error_in_the_stream)
    elif how == "refused":
        proxy.answer(flipper_watch, 500)
    proxy.cut_watches(flippers, how=how if how in ("mid-line", "reset") else "clean")
    wait_for(lambda: not suspended(controller))
    controller.wait_ready()
    wait_for(lambda: len(proxy.watches(flippers)) == 1)


def test_nothing_starts_while_their_watch_is_down(world, proxy, controller):
    with proxy.hang(flipper_watch):
        proxy.cut_watches(flippers)
        wait_for(lambda: not controller.probe("/readyz"))
        suspend(world)
        due = world.request("web")
        wait_for(lambda: time.time() > due + 1)
    world.wait_event("web", "Suspended")
    assert not world.stamps()


@pytest.mark.slow
def test_a_discovery_that_lacks_their_group_does_not_leave_kopf_idle(world, proxy, controller):
    async def no_groups(*_):
        return web.json_response({"groups": []})

    lacking = proxy._add(lambda _, path: path == "/apis", 1, no_groups)
    proxy.answer(flipper_watch, 500)
    proxy.cut_watches(flippers)
    wait_for(lambda: lacking.hits)
    suspend(world)
    wait_for(lambda: suspended(controller))
    controller.wait_ready()


def test_kopf_writes_nothing_and_reads_nothing_of_another_operators(world, proxy, controller):
    theirs = {
        "finalizers": ["kopf.zalando.org/KopfFinalizerMarker"],
        "annotations": {"kopf.zalando.org/last-handled-configuration": "no JSON"},
    }
    suspend(world, **theirs)
    wait_for(lambda: suspended(controller) and world.api.get(path(world, "f")).get("status"))
    assert theirs.items() <= world.api.get(path(world, "f"))["metadata"].items()
    writes = {path.partition("?")[0] for _, method, path in proxy.requests if method != "GET" and "/flippers" in path}
    assert writes == {path(world, "f") + "/status"}


def test_the_flippers_are_listed_by_ticker_alone(world, proxy, controller):
    lists = [path for _, method, path in proxy.requests if flippers(method, path) and not is_watch(method, path)]
    assert ["fieldSelector" in path for path in lists[:2]] == [True, False]


def test_what_an_operator_abandons_is_not_logged_as_an_error(world):
    """kopf does this only by chance, when the server restarts. Here it is planted."""
    program = """
import asyncio, gc, kopf
from ticker.cli.main import main

async def fail():
    raise RuntimeError("aclose(): asynchronous generator is already running")

async def operator(real=kopf.operator, **options):
    asyncio.create_task(fail()), asyncio.create_task(asyncio.Event().wait())
    await asyncio.sleep(0.01)
    gc.collect()
    await real(**options)

kopf.operator = operator
main()
"""
    controller = world.launch(*world.flags(), "--log-level=debug", program=[sys.executable, "-c", program]).wait_ready()
    assert "never retrieved" in controller.output() and "destroyed but it is pending" in controller.output()
    assert (controller.stop(), errors(controller)) == (0, [])


def test_a_user_id_with_no_name(world):
    program = "import pwd; pwd.getpwuid = {}.__getitem__; from ticker.cli.main import main; main()"
    unnamed = dict.fromkeys(("USER", "LOGNAME", "LNAME", "USERNAME"), "")
    world.launch(*world.flags(), program=[sys.executable, "-c", program], env=unnamed).wait_ready()


def test_a_flipper_that_is_nested_as_deep_as_the_server_allows(world, controller):
    body = json.dumps({"apiVersion": "ticker.io/v1alpha1", "kind": "Flipper", "metadata": {"name": "f"}, "spec": 0})
    deep = '{"interval": ' + '{"a":' * 9990 + "1" + "}" * 9990 + "}"
    world.kubectl("create", "--raw", path(world), "-f-", input=body.replace('"spec": 0', f'"spec": {deep}'))
    wait_for(lambda: "larger than 4096 bytes" in controller.output())
    assert "Lost the watch" not in controller.output()
    assert world.start(lead=False).stop() == 0


@pytest.mark.slow
def test_operators_that_fail_leave_no_threads_and_no_errors(world, proxy, controller):
    threads = psutil.Process(controller.process.pid).num_threads()
    for failing in ("/api", "/apis", "/api/v1"):
        fault = proxy.answer(lambda _, path, failing=failing: path == failing, 503)
        proxy.cut_watches(flippers, how="mid-line")
        wait_for(lambda fault=fault: fault.hits)
        controller.wait_ready()
    wait_for(lambda: psutil.Process(controller.process.pid).num_threads() <= threads)


@pytest.mark.slow
def test_the_server_restarts_and_nothing_is_logged_as_an_error(own_world):
    world = own_world
    install_flippers(world.cluster)
    world.add_namespace()
    world.configure(defaults={"interval": "1h"})
    world.create("web")
    controller = world.start("--watch-changes=configmaps")
    for _ in range(2):
        suspend(world)
        wait_for(lambda: suspended(controller))
        world.cluster.compact()
        wait_for(lambda: world.kubectl("delete", "flipper/f", check=False).returncode == 0)
        wait_for(lambda: not suspended(controller))
        controller.wait_ready()
    assert (controller.stop(), errors(controller)) == (0, [])
    assert all(line.startswith("{") for line in controller.output().splitlines())
