"""The config as a file.

The folder is watched and the content compared, because a mounted ConfigMap changes by a rename of `..data` and an
editor saves by renaming: no event need name the file. Half a file can be a valid config with its freezes cut off,
so one that is open for writing is not read.
"""

import asyncio
import functools
import logging
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from ticker.config.documents import MAX_BYTES
from ticker.config.written import config_in
from ticker.flipper.source import Source
from ticker.flipper.stream import Stream

log = logging.getLogger(__name__)

# Only inotify says when a writer closes the file. Elsewhere a longer quiet has to stand for that.
_SEES_CLOSE = sys.platform == "linux"
QUIET = 0.1 if _SEES_CLOSE else 1.0
ABANDONED_AFTER = 600.0
"""How long a file that seems open for writing goes unread, in case the event for its closing was lost."""

_EVENTS = [
    events.FileModifiedEvent,
    events.FileClosedEvent,
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirMovedEvent,
    events.DirCreatedEvent,
]


class FileSource(Source, events.FileSystemEventHandler):
    """Offers the config in a file each time that it changes."""

    def __init__(self, path: Path, stream: Stream) -> None:
        self._path, self._stream = path.absolute(), stream
        self._source = str(path)
        self._content: bytes | str | None = None
        self._writing: int | None = None
        """The inode that a writer has changed and not yet closed."""
        self._may_have_changed = asyncio.Event()

    async def poll(self) -> None:
        self._may_have_changed.set()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if os.fsdecode(event.src_path) == os.path.realpath(self._path):
            with suppress(OSError):
                status = self._path.stat()
                # A write moves both times together; a chmod or chown, reported alike, moves only one.
                if isinstance(event, events.FileModifiedEvent) and _SEES_CLOSE and status.st_mtime == status.st_ctime:
                    self._writing = status.st_ino
            if isinstance(event, events.FileClosedEvent | events.FileDeletedEvent | events.FileMovedEvent):
                self._writing = None
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._may_have_changed.set)

    async def run(self) -> None:
        self._loop, observer = asyncio.get_running_loop(), Observer()
        try:
            for folder in {self._path.parent.resolve(), self._path.resolve().parent}:
                observer.schedule(self, str(folder), event_filter=_EVENTS)
            observer.start()
        except OSError as error:
            log.warning("Cannot watch %s, so it is only polled: %s", self._source, error)
        try:
            self._may_have_changed.set()
            while await self._may_have_changed.wait():
                self._may_have_changed.clear()
                await self._read()
        finally:
            observer.stop()

    async def _read(self) -> None:
        content: bytes | str
        try:
            before = _identity(self._path)
            await asyncio.sleep(QUIET)
            with self._path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
            if _identity(self._path) != before:
                self._may_have_changed.set()
                return
            if self._writing == before[0] and time.time() - before[2] / 1e9 < ABANDONED_AFTER:
                return
        except OSError as error:
            # An editor that saves by renaming leaves a moment with no file.
            await asyncio.sleep(QUIET)
            if os.access(self._path, os.R_OK) and self._path.is_file():
                self._may_have_changed.set()
                return
            content = f"cannot be read: {error.strerror}"
        if content != self._content:
            self._content = content
            if isinstance(content, str):
                self._stream.refuse(content, self._source)
            else:
                self._stream.offer(functools.partial(config_in, content), self._source)


def _identity(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
