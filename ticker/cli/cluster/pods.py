"""The age of workloads' live pods: the one witness of a restart that nobody's record can fake."""

import time
from collections.abc import Sequence

from ticker.cli.cluster.session import Session
from ticker.core.objects import api_types
from ticker.core.objects.pods import owner_of
from ticker.core.objects.workload import Workload
from ticker.kube.discovery import PODS
from ticker.kube.looking import RUNNING


async def oldest_pods(session: Session, workloads: Sequence[Workload]) -> dict[str, float]:
    """When each workload's oldest live pod was created, by the workload's uid."""
    uids = {(workload.namespace, *workload.as_owner): workload.uid for workload in workloads}
    oldest: dict[str, float] = {}
    live = {"fieldSelector": RUNNING}
    async for page in session.api.pages(PODS.path(session.namespace), api_types.Object, live):
        for meta in (pod.metadata for pod in page.items or ()):
            uid = uids.get((meta.namespace, *owner_of(meta)))
            if uid and meta.creation_timestamp and not meta.deletion_timestamp:
                oldest[uid] = min(meta.creation_timestamp.timestamp(), oldest.get(uid, time.time()))
    return oldest
