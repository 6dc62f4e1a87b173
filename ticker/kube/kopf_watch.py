"""One watch, run by kopf through `on.event`.

kopf gets an aiohttp session of ticker's own, and that session supplies what kopf keeps to itself: when a list
begins and ends, and when a watch opens or fails. The list is ticker's too. kopf asks for one item, and in place
of the reply gets an empty list at the version of the listener's own paged list, from which it then watches.

Each watch is an operator of its own, since one operator has one set of namespaces and selectors, and ends whole at
the first error. Run this off the main thread, or kopf takes over SIGTERM.
"""

import asyncio
import time
from collections.abc import Mapping
from typing import Any, Protocol

import aiohttp
import kopf

from ticker.core.objects.workload import Resource
from ticker.kube.api import TIMEOUT, Api, retrying
from ticker.kube.errors import ApiError

REOPEN_GAP = 1.0
"""kopf reopens a watch at once, which spins if something between closes each one straight away."""
MOST_REMEMBERED = 1000
"""kopf keeps a kilobyte for each object that it has seen an event of, as long as the operator lives."""
_BEAT = 5.0


class Listener(Protocol):
    """What a watch needs of the informer that it serves."""

    resource: Resource
    namespace: str | None
    selectors: Mapping[str, str]
    idle_timeout: float
    beat: float

    async def relist(self) -> int: ...
    def apply(self, body: Any, *, deleted: bool) -> None: ...
    def set_open(self, is_open: bool) -> None: ...


class _NoDiffBase(kopf.DiffBaseStorage):
    """The default deep-copies every object, for change handlers that ticker does not have."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None


class _SharedMemo:
    """kopf copies its memo for each object."""

    def __copy__(self) -> "_SharedMemo":
        return self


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
    settings.queueing.idle_timeout = 0.001
    settings.scanning.disabled = True
    settings.posting.enabled = False
    settings.process.ultimate_exiting_timeout = None
    settings.persistence.diffbase_storage = _NoDiffBase()
    settings.persistence.progress_storage = kopf.MultiProgressStorage([])
    # kopf removes its own finalizer where no handler needs it, and by the default name that is other operators'.
    settings.persistence.finalizer = "ticker.io/never-set"
    return settings


class _Retired(Exception):
    def __init__(self, version: int) -> None:
        self.version = version


class _Tap:
    """Sees each of one operator's requests and events."""

    def __init__(self, api: Api, listener: Listener, since: int) -> None:
        self._api, self._listener, self._since = api, listener, since
        self._path = listener.resource.path(listener.namespace)
        self._opened = 0.0
        self._stream: aiohttp.ClientResponse | None = None
        self._remembered: set[str] = set()
        self._error: Exception | None = None
        self.strays: list[asyncio.Task[Any]] = []
        """kopf's discovery starts tasks that it does not cancel."""

    async def request(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        if request.url.path.endswith(self._path):
            self._listener.set_open(False)
        elif task := asyncio.current_task():
            self.strays.append(task)
        if is_watch := "watch" in request.url.query:
            # Between two watches kopf has passed on all that it read, and says itself where to go on from.
            if self._spent():
                raise self._error or _Retired(int(request.url.query["resourceVersion"]))
            await asyncio.sleep(self._opened + REOPEN_GAP - time.monotonic())
            self._opened = time.monotonic()
        response = await retrying(lambda: self._send(request, send))
        if is_watch:
            self._stream = response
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
        start, self._since = self._since or await self._listener.relist(), 0
        return {"metadata": {"resourceVersion": str(start)}, "items": []}

    def event(self, event: kopf.RawEvent) -> None:
        try:
            self._listener.apply(event["object"], deleted=event["type"] == "DELETED")
        except Exception as error:
            # kopf would log it and go on, leaving the cache wrong.
            self._error = error
        self._remembered.add(event["object"]["metadata"]["uid"])
        if self._spent() and self._stream:
            # Not close(): that raises one shared exception, whose traceback would keep every old operator alive.
            self._stream.content.set_exception(aiohttp.ClientConnectionError())

    def _spent(self) -> bool:
        return self._error is not None or len(self._remembered) >= MOST_REMEMBERED


async def watch(api: Api, listener: Listener, since: int = 0) -> int:
    """Runs until something fails, or until it is time for a fresh operator: then it returns the version to go on from.

    With `since`, it watches from there and makes no list.
    """
    tap, registry, resource = _Tap(api, listener, since), kopf.OperatorRegistry(), listener.resource

    class Response(aiohttp.ClientResponse):
        async def json(self, **options: Any) -> Any:
            return await tap.reply(self.url.path, await super().json(**options))

    @kopf.on.login(registry=registry)
    async def login(**_: Any) -> kopf.AiohttpSession:
        return kopf.AiohttpSession(server=api.credentials.server, aiohttp_session=session)

    @kopf.on.event(resource.group, resource.version, resource.plural, registry=registry)
    async def deliver(event: kopf.RawEvent, **_: Any) -> None:
        tap.event(event)

    async with api.session(tap.request, response_class=Response, read_bufsize=64 << 10) as session:
        tasks = await kopf.spawn_tasks(
            registry=registry,
            settings=_settings(listener),
            standalone=True,
            # kopf would make one from the user's name, and fail under a user id that has none.
            identity="ticker",  # type: ignore[arg-type]
            clusterwide=listener.namespace is None,
            namespaces=[listener.namespace] if listener.namespace else [],
            memo=_SharedMemo(),
        )
        try:
            while not (done := (await asyncio.wait(tasks, timeout=_BEAT, return_when="FIRST_COMPLETED"))[0]):
                listener.beat = time.monotonic()
            for task in done:
                task.result()
            raise ApiError("the watch ended")
        except _Retired as retired:
            return retired.version
        finally:
            # kopf.run_tasks would also cancel every task of ticker's that began after this operator.
            for task in (*tasks, *tap.strays):
                task.cancel()
            await asyncio.gather(*tasks, *tap.strays, return_exceptions=True)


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
