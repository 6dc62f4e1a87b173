"""Keeps a list and a watch of one resource going, in one namespace or in all, and knows whether they are current."""

import asyncio
import logging
import math
import random
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from ticker.core.objects.workload import Resource
from ticker.kube.api import Api
from ticker.kube.discovery import serves
from ticker.kube.errors import ApiError
from ticker.kube.watch import read_events

log = logging.getLogger(__name__)

LONGEST_BACKOFF = 5.0
REOPEN_GAP = 1.0
"""Without it, a proxy that closes each watch at once would make ticker spin."""
STUCK_AFTER = 900.0
"""Discovery that lasts longer than this is stuck: no call takes so long, even with all its retries."""
REPLAY = 0.5
"""A watch delivers missed events only after it has opened. Writes wait as long as the gap lasted, up to this."""
REFUSED_FOR = 3.0
"""An API server that is starting refuses everything for a moment. For this long, a 403 is only a lost watch."""
GONE_AFTER = 30.0
"""How long to doubt that a CRD is gone while its objects are cached. A real deletion removes the objects first."""


class Watches:
    """What all informers share."""

    def __init__(self, api: Api, idle_timeout: float, changed: Callable[[], None], moved: Callable[[], None]) -> None:
        """`changed` is called when an informer's state changes, and `moved` when a watched object changes."""
        self.api, self.idle_timeout, self.changed, self.moved = api, idle_timeout, changed, moved
        self.recheck = 15.0
        """How soon an informer that is forbidden, or whose resource does not exist, tries again."""
        self.replayed_at = 0.0
        """Writes wait until this monotonic time, because a freeze that was set during a gap may still be on its way."""
        self.restored_at = 0.0
        """When a restore was last noticed, on the monotonic clock. No list from before then can be trusted."""

    def note_restore(self) -> None:
        """Versions have gone backwards: etcd was restored from a backup, and what is cached is from its future."""
        log.warning("The cluster has gone back to an earlier state. Reading everything again.")
        self.restored_at = time.monotonic()
        self.changed()

    def allow_for(self, gap: float) -> None:
        self.replayed_at = max(self.replayed_at, time.monotonic() + min(gap, REPLAY))


