"""The controller as a process: its event loop and its signals."""

import asyncio
import gc
import logging
import resource
import signal
import sys
import threading
from asyncio import sslproto
from contextlib import suppress

from prometheus_client import disable_created_metrics

from ticker.controller import app
from ticker.controller.options import Options

log = logging.getLogger(__name__)

_SIGNALS = (signal.SIGTERM, signal.SIGINT)
STACK = 64 << 20
"""Decoding the deepest Flipper takes 5 MiB of stack, and an overflow would kill the process."""


def serve(options: Options) -> None:
    # A full collection would walk all that the imports made, and delay a restart by 15 ms. The cache has no cycles.
    gc.collect()
    gc.freeze()
    gc.set_threshold(1500, 5, 5)
    # While a thread parses a config or draws the page, each system call of the loop's waits this long, not 5 ms.
    sys.setswitchinterval(0.0005)

    # The read buffer of each TLS connection. At the default of 256 kB, many restarts at once take 9 MiB more.
    sslproto.SSLProtocol.max_size = 32 << 10

    disable_created_metrics()  # type: ignore[no-untyped-call]

    threading.stack_size(STACK)
    with suppress(ValueError, OSError):  # The hard limit is lower.
        resource.setrlimit(resource.RLIMIT_STACK, (STACK, resource.getrlimit(resource.RLIMIT_STACK)[1]))

    with suppress(asyncio.CancelledError):
        asyncio.run(_run_until_signalled(options))


async def _run_until_signalled(options: Options) -> None:
    loop, running = asyncio.get_running_loop(), asyncio.create_task(app.run(options))

    def stop() -> None:
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)  # A second signal ends the process at once.
        log.info("Stopping.")
        running.cancel()

    for number in _SIGNALS:
        loop.add_signal_handler(number, stop)
    await running
