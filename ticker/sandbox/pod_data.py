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

    def __init__(self, message: str, *, in_volume: bool) -> None:
        super().__init__(message)
        self.in_volume = in_volume


class _Use(NamedTuple):
    source: Source
    keys: list[str]  # Empty if it uses them all.
    optional: bool
    in_volume: bool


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
    for source, keys, optional, in_volume in _uses(pod["spec"]):
        body = read(source)
        if body is None and not optional:
            raise MissingError(f'{source.kind.lower()} "{source.name}" not found', in_volume=in_volume)
        data = _data(source, body or {})
        for key in keys or data:
            if key in data:
                values[f"{source.kind.lower()}/{source.name}/{key}"] = data[key]
            elif not optional:
                where = f"{source.kind} {pod['metadata']['namespace']}/{source.name}"
                raise MissingError(f"couldn't find key {key} in {where}", in_volume=in_volume)
    return values


def _uses(spec: Json) -> Iterator[_Use]:
    """A kubelet mounts the volumes before it looks up any variable."""
    containers = [*spec.get("initContainers", []), *spec["containers"]]
    for volume in _mounted(spec.get("volumes", []), containers):
        for holder in [volume, *(volume.get("projected", {}).get("sources") or [])]:
            yield from _uses_of(holder, in_volume=True)
    for container in containers:
        variables = [variable.get("valueFrom", {}) for variable in container.get("env", [])]
        for holder in [*variables, *container.get("envFrom", [])]:
            yield from _uses_of(holder, in_volume=False)


def _uses_of(holder: Json, *, in_volume: bool) -> Iterator[_Use]:
    for field in holder.keys() & _KINDS.keys():
        reference = holder[field]
        source = Source(_KINDS[field], reference.get("secretName") or reference["name"])
        items = [reference] if "key" in reference else reference.get("items", [])
        yield _Use(source, [item["key"] for item in items], reference.get("optional", False), in_volume)


def _mounted(volumes: list[Json], containers: list[Json]) -> list[Json]:
    """A kubelet skips a volume that nothing mounts."""
    names = {mount["name"] for container in containers for mount in container.get("volumeMounts", [])}
    # Admission gives every pod this volume. It names kube-root-ca.crt, which nothing here publishes.
    return [each for each in volumes if each["name"] in names and not each["name"].startswith("kube-api-access-")]


def _data(source: Source, body: Json) -> dict[str, str]:
    plain = {} if source.kind == "Secret" else body.get("data", {})
    encoded = body.get("data" if source.kind == "Secret" else "binaryData", {})
    return plain | {key: base64.b64decode(value).decode(errors="replace") for key, value in encoded.items()}
