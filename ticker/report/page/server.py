"""The read-only status page: one document, and the JSON answers that it polls."""

import base64
import hashlib
from collections.abc import Callable
from importlib import resources
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from ticker.report.page.answers import Answers
from ticker.report.page.data import View
from ticker.report.page.history import Histories, History
from ticker.report.page.tables import PAGE_SIZES, status
from ticker.report.page.timeline import SPANS, Asked, timeline
from ticker.report.page.workload import details

LONGEST_PARAMETER = 400
LONGEST_LANE = 2000
SCRIPTS = ("dom.js", "times.js", "feeds.js", "parts.js", "overview.js", "timeline.js", "workload.js", "page.js")


def page_app(view: Callable[[], View], history: History) -> web.Application:
    answers, histories = Answers(view), Histories(view, history)
    document, headers = _document()

    async def get_document(_: web.Request) -> web.Response:
        return web.Response(body=document, content_type="text/html", charset="utf-8")

    async def get_status(request: web.Request) -> web.Response:
        words, pages = _words(request), {table: _page(request, table) for table in PAGE_SIZES}
        key = ("status", words, *pages.values())
        return await answers.get(request, key, lambda view, now: status(view, now, words, pages))

    async def get_timeline(request: web.Request) -> web.Response:
        lane, pages = _text(request, "lane", LONGEST_LANE), (_page(request, "members"), _page(request, "coming"))
        asked = Asked(_words(request), _text(request, "workload"), _span(request), lane, *pages)
        return await answers.get(request, asked, lambda view, now: timeline(view, now, asked))

    async def get_workload(request: web.Request) -> web.Response:
        address = _text(request, "workload")
        return await answers.get(request, ("workload", address), lambda view, now: details(view, now, address))

    async def get_history(request: web.Request) -> web.Response:
        return web.json_response(await histories.get(_text(request, "workload"), _page(request, "past")))

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(headers)

    app = web.Application(middlewares=[_check_host])
    routes = {
        "/": get_document,
        "/api/status": get_status,
        "/api/timeline": get_timeline,
        "/api/workload": get_workload,
        "/api/history": get_history,
    }
    app.add_routes(web.get(path, handler, allow_head=False) for path, handler in routes.items())
    app.on_response_prepare.append(add_headers)
    return app


def _document() -> tuple[bytes, dict[str, str]]:
    """The page with its style and script inside, and headers under which nothing else can load or run."""
    folder = resources.files("ticker.report.page")
    html = folder.joinpath("page.html").read_text("utf-8")
    policy = ["default-src 'none'", "connect-src 'self'", "img-src data:", "base-uri 'none'", "form-action 'none'"]
    policy += ["frame-ancestors 'none'", "require-trusted-types-for 'script'", "trusted-types 'none'"]
    for tag, start, names in (("style", "", ("page.css",)), ("script", '"use strict";\n', SCRIPTS)):
        text = start + "\n".join(folder.joinpath(name).read_text("utf-8") for name in names)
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


def _text(request: web.Request, name: str, longest: int = LONGEST_PARAMETER) -> str:
    text = request.query.get(name, "")
    if len(text) > longest:
        raise web.HTTPBadRequest(text=f"{name}: is longer than {longest} characters\n")
    return text


def _words(request: web.Request) -> tuple[str, ...]:
    return tuple(sorted(set(_text(request, "filter").lower().split())))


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
