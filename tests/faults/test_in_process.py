"""A controller in this process, where a part can be made to stall or a constant changed."""

import asyncio
import threading
from concurrent.futures import CancelledError
from contextlib import suppress

import pytest
import requests

from harness.waiting import wait_for
from tests.support.rights import Account
from ticker.controller import app, time_ticker
from ticker.controller.options import Options
from ticker.kube import supervisor
from ticker.kube.connection import credentials
from ticker.kube.lease import Timing
from ticker.kube.scope import Scope
from ticker.sandbox.ports import LOOPBACK, Port


@pytest.fixture
def serve(world):
    loop, port, running = asyncio.new_event_loop(), Port(), []
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    def get(path):
        with suppress(requests.ConnectionError), requests.Session() as session:
            session.trust_env = False
            return session.get(port.url("http") + path, timeout=10).text.strip()

    def start(kubeconfig, home):
        options = Options(
            kubeconfig=kubeconfig, context=None, home=home, config_file=None, config_map=None, scope=Scope((world.ns,)),
            dry_run=False, once=False, workers=2, elect=True, lease_name="ticker", timing=Timing(),
            watch_idle_timeout=70, metrics=None, probes=(LOOPBACK, port.number), page=None,
        )  # fmt: skip
        running.append(loop.create_task(app.run(options)))
        loop.call_soon_threadsafe(lambda: None)
        return get

    async def stop():
        running[0].cancel()
        await asyncio.wait(running)
        await loop.shutdown_asyncgens()
        return [repr(task) for task in asyncio.all_tasks() if task is not asyncio.current_task()]

    yield start
    with suppress(CancelledError):
        assert asyncio.run_coroutine_threadsafe(stop(), loop).result(60) == [], "tasks outlived the controller"
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    port.release()


async def stall(*_, **__):
    await asyncio.Event().wait()


@pytest.mark.parametrize(
    ("owner", "name", "module", "answer"),
    [
        (time_ticker.TimeTicker, "run", time_ticker, "the ticker loop is stuck"),
        (supervisor, "serves", supervisor, "is stuck"),
    ],
    ids=["loop", "supervisor"],
)
def test_healthz_fails_when_a_part_is_stuck(world, serve, monkeypatch, owner, name, module, answer):
    monkeypatch.setattr(owner, name, stall)
    monkeypatch.setattr(module, "STUCK_AFTER", 0.5)
    get = serve(str(world.cluster.kubeconfig), world.ns)
    assert wait_for(lambda: answer in (get("/healthz") or ""))


def test_in_a_pod_it_uses_the_service_account_and_its_namespace(world, serve, monkeypatch, tmp_path):
    (tmp_path / "token").write_text(Account(world).token())
    (tmp_path / "namespace").write_text(world.ns)
    (tmp_path / "ca.crt").write_bytes(world.cluster.ca_file.read_bytes())
    monkeypatch.setattr(credentials, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.delenv("POD_NAMESPACE", raising=False)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", LOOPBACK)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", world.cluster.server.rpartition(":")[2])
    get = serve(None, None)
    wait_for(lambda: get("/readyz") == "ok")
    world.let_pass()
    assert get("/healthz") == "ok"
    assert world.kubectl("get", "lease", "ticker").returncode == 0
