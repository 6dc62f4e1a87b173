"""What ticker knows of the ConfigMaps and Secrets that workloads refer to. Of their data it keeps only keyed hashes."""

import bisect
import hashlib
from collections.abc import Iterable

from msgspec import Struct

from ticker.core.objects.reference_types import Body, Head
from ticker.core.objects.references import Keys, shared_keys
from ticker.core.objects.workload import Resource
from ticker.core.values.selections import CONFIG_MAP, SECRET, kind_of

RESOURCES = {CONFIG_MAP: Resource("v1", "configmaps", "ConfigMap"), SECRET: Resource("v1", "secrets", "Secret")}
_SIZE = 8
_DATA_FIELDS = {"f:data", "f:binaryData", "f:stringData"}


class Edit(Struct, frozen=True, order=True, gc=False):
    """When data last changed, at the latest."""

    second: int
    """By the server's clock where that is known, as a pod's age is."""
    version: int
    witnessed: bool = False
    """This process has seen the data before and after."""


class Content(Struct, gc=False):
    """One ConfigMap or Secret. A deleted one keeps its hashes, so that it can be compared when it is made again."""

    present: bool
    version: int = 0
    ignored: bool = False
    stale: bool = False
    """A watch has said that the object has moved, and it has not been read since."""
    keys: tuple[str, ...] = ()
    hashes: bytes | None = None
    """A hash for each of `keys`, in their order. None if the data was not read."""
    second: int = 0
    first_version: int = 0
    """`second` and `first_version` are the Edit of every key that is not in `edits`."""
    edits: dict[str, Edit] | None = None
    rewritten: bool = False
    """The object had already been edited when ticker first read it."""
    witnessed_from: float = 0.0
    """Since when every edit is in `edits`."""
    immutable: bool = False
    replaces_immutable: bool = False
    """The object may have replaced an immutable one, which a kubelet keeps while any of its pods uses that one."""

    @property
    def read(self) -> bool:
        """Everything is known that a workload needs in order to follow the object."""
        return self.hashes is not None or self.ignored or not self.present

    def has(self, key: str) -> bool:
        return self.keys[(index := bisect.bisect_left(self.keys, key)) : index + 1] == (key,)

    def hashes_of(self, keys: Keys) -> list[bytes]:
        """The hashes of those of `keys` that the object has."""
        found = (
            range(len(self.keys)) if keys is None else [bisect.bisect_left(self.keys, k) for k in keys if self.has(k)]
        )
        return [(self.hashes or b"")[index * _SIZE : (index + 1) * _SIZE] for index in found]

    def last_edit(self, keys: Keys) -> Edit:
        first, edits = Edit(self.second, self.first_version), self.edits or {}
        found = edits.values() if keys is None else [edits[key] for key in keys if key in edits]
        return max(found, default=first)


class Contents(Struct):
    """What is known of all ConfigMaps and Secrets that workloads refer to, and where they are watched."""

    kinds: frozenset[str] = frozenset()
    """The kinds of `--watch-changes`."""
    refused: frozenset[tuple[str, str]] = frozenset()
    """Where a watch is refused, by namespace (empty for all) and kind."""
    key: bytes | None = None
    """The key of all hashes. None until it is known, and empty if there is none to be had."""
    known: dict[str, dict[str, Content]] = {}
    """By namespace and name."""
    matches: dict[str, dict[str, dict[str, None]]] = {}
    """By namespace and glob: the names that the glob matches, once they have been listed."""

    def watches(self, namespace: str, name: str) -> bool:
        return kind_of(name) in self.kinds and not (self.refused and self.is_refused(namespace, name))

    def is_refused(self, namespace: str, name: str) -> bool:
        return not self.refused.isdisjoint((("", kind_of(name)), (namespace, kind_of(name))))


def keyed(key: bytes, parts: Iterable[bytes]) -> bytes:
    digest = hashlib.blake2b(key=key, digest_size=_SIZE)
    for part in parts:
        digest.update(len(part).to_bytes(4))
        digest.update(part)
    return digest.digest()


def content_of(body: Head | None, before: Content | None, key: bytes, now: float) -> Content:
    """`body` is None for an object that is not there, and has data only if that was asked for."""
    if body is None:
        if before and not before.present:
            before.stale = False
            return before
        gone = Content(False, second=int(now), first_version=1 << 62)
        if before and before.hashes is not None:
            gone.keys, gone.hashes, gone.immutable = before.keys, before.hashes, before.immutable
            gone.witnessed_from = now
            gone.edits = dict.fromkeys(before.keys, Edit(gone.second, gone.first_version, witnessed=True))
        return gone
    content = Content(True, int(body.metadata.resource_version), is_ignored(body))
    if not isinstance(body, Body) or content.ignored:
        return content
    data = body.data | body.binary_data
    hashes = {name: keyed(key, (name.encode(), data[name].encode())) for name in sorted(data)}
    content.keys, content.hashes = shared_keys(tuple(hashes)), b"".join(hashes.values())
    content.second, content.first_version = _written(body) or int(now), content.version
    content.immutable, content.witnessed_from = body.immutable, now
    if not before or before.hashes is None:
        content.rewritten = content.second > (made.timestamp() if (made := body.metadata.creation_timestamp) else 0)
        content.replaces_immutable = body.immutable and not content.rewritten and (not before or before.present)
    else:
        content.replaces_immutable = before.replaces_immutable if before.hashes == content.hashes else before.immutable
        old = dict(zip(before.keys, before.hashes_of(None), strict=True)) if before.present else {}
        # The server gives no time for a write that only removes keys, and a restore from a backup brings an old one.
        doubtful = old.keys() - hashes.keys() or content.second < now - 2
        untimed = doubtful and content.second <= before.last_edit(None).second
        edit = Edit(max(content.second, int(now)) if untimed else content.second, content.version, witnessed=True)
        moved = {name: edit for name in old.keys() | hashes.keys() if old.get(name) != hashes.get(name)}
        edits = (before.edits or {}) | moved
        if len(edits) <= 2 * len(hashes) + 16:  # Otherwise keys come and go, and each would be remembered for ever.
            content.second, content.first_version, content.edits = before.second, before.first_version, edits or None
            content.witnessed_from = before.witnessed_from
        else:
            content.edits = moved or None
    return content


def is_ignored(body: Head) -> bool:
    return body.metadata.annotations.ignore.strip().lower() in ("true", "yes", "on", "1")


def _written(body: Body) -> int:
    """The last write by a manager that owns some of the data, so that somebody's label does not count."""
    owners = (m for m in body.metadata.managed_fields if m.fields_v1.keys() & _DATA_FIELDS)
    return int(max((owner.time.timestamp() for owner in owners if owner.time), default=0))
