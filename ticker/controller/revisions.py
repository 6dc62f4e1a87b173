"""A workload's revisions: pruning those that restarts left behind, and spotting an undo that the object hides."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ticker.core.engine.jobs import Reviewed
from ticker.core.objects import api_types, revisions
from ticker.core.objects.pods import revision_of
from ticker.core.objects.workload import Workload
from ticker.core.policy import own_settings
from ticker.kube.api import Api
from ticker.kube.errors import ApiError
from ticker.kube.looking import Looker

T = TypeVar("T")


async def _revisions(api: Api, workload: Workload, shape: type[T]) -> list[T]:
    """Version 0 asks the server's cache, and spares etcd a scan."""
    path = workload.kind.history.path(workload.namespace)
    return await api.list(path, shape, labelSelector=workload.pod_selector, resourceVersion="0")


async def prune(
    api: Api, looker: Looker, workload: Workload, delete: Callable[[str, object], Awaitable[object]]
) -> bool:
    """True if nothing is left to do."""
    kind = workload.kind
    # Pods are listed because one whose ReplicaSet is deleted has no owner, and its budget then refuses evictions.
    found, pods = await asyncio.gather(
        _revisions(api, workload, api_types.Revision), looker.pods_of(workload, api_types.Object, "")
    )
    if pods is None and not kind.owns_replica_sets:
        raise ApiError("ticker may not list its pods (403)")
    # Of an empty ReplicaSet's pods only those that are stopping count. The others have ended, and go with it.
    counted = (pod for pod in pods or () if pod.metadata.deletion_timestamp or not kind.owns_replica_sets)
    in_use = {revision_of(pod.metadata) for pod in counted}
    doomed, finished = revisions.redundant(workload, found, in_use)
    for meta in (revision.metadata for revision in doomed):
        # An undo makes an old revision the current one; the version then differs, and the server refuses.
        options = {"preconditions": {"uid": meta.uid, "resourceVersion": meta.resource_version}}
        try:
            await delete(kind.history.path(workload.namespace, meta.name), options)
        except ApiError as error:
            if error.status not in (404, 409):
                raise
            finished &= error.status == 404
    return finished


async def review(api: Api, workload: Workload) -> Reviewed:
    if not workload.kind.rewinds:
        newest = revisions.current(workload, await _revisions(api, workload, api_types.Revision))
        return Reviewed(rolled=revisions.last_promoted(newest) if newest else 0.0)
    try:
        found = await _revisions(api, workload, api_types.Object)
    except ApiError as error:
        if error.status != 403:  # An installation that does not prune may lack this right.
            raise
        found = []
    return Reviewed(0.0, *own_settings.taken_unseen(workload, found))
