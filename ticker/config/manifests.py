"""Kubernetes manifests as files: what `check` validates and what `plan -f` plans from."""

from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from ticker.config.documents import Map, read_documents
from ticker.config.flippers import FLIPPERS, check_flipper
from ticker.config.loading import check_config, config_text, only_document
from ticker.config.problems import Problem, Refused
from ticker.core.policy.settings import Config
from ticker.core.values import names
from ticker.core.values.text import quote

MAX_MANIFEST_BYTES = 256 << 20

T = TypeVar("T")


def is_manifest(document: Any) -> bool:
    return isinstance(document, Map) and isinstance(document.get("kind"), str) and "apiVersion" in document


def objects(documents: list[Any]) -> Iterator[Map]:
    for document in filter(is_manifest, documents):
        if document["kind"].endswith("List") and isinstance(document.get("items"), list):
            yield from objects(document["items"])
        else:
            yield document


def read_objects(data: bytes) -> list[Map]:
    return list(objects(read_documents(data, MAX_MANIFEST_BYTES, MAX_MANIFEST_BYTES)))


def _field(document: Map, *keys: str) -> Any:
    value: Any = document
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def is_flipper(document: Map) -> bool:
    return document["kind"] == FLIPPERS.kind and str(document["apiVersion"]).startswith(FLIPPERS.group + "/")


def is_config_map(document: Map) -> bool:
    return bool(document["kind"] == "ConfigMap" and _field(document, "metadata", "name") == names.CONFIG_MAP)


def check_config_map(document: Map) -> tuple[Config, dict[str, Any]]:
    """Lines are counted in the manifest, on the assumption that the config is a block of text under its key."""
    data = document.get("data")
    data = data if isinstance(data, Map) else Map(document.line)
    offset = data.lines.get(names.CONFIG_KEY, data.line)
    try:
        if not isinstance(data.get(names.CONFIG_KEY, ""), str):
            raise Refused([Problem(f"{names.CONFIG_KEY} must be text; write {names.CONFIG_KEY}: |")])
        return check_config(only_document(config_text(data)))
    except Refused as refused:
        raise Refused(Problem(p.message, p.line + offset, p.path) for p in refused.problems) from None


def check_file(data: bytes) -> list[tuple[Config | None, dict[str, Any]]]:
    """Validate a config, or the ConfigMaps and Flippers among manifests. A Flipper has no Config."""
    documents = read_documents(data)
    if not any(map(is_manifest, documents)):
        return [check_config(documents[0] if len(documents) == 1 else only_document(data))]
    found = list(objects(documents))
    maps = [d for d in found if d["kind"] == "ConfigMap"]
    if len(found) > 1:
        maps = [d for d in maps if is_config_map(d)] or [d for d in maps if _field(d, "data", names.CONFIG_KEY)]
    results: list[tuple[Config | None, dict[str, Any]]] = []
    problems: list[Problem] = []
    config = Config()
    for document in [*maps, *filter(is_flipper, found)]:
        try:
            if is_flipper(document):
                results.append((None, check_flipper(document.get("spec"), config)[1]))
            else:
                config, normal = check_config_map(document)
                results.append((config, normal))
        except Refused as refused:
            problems += refused.problems
    if problems or not results:
        other = f"kind {quote(found[0]['kind'])} of {quote(found[0]['apiVersion'])}" if found else "an empty list"
        wanted = f"expected a config, a ConfigMap, or a Flipper of {FLIPPERS.api_version}"
        raise Refused(
            problems or [Problem(f"has {other}; {wanted}", documents[0].line if is_manifest(documents[0]) else 0)]
        )
    return results


def config_in(data: bytes) -> Config:
    """The one config in a file, which may be a ConfigMap manifest."""
    configs = [config for config, _ in check_file(data) if config]
    if len(configs) != 1:
        raise Refused([Problem(f"has {len(configs)} configs; expected one")])
    return configs[0]


def shaped(document: Map, shape: type[T]) -> T:
    """Read a manifest as the API server would, with numbers and booleans taken from their text."""
    try:
        return msgspec.convert(_plain(document), shape, strict=False)
    except msgspec.ValidationError as error:
        raise Refused([Problem(f"cannot read this {document['kind']}: {error}", document.line)]) from None


def _plain(tree: Any) -> Any:
    if isinstance(tree, Map):
        for key, line in tree.repeats:
            raise Refused([Problem(f"is also set on line {tree.lines[key]}; keep one", line, (key,))])
        return {key: _plain(value) for key, value in tree.items() if value is not None}
    return [_plain(item) for item in tree] if isinstance(tree, list) else str(tree)
