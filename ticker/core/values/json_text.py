"""JSON that somebody else wrote."""

from typing import TypeVar

import msgspec

T = TypeVar("T")


def parse_json(text: str | bytes, shape: type[T]) -> T | None:
    """None if the text is not JSON of this shape, or is nested too deeply to read."""
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.MsgspecError, ValueError, RecursionError):
        return None
