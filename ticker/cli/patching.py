"""Sets labels or annotations on many workloads, for the commands that do."""

import asyncio
from collections.abc import Sequence

from ticker.cli.session import Session
from ticker.cli.terminal import note, say
from ticker.core import shapes
from ticker.core.workload import Workload
from ticker.kube.api import Api
from ticker.kube.errors import ApiError, Trouble

AT_ONCE = 16


async def patch_all(session: Session, workloads: Sequence[Workload], metadata: dict[str, object], done: str) -> None:
    """Goes on past failures, so that one refusal does not leave the rest undone."""
    waiting, failures = iter(workloads), []

    async def work() -> None:
        for workload in waiting:
            try:
                await _patch(session.api, workload, metadata)
            except ApiError as error:
                note(f"error: {session.name(workload)}: {error}")
                failures.append(workload)
            else:
                if done:
                    say(f"{session.name(workload)} {done}")

    await asyncio.gather(*(work() for _ in range(AT_ONCE)))
    if failures:
        raise Trouble(f"{len(failures)} of {len(workloads)} could not be changed")


async def _patch(api: Api, workload: Workload, metadata: dict[str, object]) -> None:
    for tries_left in reversed(range(5)):
        try:
            # With the uid, a workload that was re-created under the same name is refused.
            await api.call("PATCH", workload.path, shapes.Shape, {"metadata": {**metadata, "uid": workload.uid}})
            return
        except ApiError as error:
            if not (error.retry_after and tries_left):
                raise
            await asyncio.sleep(error.retry_after)
