"""The page's own server over workloads that no cluster holds."""

import asyncio
import threading
import time
from contextlib import AsyncExitStack, contextmanager

from tests.support.states import settings, workload
from ticker.core.views.status import snapshots
from ticker.kube.errors import Trouble
from ticker.report.listeners import listen
from ticker.report.page.data import View
from ticker.report.page.server import page_app
from ticker.sandbox.ports import LOOPBACK, Port

HOSTILE = "<img src=/x onerror=alert(1)><b id=planted>"
FLEET = {
    "defaults": {"interval": "24h", "jitter": "4h", "timezone": "Europe/Berlin"},
    "rules": [
        {"match": {"namespaces": ["team-1*"]}, "cron": "0 3 * * *"},
        {"match": {"namespaces": ["team-2*"]}, "interval": "12h", "windows": ["Mon-Fri 22:00-04:00", "Sat,Sun"]},
    ],
}


def fleet(size):
    """A hundred namespaces. One workload in a hundred is suspended, and the last has a bad annotation."""
    return [
        workload(
            f"app-{n:05}",
            f"team-{n % 100:02}",
            labels={"ticker.io/suspend": "true"} if n % 100 == 7 else {},
            settings={"interval": "soon"} if n == size - 1 else {},
        )
        for n in range(size)
    ]


def view_of(workloads, config=FLEET, *, stop=None, problem="", not_ready="", role="leader", shard=""):
    loaded = settings(config, stop=stop)
    snapshot = snapshots(loaded, workloads, (), time.time())[""]
    return View(snapshot, loaded, "ConfigMap home/ticker", problem, not_ready, role, shard)


async def no_history(*_):
    raise Trouble("This controller keeps no history.")


@contextmanager
def served(view, history=None):
    """Gives the origin. `view` is called for each answer that is computed."""
    loop, port, stack = asyncio.new_event_loop(), Port(), AsyncExitStack()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        listener = listen(page_app(view, history or no_history), (LOOPBACK, port.number), "--ui-bind-address")
        asyncio.run_coroutine_threadsafe(stack.enter_async_context(listener), loop).result()
        yield port.url("http")
    finally:
        asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
        port.release()
