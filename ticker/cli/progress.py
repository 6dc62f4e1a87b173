"""How requested restarts are getting on, and what holds those that wait."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column

from ticker.cli.cluster.session import Session
from ticker.cli.cluster.snapshots import load_rows
from ticker.cli.output.terminal import is_terminal, note, say
from ticker.core.objects.requests import is_open
from ticker.core.objects.restart import REPAIR, Outcome
from ticker.core.objects.workload import Workload
from ticker.core.values.instants import parse_instant
from ticker.core.values.reasons import Reason, tone
from ticker.core.values.text import Invalid, count, printable, some_of
from ticker.kube.errors import ApiError, NoSettings, Trouble

POLL = 0.5
MOST_NAMED = 20
_WAITING, _WITHDRAWN = "waiting", "withdrawn"
_OPEN = (_WAITING, Outcome.ROLLING)


class Tracker:
    """The stage of each request, by the workload's uid."""

    def __init__(self, session: Session, requests: dict[str, str], quiet: bool) -> None:
        """With `quiet`, standard output is left alone."""
        self.session, self.requests, self._quiet = session, requests, quiet
        self.stages: dict[str, str] = dict.fromkeys(requests, _WAITING)
        self.messages: dict[str, str] = {}
        self._told: set[tuple[str, str]] = set()

    def note_requested(self, workload: Workload) -> None:
        self.stages[workload.uid] = _WAITING

    async def refresh(self) -> list[Workload]:
        """Updates the stage of each request. Returns the workloads that something may be holding."""
        found = await self.session.select(every_kind=True)
        current = {workload.uid: workload for workload in found if workload.uid in self.stages}
        for uid in [uid for uid, stage in self.stages.items() if stage in _OPEN]:
            self.stages[uid] = stage = _stage(workload := current.get(uid), self.requests[uid])
            self.messages[uid] = (
                workload.record.restart.cause if workload and workload.record and stage == Outcome.FAILED else ""
            )
        return [
            w for w in current.values() if self.stages[w.uid] == _WAITING or (w.record and w.record.restart.stopped)
        ]

    async def tell_holds(self, workloads: Sequence[Workload], tell: Callable[[str], None]) -> dict[str, str]:
        """Prints each hold once, however many workloads share it. Returns the reasons by uid."""
        shared: dict[tuple[str, str], list[str]] = {}
        reasons = {}
        for workload, reason, message, queues in await _holds(self.session, workloads):
            reasons[workload.uid], self.messages[workload.uid] = reason, message
            if tone(reason) in ("held", "bad") and not queues:
                shared.setdefault((reason, message), []).append(self.session.name(workload))
        untold = [hold for hold in shared if hold not in self._told]
        for reason, message in untold[: max(0, MOST_NAMED - len(self._told))]:
            names = shared[reason, message]
            hint = " To skip the windows, add --ignore-windows." if reason == Reason.OUTSIDE_WINDOW else ""
            tell(printable(f"{some_of(names)} {'waits' if len(names) == 1 else 'wait'} ({reason}). {message}{hint}"))
        if len(self._told) <= MOST_NAMED < len(self._told) + len(untold):
            tell("More are held; ticker status lists them all.")
        self._told.update(untold)
        return reasons

    async def wait(self, asked: Sequence[Workload], deadline: float) -> None:
        live, said = is_terminal() and not self._quiet, ""
        with _progress(live=live) as progress:
            tell = partial(progress.console.print, markup=False, highlight=False, emoji=False) if live else note
            bar = progress.add_task("", total=len(asked))
            while any(stage in _OPEN for stage in self.stages.values()):
                began = time.monotonic()
                if began > deadline:
                    raise Trouble(f"timed out; the requests stand until they are withdrawn with --cancel ({said})")
                try:
                    reasons = await self.tell_holds(await self.refresh(), tell)
                except ApiError as error:
                    self.session.warn(str(error))
                else:
                    tally = Counter((self.stages | reasons).values())
                    ended = sum(stage not in _OPEN for stage in self.stages.values())
                    summary = ", ".join(f"{number} {name}" for name, number in sorted(tally.items()))
                    progress.update(bar, completed=ended, description=summary)
                    if summary != said and not live:
                        (note if self._quiet else say)(f"{ended}/{len(asked)}: {summary}")
                    said = summary
                if any(stage in _OPEN for stage in self.stages.values()):
                    await asyncio.sleep(max(POLL, time.monotonic() - began))
        if unfinished := [workload for workload in asked if self.stages[workload.uid] != Outcome.COMPLETED]:
            for workload in unfinished:
                note(f"{self.session.name(workload)}: {self.stages[workload.uid]}")
            raise Trouble(
                f"{len(unfinished)} of {count(len(asked), 'restart')} did not complete; ticker explain says why"
            )


async def _holds(session: Session, workloads: Sequence[Workload]) -> list[tuple[Workload, str, str, bool]]:
    """Each workload with its reason, its message, and whether it only waits for another restart."""
    try:
        rows = await load_rows(session, workloads, neighbours=True) if workloads else []
    except NoSettings:
        return []
    # Leave out passing holds: the request itself is an edit that the workload's controller takes a moment to see.
    real = (row for row in rows if not (row.decision.hold and row.decision.hold.passing))
    return [
        (row.workload, row.reason, row.message, row.decision.hold is None or row.decision.hold.queues) for row in real
    ]


async def report_holds(tracker: Tracker, workloads: Sequence[Workload] | None) -> None:
    """Prints what holds `workloads`, or with None the requested ones. A failure is only a warning."""
    try:
        await tracker.tell_holds(await tracker.refresh() if workloads is None else workloads, note)
    except Trouble as error:
        tracker.session.warn(f"cannot tell whether anything holds the restart: {error}")


def _stage(workload: Workload | None, request: str) -> str:
    record = workload.record if workload else None
    still_open = workload is not None and workload.request == request and is_open(workload, record)
    try:
        if record and record.restart.began >= parse_instant(request) and (outcome := record.restart.outcome):
            # After a repair, the pods that were ready are still to be restarted.
            goes_on = still_open and record.restart.method == REPAIR and not record.restart.unfinished
            return _WAITING if goes_on else outcome
    except Invalid:
        pass  # A request that somebody wrote by hand and that is no time. The workload is held for it.
    return _WAITING if still_open else _WITHDRAWN


def _progress(*, live: bool) -> Progress:
    summary = TextColumn("{task.description}", markup=False, table_column=Column(ratio=1, overflow="fold"))
    columns = (BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), summary)
    return Progress(*columns, console=Console(quiet=not live), disable=not live, expand=True)
