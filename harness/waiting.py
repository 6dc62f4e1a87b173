"""Tests wait on conditions, never for a fixed time."""

import time


def wait_for(condition, timeout=60, what=""):
    """Call `condition` until it gives a truthy value, and return that value. Its exceptions are not caught."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (value := condition()):
        if time.monotonic() > deadline:
            what = what or getattr(condition, "__qualname__", condition)
            raise AssertionError(f"waited {timeout} s for {what}; last saw {value!r}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return value
