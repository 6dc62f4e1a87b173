"""Decodes objects into their shapes. One object that cannot be read must not fail the rest of its list."""

import functools
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

T = TypeVar("T")


@functools.cache
def decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape)


def shaped(body: Raw, shape: type[T]) -> T:
    """An object that does not fit the shape keeps only its metadata, with the reason in `metadata.fault`."""
    try:
        found: T = decoder(shape).decode(body)  # type: ignore[arg-type]
    except msgspec.ValidationError as error:
        meta = msgspec.json.decode(body)["metadata"]
        return msgspec.convert({"metadata": {**meta, "managedFields": [], "fault": str(error)[:200]}}, shape)
    return found
