"""Calls to the API server. Each has a timeout, is retried only after a 401 or a Retry-After, and fails as ApiError.

Replies are decoded straight into small shapes; the generated client's models cost ten times the time and memory.
"""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, Generic, Self, TypeVar

import aiohttp
import msgspec
from msgspec import Raw, Struct, field

from ticker import __version__
from ticker.core.values import names
from ticker.core.values.text import hide_urls
from ticker.kube.connection.credentials import Credentials, Login
from ticker.kube.decoding import decoder, shaped
from ticker.kube.errors import ApiError
from ticker.kube.server_clock import ServerClock

T = TypeVar("T")

TIMEOUT = 70.0
"""Past the server's own limit of 60 s, so that a server that is only slow gets to answer."""
PAGE_SIZE = 150
MOST_RETRIES = 10
LONGEST_RETRY_AFTER = 60.0
DEEPEST_JSON = 10_000

METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
METADATA_LIST = METADATA.replace(";g=", "List;g=")
_CONTENT_TYPES = {"PATCH": "application/merge-patch+json"}


class ListMeta(Struct, rename={"token": "continue", "version": "resourceVersion"}):
    """A list's version, and the token for its next page."""

    version: str = "0"
    token: str = ""


class Page(Struct, Generic[T]):
    """One page of a list."""

    items: list[T] | None = None
    metadata: ListMeta = field(default_factory=ListMeta)


class Status(Struct):
    """The server's account of a failure."""

    message: str = ""
    code: int = 0


