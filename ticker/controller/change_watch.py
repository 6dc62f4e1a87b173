"""Follows ConfigMaps and Secrets for the engine: watches of their metadata, and a read of each one that it asks for."""

import asyncio
import logging
import time
from collections.abc import Callable

from ticker.core.engine.engine import Engine
from ticker.core.engine.reads import Read
from ticker.core.objects.contents import RESOURCES
from ticker.core.objects.reference_types import Body, Head
from ticker.core.values.match import is_glob
from ticker.kube.api import METADATA, METADATA_LIST
from ticker.kube.errors import ApiError
from ticker.kube.scope import Scope
from ticker.kube.spaced_warning import SpacedWarning
from ticker.kube.supervisor import Supervisor, Watches

log = logging.getLogger(__name__)
READERS = 4
RETRY = 1.0
_STEP = 0.05


class _MetadataWatch(Supervisor):
    """Watches the metadata of one kind and passes it to the engine. It caches nothing."""

    essential, lazy = False, True
    effect = "their changes restart nothing"

    def __init__(
        self, watches: Watches, engine: Engine, kind: str, namespace: str | None, ready: Callable[[], bool]
    ) -> None:
        super().__init__(watches, RESOURCES[kind], namespace, Head, {"accept": METADATA})
        self._engine, self.kind, self._ready = engine, kind, ready

    async def run(self) -> None:
        # Wait until the workloads' references are known, so that the first list answers for all of them at once.
        while not (self._ready() and self._engine.pulse().decided):
            await asyncio.sleep(_STEP)
        await super().run()

    def apply(self, body: Head, deleted: bool) -> None:
        self._engine.reads.moved(self.kind, body, deleted=deleted)
        self._watches.moved()

    async def relist(self) -> int:
        started, reads, version = time.monotonic(), self._engine.reads, 0
        unseen, path = reads.names(self.kind, self.namespace), self.resource.path(self.namespace)
        async for page in self._watches.api.pages(path, Head, {"accept": METADATA_LIST}):
            version = int(page.metadata.version)
            for head in page.items or ():
                reads.moved(self.kind, head, first=not self.listed_at and not self.error)
                if names := unseen.get(head.metadata.namespace):
                    names.discard(f"{self.kind}/{head.metadata.name}")
        for namespace, names in unseen.items():
            for name in names:
                reads.unlisted(namespace, name)
        self.listed_at = started
        self._watches.changed()
        return version


class ChangeWatch:
    """The watches and the readers."""

    def __init__(self, watches: Watches, engine: Engine, scope: Scope, ready: Callable[[], bool]) -> None:
        self._watches, self._engine = watches, engine
        places = scope.namespaces or [None]
        self.informers = [
            _MetadataWatch(watches, engine, kind, namespace, ready) for kind in scope.changes for namespace in places
        ]
        self._woken = asyncio.Event()
        self._warning = SpacedWarning(log)

    def check_rights(self) -> None:
        self._engine.reads.set_refused({(each.namespace or "", each.kind) for each in self.informers if each.forbidden})

    def wake(self) -> None:
        if self._engine.reads.waiting:
            self._woken.set()

    async def run(self) -> None:
        while not all(informer.listed_at or informer.error for informer in self.informers):
            await asyncio.sleep(_STEP)
        await asyncio.gather(*(self._work() for _ in range(READERS)))

    async def _work(self) -> None:
        while True:
            if read := self._engine.reads.next():
                await self._carry_out(read)
            else:
                self._watches.moved()
                self._woken.clear()
                await self._woken.wait()

    async def _carry_out(self, read: Read) -> None:
        """Reads by a list, because with a GET a gateway's 404 would pass for a deletion. The data is not kept."""
        kind, _, name = read.name.partition("/")
        params = {} if is_glob(name) else {"fieldSelector": f"metadata.name={_escaped(name)}"}
        params |= {} if read.data else {"accept": METADATA_LIST}
        bodies: list[Head] | None = None
        try:
            bodies = await self._watches.api.list(
                RESOURCES[kind].path(read.namespace), Body if read.data else Head, **params
            )
        except ApiError as error:
            self._warning.warn("Could not read %s in %s, and keeps trying: %s", read.name, read.namespace, error)
            await asyncio.sleep(max(RETRY, error.retry_after))
        self._engine.reads.conclude(read, bodies, time.time())
        self._watches.moved()


def _escaped(name: str) -> str:
    """Escapes a name for a field selector. A volume may name its object with commas or equals signs."""
    return name.replace("\\", "\\\\").replace(",", "\\,").replace("=", "\\=")
