"""`ticker restart`: it only asks. The controller restarts, through the same caps and gates as on a schedule."""

import asyncio
import time

import click

from ticker.cli.flags import Where
from ticker.cli.inputs.session import Session, connect, short_name
from ticker.cli.output.terminal import count, note, say
from ticker.cli.patching import BY_FLIPPER, BY_STATUS, patch_all
from ticker.cli.progress import report_holds, wait_for_outcomes
from ticker.core.decide.triggers.request import is_open
from ticker.core.objects.record import Outcome
from ticker.core.objects.workload import Workload
from ticker.core.values import names
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_exact
from ticker.kube.errors import Trouble


def main(where: Where, wait: bool, timeout: float | None, cancel: bool, ignore_windows: bool) -> None:
    if cancel and (wait or ignore_windows):
        raise click.UsageError("--cancel takes neither --wait nor --ignore-windows")
    connect(where, _cancel if cancel else lambda session: _request(session, wait, timeout, ignore_windows), writes=True)


async def _request(session: Session, wait: bool, timeout: float | None, ignore_windows: bool) -> None:
    workloads = _restartable(session, await session.select())
    request = format_exact(time.time() - 0.001)
    annotations = {names.REQUEST: request, names.IGNORE_WINDOWS: request if ignore_windows else None}
    otherwise = f"{BY_STATUS}, and a Flipper can set a schedule"
    done = "" if wait else "restart requested"
    await patch_all(session, workloads, lambda _: {"annotations": annotations}, done, otherwise)
    if wait:
        try:
            await wait_for_outcomes(session, workloads, request, time.monotonic() + (timeout or NEVER))
        except asyncio.CancelledError:
            note("The requests stand. To withdraw them, run the command with --cancel in place of --wait.")
            raise
    elif session.where.targets:
        await report_holds(session)


def _restartable(session: Session, workloads: list[Workload]) -> list[Workload]:
    if not session.where.targets:
        workloads = [workload for workload in workloads if workload.kind.inspect]
    if not workloads:
        raise Trouble(session.nothing_selected())
    for workload in workloads:
        name = short_name(workload)
        if workload.kind.inspect is None:
            raise Trouble(f"{name} cannot be restarted: a {workload.kind.name} is only resynced")
        if not session.opted_in(workload):
            raise Trouble(f"{name} has not opted in; label it {session.opt_in} first")
        if workload.record is None and (why := session.unattended(workload)):
            raise Trouble(f"ticker has never seen {name} and would ignore the request: {why}")
    session.warn_unattended(workloads)
    return workloads


async def _cancel(session: Session) -> None:
    workloads = await session.select()
    pending = [w for w in workloads if is_open(w, w.record)]
    withdrawn = {"annotations": {names.REQUEST: None, names.IGNORE_WINDOWS: None}}
    await patch_all(session, pending, lambda _: withdrawn, "request withdrawn", f"{BY_STATUS}, and {BY_FLIPPER}")
    rolling = sum(w.record is not None and w.record.outcome is Outcome.ROLLING for w in workloads)
    say(f"Withdrew {count(len(pending), 'request')}; {count(rolling, 'rollout')} had started and will finish.")
