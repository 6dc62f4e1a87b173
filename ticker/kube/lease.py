"""Leader election on a Lease, with client-go's rules.

A follower times the last change that it saw, on its own clock, so clocks need not agree. A leader counts from
before it sent its last good renewal, and stops writing at the renew deadline, well before anyone may take over.
"""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct

from ticker.kube.api import Api
from ticker.kube.discovery import LEASES
from ticker.kube.errors import ApiError
from ticker.kube.scope import NOTE
from ticker.kube.waiting import wait_at_most

log = logging.getLogger(__name__)

Json = dict[str, Any]


class Timing(Struct, frozen=True):
    """The periods of an election, in seconds."""

    duration: float = 15.0
    renew_deadline: float = 10.0
    retry_period: float = 2.0


class Elector:
    """One process's part in the election."""

    def __init__(self, api: Api, namespace: str, name: str, identity: str, timing: Timing) -> None:
        self._api, self.namespace, self.name, self._identity, self._timing = api, namespace, name, identity, timing
        self._lease: Json | None = None
        self.holder = ""
        self._changed_at = self._expires_at = -math.inf
        self._renewed_at = -math.inf
        self._nudge = asyncio.Event()
        self.term = 0.0
        """The monotonic time since which no other replica can have written. It identifies this spell as leader."""
        self.error: ApiError | None = None
        self.refused: ApiError | None = None
        """Why a Lease that does not exist yet could not be made, if waiting will not help."""

    @property
    def version(self) -> str:
        return str(self._lease["metadata"]["resourceVersion"]) if self._lease else ""

    @property
    def annotations(self) -> Json:
        return dict(self._lease["metadata"].get("annotations", {})) if self._lease else {}

    def leading(self) -> bool:
        return time.monotonic() < self._renewed_at + self._timing.renew_deadline

    def time_left(self) -> float:
        """How long a write that is sent now may take, and still land before another can lead."""
        return self._renewed_at + self._timing.duration - time.monotonic() if self.leading() else 0.0

    def nudge(self) -> None:
        self._nudge.set()

    async def look(self) -> None:
        """The first read of the Lease. A failure ends the start, so it gets the usual long timeout and retries."""
        self._note(await self._api.get(LEASES.path(self.namespace, self.name), Json))

    async def _reread(self) -> None:
        path = LEASES.path(self.namespace, self.name)
        self._note(await self._api.get(path, Json, timeout=self._timeout(), retry=False))

    def _timeout(self) -> float:
        """A leader waits half the renew deadline, which leaves time for a second try. A standby waits all of it."""
        return self._timing.renew_deadline / (2 if self.leading() else 1)

    def _note(self, lease: Json | None) -> None:
        spec = lease.get("spec", {}) if lease else {}
        if self._changed_at == -math.inf or spec != (self._lease.get("spec", {}) if self._lease else {}):
            self._changed_at = time.monotonic()
            # If the Lease was deleted, keep its holder and expiry: that holder still believes that it leads.
            if lease:
                self.holder = spec.get("holderIdentity") or ""
                self._expires_at = self._changed_at + (spec.get("leaseDurationSeconds") or 0)
        self._lease = lease

    async def run(self, note: Callable[[], str | None], changed: Callable[[], None]) -> None:
        """`note` gives what to write on the Lease, or None while this process is not fit to take it."""
        while True:
            self._nudge.clear()
            began, error = time.monotonic(), None
            try:
                await self._attempt(note())
            except ApiError as failure:
                error = failure
                if self.error is None and not self.refused:
                    log.warning("Could not renew or read the Lease %s/%s: %s", self.namespace, self.name, error)
            self.error = error
            changed()
            wake = began + self._timing.retry_period
            if not self.leading() and time.monotonic() < self._expires_at:
                wake = min(wake, self._expires_at)
            await wait_at_most(wake - time.monotonic(), self._nudge)

    async def _attempt(self, note: str | None) -> None:
        if self.leading() and note is not None and await self._claim(note):
            return
        await self._reread()
        if self.holder != self._identity:
            self._renewed_at = -math.inf
        free = self.holder in ("", self._identity) or time.monotonic() >= self._expires_at
        if free and note is not None:
            await self._claim(note)

    async def _claim(self, note: str) -> bool:
        sent, now = time.monotonic(), _micro_time()
        lease = self._lease or {"metadata": {"name": self.name}}
        spec = {**lease.get("spec", {}), "renewTime": now, "leaseDurationSeconds": math.ceil(self._timing.duration)}
        if spec.get("holderIdentity") != self._identity:
            transitions = spec.get("leaseTransitions", -1) + 1
            spec |= {"holderIdentity": self._identity, "acquireTime": now, "leaseTransitions": transitions}
        meta = {**lease["metadata"], "annotations": {**lease["metadata"].get("annotations", {}), NOTE: note}}
        vacant_since = self._changed_at if not self.holder else sent
        if not await self._store({"metadata": meta, "spec": spec}):
            return False
        if not self.leading():
            self.term = vacant_since
        self._renewed_at = sent
        return True

    async def _store(self, lease: Json) -> bool:
        method, name = ("PUT", self.name) if self._lease else ("POST", "")
        path = LEASES.path(self.namespace, name)
        try:
            # No retry here: the lead counts from when a renewal was sent, so the next round sends a fresh one.
            self._note(await self._api.call(method, path, Json, lease, timeout=self._timeout(), retry=False))
        except ApiError as error:
            if error.status == 409 or (error.status == 404 and self._lease):
                return False
            if error.status in (403, 404) and not self._lease and not self.term:
                self.refused = error
            raise
        return True

    async def release(self) -> None:
        """Call once nothing more will be written, and `run` has ended."""
        if self.leading():
            self._renewed_at = -math.inf
            with suppress(ApiError, TimeoutError):
                async with asyncio.timeout(3):
                    # A renewal that was cancelled in flight may have moved the version.
                    while not await self._vacate():
                        await self._reread()

    async def _vacate(self) -> bool:
        if self._lease is None or self.holder != self._identity:
            return True
        spec = {**self._lease["spec"], "holderIdentity": "", "leaseDurationSeconds": 1, "renewTime": _micro_time()}
        return await self._store({**self._lease, "spec": spec})


def _micro_time() -> str:
    """The server takes exactly six fractional digits."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
