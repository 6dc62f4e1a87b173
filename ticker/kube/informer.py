"""A supervised view of one resource in one namespace, or in all, that knows whether it is current.

Lists and watch events overlap, so versions decide: nothing older replaces something newer, and what a list no
longer shows is dropped unless an event has since said otherwise.
"""

import asyncio
import logging
import random
import time
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from ticker.core.objects import api_types
from ticker.core.objects.workload import Resource
from ticker.kube.api import Api
from ticker.kube.decoding import shaped
from ticker.kube.discovery import serves
from ticker.kube.errors import ApiError
from ticker.kube.kopf_watch import watch

log = logging.getLogger(__name__)

T = TypeVar("T", bound=api_types.Object)

LONGEST_BACKOFF = 5.0
STUCK_AFTER = 900.0
"""Longer than a call can take with all its retries."""
REPLAY = 0.5
"""A watch delivers what it missed only after it has opened. It gets as long as its gap lasted, up to this."""
GONE_AFTER = 30.0
"""A CRD's objects are deleted before it is. So while some are cached, its absence may be a server that is starting."""


class Watches:
    """What all informers share."""

    def __init__(self, api: Api, idle_timeout: float, changed: Callable[[], None], moved: Callable[[], None]) -> None:
        """It tells when an informer's state has `changed`, and when an object has `moved`."""
        self.api, self.idle_timeout, self.changed, self.moved = api, idle_timeout, changed, moved
        self.recheck = 15.0
        """How soon an informer that is forbidden, or whose resource does not exist, tries again."""
        self.replayed_at = 0.0
        """Until then, on the monotonic clock, a freeze that was set during a gap may still be on its way."""
        self.restored = 0.0
        """When a restore was last noticed, on the monotonic clock. No list from before then can be trusted."""

    def note_restore(self) -> None:
        """Versions have gone backwards: etcd was restored from a backup, and what is cached is from its future."""
        log.warning("The cluster has gone back to an earlier state. Reading everything again.")
        self.restored = time.monotonic()
        self.changed()

    def allow_for(self, gap: float) -> None:
        self.replayed_at = max(self.replayed_at, time.monotonic() + min(gap, REPLAY))