class Supervisor:
    """Keeps one watch going. A subclass handles the objects, in `relist` and `apply`."""

    essential = True
    """A 403 on an essential watch stops everything. On any other, only the workloads that depend on it are held."""
    effect = "nothing that depends on them is restarted"
    """What a 403 on a watch that is not essential means to users, for the log."""
    primary = False
    """The watch is of workloads. ticker has nothing to do unless one such watch works."""
    lazy = False
    """ticker is ready before this watch's first list, and a new leader does not wait for a fresh one."""

    def __init__(
        self,
        watches: Watches,
        resource: Resource,
        namespace: str | None,
        shape: type[Any],
        selectors: Mapping[str, str] | None = None,
    ) -> None:
        self.resource, self.namespace, self.selectors = resource, namespace, selectors or {}
        self._watches, self._shape = watches, shape
        self.current = self.absent = False
        self._reopening: asyncio.Timeout | None = None
        """Around the running watch. `reopen` gives it a deadline, which ends that watch."""
        self.error: ApiError | None = None
        self.forbidden = False
        """ticker lacks the right to this watch, and does not wait for it unless it is essential."""
        self._refused_since = math.inf
        self.listed_at = 0.0
        """When the last complete list began, on the monotonic clock."""
        self._closed_at = time.monotonic()
        self._discovering_since = math.inf

    async def relist(self) -> int:
        """Returns the version to watch from."""
        raise NotImplementedError

    def apply(self, body: Any, deleted: bool) -> None:
        raise NotImplementedError

    def _has_objects(self) -> bool:
        return False

    def _clear(self) -> None:
        """Forgets all objects, because the resource does not exist."""

    def __str__(self) -> str:
        return self.resource.plural + (f" in {self.namespace}" if self.namespace else "")

    def stuck(self) -> bool:
        return time.monotonic() - self._discovering_since > STUCK_AFTER

    async def run(self) -> None:
        failures, gone_at = 0, 0.0
        while True:
            self._discovering_since = started = time.monotonic()
            try:
                is_served = await serves(self._watches.api, self.resource, was_absent=self.absent)
                self._discovering_since = math.inf
                if not is_served:
                    if self._has_objects() and started < (gone_at := gone_at or started + GONE_AFTER):
                        raise ApiError(f"the API server does not serve {self.resource.full_name}")
                    self._clear()
                    self.listed_at, self.absent = started, True
                    self.set_open(True)
                    await asyncio.sleep(self._watches.recheck)
                    continue
                gone_at, self.absent = 0.0, False
                await self._follow_until_reopened()
                continue
            except ApiError as failure:
                error = failure
            except Exception as failure:
                log.exception("The watch of %s broke.", self)
                error = ApiError(f"the watch broke ({type(failure).__name__})")
            failures = 1 if time.monotonic() - started > 30 else failures + 1
            self._fail(error)
            backoff = min(0.1 * (1 << min(failures, 10)), self._watches.recheck if self.forbidden else LONGEST_BACKOFF)
            await asyncio.sleep(max(error.retry_after, backoff * random.uniform(0.7, 1)))

    async def follow(self) -> None:
        """Lists, and watches from the list's version. It ends only by an error."""
        version = await self.relist()
        while True:
            next_watch_at = time.monotonic() + REOPEN_GAP
            try:
                version = await self._watch_from(version)
            except ApiError as error:
                if error.status != 410:  # 410 is routine: the server no longer has the events since that version.
                    raise
                version = await self.relist()
            await asyncio.sleep(next_watch_at - time.monotonic())

    async def _watch_from(self, version: int) -> int:
        """One watch, until its stream ends. Returns the version to resume from."""
        watches, path = self._watches, self.resource.path(self.namespace)
        params = {**self.selectors, "resourceVersion": str(version)}
        async with await watches.api.open_watch(path, params, watches.idle_timeout) as response:
            self.set_open(True)
            try:
                return await read_events(response.content, self._shape, version, self.apply)
            finally:
                self.set_open(False)

    async def _follow_until_reopened(self) -> None:
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as self._reopening:
                    await self.follow()
        finally:
            self._reopening = None

    def select(self, selectors: Mapping[str, str]) -> None:
        """Lists and watches with these selectors from now on."""
        if selectors != self.selectors:
            self.selectors = selectors
            self.reopen()

    def reopen(self) -> None:
        """Lists and watches afresh. The watch is not current until that is done."""
        if self._reopening and not self._reopening.expired():
            self._reopening.reschedule(0)
        self.set_open(False)

    def _fail(self, error: ApiError) -> None:
        known, self.error, now = self.error, error, time.monotonic()
        self._discovering_since = math.inf
        self._refused_since = min(self._refused_since, now) if error.status == 403 else math.inf
        self.forbidden = now - self._refused_since >= (REFUSED_FOR if self.listed_at else 0)
        self.set_open(False)
        if (self.listed_at or (self.lazy and not self.forbidden)) and (known is None or known.status != error.status):
            log.warning("Lost the watch of %s, and keeps trying: %s", self, error)

    def set_open(self, is_open: bool) -> None:
        if self._reopening and self._reopening.when() is not None:
            is_open = False  # This watch has the old selectors, and is about to end.
        if is_open and self.error:
            log.info("Watching %s again.", self)
            self.error, self.forbidden, self._refused_since = None, False, math.inf
        if is_open and not self.current:
            self._watches.allow_for(time.monotonic() - self._closed_at)
        elif self.current and not is_open:
            self._closed_at = time.monotonic()
        self.current = is_open
        self._watches.changed()

    async def verify(self, since: float) -> None:
        """Lists again, unless the last list began after `since`. A failure is left to the watch to mend."""
        if self.current and self.listed_at < since:
            if self.absent:
                self.listed_at = time.monotonic()
                return
            try:
                await self.relist()
            except ApiError as error:
                log.warning("Could not check the cache of %s: %s", self, error)
