"""Changes to a workload's labels and annotations that roll no pod.

A mutating webhook runs on every update, and may change the pod template. Through the status subresource the server
discards such a change. Where that way is closed, a dry run shows what would be stored.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any
from weakref import WeakValueDictionary

from msgspec import Raw, field

from ticker.core.objects import api_types
from ticker.core.objects.workload import Kind, Workload
from ticker.kube.api import Api
from ticker.kube.decoding import shaped
from ticker.kube.errors import ApiError, Trouble

Json = dict[str, Any]
Send = Callable[..., Awaitable[Raw]]
"""Sends a patch: it takes the path, the body and the query's parameters."""

ASK_AGAIN_AFTER = 60.0
"""How long a refusal of the status subresource is remembered."""


class TemplateAtRisk(Trouble):
    """The write was not made, because a webhook would turn it into a rollout."""


class _Body(api_types.Shape):
    metadata: api_types.Meta = field(default_factory=api_types.Meta)
    spec: Any = None


class Marker:
    """Patches metadata by the cheapest way that is safe."""

    def __init__(self, api: Api, send: Send, closed: Callable[[Kind], None] = lambda _: None) -> None:
        """`closed` is called when the right to patch a kind's status is missing."""
        self._api, self._send, self._tell_no_status = api, send, closed
        self._no_status: set[tuple[str, str]] = set()
        self._forget_at = 0.0
        self._deceived: set[tuple[str, str]] = set()
        """The kinds and namespaces in which a webhook left a dry run alone, and then changed the real write."""
        self._locks = WeakValueDictionary[tuple[str, str], asyncio.Lock]()
        """One for each kind and namespace, held over the first real write: such a webhook then rolls one workload."""
        self._proven: set[tuple[str, str]] = set()

    async def patch(self, workload: Workload, metadata: Json) -> Raw:
        """Returns the object as it was stored."""
        place = workload.kind.name, workload.namespace
        if time.monotonic() > self._forget_at:
            self._no_status.clear()
            self._proven.clear()
            self._forget_at = time.monotonic() + ASK_AGAIN_AFTER
        # The status subresource stores no labels, and a custom resource's stores no metadata at all.
        if workload.kind.inspect and "labels" not in metadata and place not in self._no_status:
            try:
                return await self._send(workload.path + "/status", {"metadata": metadata})
            except ApiError as error:
                if error.status != 403 or "cannot patch resource" not in str(error):
                    raise
                self._no_status.add(place)
                self._tell_no_status(workload.kind)
        async with self._locks.setdefault(place, asyncio.Lock()):
            if place not in self._proven:
                return await self._patch_if_harmless(workload, metadata, place)
        return await self._patch_if_harmless(workload, metadata, place)

    async def _patch_if_harmless(self, workload: Workload, metadata: Json, place: tuple[str, str]) -> Raw:
        what = "pod template" if workload.kind.inspect else "spec"
        if place in self._deceived:
            raise TemplateAtRisk(f"a mutating webhook here changes the {what} on real updates, though not on dry runs")
        before = await self._api.call("GET", workload.path, _Body)
        # The version ties the dry run and the write to the object that they are compared with.
        patch = {"metadata": {"resourceVersion": before.metadata.resource_version, **metadata}}
        if changed := _changed(workload.kind, before, await self._send(workload.path, patch, dryRun="All")):
            raise TemplateAtRisk(f"a mutating webhook would change its {what} ({changed}), which can roll its pods")
        stored = await self._send(workload.path, patch)
        if changed := _changed(workload.kind, before, stored):
            self._deceived.add(place)
            raise TemplateAtRisk(
                f"it was written, and a webhook changed its {what} ({changed}), though not on a dry run"
            )
        self._proven.add(place)
        return stored


def _changed(kind: Kind, before: _Body, reply: Raw) -> str:
    """The first field that differs. Of a kind that ticker does not know, any part of the spec might roll pods."""
    old, new, path = before.spec, shaped(reply, _Body).spec, "spec"
    if kind.inspect:
        old, new, path = old["template"], new["template"], "spec.template"
    if old == new:
        return ""
    while isinstance(old, dict) and isinstance(new, dict):
        key = min(key for key in {*old, *new} if key not in old or key not in new or old[key] != new[key])
        old, new, path = old.get(key), new.get(key), f"{path}.{key}"
    return path[:200]
