"""What may stand between a client and the API server. All of it listens on loopback, and connects only to loopback."""

import asyncio
import base64
from contextlib import suppress
from types import SimpleNamespace

from aiohttp import web
from yarl import URL

from harness.proxy import FaultProxy, _forwarded
from ticker.sandbox.ports import LOOPBACK

PREFIX = "/clusters/SECRET"
BASIC = "Basic " + base64.b64encode(b"bob:SECRET/pw").decode()
MADE_UP = "api.cluster.test"
"""A host name that only a Tunnel can find."""


class _Stop(FaultProxy):
    """A listener with a certificate of its own, or with no TLS."""

    def __init__(self, cluster, certificate, *, tls=True):
        super().__init__(
            SimpleNamespace(server=cluster.server, ca_file=cluster.ca_file, serving_certificate=certificate)
        )
        self._secure = tls

    @property
    def port(self):
        return self._port.number

    async def _listen(self):
        self._tls = self._tls if self._secure else None
        await super()._listen()


class Gateway(_Stop):
    """A second address for the cluster, also under PREFIX. `logins` swaps an Authorization header for a token."""

    def __init__(self, cluster, certificate, logins, *, tls=True):
        super().__init__(cluster, certificate, tls=tls)
        self._logins = logins

    async def _send(self, request):
        headers = _forwarded(request.headers)
        if token := self._logins.get(request.headers.get("Authorization")):
            headers = [*(pair for pair in headers if pair[0] != "Authorization"), ("Authorization", f"Bearer {token}")]
        url = URL(self._cluster.server + request.raw_path.removeprefix(PREFIX), encoded=True)
        return await self._upstream.request(request.method, url, headers=headers, data=await request.read() or None)


class Issuer(_Stop):
    """An OIDC issuer that gives `token` for the refresh token "first"."""

    token = ""

    async def _forward(self, request):
        if request.method == "GET":
            return web.json_response({"token_endpoint": f"{self.url}/token"})
        if (await request.post()).get("refresh_token") != "first":
            return web.json_response({"error": "invalid_grant", "error_description": "SECRET"}, status=400)
        tokens = {"access_token": "unused", "token_type": "Bearer", "id_token": self.token, "refresh_token": "second"}
        return web.json_response(tokens)


class Tunnel(_Stop):
    """A proxy that speaks CONNECT and SOCKS5. It takes every host for loopback, and wants bob's password or none."""

    async def _listen(self):
        tls = self._tls if self._secure else None
        self._listener = await asyncio.start_server(self._serve, LOOPBACK, self.port, ssl=tls)

    async def _serve(self, reader, writer):
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            greet = self._socks if await reader.readexactly(1) == b"\5" else self._connect
            if port := await greet(reader, writer):
                far_reader, far_writer = await asyncio.open_connection(LOOPBACK, port)
                await asyncio.gather(_pipe(reader, far_writer), _pipe(far_reader, writer))
        writer.close()

    async def _connect(self, reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        if "Proxy-Authorization" in head and BASIC not in head:
            return writer.write(b"HTTP/1.1 407 Who are you\r\n\r\n")
        self.requests.append("with a password" if BASIC in head else "")
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return int(head.split()[1].rpartition(":")[2])

    async def _socks(self, reader, writer):
        async def counted():
            return await reader.readexactly((await reader.readexactly(1))[0])

        wants_password = 2 in await counted()
        writer.write(b"\5\2" if wants_password else b"\5\0")
        if wants_password:
            await reader.readexactly(1)
            if (await counted(), await counted()) != (b"bob", b"SECRET/pw"):
                return writer.write(b"\1\1")
            writer.write(b"\1\0")
        await (counted() if (await reader.readexactly(4))[3] == 3 else reader.readexactly(4))
        self.requests.append("with a password" if wants_password else "")
        writer.write(b"\5\0\0\1" + bytes(6))
        return int.from_bytes(await reader.readexactly(2))


async def _pipe(reader, writer):
    try:
        while data := await reader.read(1 << 16):
            writer.write(data)
    finally:
        writer.close()
