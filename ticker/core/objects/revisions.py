"""Which old revisions a restart has made redundant. This is the only place that picks anything for deletion."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from ticker.core.objects import api_types
from ticker.core.objects.kinds.deployment import REVISION
from ticker.core.objects.pods import revision_of
from ticker.core.objects.record import clipped
from ticker.core.objects.workload import Workload
from ticker.core.values import names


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
    # A StatefulSet's pods carry the revision's name, and the others' its hash.
    meta, status = revision.metadata, revision.status or api_types.ReplicaStatus()
    if meta.name in in_use or revision_of(meta) in in_use:
        return True
    return bool(
        revision.spec and (revision.spec.replicas or status.replicas or status.observed_generation < meta.generation)
    )


def current(workload: Workload, revisions: Sequence[api_types.Revision]) -> api_types.Revision | None:
    """The workload's newest revision, unless the list and the workload were read at different stages."""
    newest = max((r for r in revisions if r.metadata.controller().uid == workload.uid), key=_number, default=None)
    if newest is None or (newest.spec and str(_number(newest)) != workload.revision):
        return None
    annotations = (_template(newest).get("metadata") or {}).get("annotations") or {}
    return newest if clipped(annotations.get(names.STAMP, "")) == workload.stamp else None


def redundant(
    workload: Workload, revisions: Sequence[api_types.Revision], in_use: Collection[str]
) -> tuple[list[api_types.Revision], bool]:
    """The revisions to delete now, and whether no more will follow. `in_use` has the pods' revision labels."""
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


def unreleased(
    workload: Workload, revisions: Sequence[api_types.Revision], pods: Iterable[api_types.Meta]
) -> list[str]:
    """The names of the pods that are not of the newest revision. Evicting one would release that revision."""
    own = (revision for revision in revisions if revision.metadata.controller().uid == workload.uid)
    meta = max(own, key=_number, default=api_types.Revision()).metadata
    return sorted(
        pod.name
        for pod in pods
        if not pod.deletion_timestamp and revision_of(pod) not in (meta.name, revision_of(meta))
    )


def last_promoted(revision: api_types.Revision) -> float:
    """When a ControllerRevision last became the newest: its controller rewrites the number then."""
    return max((manager.time.timestamp() for manager in revision.metadata.managed_fields if manager.time), default=0.0)
