"""The page's answers and refusals, with no browser."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from tests.report.page.company import asking, company, past
from tests.report.page.synthetic import fleet, served, view_of
from tests.support.states import DAY, HOUR, workload
from ticker.core.objects.requests import Details
from ticker.core.policy.keys import Freeze
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_instant
from ticker.report.page import answers, history, server, tables, timeline

ONE = "?workload=team-00/Deployment/app-00000"
PATHS = ["/", "/api/status", "/api/timeline", "/api/workload" + ONE, "/api/history" + ONE]


def ask(url, method="GET", **options):
    with requests.Session() as session:
        session.trust_env = False
        return session.request(method, url, timeout=30, **options)


@pytest.fixture(scope="module")
def origin():
    secrets = {
        "alerts": {"url": "http://user:hunter2@127.0.0.1:1", "query": "ALERTS"},
        "notifications": [{"url": "http://127.0.0.1:1/hunter2"}],
    }
    view = view_of(fleet(120), {"defaults": {"interval": "1h"}, **secrets}, problem="http://127.0.0.1:1/hunter2 is bad")
    with served(lambda: view) as origin:
        yield origin


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9000", "127.0.0.1:9000", "[::1]:9000", "192.0.2.1"])
def test_a_forwarded_port_may_be_any(origin, host):
    assert ask(origin, headers={"Host": host}).ok


@pytest.mark.parametrize("host", ["rebound.test:8082", "localhost.test", "127.0.0.1.test", "[::1", ""])
@pytest.mark.parametrize("path", PATHS)
def test_a_name_rebound_to_loopback_is_refused(origin, host, path):
    assert ask(origin + path, headers={"Host": host}).status_code in (400, 403)


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE", "OPTIONS"])
def test_only_get_is_served(origin, method):
    assert ask(origin + "/api/status", method).status_code == 405


@pytest.mark.parametrize(
    "query", ["status?all=x", "status?held=-1", "timeline?span=9y", "history?past=x", "status?filter=" + "x" * 401]
)
def test_a_bad_query_is_refused(origin, query):
    assert ask(f"{origin}/api/{query}").status_code == 400


def test_the_policy_allows_only_the_pages_own_script(origin):
    policy = ask(origin).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "script-src 'sha256-" in policy and "unsafe" not in policy


def test_no_url_is_shown(origin):
    assert all("hunter2" not in ask(origin + path).text for path in PATHS)


def test_pages_cover_every_workload_once_and_stop_at_the_last(origin):
    pages = [ask(f"{origin}/api/status?all={number}").json()["tables"]["all"] for number in (1, 2, 99)]
    assert [table["page"] for table in pages] == [1, 2, 3]
    assert sorted(row["name"] for table in pages for row in table["rows"]) == [f"app-{n:05}" for n in range(120)]


@pytest.mark.parametrize(("text", "count"), [("due", 117), ("reason:due", 0), ("team-07/ susp", 2), ("team-07 due", 0)])
def test_every_word_of_a_filter_must_match(origin, text, count):
    assert ask(origin + "/api/status", params={"filter": text}).json()["tables"]["all"]["count"] == count


@pytest.mark.parametrize(
    ("intervals", "span"),
    [(["5s"], 60), (["1h"], 6 * HOUR), (["5s", "6h", "6h"], DAY), (["24h"], 7 * DAY), (["never"], DAY)],
)
def test_the_span_suits_the_schedules(monkeypatch, intervals, span):
    monkeypatch.setattr(timeline, "MOST_PLANNED", 20_000)
    workloads = [workload(f"w{n}", settings={"interval": interval}) for n, interval in enumerate(intervals)]
    answer = timeline.timeline(view_of(workloads, {"limits": {"minInterval": "1s"}}), time.time(), timeline.Asked())
    assert answer["end"] - answer["start"] == pytest.approx(span)


def test_many_readers_share_one_computation_off_the_loop(monkeypatch):
    view, viewed, computed = view_of(fleet(3)), [], []
    monkeypatch.setattr(answers, "SHORTEST_KEEP", 30)
    monkeypatch.setattr(server, "status", lambda *_: computed.append(threading.current_thread()))
    with served(lambda: viewed.append(threading.current_thread()) or view) as origin, ThreadPoolExecutor(8) as pool:
        assert all(reply.ok for reply in pool.map(ask, [origin + "/api/status"] * 8))
    assert len(viewed) == len(computed) == 1
    assert viewed != computed


def test_new_settings_drop_the_kept_timeline(monkeypatch):
    monkeypatch.setattr(answers, "SHORTEST_KEEP", 30)
    views = [view_of(fleet(3))]
    with served(lambda: views[-1]) as origin:
        assert ask(origin + "/api/timeline").json()["restarts"]
        views.append(view_of(fleet(3), stop=Freeze(0, NEVER, "incident \ud800\u202e")))
        assert ask(origin + "/api/status").json()["config"]["stop"]["reason"] == r"incident \ud800\u202e"
        assert not ask(origin + "/api/timeline").json()["restarts"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("deployment.apps/cart", ["Deployment shop/cart", "Deployment billing/cart-worker"]),
        ("shop/deploy/cart", ["Deployment shop/cart"]),
        ("sts/cart", ["StatefulSet shop/cart"]),
        ("statefulset shop/cart", ["StatefulSet shop/cart"]),
        ("billing/sts/cart", []),
    ],
)
def test_a_filter_takes_the_names_that_kubectl_prints(text, found):
    rows = tables.status(company(), time.time(), tuple(text.split()), {})["tables"]["all"]["rows"]
    assert [f"{row['kind']} {row['namespace']}/{row['name']}" for row in rows] == found


@pytest.mark.parametrize("paused", [False, True])
def test_a_filter_does_not_change_what_a_wave_waits_for(paused):
    first = workload("db", "data", settings={"wave": "1"}, spec={"paused": paused})
    view = view_of([first, workload("api", "data", settings={"wave": "2"})], {"defaults": {"interval": "24h"}})
    now = time.time() + DAY + HOUR

    def restarts(**asked):
        lanes = timeline.timeline(view, now, timeline.Asked(span=7 * DAY, **asked))["lanes"]
        return next(lane["restarts"] for lane in lanes if lane["label"] == "data/api")

    assert restarts() == restarts(words=("api",)) == restarts(workload="data/Deployment/api")
    assert any(restarts()) != paused


def test_a_token_in_the_reason_of_a_request_is_hidden():
    at = format_instant(time.time() + HOUR)
    details = Details(at, "ana", "rotating token=hunter2").encoded()
    (row,) = tables.status(view_of([asking("web", at, details)]), time.time(), (), {})["tables"]["all"]["rows"]
    assert 'a request from ana for "rotating <hidden>"' in row["message"]


def test_readers_share_one_read_of_a_history_and_only_of_a_known_workload(monkeypatch):
    monkeypatch.setattr(history, "KEEP", 300)
    monkeypatch.setattr(history, "MOST_ENTRIES", 20)
    view, reads = view_of(fleet(3)), []

    async def read(*whose):
        reads.append(whose)
        return past(25)

    with served(lambda: view, read) as origin, ThreadPoolExecutor(8) as pool:
        replies = [reply.json() for reply in pool.map(ask, [f"{origin}/api/history{ONE}"] * 8)]
        assert "no such workload" in ask(f"{origin}/api/history?workload=kube-system/Deployment/x").json()["problem"]
    assert {(reply["count"], reply["older"], len(reply["rows"])) for reply in replies} == {(20, 5, 10)}
    assert reads == [("team-00", "Deployment", "app-00000")]


def test_a_history_that_never_comes_is_given_up(monkeypatch):
    monkeypatch.setattr(history, "PATIENCE", 0.01)
    view = view_of(fleet(3))
    with served(lambda: view, lambda *_: asyncio.Event().wait()) as origin:
        assert "in time" in ask(f"{origin}/api/history{ONE}").json()["problem"]
