"""Kubernetes manifests as files: the objects in them, read as kubectl and the API server would."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
import yaml

from ticker.config.documents import TAGGED, Map, Plain
from ticker.config.problems import Problem, Refused
from ticker.config.streams import read_stream, text_of

_NOT_TEXT = re.compile(r"(?i:true|false|yes|no|on|off|y|n)|[-+]?(?:[0-9][0-9_]{0,30}(?:\.[0-9]*)?|0x[0-9a-fA-F]{1,16})")
_MAPS_OF_TEXT = ("metadata", "matchLabels")

T = TypeVar("T")


def is_manifest(document: Any) -> bool:
    return isinstance(document, Map) and isinstance(document.get("kind"), str) and "apiVersion" in document


def unlisted(documents: list[Any]) -> Iterator[Any]:
    """Each document, with the items of a list in its place."""
    for document in documents:
        if not is_manifest(document) or not isinstance(items := document.get("items"), list):
            yield document
            continue
        for item in items:
            # The API server leaves kind and apiVersion out of the items of a DeploymentList.
            if isinstance(item, Map) and document["kind"] != "List" and not item.keys() & {"kind", "apiVersion"}:
                item.put("apiVersion", document["apiVersion"], item.line)
                item.put("kind", document["kind"].removesuffix("List"), item.line)
        yield from unlisted(items)


def objects(documents: list[Any]) -> Iterator[Map]:
    return filter(is_manifest, unlisted(documents))


def read_objects(data: bytes) -> list[Map]:
    return list(objects(read_stream(text_of(data))))


def refuse_oddities(*parts: Map) -> None:
    """Refuses tags and repeated keys, which kubectl accepts and which would change the meaning of ticker's settings."""
    problems = [Problem(TAGGED, part.tagged) for part in parts if part.tagged]
    problems += [repeated(part, key, line) for part in parts for key, line in part.repeats]
    if problems:
        raise Refused(problems)


def repeated(mapping: Map, key: str, line: int) -> Problem:
    return Problem(f"is also set on line {mapping.lines[key]}; keep one", line, (key,))


def is_not_text(value: object) -> bool:
    """Whether kubectl takes it for a number or a boolean."""
    return isinstance(value, Plain) and bool(_NOT_TEXT.fullmatch(value))


def shaped(document: Map, shape: type[T]) -> T:
    """Read a manifest as the API server would, with numbers and booleans taken from their text."""
    with suppress(msgspec.ValidationError):
        return msgspec.convert(_plain(document, typed=False), shape, strict=False)
    try:
        return msgspec.convert(_plain(document, typed=True), shape, strict=False)
    except msgspec.ValidationError as error:
        raise Refused([Problem(f"cannot read this {document['kind']}: {error}", document.line)]) from None


def _plain(tree: Any, *, typed: bool) -> Any:
    """The tree as plain values. With `typed` it also reads YAML's rarer spellings, such as `paused: yes`."""
    if isinstance(tree, Map):
        return {k: _plain(v, typed=typed and k not in _MAPS_OF_TEXT) for k, v in tree.items() if v is not None}
    if isinstance(tree, list):
        return [_plain(item, typed=typed) for item in tree]
    return yaml.safe_load(str(tree)) if typed and is_not_text(tree) else str(tree)
