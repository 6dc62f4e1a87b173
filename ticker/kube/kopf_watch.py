"""One watch, run by kopf through `on.event`.

kopf gets an aiohttp session of ticker's own, and that session supplies what kopf keeps to itself: when a list
begins and ends, and when a watch opens or fails. The list is ticker's too. kopf asks for one item, and in place
of the reply gets an empty list at the version of the listener's own paged list, from which it then watches.

Each watch is an operator of its own, since one operator has one set of namespaces and selectors, and ends whole at
the first error. Run this off the main thread, or kopf takes over SIGTERM.
"""

import asyncio
import time
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NoReturn, Protocol

import aiohttp
import kopf
from msgspec import Raw

from ticker.core.objects.workload import Resource
from ticker.kube.api import METADATA, METADATA_LIST, TIMEOUT, Api, retrying
from ticker.kube.errors import ApiError
from ticker.kube.watch_stream import Event, WatchStream

REOPEN_GAP = 1.0
"""kopf reopens a watch at once, which spins if something between closes each one straight away."""
_BEAT = 5.0
_CANCEL_AGAIN = 1.0


class Listener(Protocol):
    """What a watch needs of the informer that it serves."""

    resource: Resource
    namespace: str | None
    selectors: Mapping[str, str]
    idle_timeout: float
    beat: float
    metadata_only: bool

    async def relist(self) -> int: ...
    def apply(self, raw: Raw, *, deleted: bool) -> None: ...
    def set_open(self, is_open: bool) -> None: ...


def _settings(listener: Listener) -> kopf.OperatorSettings:
    settings, resource = kopf.OperatorSettings(), listener.resource
    selector = (resource.group, resource.version, resource.plural)
    if labels := listener.selectors.get("labelSelector"):
        settings.watching.label_selectors[selector] = labels
    if fields := listener.selectors.get("fieldSelector"):
        settings.watching.field_selectors[selector] = fields
    settings.watching.chunk_size = 1
    settings.watching.inactivity_timeout = listener.idle_timeout
    settings.networking.error_backoffs = ()
    settings.networking.request_timeout = TIMEOUT
    settings.scanning.disabled = True
    settings.posting.enabled = False
    settings.process.ultimate_exiting_timeout = None
    return settings


