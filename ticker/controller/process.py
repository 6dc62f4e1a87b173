"""The controller as a process: signals on the main thread, and the event loop on another, where kopf leaves them be."""

import asyncio
import gc
import logging
import signal
import sys
import threading
from asyncio import sslproto
from concurrent.futures import Future, wait
from contextlib import suppress

from prometheus_client import disable_created_metrics

from ticker.controller import app
from ticker.controller.options import Options

log = logging.getLogger(__name__)

_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def serve(options: Options) -> None:
    # The cache has no cycles, and each full collection would walk all that the imports left behind.
    gc.collect()
    gc.freeze()
    gc.set_threshold(1500, 5, 5)
    # While a thread parses a config or draws the page, each call that the loop makes waits this long for its turn.
    sys.setswitchinterval(0.0005)

    # asyncio gives each TLS connection a read buffer of this size, 256 kB by default, and a sweep opens two dozen.
    sslproto.SSLProtocol.max_size = 32 << 10

    disable_created_metrics()  # type: ignore[no-untyped-call]

    loop = asyncio.new_event_loop()
    task = loop.create_task(app.run(options))
    ended: Future[None] = Future()

    def work() -> None:
        try:
            # The runner ends what kopf leaves suspended, which would otherwise be reported at exit.
            with asyncio.Runner(loop_factory=lambda: loop) as runner, suppress(asyncio.CancelledError):
                runner.get_loop().run_until_complete(task)
            ended.set_result(None)
        except BaseException as error:
            ended.set_exception(error)

    def stop(*_: object) -> None:
        # A second signal ends the process at once, by the default action.
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(log.info, "Stopping.")
            loop.call_soon_threadsafe(task.cancel)

    for number in _SIGNALS:
        signal.signal(number, stop)
    threading.stack_size(64 << 20)  # Room for the deepest JSON; only what is used is ever resident.
    threading.Thread(target=work, name="controller", daemon=True).start()
    # With a timeout, because a signal that another thread received is handled only when this one next runs.
    while not wait([ended], timeout=0.2).done:
        pass
    ended.result()
