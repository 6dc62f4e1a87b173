"""Connections through a SOCKS5 proxy. Imported only when there is one."""

from typing import Any

import aiohttp
import aiohttp_socks
from aiohttp.connector import Connection
from yarl import URL

_FAILURES = (aiohttp_socks.ProxyError, aiohttp_socks.ProxyConnectionError, aiohttp_socks.ProxyTimeoutError, OSError)


class SocksConnector(aiohttp_socks.ProxyConnector):
    """A connector that leaves the server's name for the proxy to look up, and fails as aiohttp's own does."""

    def __init__(self, proxy: URL, **options: Any) -> None:
        host, port = proxy.host or "", proxy.port or 1080
        super().__init__(host, port, username=proxy.user, password=proxy.password, rdns=True, **options)

    async def connect(self, req: aiohttp.ClientRequest, *args: Any, **options: Any) -> Connection:
        try:
            return await super().connect(req, *args, **options)
        except _FAILURES as error:
            raise aiohttp.ClientConnectorError(req.connection_key, OSError(str(error))) from None
