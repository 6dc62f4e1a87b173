"""Simulated time, and the journal of what happened in it."""

import functools
import heapq
import itertools
import math
import time
from collections import defaultdict
from typing import NamedTuple

NEVER = math.inf


@functools.lru_cache(maxsize=4096)
def _text_of(second):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))


def timestamp(instant):
    """As Kubernetes writes it: cut to the second."""
    return _text_of(int(instant))


class Clock:
    def __init__(self, now):
        self.now = now
        self._agenda = []
        self._order = itertools.count()

    def at(self, instant, action, *arguments):
        if instant != NEVER:
            heapq.heappush(self._agenda, (instant, next(self._order), action, arguments))

    def after(self, delay, action, *arguments):
        self.at(self.now + delay, action, *arguments)

    def next_event(self):
        return self._agenda[0][0] if self._agenda else NEVER

    def run_due(self):
        while self._agenda and self._agenda[0][0] <= self.now:
            _, _, action, arguments = heapq.heappop(self._agenda)
            action(*arguments)


class Line(NamedTuple):
    time: float
    topic: str
    namespace: str
    """Empty for what concerns the whole cluster."""
    name: str
    text: str

    def __str__(self):
        moment = f"{timestamp(self.time)[11:19]}.{int(self.time % 1 * 10)}"
        return f"{moment} {self.topic:<8} {self.name:<10} {self.text}"


class Journal:
    """All that a user could have seen. The judge listens to it, and a failure prints it."""

    def __init__(self, clock):
        self._clock = clock
        self._listeners = defaultdict(list)
        self.lines = []

    def listen(self, topic, listener):
        self._listeners[topic].append(listener)

    def tell(self, topic, *details):
        for listener in self._listeners[topic]:
            listener(*details)

    def note(self, topic, subject, text, *details):
        """`subject` has a namespace and a name, or is None. Listeners get it and the `details`."""
        namespace, name = (subject.namespace, subject.name) if subject else ("", "")
        self.lines.append(Line(self._clock.now, topic, namespace, name, text))
        self.tell(topic, subject, *details)

    def trace(self, namespace=None, until=NEVER, most=None):
        lines = [line for line in self.lines if line.time <= until]
        if namespace is not None:
            lines = [line for line in lines if line.namespace in ("", namespace)]
        return "\n".join(map(str, lines[-most:] if most else lines))
