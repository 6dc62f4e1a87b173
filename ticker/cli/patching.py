"""Sets labels or annotations on many workloads, for the commands that do, without rolling any."""

import asyncio
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec import Raw

from ticker.cli.cluster.session import Session
from ticker.cli.output.terminal import note, say
from ticker.core.objects.kinds import read_workload
from ticker.core.objects.workload import Workload
from ticker.kube.decoding import shaped
from ticker.kube.errors import ApiError, Trouble
from ticker.kube.marking import Json, Marker, TemplateAtRisk

AT_ONCE = 16
TRIES = 8

BY_STATUS = "someone who may patch its status subresource, as a cluster admin may, can run this safely"
BY_FLIPPER = "a Flipper with suspend: true holds a workload without writing to it"

MakePatch = Callable[[Workload], Json]
"""Gives the metadata to patch, and is called again after a conflict."""


async def patch_all(
    session: Session,
    workloads: Sequence[Workload],
    change: MakePatch,
    done: str,
    otherwise: str = BY_STATUS,
    landed: Callable[[Workload], None] = lambda _: None,
    *,
    in_waves: bool = False,
) -> None:
    """Goes on past failures, so that one refusal does not leave the rest undone.

    `otherwise` is the way out where a webhook would roll the pods. With `in_waves`, for a change that lets a restart
    start, a higher wave is changed only after the lower ones.
    """

    async def send(path: str, body: object, **params: Any) -> Raw:
        return await session.api.call("PATCH", path, Raw, body, **params)

    marker, failures, stopped = Marker(session.api, send), list[Trouble](), dict[str, int]()

    def wave(workload: Workload) -> int:
        return (session.resolver.policy(workload).wave or 0) if in_waves else 0

    async def work(waiting: Iterator[Workload]) -> None:
        for workload in waiting:
            try:
                if wave(workload) > stopped.get(workload.namespace, wave(workload)):
                    raise Trouble("it is left as it is, since a lower wave could not be changed")
                changed = await _patch(session, marker, workload, change)
            except Trouble as error:
                if in_waves and session.resolver.policy(workload).wave is not None:
                    stopped.setdefault(workload.namespace, wave(workload))
                note(f"error: {session.name(workload)}: {error}")
                failures.append(error)
            else:
                landed(workload)
                if done:
                    say(f"{session.name(workload)} {done if changed else 'unchanged'}")

    for _, group in itertools.groupby(sorted(workloads, key=wave), wave):
        waiting = iter(list(group))
        await asyncio.gather(*(work(waiting) for _ in range(AT_ONCE)))
    if failures:
        way_out = f"; {otherwise}" if any(isinstance(error, TemplateAtRisk) for error in failures) else ""
        raise Trouble(f"{len(failures)} of {len(workloads)} could not be changed{way_out}")


async def _patch(session: Session, marker: Marker, workload: Workload, change: MakePatch) -> bool:
    uid, tries_left = workload.uid, TRIES
    while True:
        try:
            if metadata := change(workload):
                # With the uid, a workload that was re-created under the same name is refused.
                await marker.patch(workload, {**metadata, "uid": uid})
            return bool(metadata)
        except ApiError as error:
            if error.status != 409 or not (tries_left := tries_left - 1):
                raise
        body = await session.api.call("GET", workload.path, Raw)
        workload = read_workload(workload.kind, shaped(body, workload.kind.shape))
