"""A file of manifests, read as leniently as kubectl reads it: YAML documents, or JSON values one after another."""

import json
import re
from contextlib import suppress
from typing import Any

from ticker.config.documents import Bounds, Map, Plain, check_size, read_yaml
from ticker.config.problems import Refused

MAX_MANIFEST_BYTES = 256 << 20

_BOUNDS = Bounds(nodes=MAX_MANIFEST_BYTES, depth=200, tags=True)
_VALUE = re.compile(r"\S")


def text_of(data: bytes) -> str:
    check_size(data, MAX_MANIFEST_BYTES)
    # Files that were joined with cat each bring their byte order mark.
    return data.decode(json.detect_encoding(data), "replace").replace("\n\ufeff", "\n")


def read_stream(text: str) -> list[Any]:
    try:
        return read_yaml(text.encode(), _BOUNDS)
    except Refused:
        # YAML is tried first, as it knows each key's line. But it refuses a second JSON value, or an escaped emoji.
        with suppress(ValueError, RecursionError):
            return _json_values(text)
        raise


def _json_values(text: str) -> list[Any]:
    decoder = json.JSONDecoder(object_pairs_hook=tuple, parse_int=Plain, parse_float=Plain)
    values, line, start, end = [], 1, 0, 0
    while found := _VALUE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        value, end = decoder.raw_decode(text, start)
        if not isinstance(value, tuple):
            raise ValueError("not an object")
        values.append(_tree(value, line, 0))
    return values


def _tree(value: Any, line: int, depth: int) -> Any:
    if isinstance(value, bool):
        return Plain(str(value).lower())
    if not isinstance(value, tuple | list):
        return value.encode(errors="replace").decode() if type(value) is str else value
    if depth >= _BOUNDS.depth:
        raise ValueError("too deep")
    if isinstance(value, list):
        return [_tree(item, line, depth + 1) for item in value]
    mapping = Map(line)
    for key, item in value:
        mapping.put(_tree(key, line, depth), _tree(item, line, depth + 1), line)
    return mapping
