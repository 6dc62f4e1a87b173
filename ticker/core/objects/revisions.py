"""Which old revisions a restart has made redundant. This is the only place that picks anything for deletion."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from ticker.core.objects import api_types
from ticker.core.objects.kinds import REVISION, read_settings
from ticker.core.objects.record import decode_record
from ticker.core.objects.workload import Workload
from ticker.core.policy import own_settings
from ticker.core.values import names
from ticker.core.values.text import Invalid

HASH_LABEL = "controller-revision-hash"


def _number(revision: api_types.Revision) -> int:
    text = revision.metadata.annotations.get(REVISION, "") if revision.spec else ""
    return int(text) if text.isdecimal() and len(text) < 20 else revision.revision


def _template(revision: api_types.Revision) -> dict[str, Any]:
    return (revision.spec or revision.data.spec).template


def _unstamped(revision: api_types.Revision) -> dict[str, Any]:
    template = _template(revision)
    meta = dict(template.get("metadata") or {})
    meta["annotations"] = {k: v for k, v in (meta.get("annotations") or {}).items() if k != names.STAMP}
    if revision.spec:
        meta["labels"] = {k: v for k, v in (meta.get("labels") or {}).items() if k != "pod-template-hash"}
    return {**template, "metadata": meta}


def _has_pods(revision: api_types.Revision, in_use: Collection[str]) -> bool:
    meta = revision.metadata
    if revision.spec is None:
        # A StatefulSet's pods carry the revision's name, a DaemonSet's its hash.
        return meta.name in in_use or meta.labels.get(HASH_LABEL) in in_use
    status = revision.status or api_types.ReplicaStatus()
    return bool(revision.spec.replicas or status.replicas or status.observed_generation < meta.generation)


def current(workload: Workload, revisions: Sequence[api_types.Revision]) -> api_types.Revision | None:
    """The workload's newest revision, unless the list and the workload were read at different stages."""
    newest = max((r for r in revisions if r.metadata.controller().uid == workload.uid), key=_number, default=None)
    if newest is None or (newest.spec and str(_number(newest)) != workload.revision):
        return None
    annotations = (_template(newest).get("metadata") or {}).get("annotations") or {}
    return newest if annotations.get(names.STAMP, "")[:64] == workload.stamp else None


def redundant(
    workload: Workload, revisions: Sequence[api_types.Revision], in_use: Collection[str]
) -> tuple[list[api_types.Revision], bool]:
    """Those to delete now, and whether that is all. `in_use` holds the revision labels of the workload's pods."""
    newest = current(workload, revisions)
    if newest is None:
        return [], False
    template = _unstamped(newest)
    twins = [
        revision
        for revision in revisions
        if revision.metadata.controller().uid == workload.uid
        and _number(revision) < _number(newest)
        and revision.metadata.deletion_timestamp is None
        and _unstamped(revision) == template
    ]
    empty = [revision for revision in twins if not _has_pods(revision, in_use)]
    return empty, len(empty) == len(twins)


def last_promoted(revision: api_types.Revision) -> float:
    """When a ControllerRevision last became the newest: its controller rewrites the number then."""
    return max((manager.time.timestamp() for manager in revision.metadata.managed_fields if manager.time), default=0.0)


def taken_settings(workload: Workload, replica_sets: Sequence[api_types.Owned]) -> str:
    """The settings that went with a later record than the workload's own, which only an old ReplicaSet still has."""
    latest, annotations = workload.record, None
    for meta in (replica_set.metadata for replica_set in replica_sets):
        with suppress(Invalid, KeyError):
            record = decode_record(meta.annotations[names.STATE], workload.uid)
            if meta.annotations[REVISION] != workload.revision and record.written > (latest.written if latest else 0):
                latest, annotations = record, meta.annotations
    if latest is None or annotations is None:
        return ""
    if latest.settings == own_settings.mark(workload.settings):
        return latest.taken
    changes = own_settings.differences(tuple(read_settings(annotations)), workload.settings)
    return own_settings.listed(changes) if latest.settings else ""
