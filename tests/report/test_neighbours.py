"""The systems around ticker: a real Prometheus for the alert gate, and webhooks for notifications."""

import subprocess
import threading
from contextlib import contextmanager

import pytest

from harness.waiting import wait_for
from tests.support.receiver import webhook
from ticker.core.values.reasons import Happening, Notice, Subject
from ticker.report.notifications import as_slack
from ticker.sandbox.binaries import tool
from ticker.sandbox.ports import LOOPBACK, Port


@contextmanager
def prometheus(folder, port):
    (folder / "rules.yml").write_text(
        "groups: [{name: g, interval: 1s, rules: [{alert: Outage, expr: vector(1), labels: {severity: critical}}]}]"
    )
    (folder / "prometheus.yml").write_text("rule_files: [rules.yml]")
    flags = [
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        f"--web.listen-address={LOOPBACK}:{port.number}",
    ]
    process = subprocess.Popen([tool("prometheus", "prometheus"), *flags], cwd=folder, stderr=subprocess.DEVNULL)
    try:
        yield
    finally:
        process.kill()
        process.wait()


@pytest.mark.slow
def test_an_alert_or_a_query_that_fails_holds_restarts(world, tmp_path):
    port = Port()

    def configure(query, interval="1s"):
        url = f"http://user:SECRET@{LOOPBACK}:{port.number}"
        world.configure(defaults={"interval": interval}, alerts={"url": url, "query": query}, periods={"poll": "300ms"})

    def held_by(text):
        wait_for(
            lambda: text in (row := world.json("status")[0])["message"] and row["reason"] == "AlertFiring", what=text
        )

    configure('ALERTS{severity="critical"}')
    world.create("web")
    controller = world.start("--retry-period=300ms", "--log-level=debug")
    assert "query failed" in world.wait_event("web", "AlertFiring")["message"]
    configure("nonsense(")
    with prometheus(tmp_path, port):
        held_by("parse error")
        configure('ALERTS{severity="critical"} or on() absent(ALERTS)')
        held_by('"Outage"')
        assert not world.stamps()
        configure('ALERTS{severity="warning"}')
        world.wait_stamps("web")
    held_by("ConnectionError")
    port.release()
    assert "SECRET" not in controller.output() + str(world.events()) + world.kubectl("get", "leases", "-oyaml").stdout


@pytest.mark.slow
def test_a_sweep_is_batched_retried_and_a_dead_endpoint_delays_nothing(world):
    statuses, released, closed = iter([503, 200]), threading.Event(), Port()
    names = [f"w{n}" for n in range(20)]
    world.create(*names)
    with (
        webhook(lambda: next(statuses, 200)) as (plain, as_json),
        webhook(lambda: 200) as (slack, for_slack),
        webhook(lambda: released.wait() and 200) as (hanging, stuck),
    ):
        endpoints = [
            {"url": plain},
            {"urlFromEnv": "HOOK", "format": "slack", "events": ["Restarted"]},
            {"url": hanging, "events": ["ConfigApplied", "Restarted"]},
            {"url": closed.url("http") + "/SECRET"},
        ]
        world.configure(notifications=endpoints, limits={"maxConcurrentRollouts": 20})
        assert "HOOK is not set" in world.once(expect=1).stderr
        controller = world.start("--log-level=debug", env={"HOOK": slack})
        wait_for(lambda: stuck)
        world.cli("restart", "-l", "ticker.io/enabled", "--wait")
        wait_for(lambda: len(as_json) >= 2 and for_slack)
        metrics = controller.get("metrics", "/metrics").text
        released.set()
        assert controller.stop() == 0
    closed.release()
    assert as_json[0] == as_json[1]
    assert sorted(event["name"] for body in as_json[1:] for event in body["events"]) == sorted(names)
    assert len(for_slack) <= 2
    assert for_slack[0]["text"].startswith("ticker: ")
    assert "to notifications[3]: ConnectionError" in controller.output()
    assert "SECRET" not in controller.output() + metrics + str(world.events())


def test_a_slack_message_is_short_and_cannot_ping():
    def notice(topic, message):
        return 0, Notice(topic, message, Subject("apps/v1", "Deployment", "shop", "web"))

    batch = [notice(Happening.RESTARTED, "Restarted.")] * 500 + [notice(Happening.OVERDUE, "<!channel>\n<http://x|y>")]
    lines = as_slack(batch, 0)["text"].splitlines()
    assert lines[:2] == [
        "ticker: 500 Restarted, 1 Overdue",
        "Overdue Deployment shop/web: &lt;!channel&gt;\\n&lt;http://x|y&gt;",
    ]
    assert (len(lines), lines[-1]) == (22, "and 481 more")
