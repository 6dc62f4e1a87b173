"""Completes each rollout with one write, where the real controller manager would be the bottleneck.

It keeps no state: the Progressing message names the template that was last rolled out, and each write is
conditional on the version that it answers.
"""

import asyncio
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
import msgspec

from bench import manifests
from bench.stage import Stage
from ticker.core.values import names
from ticker.sandbox import samples
from ticker.sandbox.client import Json

NOTE = "a stand-in completes rollouts, no pruning"

_ALL = samples.path("Deployment", None)
_WORKERS = 8


@contextmanager
def stand_in(stage: Stage) -> Iterator[None]:
    version = stage.quiet_api.get(_ALL, limit=1)["metadata"]["resourceVersion"]
    stop = threading.Event()
    thread = threading.Thread(target=lambda: asyncio.run(_run(stage, version, stop)), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


async def _run(stage: Stage, version: str, stop: threading.Event) -> None:
    queue: asyncio.Queue[tuple[str, Json]] = asyncio.Queue()
    async with (
        aiohttp.ClientSession(
            stage.server,
            connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=stage.ca_file)),
            headers={"Authorization": f"Bearer {stage.quiet_token}", "Content-Type": "application/merge-patch+json"},
            timeout=aiohttp.ClientTimeout(total=120),
        ) as session,
        asyncio.TaskGroup() as group,
    ):
        parts = [_follow(session, version, queue), *(_write(session, queue) for _ in range(_WORKERS))]
        tasks = [group.create_task(part) for part in parts]
        while not stop.is_set():
            await asyncio.sleep(0.1)
        for task in tasks:
            task.cancel()


async def _follow(session: aiohttp.ClientSession, version: str, queue: asyncio.Queue[tuple[str, Json]]) -> None:
    while True:
        query = {"watch": "true", "timeoutSeconds": "60", "resourceVersion": version}
        async with session.get(_ALL, params=query, raise_for_status=True) as response:
            async for line in response.content:
                event = msgspec.json.decode(line)
                if event["type"] == "ERROR":
                    raise RuntimeError(f"the stand-in lost its watch: {event['object']['message']}")
                meta = event["object"]["metadata"]
                version = meta["resourceVersion"]
                if event["type"] != "DELETED" and (patch := _completion(event["object"])):
                    queue.put_nowait((samples.path("Deployment", meta["namespace"], meta["name"]), patch))


def _completion(body: Json) -> Json | None:
    meta, template = body["metadata"], body["spec"]["template"]
    stamp = template["metadata"].get("annotations", {}).get(names.STAMP, "")
    message = manifests.progress_message(meta["name"], stamp, template["spec"]["containers"][0]["image"])
    if any(condition["message"] == message for condition in body["status"].get("conditions", ())):
        return None
    patch = manifests.rolled_out(int(meta["annotations"].get(manifests.REVISION, 0)) + 1, message, time.time())
    patch["metadata"]["resourceVersion"] = meta["resourceVersion"]
    return patch


async def _write(session: aiohttp.ClientSession, queue: asyncio.Queue[tuple[str, Json]]) -> None:
    while True:
        path, patch = await queue.get()
        query = {"fieldManager": "kube-controller-manager"}
        async with session.patch(f"{path}/status", params=query, data=msgspec.json.encode(patch)) as response:
            await response.read()
            if response.status not in (404, 409):  # Gone, or a newer event follows.
                response.raise_for_status()
