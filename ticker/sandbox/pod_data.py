"""The values that a pod's spec takes from ConfigMaps and Secrets."""

import base64
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ticker.sandbox.client import Json

Values = dict[str, str]
"""By kind, name and key, as in `secret/db/password`."""


class Source(NamedTuple):
    kind: str
    name: str


class MissingError(Exception):
    """A required object or key does not exist. The message is the kubelet's."""


class _Use(NamedTuple):
    source: Source
    keys: list[str]  # Empty if it uses them all.
    optional: bool


# The kind that each field of an env entry, an envFrom entry, a volume or a projection refers to.
_KINDS = {
    "configMapKeyRef": "ConfigMap",
    "configMapRef": "ConfigMap",
    "configMap": "ConfigMap",
    "secretKeyRef": "Secret",
    "secretRef": "Secret",
    "secret": "Secret",
}


def load(pod: Json, read: Callable[[Source], Json | None]) -> Values:
    """`read` gives an object, or None if there is none."""
    values: Values = {}
    for source, keys, optional in _uses(pod["spec"]):
        body = read(source)
        if body is None and not optional:
            raise MissingError(f'{source.kind.lower()} "{source.name}" not found')
        data = _data(source, body or {})
        for key in keys or data:
            if key in data:
                values[f"{source.kind.lower()}/{source.name}/{key}"] = data[key]
            elif not optional:
                where = f"{source.kind} {pod['metadata']['namespace']}/{source.name}"
                raise MissingError(f"couldn't find key {key} in {where}")
    return values


def _uses(spec: Json) -> Iterator[_Use]:
    for holder in _holders(spec):
        for field in holder.keys() & _KINDS.keys():
            reference = holder[field]
            source = Source(_KINDS[field], reference.get("secretName") or reference["name"])
            items = [reference] if "key" in reference else reference.get("items", [])
            yield _Use(source, [item["key"] for item in items], reference.get("optional", False))


def _holders(spec: Json) -> Iterator[Json]:
    """Each part of the spec that may refer to an object. A kubelet skips a volume that nothing mounts."""
    mounted: set[str] = set()
    for container in [*spec.get("initContainers", []), *spec["containers"]]:
        yield from (variable.get("valueFrom", {}) for variable in container.get("env", []))
        yield from container.get("envFrom", [])
        mounted.update(mount["name"] for mount in container.get("volumeMounts", []))
    for volume in spec.get("volumes", []):
        # Admission gives every pod this volume. It names kube-root-ca.crt, which nothing here publishes.
        if volume["name"] in mounted and not volume["name"].startswith("kube-api-access-"):
            yield volume
            yield from volume.get("projected", {}).get("sources") or []


def _data(source: Source, body: Json) -> dict[str, str]:
    plain = {} if source.kind == "Secret" else body.get("data", {})
    encoded = body.get("data" if source.kind == "Secret" else "binaryData", {})
    return plain | {key: base64.b64decode(value).decode(errors="replace") for key, value in encoded.items()}
