"""How requested restarts are getting on, and what holds those that wait."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column

from ticker.cli.inputs.from_cluster import NoSettings, load_rows
from ticker.cli.inputs.from_events import infer, load_events
from ticker.cli.inputs.session import Session
from ticker.cli.output.terminal import count, is_terminal, note, say
from ticker.core.decide.triggers.request import is_open
from ticker.core.objects.record import Outcome
from ticker.core.objects.workload import Workload
from ticker.core.values.instants import parse_instant
from ticker.core.values.reasons import Reason, tone
from ticker.core.values.text import printable
from ticker.kube.errors import ApiError, Trouble

POLL = 0.5
MOST_NAMED = 20

_WAITING, _WITHDRAWN = "waiting", "withdrawn"
_OPEN = (_WAITING, Outcome.ROLLING)

_Holds = list[tuple[Workload, str, str]]
"""With each workload, its reason and the message."""


async def _holds(session: Session, workloads: Sequence[Workload]) -> _Holds:
    try:
        rows = await load_rows(session, workloads) if workloads else []
    except NoSettings:
        inferred = [(w, infer(w, await load_events(session, w))) for w in workloads[:MOST_NAMED]]
        return [(w, found.reason, found.message) for w, found in inferred if tone(found.reason) in ("held", "bad")]
    # The request itself is a change that the workload's controller takes a moment to see.
    real = (row for row in rows if not (row.decision.hold and row.decision.hold.gate.passing))
    return [(row.workload, row.reason, row.message) for row in real]


def _lines(session: Session, holds: _Holds) -> list[str]:
    """For the holds that do not end by themselves within a rollout or two."""
    return [
        printable(f"{session.name(workload)} waits ({reason}). {message}")
        + " To skip the windows, add --ignore-windows." * (reason == Reason.OUTSIDE_WINDOW)
        for workload, reason, message in holds
        if tone(reason) in ("held", "bad") and reason != Reason.WAITING_FOR_SLOT
    ]


async def report_holds(session: Session) -> None:
    """The requests stand whether or not this can be found out."""
    try:
        for line in _lines(session, await _holds(session, await session.select())):
            note(line)
    except Trouble as error:
        session.warn(f"cannot tell whether anything holds the restart: {error}")


def _stage(workload: Workload | None, request: str) -> str:
    record = workload.record if workload else None
    if record and record.restarted >= parse_instant(request) and record.outcome:
        return record.outcome
    if workload and workload.request == request and is_open(workload, record):
        return _WAITING
    return _WITHDRAWN


async def _look(session: Session, request: str, stages: dict[str, str]) -> _Holds:
    """Move `stages` on, and find what holds those that wait."""
    current = {workload.uid: workload for workload in await session.select()}
    stages |= {uid: _stage(current.get(uid), request) for uid, stage in stages.items() if stage in _OPEN}
    stopped = {uid for uid, workload in current.items() if workload.record and workload.record.stopped}
    return await _holds(session, [current[uid] for uid, stage in stages.items() if stage == _WAITING or uid in stopped])


def _progress() -> Progress:
    summary = TextColumn("{task.description}", markup=False, table_column=Column(ratio=1, overflow="fold"))
    columns = (BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), summary)
    return Progress(*columns, console=Console(quiet=not is_terminal()), disable=not is_terminal(), expand=True)


async def wait_for_outcomes(session: Session, asked: Sequence[Workload], request: str, deadline: float) -> None:
    stages = dict.fromkeys((workload.uid for workload in asked), _WAITING)
    said, named = "", set[str]()
    with _progress() as progress:
        tell = partial(progress.console.print, markup=False, highlight=False, emoji=False) if is_terminal() else note
        bar = progress.add_task("", total=len(asked))
        while any(stage in _OPEN for stage in stages.values()):
            began = time.monotonic()
            if began > deadline:
                raise Trouble(f"timed out; the requests stand until they are withdrawn with --cancel ({said})")
            try:
                holds = await _look(session, request, stages)
            except ApiError as error:
                session.warn(str(error))
            else:
                for line in _lines(session, holds):
                    if line not in named and len(named) < MOST_NAMED:
                        named.add(line)
                        tell(line)
                tally = Counter((stages | {workload.uid: reason for workload, reason, _ in holds}).values())
                ended = sum(stage not in _OPEN for stage in stages.values())
                summary = ", ".join(f"{number} {name}" for name, number in sorted(tally.items()))
                progress.update(bar, completed=ended, description=summary)
                if summary != said and not is_terminal():
                    say(f"{ended}/{len(asked)}: {summary}")
                said = summary
            if any(stage in _OPEN for stage in stages.values()):
                await asyncio.sleep(max(POLL, time.monotonic() - began))
    if unfinished := [workload for workload in asked if stages[workload.uid] != Outcome.COMPLETED]:
        for workload in unfinished:
            note(f"{session.name(workload)}: {stages[workload.uid]}")
        raise Trouble(f"{len(unfinished)} of {count(len(asked), 'restart')} did not complete; ticker explain says why")
