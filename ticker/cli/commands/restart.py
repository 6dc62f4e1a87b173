"""`ticker restart`: it only asks. The controller restarts, through the same caps and gates as on a schedule."""

import asyncio
import time
from typing import Any

import click
from msgspec import Struct
from msgspec.structs import replace

from ticker.cli.cluster.pods import oldest_pods
from ticker.cli.cluster.session import Session, connect, short_name
from ticker.cli.flags import Where, parse_past
from ticker.cli.output.terminal import note, print_json, say
from ticker.cli.patching import BY_FLIPPER, BY_STATUS, patch_all
from ticker.cli.progress import Tracker, report_holds
from ticker.core.objects.requests import LONGEST_NAME, LONGEST_REASON, Details, is_open
from ticker.core.objects.workload import Workload
from ticker.core.values import names
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_exact, format_instant
from ticker.core.values.text import count
from ticker.core.views.status import identify
from ticker.kube.discovery import who_am_i
from ticker.kube.errors import Trouble

_LEFT_OUT = "left out"


class Order(Struct, frozen=True):
    """The command's own flags."""

    everything: bool
    reason: str | None
    older_than: str | None
    dry_run: bool
    wait: bool
    timeout: float | None
    cancel: bool
    ignore_windows: bool
    output: str


def main(where: Where, **flags: Any) -> None:
    order = Order(**flags)
    if order.cancel and (order.wait or order.ignore_windows or order.dry_run or order.reason or order.older_than):
        raise click.UsageError("--cancel takes none of --wait, --ignore-windows, --dry-run, --reason and --older-than")
    if order.everything and (where.targets or where.selector):
        raise click.UsageError("--all takes no names and no -l")
    if order.dry_run and order.wait:
        raise click.UsageError("a dry run has nothing to --wait for")
    if len(order.reason or "") > LONGEST_REASON:
        raise click.UsageError(f"--reason may have {LONGEST_REASON} characters")
    connect(where, _cancel if order.cancel else lambda session: _run(session, order), writes=not order.dry_run)


async def _run(session: Session, order: Order) -> None:
    matched = await _matches(session)
    cutoff = NEVER
    if order.older_than is not None:
        cutoff = parse_past("--older-than", order.older_than, session.resolver.settings.config.context.zone)
        oldest, checked = await oldest_pods(session, matched), len(matched)
        matched = [workload for workload in matched if oldest.get(workload.uid, NEVER) < cutoff]
        note(f"{len(matched):,} of {count(checked, 'workload')} have a pod from before {format_instant(cutoff)}.")
    left_out = {workload.uid: why for workload in matched if (why := _why_not(session, workload))}
    if left_out and session.where.targets:
        first = next(workload for workload in matched if workload.uid in left_out)
        raise Trouble(f"{short_name(first)} {left_out[first.uid]}")
    workloads = [workload for workload in matched if workload.uid not in left_out]
    session.warn_unattended(workloads)
    request = format_exact(time.time() - 0.001)
    tracker = Tracker(
        session, {w.uid: _under_way(w, cutoff, order) or request for w in workloads}, order.output == "json"
    )
    try:
        await _request(session, order, workloads, request, tracker)
    finally:
        for workload in (workload for workload in matched if workload.uid in left_out):
            note(f"{session.name(workload)} is left out: it {left_out[workload.uid]}")
        if order.output == "json":
            stages = tracker.stages | dict.fromkeys(left_out, _LEFT_OUT)
            messages = tracker.messages | {uid: f"It {why}." for uid, why in left_out.items()}
            print_json([identify(w) | {"outcome": stages[w.uid], "message": messages.get(w.uid, "")} for w in matched])
    if left_out:
        raise Trouble(f"{len(left_out):,} of {count(len(matched), 'workload')} cannot be restarted by ticker")


async def _matches(session: Session) -> list[Workload]:
    """The selected workloads, also those that ticker cannot restart: a drill must not pass over them in silence."""
    found = await session.select(opted_in=None, every_kind=True)
    if not (found := [workload for workload in found if workload.kind.inspect or session.where.targets]):
        matching = f" has {session.where.selector}" if session.where.selector else ""
        raise Trouble(f"no workload {session.place}{matching}")
    return found


def _why_not(session: Session, workload: Workload) -> str:
    if workload.kind.inspect is None:
        return f"cannot be restarted: a {workload.kind.name} is only resynced"
    if not session.opted_in(workload):
        return f"has not opted in; label it {session.opt_in} first"
    if (why := session.unattended(workload)) and (workload.record is None or session.leaders.alive):
        return f"would not be restarted: {'ticker has never seen it, and ' if workload.record is None else ''}{why}"
    return ""


def _under_way(workload: Workload, cutoff: float, order: Order) -> str:
    """With --older-than, an earlier run's request that is still being served. A new one would restart it twice."""
    record = workload.record
    if cutoff == NEVER or record is None:
        return ""
    if is_open(workload, record):
        waits = workload.request <= format_exact(time.time()) and not order.ignore_windows
        return workload.request if waits else ""
    return format_exact(record.restart.began) if record.restart.under_way and record.restart.began >= cutoff else ""


async def _request(session: Session, order: Order, workloads: list[Workload], request: str, tracker: Tracker) -> None:
    new = [workload for workload in workloads if tracker.requests[workload.uid] == request]
    quiet = order.wait or order.output == "json"
    annotations = {names.REQUEST: request, names.IGNORE_WINDOWS: request if order.ignore_windows else None}
    tracker.stages |= dict.fromkeys((workload.uid for workload in new), "not requested")
    for workload in () if quiet else workloads:
        if tracker.requests[workload.uid] != request:
            say(f"{session.name(workload)} is being restarted already")
        elif order.dry_run:
            say(f"{session.name(workload)} restart requested (dry run)")
    if order.dry_run:
        tracker.stages |= dict.fromkeys(tracker.stages, "dry run")
        await report_holds(tracker, [_as_requested(workload, annotations) for workload in workloads])
        return
    details = Details(request, (await who_am_i(session.api))[:LONGEST_NAME], order.reason or "")
    patch = {"annotations": annotations | {names.REQUEST_DETAILS: details.encoded()}}
    otherwise = f"{BY_STATUS}, and a Flipper can set a schedule"
    done = "" if quiet else "restart requested"
    await patch_all(session, new, lambda _: patch, done, otherwise, tracker.note_requested, in_waves=True)
    if not order.wait:
        await report_holds(tracker, None)
        return
    try:
        await tracker.wait(workloads, time.monotonic() + (order.timeout or NEVER))
    except asyncio.CancelledError:
        note("The requests stand. To withdraw them, run the command with --cancel in place of --wait.")
        raise


def _as_requested(workload: Workload, annotations: dict[str, str | None]) -> Workload:
    settings = tuple(
        (key, value) for key, value in (dict(workload.settings) | annotations).items() if value is not None
    )
    return replace(workload, request=annotations[names.REQUEST] or "", settings=settings)


async def _cancel(session: Session) -> None:
    workloads = await session.select(opted_in=None, every_kind=True, settings=False)
    pending = [w for w in workloads if is_open(w, w.record)]
    withdrawn = {"annotations": dict.fromkeys((names.REQUEST, names.IGNORE_WINDOWS, names.REQUEST_DETAILS))}
    await patch_all(session, pending, lambda _: withdrawn, "request withdrawn", f"{BY_STATUS}, and {BY_FLIPPER}")
    rolling = sum(w.record is not None and w.record.restart.under_way for w in workloads)
    say(f"Withdrew {count(len(pending), 'request')}; {count(rolling, 'rollout')} had started and will finish.")
