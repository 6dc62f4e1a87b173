"""A TLS proxy in front of the sandbox's API server, which injects faults.

    with FaultProxy(cluster) as proxy:
        kubeconfig = cluster.write_kubeconfig(path, server=proxy.url)
        fault = proxy.answer(lambda method, path: method == "PATCH", 429, times=2, headers={"Retry-After": "1"})
        wait_for(lambda: fault.hits == 2)

A `match` is a predicate on (method, path with query). A request meets the oldest live fault that matches it, and no
other. All state belongs to the proxy's own thread; a switch is in force by the time it returns.
"""

import asyncio
import json
import ssl
import threading
import time
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

import aiohttp
from aiohttp import web
from yarl import URL

from ticker.sandbox.ports import LOOPBACK, Port

# Without Accept-Encoding the server never compresses, so a watch can be cut between lines or inside one.
_NOT_FORWARDED = {"host", "connection", "content-length", "transfer-encoding", "accept-encoding", "keep-alive"}


def anything(method, path):
    return True


def is_watch(method, path):
    return method == "GET" and parse_qs(urlsplit(path).query).get("watch", [""])[0].lower() in ("true", "1")


class Fault:
    """Applies to `times` requests, or with None to all, until `clear()` or the end of a `with` block."""

    def __init__(self, proxy, match, times, act):
        self.hits = 0
        self._proxy, self._match, self._times, self._act = proxy, match, times, act
        self._cleared = asyncio.Event()

    def clear(self):
        """End the fault. Requests that it holds go on to the server, unless their client has given up."""
        self._proxy._in_loop(self._cleared.set)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.clear()

    def _takes(self, method, path):
        return not self._cleared.is_set() and self.hits != self._times and self._match(method, path)


class _Watch:
    def __init__(self, path):
        self.path = path
        self.silent = False
        self.cut = asyncio.get_running_loop().create_future()


