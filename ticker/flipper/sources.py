"""All the sources of one controller. A new one is a Source, and a place in the list here."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from ticker.core.values import names
from ticker.flipper.configmap import ConfigMapSource, StopSource
from ticker.flipper.file import FileSource
from ticker.flipper.resource import FlipperSource
from ticker.flipper.source import Source
from ticker.flipper.stream import Stream
from ticker.kube.informer import Watches


class Sources:
    def __init__(
        self,
        stream: Stream,
        watches: Watches,
        home: str,
        namespaces: Sequence[str],
        file: Path | None,
        config_map: tuple[str, str] | None,
    ) -> None:
        namespace, name = config_map or (home, names.CONFIG_MAP)
        self.stream = stream
        self.config_map = "" if file else f"{namespace}/{name}"
        self._all: list[Source] = [
            FlipperSource(watches, stream, namespaces, home),
            StopSource(watches, stream, home),
            FileSource(file, stream) if file else ConfigMapSource(watches, stream, namespace, name, bool(config_map)),
        ]
        self.essential = [informer for source in self._all if source.essential for informer in source.informers]
        self.others = [informer for source in self._all if not source.essential for informer in source.informers]

    def check(self) -> None:
        for source in self._all:
            source.check()

    async def poll(self) -> None:
        for source in self._all:
            source.poll()

    async def run(self) -> None:
        await asyncio.gather(self.stream.run(), *(source.run() for source in self._all))