class _Tap:
    """Sees each of one operator's requests and events."""

    def __init__(self, api: Api, listener: Listener) -> None:
        self._api, self._listener = api, listener
        self._path = listener.resource.path(listener.namespace)
        self._opened = 0.0
        self._stream: aiohttp.ClientResponse | None = None
        self._waiting: deque[Event] = deque()
        self._error: Exception | None = None
        self.strays: set[asyncio.Task[Any]] = set()
        """kopf's discovery starts tasks that it does not cancel, and its watcher can swallow a cancellation."""

    async def request(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        if request.url.path.endswith(self._path):
            self._listener.set_open(False)
            if self._listener.metadata_only:
                request.headers["Accept"] = METADATA if "watch" in request.url.query else METADATA_LIST
        if task := asyncio.current_task():
            self.strays.add(task)
        if is_watch := "watch" in request.url.query:
            self.deliver()  # The last stream may have been cut before kopf heard of these.
            if self._error:
                raise self._error
            await asyncio.sleep(self._opened + REOPEN_GAP - time.monotonic())
            self._opened = time.monotonic()
        response = await retrying(lambda: self._send(request, send))
        if is_watch:
            self._stream = response
            response.content = WatchStream(response.content, self._waiting)  # type: ignore[assignment]
            self._listener.set_open(True)
        return response

    async def _send(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        try:
            async with asyncio.timeout(TIMEOUT):
                response = await send(request)
                if response.status >= 300:
                    raise await self._api.refusal(response)
        except (aiohttp.ClientError, OSError) as error:
            # kopf would swallow these and try again without a pause.
            raise self._api.unreachable(error) from None
        return response

    async def reply(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        if not path.endswith(self._path):
            return _discovery(body, self._listener.resource)
        return {"metadata": {"resourceVersion": str(await self._listener.relist())}, "items": []}

    def deliver(self) -> None:
        try:
            while self._waiting:
                event = self._waiting.popleft()
                self._listener.apply(event.object, deleted=event.type == "DELETED")
        except Exception as error:
            # kopf would log it and go on, leaving the cache wrong.
            self._error = error
            if self._stream:
                # Not close(): that raises one shared exception, whose traceback would keep every old operator alive.
                self._stream.content.set_exception(aiohttp.ClientConnectionError())


async def watch(api: Api, listener: Listener) -> NoReturn:
    """Runs until something fails."""
    tap, registry, resource = _Tap(api, listener), kopf.OperatorRegistry(), listener.resource

    class Response(aiohttp.ClientResponse):
        async def json(self, **options: Any) -> Any:
            return await tap.reply(self.url.path, await super().json(**options))

    @kopf.on.login(registry=registry)
    async def login(**_: Any) -> kopf.AiohttpSession:
        return kopf.AiohttpSession(server=api.credentials.server, aiohttp_session=session)

    @kopf.on.event(resource.group, resource.version, resource.plural, registry=registry)
    async def deliver(**_: Any) -> None:
        tap.deliver()

    async with api.session(tap.request, response_class=Response, read_bufsize=64 << 10) as session:
        settings = _settings(listener)
        # It pauses after starting the tasks, and a cancellation there would leave them all running.
        spawning = asyncio.create_task(
            kopf.spawn_tasks(
                registry=registry,
                settings=settings,
                standalone=True,
                # kopf would make one from the user's name, and fail under a user id that has none.
                identity="ticker",  # type: ignore[arg-type]
                clusterwide=listener.namespace is None,
                namespaces=[listener.namespace] if listener.namespace else [],
            )
        )
        try:
            tasks = await asyncio.shield(spawning)
            while not (done := (await asyncio.wait(tasks, timeout=_BEAT, return_when="FIRST_COMPLETED"))[0]):
                listener.beat = time.monotonic()
            for task in done:
                task.result()
            raise ApiError("the watch ended")
        finally:
            ending = asyncio.create_task(_end(spawning, tap, settings))
            try:
                await asyncio.shield(ending)
            finally:
                await ending  # A watch that has just failed can be cancelled too.


async def _end(
    spawning: asyncio.Task[Collection[asyncio.Task[Any]]], tap: _Tap, settings: kopf.OperatorSettings
) -> None:
    """kopf.run_tasks would also cancel every task of ticker's that began after this operator."""
    tap.strays.update(await spawning)
    while True:
        tap.strays.update(_unseen(settings))
        if not (running := [task for task in tap.strays if task.cancel()]):
            break
        await asyncio.wait(running, timeout=_CANCEL_AGAIN)
    await asyncio.gather(*tap.strays, return_exceptions=True)


def _unseen(settings: kopf.OperatorSettings) -> Iterator[asyncio.Task[Any]]:
    """The strays that have made no request yet. They would wait for ever for a session."""
    for task in asyncio.all_tasks():
        frame = getattr(task.get_coro(), "cr_frame", None)
        module = frame.f_globals.get("__name__", "") if frame else ""
        if frame and module.startswith("kopf.") and frame.f_locals.get("settings") is settings:
            yield task


def _discovery(body: dict[str, Any], resource: Resource) -> dict[str, Any]:
    """kopf idles for ever if discovery lacks its resource, as it does while the server starts."""
    if "groups" in body:
        version = {"version": resource.version}
        only = {"name": resource.group, "versions": [version], "preferredVersion": version}
        body["groups"] = [only] if resource.group else []
    served = [served["name"] for served in body.get("resources", ())]
    if body.get("groupVersion") == resource.api_version and resource.plural not in served:
        raise ApiError(f"the API server does not serve {resource.full_name}")
    return body
