"""The alert query and notifications against endpoints that answer badly, slowly or only in part."""

import asyncio
import base64
import json
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from email.utils import formatdate

import pytest
from msgspec.structs import replace

from harness.waiting import wait_for
from tests.sim.script import Simulator
from tests.support.states import HOUR, settings, workload
from ticker.config.problems import Refused
from ticker.controller import alert_query
from ticker.core.policy.settings import AlertQuery, Config, Endpoint, Settings
from ticker.core.values.reasons import Happening, Notice
from ticker.flipper.environment import with_environment
from ticker.report import notifications
from ticker.report.exchange import Reply, exchange
from ticker.sandbox.ports import LOOPBACK

EMPTY = {"status": "success", "data": {"resultType": "vector", "result": []}}
TRICKLES = {
    "headers": ("http", b"HTTP/1.1 200 OK\r\nX-Slow: "),
    "body": ("http", b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n"),
    "handshake": ("https", b"\x16\x03\x03\x3f\xff"),
}


@pytest.fixture(autouse=True)
def direct_and_quick(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(notifications, "GATHER", 0)
    monkeypatch.setattr(notifications, "SPACING", 0)
    monkeypatch.setattr(notifications, "BACKOFFS", (0,))


def reply(status=200, body=None, header="X: y"):
    return f"HTTP/1.0 {status} X\r\n{header}\r\n\r\n{json.dumps(body)}".encode()


@contextmanager
def endpoint(*replies, trickle=False):
    """Yields its address, and the time and bytes of each request. The last reply repeats."""
    received, ended = [], threading.Event()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            received.append((time.monotonic(), self.request.recv(65536)))
            with suppress(OSError):
                self.request.sendall(replies[min(len(received), len(replies)) - 1])
                while trickle and not ended.wait(0.02):
                    self.request.sendall(b" ")
                # Closing with a part of the request unread would reset the connection.
                self.request.shutdown(1)
                while self.request.recv(65536):
                    pass

    with socketserver.ThreadingTCPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield f"{LOOPBACK}:{server.server_address[1]}", received
        finally:
            ended.set()
            server.shutdown()


def ask(url):
    return asyncio.run(alert_query.ask(AlertQuery(url, "up > 0"))).everywhere


def notify(url):
    """Send one notice, and close. Returns how many were lost."""
    lost = []

    async def send():
        outboxes = notifications.Notifications(lost.append)
        outboxes.retune(Settings(Config(notifications=(Endpoint(url, "", "json", frozenset([Happening.RESTARTED])),))))
        outboxes.add(Notice(Happening.RESTARTED, "Restarted.", None))
        await outboxes.close(30)

    asyncio.run(send())
    return sum(lost)


@pytest.mark.parametrize("more", [{}, {"infos": ["not a counter"]}, {"warnings": []}, {"warnings": None}])
def test_a_whole_empty_answer_holds_nothing(more):
    with endpoint(reply(200, EMPTY | more)) as (address, _):
        assert ask(f"http://{address}") == ""


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (reply(200, EMPTY | {"warnings": ["store down"]}), 'partial, since it has the warning "store down"'),
        (reply(503, EMPTY), "HTTP 503"),
        (reply(206, EMPTY), "HTTP 206"),
        (reply(302, EMPTY, "Location: /login"), "a redirect"),
        (reply(200, {"status": "success"}), "no Prometheus result"),
        (reply(200, {"status": "success", "data": {}}), "no Prometheus result"),
        (reply(200, {"status": "success", "data": {"result": None}}), "no Prometheus result"),
        (reply(200, EMPTY | {"status": "error"}), "no Prometheus result"),
        (reply(200, EMPTY, "Content-Length: 999"), "ChunkedEncodingError"),
        (reply(200, EMPTY, "Content-Encoding: gzip"), "ContentDecodingError"),
        (b"garbage", "ConnectionError"),
    ],
)
def test_any_other_empty_answer_is_a_failure(answer, expected):
    with endpoint(answer, reply(200, EMPTY)) as (address, _):
        held = ask(f"http://{address}")
    assert held.startswith("The alert query failed: ")
    assert expected in held


def test_a_huge_answer_is_not_read_to_its_end():
    with endpoint(reply()[:-4] + b"[" + b" " * 2 * alert_query.MAX_REPLY, trickle=True) as (address, _):
        assert ask(f"http://{address}") == "The alert query returns very many series."


@pytest.mark.parametrize("tail", ["?a=b%2Fc&d", "/?a=b%2Fc&d#top", "/api/v1/query?query=old&a=b%2Fc&d"])
def test_the_query_string_is_kept(tail):
    with endpoint(reply(200, EMPTY)) as (address, received):
        assert ask(f"http://{address}/prom{tail}") == ""
    assert received[0][1].startswith(b"GET /prom/api/v1/query?a=b%2Fc&d&query=up+%3E+0 ")


@pytest.mark.parametrize(
    "echo", ["pa!ss", "pa%21ss", "tenant", "sesame", base64.b64encode(b"me:pa!ss").decode(), "http://store/hunter2"]
)
def test_what_the_endpoint_repeats_of_a_url_is_hidden(echo):
    text = f"no {echo}"
    bodies = [
        {"status": "error", "error": text},
        EMPTY | {"warnings": [text]},
        EMPTY | {"data": {"result": [{"metric": {"alertname": text}}]}},
    ]
    with endpoint(*(reply(200, body) for body in bodies)) as (address, _):
        for _ in bodies:
            assert ask(f"http://me:pa%21ss@{address}/tenant?auth=sesame").rstrip('."').endswith("no <hidden>")


