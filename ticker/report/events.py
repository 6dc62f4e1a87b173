"""Kubernetes Events, from a bounded queue. They wait while patches go out, and a lost one holds no restart."""

import asyncio
import logging
import secrets
import time
from collections import deque
from collections.abc import Callable

from ticker.core.objects import api_types
from ticker.core.objects.workload import Resource
from ticker.core.values.instants import format_exact
from ticker.core.values.reasons import Happening, Notice, Reason, Subject
from ticker.core.values.text import printable
from ticker.kube.api import Api
from ticker.kube.errors import ApiError
from ticker.kube.spaced_warning import SpacedWarning

log = logging.getLogger(__name__)

EVENTS = Resource("events.k8s.io/v1", "events", "Event")
CONTROLLER = "ticker.io/ticker"
MOST_QUEUED = 2000
PER_SECOND = 50
LONGEST_YIELD = 5.0
NOTE_BYTES = 1024
TRIES = 3

_ROUTINE = (Happening.CLOCK_STARTED, Reason.WAITING_FOR_SLOT, Reason.NOT_DUE, Reason.NO_SCHEDULE)
"""These topics come by the thousand. They have their own queue, so they cannot push out a failure or a restart."""


class Events:
    """Posts notices as Events, warnings first."""

    def __init__(self, api: Api, identity: str, patching: Callable[[], bool]) -> None:
        self._api, self._identity, self._patching = api, identity[:128], patching
        self._queues: tuple[deque[tuple[float, Notice, Subject]], ...] = tuple(
            deque(maxlen=MOST_QUEUED) for _ in range(3)
        )
        self._queued = asyncio.Event()
        self._warning = SpacedWarning(log)
        self._sending = False

    def add(self, notice: Notice) -> None:
        if notice.subject:
            rank = 0 if notice.is_warning else 2 if notice.topic in _ROUTINE else 1
            self._queues[rank].append((time.time(), notice, notice.subject))
            self._queued.set()

    def idle(self) -> bool:
        return not self._sending and not any(self._queues)

    async def run(self) -> None:
        while await self._queued.wait():
            queue = next(filter(None, self._queues), None)
            if queue is None:
                self._queued.clear()
            elif self._patching() and 0 <= time.time() - queue[0][0] < LONGEST_YIELD:
                await asyncio.sleep(0.02)
            else:
                began, self._sending = time.monotonic(), True
                await self._post(*queue.popleft())
                self._sending = False
                await asyncio.sleep(began + 1 / PER_SECOND - time.monotonic())

    async def _post(self, when: float, notice: Notice, subject: Subject) -> None:
        event = {
            # The same name on each try, so that a lost reply does not make two.
            "metadata": {"name": f"{subject.name[:200].replace(':', '-').rstrip('.-')}.{secrets.token_hex(8)}"},
            "eventTime": format_exact(when)[:-1] + "000Z",
            "type": "Warning" if notice.is_warning else "Normal",
            "reason": notice.topic,
            "action": "Configure" if notice.topic.startswith("Config") else "Restart",
            "note": printable(notice.message).encode()[:NOTE_BYTES].decode(errors="ignore"),
            "regarding": {
                "apiVersion": subject.api_version,
                "kind": subject.kind,
                "namespace": subject.namespace,
                "name": subject.name,
                "uid": subject.uid,
            },
            "reportingController": CONTROLLER,
            "reportingInstance": self._identity,
        }
        for attempt in range(TRIES):
            try:
                await self._api.call("POST", EVENTS.path(subject.namespace), api_types.Shape, event, retry=False)
                return
            except ApiError as error:
                if error.status not in (404, 409):
                    self._warning.warn("Could not post an Event in %s: %s", subject.namespace, error)
                if 400 <= error.status < 500 and not error.retry_after:
                    return
                await asyncio.sleep(error.retry_after or 1 << attempt)
