"""Emulation is slow and uneven, so every wait here has one generous limit."""

from harness.waiting import wait_for

SECONDS = 600


def eventually(condition, what):
    __tracebackhide__ = True
    return wait_for(condition, SECONDS, what, every=0.5)