class Informer(Generic[T]):
    """Lists and watches, and passes each object to `put`, and the uid of each that goes to `drop`."""

    essential = True
    """A 403 on it stops everything. Otherwise its owner holds what that affects."""
    primary = False
    """It watches workloads, and ticker has nothing to do unless one such informer works."""

    def __init__(
        self,
        watches: Watches,
        resource: Resource,
        namespace: str | None,
        shape: type[T],
        put: Callable[[T], None],
        drop: Callable[[str], None],
        selectors: Mapping[str, str] | None = None,
    ) -> None:
        self.resource, self.namespace, self.selectors = resource, namespace, selectors or {}
        self.idle_timeout = watches.idle_timeout
        self._watches, self._shape, self._put, self._drop = watches, shape, put, drop
        self._versions: dict[str, int] = {}
        self._deleted: dict[str, int] | None = None
        self._floor = 0
        self._listing = asyncio.Lock()
        self.current = False
        self.error: ApiError | None = None
        self.listed = 0.0
        """When the last complete list began, on the monotonic clock."""
        self.beat = self._closed = time.monotonic()

    def __str__(self) -> str:
        return self.resource.plural + (f" in {self.namespace}" if self.namespace else "")

    @property
    def forbidden(self) -> bool:
        return self.error is not None and self.error.status == 403

    def stuck(self) -> bool:
        return time.monotonic() - self.beat > STUCK_AFTER

    async def run(self) -> None:
        failures, gone_at, absent = 0, 0.0, False
        while True:
            self.beat = started = time.monotonic()
            try:
                if absent := not await serves(self._watches.api, self.resource, was_absent=absent):
                    if self._versions and started < (gone_at := gone_at or started + GONE_AFTER):
                        raise ApiError(f"the API server does not serve {self.resource.full_name}")
                    self._clear()
                    self.listed = started
                    self.set_open(True)
                    await self._rest(self._watches.recheck)
                    continue
                gone_at = 0.0
                await watch(self._watches.api, self)
            except ApiError as failure:
                error = failure
            except Exception as failure:
                log.exception("The watch of %s broke.", self)
                error = ApiError(f"the watch broke ({type(failure).__name__})")
            failures = 1 if time.monotonic() - started > 30 else failures + 1
            self._fail(error)
            backoff = min(0.1 * (1 << min(failures, 10)), self._watches.recheck if self.forbidden else LONGEST_BACKOFF)
            await self._rest(max(error.retry_after, backoff * random.uniform(0.7, 1)))

    async def _rest(self, seconds: float) -> None:
        for _ in range(steps := int(seconds // 30) + 1):
            await asyncio.sleep(seconds / steps)
            self.beat = time.monotonic()

    def _fail(self, error: ApiError) -> None:
        known, self.error = self.error, error
        self.set_open(False)
        if self.listed and (known is None or known.status != error.status):
            log.warning("Lost the watch of %s, and keeps trying: %s", self, error)

    def set_open(self, is_open: bool) -> None:
        if is_open and self.error:
            log.info("Watching %s again.", self)
            self.error = None
        if is_open and not self.current:
            self._watches.allow_for(time.monotonic() - self._closed)
        elif self.current and not is_open:
            self._closed = time.monotonic()
        self.current = is_open
        self._watches.changed()

    def apply(self, body: Any, *, deleted: bool) -> None:
        meta = body["metadata"]
        uid, version = meta["uid"], int(meta["resourceVersion"])
        if version <= self._floor or version < self._versions.get(uid, 0):
            return
        if not deleted:
            self._store(shaped(body, self._shape), version)
        else:
            self._remove(uid)
            if self._deleted is not None:
                self._deleted[uid] = version
        self._watches.moved()

    async def relist(self) -> int:
        async with self._listing:
            started, version, unseen = time.monotonic(), 0, set(self._versions)
            self._deleted = {}
            newest = max(self._floor, max(self._versions.values(), default=0))
            stale = self.listed < self._watches.restored
            try:
                path = self.resource.path(self.namespace)
                async for page in self._watches.api.pages(path, self._shape, self.selectors):
                    version = int(page.metadata.version)
                    if not stale and (version < newest or any(self._went_back(b, version) for b in page.items or ())):
                        stale = True
                        self._watches.note_restore()
                    for body in page.items or ():
                        uid, own = body.metadata.uid, int(body.metadata.resource_version)
                        unseen.discard(uid)
                        if stale and self._versions.get(uid, 0) <= max(version, newest):
                            self._remove(uid)
                        if own > self._versions.get(uid, 0) and own > self._deleted.get(uid, 0):
                            self._store(body, own)
            finally:
                self._deleted = None
            for uid in unseen:
                if self._versions.get(uid, 0) <= max(version, newest):
                    self._remove(uid)
            self._floor, self.listed = version, started
            self._watches.changed()
            return version

    def _went_back(self, body: T, list_version: int) -> bool:
        """A restore can raise the list's version. But no list shows an object older than it was before that list."""
        return int(body.metadata.resource_version) < self._versions.get(body.metadata.uid, 0) <= list_version

    async def verify(self, since: float) -> None:
        """Make sure of a list that began after `since`. A failure is the watch's to notice and mend."""
        if self.current and self.listed < since:
            if not self._floor:
                self.listed = time.monotonic()
                return
            try:
                await self.relist()
            except ApiError as error:
                log.warning("Could not check the cache of %s: %s", self, error)

    def _store(self, body: T, version: int) -> None:
        if body.metadata.deletion_timestamp:
            self._remove(body.metadata.uid)
        else:
            self._versions[body.metadata.uid] = version
            self._put(body)

    def _remove(self, uid: str) -> None:
        if self._versions.pop(uid, None) is not None:
            self._drop(uid)

    def _clear(self) -> None:
        self._floor = 0
        for uid in list(self._versions):
            self._remove(uid)


def named(name: str) -> dict[str, str]:
    """The selector that a Role limited by resourceNames allows."""
    return {"fieldSelector": f"metadata.name={name}"}
