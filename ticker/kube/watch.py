"""One watch request: the server's stream of JSON lines, decoded into objects."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import aiohttp
import msgspec
from msgspec import Raw, Struct

from ticker.kube.api import Status
from ticker.kube.decoding import decoder, shaped
from ticker.kube.errors import ApiError

T = TypeVar("T")


class _Event(Struct, Generic[T], gc=False):
    type: str
    object: T


async def read_events(
    stream: aiohttp.StreamReader, shape: type[T], version: int, apply: Callable[[T, bool], None]
) -> int:
    """Calls `apply(object, deleted)` for each change until the stream ends. Returns the version to resume from.

    A line that is cut short is dropped, and the next watch delivers that event again.
    """
    unfinished = b""
    while chunk := await _next_chunk(stream):
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        for line in filter(bytes.strip, lines):
            version = _deliver(line, shape, apply)
        chunk = line = b""  # Let go of the raw event at once: a Secret's annotations may hold its data.
        del lines
    return version


async def _next_chunk(stream: aiohttp.StreamReader) -> bytes:
    """A stream that breaks, or is silent for too long, has ended like any other."""
    try:
        return await stream.readany()
    except (aiohttp.ClientError, OSError):
        return b""


def _deliver(line: bytes, shape: type[T], apply: Callable[[T, bool], None]) -> int:
    """Returns the event's version."""
    try:
        event = _decode(line, shape)
        if event.type == "ERROR":
            status = decoder(_Event[Status]).decode(line).object
            raise ApiError(f"{status.message[:600]} ({status.code})", status.code)
        version = int(event.object.metadata.resource_version)
    except (msgspec.DecodeError, ValueError, KeyError, TypeError):
        version = 0
    if not version:
        raise ApiError("the watch sent something that is no event")
    if event.type in ("ADDED", "MODIFIED", "DELETED"):
        apply(event.object, event.type == "DELETED")
    return version


def _decode(line: bytes, shape: Any) -> _Event[Any]:
    """In one pass, unless the object does not fit the shape."""
    try:
        event: _Event[Any] = decoder(_Event[shape]).decode(line)
    except msgspec.ValidationError:
        event = decoder(_Event[Raw]).decode(line)
        event.object = None if event.type == "ERROR" else shaped(event.object, shape)
    return event
