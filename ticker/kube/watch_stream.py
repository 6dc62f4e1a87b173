"""A watch's stream on its way to kopf, which gets each event's version and never the object.

kopf would parse every object whole and start a task for it, which took a third of ticker's time in a burst. So the
objects wait here as they came, and kopf's handler fetches all that have gathered, in the server's order.
"""

from collections import deque
from collections.abc import AsyncIterator
from typing import Any

import aiohttp
import msgspec
from msgspec import Raw, Struct

from ticker.core.objects.api_types import Shape
from ticker.kube.decoding import decoder
from ticker.kube.errors import ApiError


class Event(Struct, gc=False):
    """One line of a watch."""

    type: str
    object: Raw


class _Version(Shape):
    resource_version: str


class _Versioned(Shape):
    metadata: _Version


class WatchStream:
    """Stands in for the `content` of a watch's response."""

    def __init__(self, content: aiohttp.StreamReader, waiting: deque[Event]) -> None:
        self._content, self._waiting = content, waiting

    def __getattr__(self, name: str) -> Any:
        return getattr(self._content, name)

    async def iter_chunked(self, size: int) -> AsyncIterator[bytes]:
        """A line that the stream's end cuts short is dropped. The next watch begins before it."""
        rest = b""
        async for data in self._content.iter_chunked(size):
            *lines, rest = (rest + data).split(b"\n")
            passed_on = b"\n".join([*map(self._pass_on, filter(bytes.strip, lines)), b""])
            del data, lines  # Or the last Secret's annotations would stay until the next event.
            yield passed_on

    def _pass_on(self, line: bytes) -> bytes:
        """Errors and bookmarks are kopf's to deal with."""
        try:
            event = decoder(Event).decode(line)
            if event.type not in ("ADDED", "MODIFIED", "DELETED"):
                return line
            version = decoder(_Versioned).decode(event.object).metadata.resource_version
        except msgspec.DecodeError:
            raise ApiError("the watch sent something that is no event") from None
        meta = {"uid": "all", "resourceVersion": version}
        # A bookmark moves kopf's version on and calls no handler. One call is already on its way.
        kind = "BOOKMARK" if self._waiting else "MODIFIED"
        self._waiting.append(event)
        return msgspec.json.encode({"type": kind, "object": {"metadata": meta}})