class FaultProxy:
    def __init__(self, cluster):
        self.requests = []  # (time.monotonic(), method, path with query), faulted or not.
        self._cluster = cluster
        self._faults = []
        self._watches = []
        self._listener = None

    def __enter__(self):
        self._port = Port()
        self.url = self._port.url("https")
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="fault-proxy", daemon=True)
        self._thread.start()
        self._run(self._open())
        return self

    def __exit__(self, *_):
        self._run(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._port.release()

    def away(self):
        """Drop every connection and refuse new ones, until `back()`."""
        self._run(self._stop_listening())

    def back(self):
        self._run(self._listen())

    def answer(self, match, status, *, times=1, headers=None, message="injected fault"):
        """Answer with a Kubernetes Status, and forward nothing."""

        async def act(request, fault):
            return web.json_response(_status(status, message), status=status, headers=headers)

        return self._add(match, times, act)

    def drop_reply(self, match, *, times=1):
        """Let the server carry the request out, then drop the connection in place of its reply."""

        async def act(request, fault):
            with suppress(aiohttp.ClientError):
                async with await self._send(request) as reply:
                    await reply.read()
            return _abort(request)

        return self._add(match, times, act)

    def delay(self, match, seconds, *, times=None):
        """Hold each request for `seconds`, then forward it."""

        async def act(request, fault):
            with suppress(TimeoutError):
                await asyncio.wait_for(fault._cleared.wait(), seconds)
            return await self._forward(request)

        return self._add(match, times, act)

    def hang(self, match, *, times=None):
        """Hold requests, unanswered and unforwarded, until the fault is cleared."""
        return self.delay(match, None, times=times)

    def expire_watch(self, match=anything, *, times=1):
        """Answer the next watch as the server does when its version is too old: 200, with a 410 in the stream."""

        async def act(request, fault):
            event = {"type": "ERROR", "object": {**_status(410, "too old resource version"), "reason": "Expired"}}
            return web.Response(text=json.dumps(event) + "\n", content_type="application/json")

        return self._add(_watches_only(match), times, act)

    def silence_watches(self, match=anything):
        """The open watches deliver nothing more, not even their end, but stay connected. Returns how many."""
        return len(self._each_watch(match, lambda watch: setattr(watch, "silent", True)))

    def cut_watches(self, match=anything, *, how="clean"):
        """End the open watches: "clean", "mid-line" (half an event, then a proper end) or "reset". Returns how many."""
        assert how in ("clean", "mid-line", "reset"), how
        return len(self._each_watch(match, lambda watch: watch.cut.set_result(how)))

    def watches(self, match=anything):
        """The paths of the open watches."""
        return self._each_watch(match, lambda watch: watch.path)

    def clear(self):
        """Clear every Fault."""
        for fault in self._faults:
            fault.clear()

    def _add(self, match, times, act):
        fault = Fault(self, match, times, act)
        self._in_loop(lambda: self._faults.append(fault))
        return fault

    def _each_watch(self, match, action):
        return self._in_loop(
            lambda: [action(watch) for watch in self._watches if not watch.cut.done() and match("GET", watch.path)]
        )

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(30)

    def _in_loop(self, function):
        async def call():
            return function()

        return self._run(call())

    async def _open(self):
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(*self._cluster.serving_certificate)
        self._upstream = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=self._cluster.ca_file), limit=0),
            timeout=aiohttp.ClientTimeout(total=None),
            skip_auto_headers=["Accept-Encoding", "Content-Type", "User-Agent"],
        )
        self._server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        await self._listen()

    async def _close(self):
        await self._stop_listening()
        await self._upstream.close()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _listen(self):
        if not self._listener:
            self._listener = await self._loop.create_server(self._server, LOOPBACK, self._port.number, ssl=self._tls)

    async def _stop_listening(self):
        if self._listener:
            self._listener.close()
            self._listener = None
        for connection in self._server.connections:
            if connection.transport:
                connection.transport.abort()

    async def _handle(self, request):
        if not self._listener:  # Its handshake was under way when the proxy went away.
            return _abort(request)
        self.requests.append((time.monotonic(), request.method, request.raw_path))
        for fault in self._faults:
            if fault._takes(request.method, request.raw_path):
                fault.hits += 1
                return await fault._act(request, fault)
        return await self._forward(request)

    async def _send(self, request):
        url = URL(self._cluster.server + request.raw_path, encoded=True)
        return await self._upstream.request(
            request.method, url, headers=_forwarded(request.headers), data=await request.read() or None
        )

    async def _forward(self, request):
        try:
            async with await self._send(request) as reply:
                if reply.status == 200 and is_watch(request.method, request.raw_path):
                    return await self._stream(request, reply)
                return web.Response(status=reply.status, headers=_forwarded(reply.headers), body=await reply.read())
        except (aiohttp.ClientError, OSError):  # A server that is down should look down, not like a 500.
            return _abort(request)

    async def _stream(self, request, reply):
        response = web.StreamResponse(headers=_forwarded(reply.headers))
        watch = _Watch(request.raw_path)
        await response.prepare(request)
        self._watches.append(watch)
        relay = asyncio.create_task(_relay(reply, response, watch))
        try:
            how = await watch.cut
        finally:
            relay.cancel()
            self._watches.remove(watch)
        if how == "reset":
            _abort(request)
        elif how == "mid-line":
            await response.write(b'{"type":"MODIFIED","object":{"metadata":{"na')
        return response


async def _relay(reply, response, watch):
    """Pass on whole lines only, so that a clean cut is clean."""
    how, rest = "clean", b""
    try:
        async for chunk in reply.content.iter_any():
            lines, newline, rest = (rest + chunk).rpartition(b"\n")
            if newline and not watch.silent:
                await response.write(lines + newline)
    except (aiohttp.ClientError, OSError):
        how = "reset"
    if not watch.silent and not watch.cut.done():
        watch.cut.set_result(how)


def _watches_only(match):
    return lambda method, path: is_watch(method, path) and match(method, path)


def _forwarded(headers):
    return [(name, value) for name, value in headers.items() if name.lower() not in _NOT_FORWARDED]


def _abort(request):
    if request.transport:
        request.transport.abort()
    return web.Response()


def _status(code, message):
    return {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure", "code": code, "message": message}