class Api:
    """A pool of connections to one API server."""

    def __init__(self, credentials: Credentials, *middlewares: aiohttp.ClientMiddlewareType) -> None:
        self.credentials, self.clock, self._middlewares = credentials, ServerClock(), middlewares

    async def __aenter__(self) -> Self:
        # A custom resource may be nested as deep as the server allows, and decoding it must not fail its whole page.
        sys.setrecursionlimit(max(sys.getrecursionlimit(), DEEPEST_JSON + 2000))
        proxy = self.credentials.proxy
        # No limit on connections, so that a burst of patches never queues the Lease's renewal behind it.
        if proxy and proxy.scheme.startswith("socks"):
            from ticker.kube.connection.socks import SocksConnector

            connector: aiohttp.TCPConnector = SocksConnector(proxy, limit=0)
            proxy = None
        else:
            connector = aiohttp.TCPConnector(limit=0)
        self.session = aiohttp.ClientSession(
            connector=connector,
            proxy=proxy,
            headers={
                "User-Agent": f"ticker/{__version__}",
                "Accept": "application/json",
                "Accept-Encoding": "identity",
            },
            cookie_jar=aiohttp.DummyCookieJar(),
            middlewares=(*self._middlewares, self._authorize),
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.session.close()

    async def _authorize(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        if time.time() >= self.credentials.fresh_until:
            self.credentials.renew()
        used, sent = self.credentials.login, time.monotonic()
        response = await send(_signed(request, used))
        self.clock.note(response.headers.get("Date", ""), sent)
        if response.status == 401:
            if used == self.credentials.login:
                with suppress(TimeoutError):
                    async with asyncio.timeout(TIMEOUT):
                        await asyncio.wrap_future(self.credentials.renew())
            if used != self.credentials.login:
                response.close()
                return await send(_signed(request, self.credentials.login))
        return response

    async def call(
        self,
        method: str,
        path: str,
        shape: type[T],
        body: object = None,
        *,
        timeout: float = TIMEOUT,
        retry: bool = True,
        accept: str = "",
        **params: Any,
    ) -> T:
        """`timeout` is for each try. Pass `retry=False` if the request would be stale after a wait."""
        headers = {"Accept": accept} if accept else {}
        if method != "GET":
            # The server gives up when ticker does, so a write cannot land long after it was called lost.
            params["timeout"] = f"{timeout:.3f}s"
            params |= {"fieldManager": names.FIELD_MANAGER} if method != "DELETE" else {}
            headers |= {"Content-Type": _CONTENT_TYPES.get(method, "application/json")}

        async def once() -> T:
            try:
                async with self.session.request(
                    method,
                    self.credentials.server + path,
                    params=params,
                    data=None if body is None else msgspec.json.encode(body),
                    headers=headers,
                    timeout=aiohttp.ClientTimeout(total=timeout, ceil_threshold=3600),
                    allow_redirects=False,
                ) as response:
                    if response.status >= 300:
                        raise await self._refusal(response)
                    decoded: T = decoder(shape).decode(await response.read())  # type: ignore[arg-type]
                    return decoded
            except (aiohttp.ClientError, OSError, msgspec.MsgspecError) as error:
                raise self._unreachable(error) from None

        return await (_retrying(once) if retry else once())

    async def open_watch(self, path: str, params: Mapping[str, str], idle_timeout: float) -> aiohttp.ClientResponse:
        """Reading the reply fails after `idle_timeout` of silence. `accept` among the `params` is the header."""
        query = {**params, "watch": "true", "allowWatchBookmarks": "true"}
        headers = {"Accept": query.pop("accept")} if "accept" in query else {}
        return await self.accepted(
            lambda: self.session.get(
                self.credentials.server + path,
                params=query,
                headers=headers,
                timeout=aiohttp.ClientTimeout(sock_read=idle_timeout),
                allow_redirects=False,
                read_bufsize=64 << 10,
            )
        )

    async def accepted(self, send: Callable[[], Awaitable[aiohttp.ClientResponse]]) -> aiohttp.ClientResponse:
        """The reply to a request that succeeded, with its body still unread."""

        async def once() -> aiohttp.ClientResponse:
            try:
                async with asyncio.timeout(TIMEOUT):
                    response = await send()
                    if response.status >= 300:
                        raise await self._refusal(response)
            except (aiohttp.ClientError, OSError) as error:
                raise self._unreachable(error) from None
            return response

        return await _retrying(once)

    def _unreachable(self, error: Exception) -> ApiError:
        unsent = aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError | aiohttp.ClientHttpProxyError
        proxy = self.credentials.proxy
        where = self.credentials.host + (f" through the proxy {proxy.origin()}" if proxy else "")
        return ApiError(
            f"cannot reach the API server at {where}: {_why(error)}", uncertain=not isinstance(error, unsent)
        )

    async def _refusal(self, response: aiohttp.ClientResponse) -> ApiError:
        try:
            message = decoder(Status).decode(await response.read()).message
        except (msgspec.MsgspecError, aiohttp.ClientError):
            message = ""
        if prefix := self.credentials.url.path.rstrip("/"):
            message = message.replace(f"{prefix}/", "/")  # The prefix may hold a token.
        if response.status == 401:
            message = "the API server does not accept these credentials"
        # A webhook picks its own status, and must not be able to slow the writes to other namespaces with a 429.
        from_webhook, wait = "webhook" in message[:600], response.headers.get("Retry-After", "")
        pause = min(max(float(wait), 0.1), LONGEST_RETRY_AFTER) if wait.isdecimal() else float(response.status == 429)
        return ApiError(
            f"{message[:600] or response.reason} ({response.status})",
            response.status,
            retry_after=0.0 if from_webhook else pause,
            # Admission comes before storage, so a write that a webhook failed was certainly not stored.
            uncertain=response.status >= 500 and not from_webhook,
        )

    async def get(self, path: str, shape: type[T], *, timeout: float = TIMEOUT, retry: bool = True) -> T | None:
        """None if there is no such object."""
        try:
            return await self.call("GET", path, shape, timeout=timeout, retry=retry)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    async def pages(self, path: str, shape: type[T], params: Mapping[str, str]) -> AsyncIterator[Page[T]]:
        """The next page is fetched while the caller works on this one. `accept` among the `params` is the header."""

        def fetch(**token: str) -> asyncio.Task[Page[Raw]]:
            query: dict[str, Any] = {"limit": str(PAGE_SIZE), **params, **token}
            return asyncio.create_task(self.call("GET", path, Page[Raw], **query))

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


async def _retrying(attempt: Callable[[], Awaitable[T]]) -> T:
    """Try again when a server that is busy or failing says when to, as kubectl does."""
    retries, uncertain = 0, False
    while True:
        try:
            return await attempt()
        except ApiError as error:
            error.uncertain = uncertain = uncertain or error.uncertain
            if not error.retry_after or (error.status != 429 and error.status < 500) or retries == MOST_RETRIES:
                raise
            retries += 1
            await asyncio.sleep(error.retry_after)


def _signed(request: aiohttp.ClientRequest, login: Login) -> aiohttp.ClientRequest:
    for name in {name for name in request.headers if name.startswith(("Authorization", "Impersonate-"))}:
        request.headers.popall(name, None)
    request.headers.extend(login.headers)
    # No public name sets this from a middleware. aiohttp pools by TLS context, so an old certificate is not reused.
    request._ssl = login.tls
    return request


def _why(error: Exception) -> str:
    """The cause in ticker's own words, because aiohttp's text would quote a URL or a reply."""
    if isinstance(error, TimeoutError):
        return "no answer in time"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {error.status}"
    if isinstance(error, aiohttp.ClientResponseError):
        return "the answer is not HTTP"
    if isinstance(error, aiohttp.ServerDisconnectedError):
        return "the server closed the connection"
    if isinstance(error, aiohttp.ClientConnectorError) and not isinstance(error, aiohttp.ClientSSLError):
        error = error.os_error
    if isinstance(error, ConnectionRefusedError):
        return "connection refused"
    return hide_urls(str(error)) or type(error).__name__
