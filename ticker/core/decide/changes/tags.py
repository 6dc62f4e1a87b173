"""Tags stand for the names of objects in a record. Names are no secret, but may be long."""

import base64
import functools
import zlib
from collections.abc import Iterable

from ticker.core.objects.record import Owed

TAG, DIGEST = 4, 6
MOST_TAGS = 8


def as_text(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode()


@functools.lru_cache(maxsize=1024)
def tag_of(name: str) -> str:
    return as_text(zlib.crc32(name.encode()).to_bytes(4))[:TAG]


def pieces(text: str, size: int = TAG) -> list[str]:
    return [text[start : start + size] for start in range(0, len(text), size)]


def joined(tags: Iterable[str]) -> str:
    return "".join(list(dict.fromkeys(tags))[:MOST_TAGS])


def waiting_tags(owed: Owed) -> list[str]:
    return pieces(owed.fingerprint[DIGEST:])
