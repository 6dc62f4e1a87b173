"""A workload's revisions: pruning those that restarts left behind, and spotting an undo that the object hides."""

from collections.abc import Awaitable, Callable

from ticker.core.engine.jobs import Reviewed
from ticker.core.objects import api_types, revisions
from ticker.core.objects.kinds.common import CONTROLLER_REVISIONS
from ticker.core.objects.workload import Resource, Workload
from ticker.core.policy import own_settings
from ticker.kube.api import Api
from ticker.kube.discovery import PODS
from ticker.kube.errors import ApiError


def _selector(workload: Workload) -> dict[str, str]:
    """Revisions and pods carry the template's labels. Version 0 asks the server's cache and spares etcd a scan."""
    return {"labelSelector": ",".join(workload.pod_labels), "resourceVersion": "0"}


async def _revisions(api: Api, history: Resource, workload: Workload) -> list[api_types.Revision]:
    return await api.list(history.path(workload.namespace), api_types.Revision, **_selector(workload))


async def prune(api: Api, workload: Workload, delete: Callable[[str, object], Awaitable[object]]) -> bool:
    """True if nothing is left to do."""
    history = workload.kind.history
    if history is None:
        return True
    found = await _revisions(api, history, workload)
    in_use: set[str] = set()
    if history is CONTROLLER_REVISIONS:
        # Deleting a ReplicaSet is conditional on the version that says it is empty. This has no such guard, so
        # the pods are read afresh.
        selector = _selector(workload)["labelSelector"]
        pods = await api.list(PODS.path(workload.namespace), api_types.Owned, labelSelector=selector)
        owned = (pod.metadata for pod in pods if pod.metadata.controller().uid == workload.uid)
        in_use = {meta.labels.get(revisions.HASH_LABEL, "") for meta in owned}
    doomed, finished = revisions.redundant(workload, found, in_use)
    for meta in (revision.metadata for revision in doomed):
        # An undo makes an old revision the current one; the version then differs, and the server refuses.
        options = {"preconditions": {"uid": meta.uid, "resourceVersion": meta.resource_version}}
        try:
            await delete(history.path(workload.namespace, meta.name), options)
        except ApiError as error:
            if error.status not in (404, 409):
                raise
            finished &= error.status == 404
    return finished


async def review(api: Api, workload: Workload) -> Reviewed:
    history = workload.kind.history
    if history is None:
        return Reviewed()
    if not workload.kind.rewinds:
        newest = revisions.current(workload, await _revisions(api, history, workload))
        return Reviewed(rolled=revisions.last_promoted(newest) if newest else 0.0)
    try:
        found = await api.list(history.path(workload.namespace), api_types.Owned, **_selector(workload))
    except ApiError as error:
        if error.status != 403:  # Whoever does not prune need not grant this.
            raise
        found = []
    return Reviewed(taken=own_settings.taken_unseen(workload, found))
