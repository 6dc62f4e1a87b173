"""The form of ticker's patches: conditional, under its own name, and changing nothing else."""

import copy
from collections.abc import Iterator
from urllib.parse import parse_qs, urlsplit

from soak.check.log import Json, Write
from soak.check.snapshot import INJECTED, RESYNCED, STAMP, STATE, Snapshot


def faults(write: Write, before: Snapshot | None, after: Snapshot) -> Iterator[tuple[str, str]]:
    """Each as (rule, detail). `before` is None if the log lacks the version that was patched."""
    if not write.condition:
        yield "one conditional patch", "the patch names no resourceVersion"
    if parse_qs(urlsplit(write.uri).query).get("fieldManager") != ["ticker"]:
        yield "one conditional patch", f"the field manager is not ticker: {write.uri}"
    if "spec" in write.request:
        recorded = STATE in write.request.get("metadata", {}).get("annotations", {})
        if not recorded or after.record.get("outcome") != "rolling":
            yield "one conditional patch", "a stamp came without its record"
    if ("spec" in write.request) == bool(write.subresource):
        yield "only a restart rolls pods", f"a stamp goes to the object, and all else to its status: {write.uri}"
    if before and "spec" not in write.request and before.spec != after.spec:
        yield "only a restart rolls pods", "a record or a resync changed the spec"
    elif before and (changed := _changes(_others(before.body), _others(after.body))):
        yield "nothing else changes", f"the patch changed {', '.join(changed)}"


def _others(body: Json) -> Json:
    """The object without what ticker may write, and what the server and its webhook move with it."""
    body = copy.deepcopy({key: body.get(key) for key in ("metadata", "spec", "status")})
    for key in ("resourceVersion", "generation", "managedFields"):
        body["metadata"].pop(key, None)
    for key in (STATE, RESYNCED, "deprecated.daemonset.template.generation"):
        body["metadata"].setdefault("annotations", {}).pop(key, None)
    body["spec"]["template"]["metadata"].setdefault("annotations", {}).pop(STAMP, None)
    body["spec"]["template"]["metadata"]["labels"].pop(INJECTED, None)
    return body


def _changes(old: object, new: object, path: str = "") -> list[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        return [each for key in sorted({*old, *new}) for each in _changes(old.get(key), new.get(key), f"{path}.{key}")]
    return [] if old == new else [path]
