"""`ticker skip`."""

import time
from typing import Any

from ticker.cli.cluster.session import Session, short_name
from ticker.cli.patching import BY_FLIPPER, patch_all
from ticker.core.decide import skipping
from ticker.core.objects.workload import Workload
from ticker.core.values import names
from ticker.core.values.instants import format_compact
from ticker.kube.errors import NoSettings, Trouble


async def main(session: Session, cancel: bool) -> None:
    workloads = await session.select_some(settings=True)
    if not cancel:
        _check(session, workloads)
    label = None if cancel else format_compact(time.time())

    def change(workload: Workload) -> dict[str, Any]:
        is_open = skipping.is_open(workload, workload.record)
        return {"labels": {names.SKIP: label}} if is_open == cancel else {}

    done = "skip withdrawn" if cancel else "skips its next scheduled restart"
    await patch_all(session, workloads, change, done, BY_FLIPPER)


def _check(session: Session, workloads: list[Workload]) -> None:
    try:
        session.settings()
    except NoSettings:
        return
    for workload in workloads:
        if not session.opted_in(workload):
            raise Trouble(f"{short_name(workload)} has not opted in, so it has no restart to skip")
        if not session.resolver.policy(workload).scheduled:
            session.warn(f"{session.name(workload)} has no interval or cron; the skip waits until it has one")
