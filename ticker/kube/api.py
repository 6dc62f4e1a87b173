"""Calls to the API server. Each has a timeout, none is retried here but for a 401, and all fail as ApiError.

Replies are decoded straight into small shapes; the generated client's models cost ten times the time and memory.
"""

import asyncio
import logging
import sys
import time
from collections.abc import AsyncIterator, Mapping
from typing import Any, Generic, Self, TypeVar

import aiohttp
import msgspec
from msgspec import Raw, Struct, field

from ticker import __version__
from ticker.core import names
from ticker.kube.credentials import Credentials
from ticker.kube.decoding import decoder as _decoder
from ticker.kube.decoding import shaped
from ticker.kube.errors import ApiError
from ticker.kube.threads import in_thread

log = logging.getLogger(__name__)

T = TypeVar("T")

TIMEOUT = 15.0
PAGE_SIZE = 150
PAGE_TIMEOUT = 60.0
LONGEST_RETRY_AFTER = 60.0
DEEPEST_JSON = 10_000

_CONTENT_TYPES = {"PATCH": "application/merge-patch+json"}


class ListMeta(Struct, rename={"token": "continue", "version": "resourceVersion"}):
    version: str = "0"
    token: str = ""


class Page(Struct, Generic[T]):
    items: list[T] | None = None
    metadata: ListMeta = field(default_factory=ListMeta)


class _Status(Struct):
    message: str = ""


class Api:
    def __init__(self, credentials: Credentials) -> None:
        # A custom resource may be nested as deep as the server allows, and decoding it must not fail its whole page.
        sys.setrecursionlimit(max(sys.getrecursionlimit(), DEEPEST_JSON + 2000))
        self.credentials = credentials
        self._reloading: asyncio.Future[Any] | None = None
        self._reloaded = 0.0

    async def __aenter__(self) -> Self:
        # No limit on connections, so that a burst of patches never queues the Lease's renewal behind it.
        self._connector = aiohttp.TCPConnector(limit=0, ssl=self.credentials.tls)
        self._session = self.session()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()
        await self._connector.close()

    def session(self, *middlewares: aiohttp.ClientMiddlewareType, **options: Any) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=self._connector,
            connector_owner=False,
            proxy=self.credentials.proxy,
            headers={
                "User-Agent": f"ticker/{__version__}",
                "Accept": "application/json",
                "Accept-Encoding": "identity",
            },
            cookie_jar=aiohttp.DummyCookieJar(),
            middlewares=(*middlewares, self._authorize),
            **options,
        )

    async def _authorize(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        if time.time() >= self.credentials.fresh_until:
            self._reload()
        request.server_hostname = self.credentials.server_name
        if used := self.credentials.authorization:
            request.headers["Authorization"] = used
        response = await send(request)
        if response.status == 401:
            if used == self.credentials.authorization:
                await asyncio.wait([self._reload()], timeout=TIMEOUT)
            if used != self.credentials.authorization:
                response.close()
                request.headers["Authorization"] = self.credentials.authorization
                return await send(request)
        return response

    def _reload(self) -> asyncio.Future[Any]:
        """In the background, and at most once a second: a failure leaves the old credentials to earn their 401."""
        if self._reloading is None or (self._reloading.done() and time.monotonic() > self._reloaded + 1):
            self._reloaded = time.monotonic()
            self._reloading = asyncio.gather(in_thread(self.credentials.reload), return_exceptions=True)
        return self._reloading

    async def call(
        self, method: str, path: str, shape: type[T], body: object = None, *, timeout: float = TIMEOUT, **params: str
    ) -> T:
        headers = None
        if method != "GET":
            # The server gives up when ticker does, so a write cannot land long after it was called lost.
            params["timeout"] = f"{timeout:.3f}s"
            params |= {"fieldManager": names.FIELD_MANAGER} if method != "DELETE" else {}
            headers = {"Content-Type": _CONTENT_TYPES.get(method, "application/json")}
        try:
            async with self._session.request(
                method,
                self.credentials.server + path,
                params=params,
                data=None if body is None else msgspec.json.encode(body),
                headers=headers,
                timeout=aiohttp.ClientTimeout(total=timeout, sock_connect=10, ceil_threshold=3600),
                allow_redirects=False,
            ) as response:
                if response.status >= 300:
                    raise await refusal(response)
                decoded: T = _decoder(shape).decode(await response.read())  # type: ignore[arg-type]
                return decoded
        except (aiohttp.ClientError, OSError, msgspec.MsgspecError) as error:
            raise self.unreachable(error) from None

    def unreachable(self, error: Exception) -> ApiError:
        unsent = isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
        why = "no answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
        if isinstance(error, aiohttp.ClientConnectorError) and not isinstance(error, aiohttp.ClientSSLError):
            why = "connection refused" if isinstance(error.os_error, ConnectionRefusedError) else str(error.os_error)
        return ApiError(f"cannot reach the API server at {self.credentials.server}: {why}", uncertain=not unsent)

    async def get(self, path: str, shape: type[T], *, timeout: float = TIMEOUT) -> T | None:
        """None if there is no such object."""
        try:
            return await self.call("GET", path, shape, timeout=timeout)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    async def pages(self, path: str, shape: type[T], params: Mapping[str, str]) -> AsyncIterator[Page[T]]:
        """The next page is fetched while the caller works on this one."""

        def fetch(**token: str) -> asyncio.Task[Page[Raw]]:
            query = {"limit": str(PAGE_SIZE), **params, **token}
            return asyncio.create_task(self.call("GET", path, Page[Raw], timeout=PAGE_TIMEOUT, **query))

        def read(page: Page[Raw]) -> Page[T]:
            return Page([shaped(item, shape) for item in page.items or ()], page.metadata)

        coming = fetch()
        try:
            while (page := await coming).metadata.token:
                coming = fetch(**{"continue": page.metadata.token})
                await asyncio.sleep(0)
                yield read(page)
            yield read(page)
        finally:
            coming.cancel()

    async def list(self, path: str, shape: type[T], **params: str) -> list[T]:
        return [item async for page in self.pages(path, shape, params) for item in page.items or ()]


async def refusal(response: aiohttp.ClientResponse) -> ApiError:
    try:
        message = _decoder(_Status).decode(await response.read()).message[:600]
    except (msgspec.MsgspecError, aiohttp.ClientError):
        message = ""
    if response.status == 401:
        message = "the API server does not accept these credentials"
    # A webhook picks its own status, and must not be able to slow the writes to other namespaces with a 429.
    from_webhook, wait = "webhook" in message, response.headers.get("Retry-After", "")
    pause = min(float(wait), LONGEST_RETRY_AFTER) if wait.isdecimal() else float(response.status == 429)
    return ApiError(
        f"{message or response.reason} ({response.status})",
        response.status,
        retry_after=0.0 if from_webhook else pause,
        # Admission comes before storage, so a webhook that failed has stopped the write for certain.
        uncertain=response.status >= 500 and not from_webhook,
    )
