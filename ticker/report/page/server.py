"""The read-only status page: one document, and the two JSON answers that it polls."""

import asyncio
import base64
import hashlib
import time
from collections.abc import Callable, Hashable
from importlib import resources
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from ticker.core.policy.settings import Settings
from ticker.kube.threads import in_thread
from ticker.report.page.data import PAGE_SIZES, SPANS, Json, View, status, timeline

LONGEST_FILTER = 400
MOST_KEPT = 16
SHORTEST_KEEP, LONGEST_KEEP = 0.5, 30.0
KEEP_PER_COST = 20
"""An answer is kept for this many times the CPU that it took, so that a page left open costs little at any size."""


class _Answers:
    """Computes one answer at a time, off the event loop, and keeps only its bytes."""

    def __init__(self, view: Callable[[], View]) -> None:
        self._view = view
        self._turn = asyncio.Lock()
        self._kept: dict[Hashable, tuple[float, bytes]] = {}
        self._settings: Settings | None = None

    async def get(self, request: web.Request, key: Hashable, compute: Callable[[View, float], Json]) -> web.Response:
        body = self._fresh(key)
        if body is None:
            async with self._turn:
                # Each key typed into the filter abandons a request, and the last would wait for them all.
                if request.transport is None:
                    raise web.HTTPRequestTimeout
                body = self._fresh(key) or await self._compute(key, compute)
        return web.Response(body=body, content_type="application/json")

    def _fresh(self, key: Hashable) -> bytes | None:
        expires, body = self._kept.get(key, (0.0, b""))
        return body if time.monotonic() < expires else None

    async def _compute(self, key: Hashable, compute: Callable[[View, float], Json]) -> bytes:
        view, now = self._view(), time.time()
        # Or the timeline would go on promising restarts under the banner of an emergency stop.
        if view.settings is not self._settings:
            self._settings, self._kept = view.settings, {}

        def work() -> tuple[bytes, float]:
            began = time.thread_time()
            return msgspec.json.encode(compute(view, now)), time.thread_time() - began

        body, cost = await in_thread(work)
        self._kept.pop(key, None)
        self._kept[key] = time.monotonic() + min(max(SHORTEST_KEEP, cost * KEEP_PER_COST), LONGEST_KEEP), body
        if len(self._kept) > MOST_KEPT:
            del self._kept[next(iter(self._kept))]
        return body


def page_app(view: Callable[[], View]) -> web.Application:
    answers = _Answers(view)
    document, headers = _document()

    async def get_document(_: web.Request) -> web.Response:
        return web.Response(body=document, content_type="text/html", charset="utf-8")

    async def get_status(request: web.Request) -> web.Response:
        words, pages = _words(request), {table: _page(request, table) for table in PAGE_SIZES}
        key = ("status", words, *pages.values())
        return await answers.get(request, key, lambda view, now: status(view, now, words, pages))

    async def get_timeline(request: web.Request) -> web.Response:
        words, span = _words(request), _span(request)
        return await answers.get(request, ("timeline", words, span), lambda view, now: timeline(view, now, words, span))

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(headers)

    app = web.Application(middlewares=[_check_host])
    routes = {"/": get_document, "/api/status": get_status, "/api/timeline": get_timeline}
    app.add_routes(web.get(path, handler, allow_head=False) for path, handler in routes.items())
    app.on_response_prepare.append(add_headers)
    return app


def _document() -> tuple[bytes, dict[str, str]]:
    """The page with its style and script inside, and headers under which nothing else can load or run."""
    folder = resources.files("ticker.report.page")
    html = folder.joinpath("page.html").read_text("utf-8")
    policy = ["default-src 'none'", "connect-src 'self'", "img-src data:", "base-uri 'none'", "form-action 'none'"]
    policy += ["frame-ancestors 'none'", "require-trusted-types-for 'script'", "trusted-types 'none'"]
    for tag, name in (("style", "page.css"), ("script", "page.js")):
        text = folder.joinpath(name).read_text("utf-8")
        html = html.replace(f"<{tag}></{tag}>", f"<{tag}>{text}</{tag}>")
        policy.append(f"{tag}-src 'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'")
    return html.encode(), {
        "Content-Security-Policy": "; ".join(policy),
        "Cache-Control": "no-store",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }


@web.middleware
async def _check_host(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Any web site could otherwise read a forwarded page, by pointing a name of its own at 127.0.0.1."""
    local = _address(request.get_extra_info("sockname", ("",))[0])
    if local is None or local.is_loopback:
        try:
            host = urlsplit("//" + request.headers.get("Host", "")).hostname or ""
        except ValueError:
            host = ""
        if host != "localhost" and _address(host) is None:
            raise web.HTTPForbidden(text="Open this page as localhost, or by an IP address such as 127.0.0.1.\n")
    return await handler(request)


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address


def _words(request: web.Request) -> tuple[str, ...]:
    text = request.query.get("filter", "")
    if len(text) > LONGEST_FILTER:
        raise web.HTTPBadRequest(text=f"filter: is longer than {LONGEST_FILTER} characters\n")
    return tuple(sorted(set(text.lower().split())))


def _page(request: web.Request, table: str) -> int:
    text = request.query.get(table, "1")
    if not text.isdecimal() or len(text) > 9:
        raise web.HTTPBadRequest(text=f"{table}: expected a page number, such as 2\n")
    return int(text)


def _span(request: web.Request) -> float | None:
    text = request.query.get("span", "auto")
    if text != "auto" and text not in SPANS:
        raise web.HTTPBadRequest(text=f"span: expected auto, {', '.join(SPANS)}\n")
    return SPANS.get(text)
