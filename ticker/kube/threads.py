"""Blocking work, off the event loop."""

import asyncio
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from ticker.core.values.text import Invalid
from ticker.kube.errors import Trouble

log = logging.getLogger(__name__)

T = TypeVar("T")


def started(work: Callable[[], T]) -> Future[T]:
    """Runs `work` on a daemon thread. On an executor, a call that hangs would hold up the exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()  # So that one waiter who gives up cannot cancel it for the others.

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


async def in_thread(work: Callable[[], T]) -> T:
    future = started(work)
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError:
        future.add_done_callback(_log_unread)
        raise


def _log_unread(future: Future[T]) -> None:
    error = future.exception()
    if error and not isinstance(error, Trouble | Invalid):
        log.error("Work that nothing waits for any more has failed.", exc_info=error)
