"""A cache of one resource, filled by a supervised list and watch.

Lists and watch events overlap, so versions decide: nothing older replaces something newer, and what a list no
longer shows is dropped unless an event has since said otherwise.
"""

import asyncio
import time
from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

from ticker.core.objects import api_types
from ticker.core.objects.workload import Resource
from ticker.kube.supervisor import Supervisor, Watches

T = TypeVar("T", bound=api_types.Object)


class Informer(Supervisor, Generic[T]):
    """Lists and watches, and passes each object to `put`, and the uid of each that goes to `drop`.

    An object for which `put` returns False is not kept.
    """

    def __init__(
        self,
        watches: Watches,
        resource: Resource,
        namespace: str | None,
        shape: type[T],
        put: Callable[[T], bool | None],
        drop: Callable[[str], None],
        selectors: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(watches, resource, namespace, shape, selectors)
        self._put, self._drop = put, drop
        self._versions: dict[str, int] = {}
        self._deleted: dict[str, int] | None = None
        self._floor = 0
        self._listing = asyncio.Lock()

    def apply(self, body: T, deleted: bool) -> None:
        uid, version = body.metadata.uid, int(body.metadata.resource_version)
        if version <= self._floor or version < self._versions.get(uid, 0):
            return
        if not deleted:
            self._store(body, version)
        else:
            self.remove(uid)
        if self._deleted is not None and uid not in self._versions:
            self._deleted[uid] = version
        self._watches.moved()

    async def relist(self) -> int:
        async with self._listing:
            started, version, unseen = time.monotonic(), 0, set(self._versions)
            self._deleted = {}
            newest = max(self._floor, max(self._versions.values(), default=0))
            stale = self.listed_at < self._watches.restored_at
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
                            self.remove(uid)
                        if own > self._versions.get(uid, 0) and own > self._deleted.get(uid, 0):
                            self._store(body, own)
            finally:
                self._deleted = None
            for uid in unseen:
                if self._versions.get(uid, 0) <= max(version, newest):
                    self.remove(uid)
            self._floor, self.listed_at = version, started
            self._watches.changed()
            return version

    async def look_again(self, namespace: str | None) -> None:
        """Lists again, and offers `put` the objects that are not cached, which it may now accept."""
        async with self._listing:
            self._deleted = {}
            try:
                async for page in self._watches.api.pages(self.resource.path(namespace), self._shape, self.selectors):
                    for body in page.items or ():
                        uid, own = body.metadata.uid, int(body.metadata.resource_version)
                        if uid not in self._versions and own > self._deleted.get(uid, 0):
                            self._store(body, own)
                    self._watches.moved()
            finally:
                self._deleted = None

    def _went_back(self, body: T, list_version: int) -> bool:
        """Detects a restore that raised the list's version: the list shows an object as older than the cache has it."""
        return int(body.metadata.resource_version) < self._versions.get(body.metadata.uid, 0) <= list_version

    def _store(self, body: T, version: int) -> None:
        if body.metadata.deletion_timestamp:
            self.remove(body.metadata.uid)
        else:
            self._versions[body.metadata.uid] = version
            if self._put(body) is False:
                self.remove(body.metadata.uid)

    def remove(self, uid: str) -> None:
        if self._versions.pop(uid, None) is not None:
            self._drop(uid)

    def _has_objects(self) -> bool:
        return bool(self._versions)

    def _clear(self) -> None:
        self._floor = 0
        for uid in list(self._versions):
            self.remove(uid)


def named(name: str) -> dict[str, str]:
    """The selector that a Role limited by resourceNames allows."""
    return {"fieldSelector": f"metadata.name={name}"}
