"""Objects into their shapes. One that cannot be read must not take the rest of the cluster with it."""

import functools
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

T = TypeVar("T")


@functools.cache
def decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape)


def shaped(body: Raw, shape: type[T]) -> T:
    """If it does not fit the shape, the result has only the metadata that the server vouches for, and the fault."""
    try:
        found: T = decoder(shape).decode(body)  # type: ignore[arg-type]
    except msgspec.ValidationError as error:
        meta = msgspec.json.decode(body)["metadata"]
        return msgspec.convert({"metadata": {**meta, "managedFields": [], "fault": str(error)[:200]}}, shape)
    return found
