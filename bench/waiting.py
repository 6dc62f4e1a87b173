"""The benchmark's pace."""

import time

from harness.waiting import wait_for


def until(condition, what: str, *, every: float = 0.01, timeout: float = 900):
    """`wait_for`, with a steady pace and the patience that the largest size needs."""
    return wait_for(condition, timeout, what, every=every)


def sleep_until(instant: float) -> None:
    time.sleep(max(0.0, instant - time.time()))
