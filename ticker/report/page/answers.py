"""Keeps the status page cheap: one answer is computed at a time, and readers share it for a while."""

import asyncio
import time
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

import msgspec
from aiohttp import web

from ticker.core.policy.settings import Settings
from ticker.kube.threads import in_thread
from ticker.report.page.data import Json, View

T = TypeVar("T")

MOST_KEPT = 16
SHORTEST_KEEP, LONGEST_KEEP = 0.5, 30.0
KEEP_PER_COST = 20
"""An answer is kept for this many times the CPU that it took, so that a page left open costs little at any size."""


class Kept(Generic[T]):
    """The last few values, each until it expires."""

    def __init__(self) -> None:
        self._values: dict[Hashable, tuple[float, T]] = {}

    def get(self, key: Hashable) -> T | None:
        found = self._values.get(key)
        return found[1] if found and time.monotonic() < found[0] else None

    def put(self, key: Hashable, value: T, seconds: float) -> T:
        self._values.pop(key, None)
        self._values[key] = time.monotonic() + seconds, value
        if len(self._values) > MOST_KEPT:
            del self._values[next(iter(self._values))]
        return value


class Answers:
    """Computes one answer at a time, off the event loop, and keeps only its bytes."""

    def __init__(self, view: Callable[[], View]) -> None:
        self._view = view
        self._turn = asyncio.Lock()
        self._kept = Kept[bytes]()
        self._settings: Settings | None = None

    async def get(self, request: web.Request, key: Hashable, compute: Callable[[View, float], Json]) -> web.Response:
        body = self._kept.get(key)
        if body is None:
            async with self._turn:
                # Skip a request whose client has left: each key typed into the filter abandons one.
                if request.transport is None:
                    raise web.HTTPRequestTimeout
                body = self._kept.get(key) or await self._compute(key, compute)
        return web.Response(body=body, content_type="application/json")

    async def _compute(self, key: Hashable, compute: Callable[[View, float], Json]) -> bytes:
        view, now = self._view(), time.time()
        # New settings drop the kept answers, so that the timeline promises no restart during an emergency stop.
        if view.settings is not self._settings:
            self._settings, self._kept = view.settings, Kept()

        def work() -> tuple[bytes, float]:
            began = time.thread_time()
            return msgspec.json.encode(compute(view, now)), time.thread_time() - began

        body, cost = await in_thread(work)
        return self._kept.put(key, body, min(max(SHORTEST_KEEP, cost * KEEP_PER_COST), LONGEST_KEEP))