@pytest.mark.parametrize("part", TRICKLES)
def test_an_endpoint_that_trickles_keeps_no_thread(part, monkeypatch):
    monkeypatch.setattr(alert_query, "TIMEOUT", 0.25)
    monkeypatch.setattr(notifications, "TIMEOUT", 10 if part == "body" else 0.25)
    scheme, start = TRICKLES[part]
    with endpoint(start, trickle=True) as (address, _):
        before = set(threading.enumerate())
        assert ask(f"{scheme}://{address}") == "The alert query failed: Timeout."
        # A webhook's status is all that counts, so its body is not waited for.
        assert notify(f"{scheme}://{address}") == (0 if part == "body" else 1)
        wait_for(lambda: set(threading.enumerate()) <= before, what="the threads to end")


def test_retry_after_is_honoured_even_while_closing():
    with endpoint(reply(429, header="Retry-After: 1"), reply()) as (address, received):
        assert notify(f"http://{address}") == 0
    (first, _), (second, _) = received
    assert second - first >= 1


def test_retry_after_may_be_a_date_or_nonsense():
    waits = [formatdate(time.time() + 100, usegmt=True), "soon", "-1"]
    with endpoint(*(reply(429, header=f"Retry-After: {wait}") for wait in waits)) as (address, _):
        seconds = [asyncio.run(exchange("GET", f"http://{address}", 10)).retry_after for _ in waits]
    assert seconds == [pytest.approx(100, abs=10), 0, 0]


def test_a_fault_of_tickers_own_is_logged_and_counts_as_a_failure(monkeypatch, caplog):
    monkeypatch.setattr(notifications, "as_json", lambda *_: 1 / 0)
    monkeypatch.setattr(alert_query, "_query_url", lambda *_: 1 / 0)
    with endpoint(reply()) as (address, _):
        assert notify(f"http://{address}") == 1
        assert ask(f"http://{address}") == "The alert query failed: an unexpected ZeroDivisionError."
    assert [record.exc_info[0] for record in caplog.records if record.exc_info] == [ZeroDivisionError] * 2


def firing(*labels, **more):
    return reply(200, {"status": "success", "data": {"result": [{"metric": each} for each in labels]}, **more})


@pytest.mark.parametrize(
    ("answer", "starts"),
    [
        (firing({"ns": "shop", "alertname": "Slow"}), ["far"]),
        (firing({"ns": "shop"}, {"namespace": "shop"}), []),
        (firing({"ns": ""}), []),
        (firing({"ns": "shop"}, warnings=["store down"]), []),
        (firing(), ["far", "web"]),
    ],
)
def test_a_result_with_the_namespace_label_holds_only_that_namespace(answer, starts):
    sim = Simulator(interval="1h")
    with endpoint(answer) as (address, _):
        sim.engine.set_alert(*asyncio.run(alert_query.ask(AlertQuery(f"http://{address}", "up", "ns"))))
    sim.add("web")
    sim.add("far", namespace="other")
    sim.run(HOUR + 1)
    assert sorted(sim.started) == starts


def test_headers_come_from_the_environment_and_show_nowhere(monkeypatch):
    headers = {"headersFromEnv": {"Authorization": "PROM_LOGIN"}}
    with endpoint(reply(401, {"status": "error", "error": "who is opensesame"})) as (address, received):
        config = settings({"alerts": {"url": f"http://{address}", "query": "up", **headers}}).config
        for value in ("", "two\nopensesame"):
            monkeypatch.setenv("PROM_LOGIN", value)
            with pytest.raises(Refused, match="the variable PROM_LOGIN is not set to one line") as refused:
                with_environment(config)
            assert "opensesame" not in str(refused.value)
        monkeypatch.setenv("PROM_LOGIN", "Basic opensesame\n")
        verdict = asyncio.run(alert_query.ask(with_environment(config).alerts))
    assert b"\r\nAuthorization: Basic opensesame\r\n" in received[0][1]
    assert verdict.everywhere == "The alert query failed: who is <hidden>."


@pytest.mark.parametrize(
    ("match", "names"),
    [
        ({"namespace": "sh*"}, ["web", "db"]),
        ({"kinds": ["sts"]}, ["db"]),
        ({"labels": {"tier": "api"}}, ["far"]),
        ({"namespaceLabels": {"team": "b"}}, ["far"]),
        (None, ["web", "db", "far", None]),
    ],
)
def test_an_endpoint_gets_the_events_of_the_workloads_that_it_matches(match, names, monkeypatch):
    sent = []

    async def post(_method, _url, _deadline, *, json, headers):
        sent.append((json["cluster"], headers, [event["name"] for event in json["events"]]))
        return Reply(200, b"", 0)

    async def send():
        hook = {
            "url": "http://hook.invalid",
            "headersFromEnv": {"X-Team": "TEAM"},
            **({"match": match} if match else {}),
        }
        found = settings({"clusterName": "prod-eu", "notifications": [hook]}, namespaces={"other": ("team=b",)})
        outboxes = notifications.Notifications(print)
        outboxes.retune(replace(found, config=with_environment(found.config)))
        for each in (workload(), workload("db", kind="StatefulSet"), workload("far", "other", labels={"tier": "api"})):
            outboxes.add(Notice(Happening.RESTARTED, "Restarted.", each.subject))
        outboxes.add(Notice(Happening.CONFIG_INVALID, "Bad."))
        await outboxes.close(30)

    monkeypatch.setenv("TEAM", "a")
    monkeypatch.setattr(notifications, "exchange", post)
    asyncio.run(send())
    assert sent == [("prod-eu", (("X-Team", "a"),), names)]
