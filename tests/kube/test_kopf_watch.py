"""A watch that is cancelled, at whatever moment, ends and leaves none of kopf's tasks behind."""

import asyncio
from contextlib import suppress
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web

from ticker.core.objects.kinds import DEFAULT_KIND
from ticker.kube.errors import ApiError
from ticker.kube.kopf_watch import watch

DEPLOYMENTS = {
    "name": "deployments",
    "kind": "Deployment",
    "singularName": "",
    "namespaced": True,
    "verbs": ["list", "watch", "patch"],
}
NAMESPACES = {**DEPLOYMENTS, "name": "namespaces", "kind": "Namespace", "namespaced": False}


async def refusal(response):
    response.release()
    return ApiError("refused")


async def left_behind(refused, swallows):
    """Each watch is cancelled one turn of the loop later than the last. One that opens has expired."""
    listing = asyncio.Event()

    async def discover(request):
        body = {"versions": ["v1"], "groups": [], "resources": [DEPLOYMENTS if "apps" in request.path else NAMESPACES]}
        if "watch" in request.query:
            return web.Response(text='{"type": "ERROR", "object": {"code": 410}}\n')
        return web.json_response(body, status=403 if request.path.endswith(refused) else 200)

    async def relist():
        if not listing.is_set() and swallows:
            listing.set()
            with suppress(asyncio.CancelledError):  # In the watcher's task, as kopf itself can when a watch expires.
                await asyncio.Event().wait()
        return 1

    runner, left = web.ServerRunner(web.Server(discover)), set()
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    async with aiohttp.TCPConnector() as connector:
        api = SimpleNamespace(
            credentials=SimpleNamespace(server=f"http://127.0.0.1:{runner.addresses[0][1]}"),
            refusal=refusal,
            unreachable=lambda error: ApiError(str(error)),
            session=lambda tap, **more: aiohttp.ClientSession(
                connector=connector, connector_owner=False, middlewares=[tap], **more
            ),
        )
        listener = SimpleNamespace(resource=DEFAULT_KIND.resource, namespace=None, selectors={}, idle_timeout=60)
        listener.metadata_only, listener.set_open, listener.relist = (
            False,
            lambda _: None,
            relist,
        )
        for turns in range(1 if swallows else 120):
            watching = asyncio.create_task(watch(api, listener))
            if swallows:
                await listing.wait()
            for _ in range(turns):
                await asyncio.sleep(0)
            watching.cancel()
            with suppress(asyncio.CancelledError, ApiError):
                assert (await asyncio.wait([watching], timeout=20))[0], f"it outlives a cancellation at turn {turns}"
                await watching
            left |= {task for task in asyncio.all_tasks() if "/kopf/" in repr(task)}
    await runner.cleanup()
    return [repr(task) for task in left]


@pytest.mark.parametrize("refused", ["/api", "/apis", "deployments"])
def test_no_task_of_kopfs_outlives_its_watch(refused):
    assert asyncio.run(left_behind(refused, swallows=False)) == []


def test_a_watch_ends_though_its_watcher_swallows_a_cancellation():
    assert asyncio.run(left_behind("nothing", swallows=True)) == []
