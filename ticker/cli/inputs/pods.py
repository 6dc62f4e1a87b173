"""The age of workloads' live pods: the one witness of a restart that nobody's record can fake."""

import time
from collections.abc import Sequence

from ticker.cli.inputs.session import Session
from ticker.core.objects import api_types
from ticker.core.objects.workload import Workload
from ticker.kube.discovery import PODS


async def oldest_pods(session: Session, workloads: Sequence[Workload]) -> dict[str, float]:
    """By uid, when its oldest was made."""
    uids = {(workload.namespace, workload.kind.name, workload.name): workload.uid for workload in workloads}
    oldest: dict[str, float] = {}
    live = {"fieldSelector": "status.phase!=Succeeded,status.phase!=Failed"}
    async for page in session.api.pages(PODS.path(session.namespace), api_types.Owned, live):
        for meta in (pod.metadata for pod in page.items or ()):
            owner = meta.controller()
            kind, name = owner.kind, owner.name
            if kind == "ReplicaSet" and "pod-template-hash" in meta.labels:
                kind, name = "Deployment", name.removesuffix("-" + meta.labels["pod-template-hash"])
            uid = uids.get((meta.namespace, kind, name))
            if uid and meta.creation_timestamp and not meta.deletion_timestamp:
                oldest[uid] = min(meta.creation_timestamp.timestamp(), oldest.get(uid, time.time()))
    return oldest
