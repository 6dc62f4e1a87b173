"""Every wait is for a condition, and is bounded."""

import time


def wait_for(condition, timeout=60, what="", *, every=None):
    """Call `condition` until it gives a truthy value, and return that value. Its exceptions are not caught.

    The pauses grow to 0.2 s. `every` keeps them steady, so that a measurement's resolution is known.
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (value := condition()):
        if time.monotonic() > deadline:
            what = what or getattr(condition, "__qualname__", condition)
            raise AssertionError(f"waited {timeout} s for {what}; last saw {value!r}")
        time.sleep(pause if every is None else every)
        pause = min(pause * 1.5, 0.2)
    return value
