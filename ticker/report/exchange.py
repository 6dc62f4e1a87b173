"""One HTTP request to a URL from the config, and its reply, under a deadline for the whole of both.

The timeout of `requests` is for each read, so a server that sends a byte now and then keeps a thread for ever. Here
the connection is shut when the caller stops waiting, which ends the thread whatever it is reading.
"""

import asyncio
import socket
import threading
from contextlib import suppress
from typing import Any

import requests
from msgspec import Struct
from requests.adapters import HTTPAdapter
from urllib3.exceptions import HTTPError
from urllib3.util import Retry

from ticker.core.policy.settings import Headers
from ticker.kube.errors import Trouble
from ticker.kube.threads import in_thread


class NoReply(Trouble):
    """An exchange that failed. Its text is only the kind of failure, since the library's own text quotes the URL."""


class Reply(Struct, frozen=True):
    """What a server answered."""

    status: int
    body: bytes
    retry_after: float
    """The seconds that it asks to be left alone for, or zero."""


async def exchange(
    method: str, url: str, deadline: float, *, json: Any = None, most: int = 0, headers: Headers = ()
) -> Reply:
    """Reads about `most` bytes of the body at most, and follows no redirect. Fails with NoReply."""
    line = _Line()
    try:
        async with asyncio.timeout(deadline):
            return await in_thread(lambda: line.ask(method, url, deadline, json, most, headers))
    except TimeoutError:
        raise NoReply("Timeout") from None
    finally:
        line.hang_up()


class _Line(HTTPAdapter):
    """A transport for `requests` that another thread can hang up."""

    def __init__(self) -> None:
        super().__init__()
        self._lock = threading.Lock()
        self._sockets: list[socket.socket] = []
        self._hung_up = False

    def get_connection_with_tls_context(self, *args: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **options)
        keep = self._keep

        # This is the one place that has the socket before a proxy's or TLS's handshake, which can trickle too.
        class Connection(pool.ConnectionCls):  # type: ignore[misc]
            def _new_conn(self) -> socket.socket:
                return keep(super()._new_conn())

        pool.ConnectionCls = Connection
        return pool

    def _keep(self, opened: socket.socket) -> socket.socket:
        with self._lock:
            if self._hung_up:
                opened.close()
                raise TimeoutError
            # A copy, because TLS takes the original over.
            self._sockets.append(opened.dup())
        return opened

    def hang_up(self) -> None:
        with self._lock:
            self._hung_up = True
        for copy in self._sockets:
            with copy, suppress(OSError):
                copy.shutdown(socket.SHUT_RDWR)

    def ask(self, method: str, url: str, timeout: float, json: Any, most: int, headers: Headers) -> Reply:
        try:
            with _Session() as session:
                session.mount("http://", self)
                session.mount("https://", self)
                with session.request(
                    method, url, json=json, headers=dict(headers), timeout=timeout, stream=True
                ) as response:
                    return Reply(response.status_code, _body(response, most), _retry_after(response))
        except requests.Timeout:
            raise NoReply("Timeout") from None
        except (OSError, HTTPError, ValueError) as error:
            raise NoReply(type(error).__name__) from None


class _Session(requests.Session):
    """A session that knows no redirects. With allow_redirects=False it would still read all of a redirect's body."""

    def get_redirect_target(self, *_: Any, **__: Any) -> None:
        return None


def _body(response: requests.Response, most: int) -> bytes:
    body, chunks = bytearray(), response.iter_content(64 << 10)
    while len(body) < most and (chunk := next(chunks, b"")):
        body += chunk
    return bytes(body)


def _retry_after(response: requests.Response) -> float:
    try:
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except (HTTPError, ValueError, OverflowError):
        return 0.0
