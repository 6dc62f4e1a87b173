"""`ticker status`."""

import asyncio
import itertools
import sys
import time
from collections.abc import Mapping

import click
from msgspec import Struct

from ticker.cli.cluster.leaders import find_leaders
from ticker.cli.cluster.pods import oldest_pods
from ticker.cli.cluster.session import Session, short_name
from ticker.cli.cluster.snapshots import load_rows
from ticker.cli.output.terminal import is_terminal, note, print_json, print_lines, relative, size, table
from ticker.core.objects.restart import Outcome
from ticker.core.objects.workload import Workload
from ticker.core.values.durations import NEVER, format_duration, format_roughly
from ticker.core.values.reasons import Happening, Reason, tone
from ticker.core.values.text import count, some_of
from ticker.core.views.status import Row, identify, instant_or_none, schedule_text
from ticker.kube.errors import ApiError, Trouble

REFRESH = 2.0
MOST_WARNINGS = 5


class Question(Struct, frozen=True):
    """What the flags ask for, beyond the usual rows."""

    older_than: float | None = None
    pod_age: bool = False
    unmanaged: bool = False


class Listing(Struct):
    """The answer to a Question."""

    workloads: list[Workload]
    rows: dict[str, Row]
    """By uid. A workload that has not opted in has no row."""
    selected: int
    """How many workloads were selected, before --older-than narrowed them down."""
    oldest: Mapping[str, float] | None = None


async def main(
    session: Session, watch: bool, older_than: float | None, pod_age: bool, unmanaged: bool, output: str
) -> int:
    question = Question(older_than, pod_age or bool(older_than), unmanaged)
    printed: dict[str, object] = {}
    while watch:
        began = time.monotonic()
        try:
            session.leaders = await find_leaders(session.api, session.home)
            printed = _update(session, await load_listing(session, question), printed, output)
        except ApiError as error:
            if not printed:
                raise
            note(f"warning: {error}")
        # Each round lists everything, so a large cluster is asked less often.
        await asyncio.sleep(max(REFRESH, 4 * (time.monotonic() - began)))
    listing = await load_listing(session, question)
    if older_than and not unmanaged and not listing.selected:
        raise Trouble(f"nothing was checked: {session.nothing_selected()}")  # A typo must not pass an audit.
    if output == "json":
        print_json([_json(listing, workload) for workload in listing.workloads])
    elif listing.workloads:
        print_lines(draw(session, listing))
    else:
        note(_why_empty(session, listing, question))
    return int(bool(older_than and listing.workloads))


def _why_empty(session: Session, listing: Listing, question: Question) -> str:
    if listing.selected and question.older_than:
        oldest = (
            f" The oldest is {format_roughly(time.time() - min(listing.oldest.values()))}." if listing.oldest else ""
        )
        limit = format_duration(question.older_than)
        return f"Checked {count(listing.selected, 'workload')}: none has a pod older than {limit}.{oldest}"
    if question.unmanaged:
        matching = f" with {session.where.selector}" if session.where.selector else ""
        return f"Every workload{matching} {session.place} has opted in."
    return f"N{session.nothing_selected()[1:]}."


def _update(session: Session, listing: Listing, printed: dict[str, object], output: str) -> dict[str, object]:
    """Redraw a terminal. Elsewhere print the rows that changed, as kubectl does."""
    rows = listing.rows
    state: dict[str, object] = {
        w.uid: (rows[w.uid].reason, rows[w.uid].last_restart) if w.uid in rows else None for w in listing.workloads
    }
    changed = [
        workload.uid not in printed or printed[workload.uid] != state[workload.uid] for workload in listing.workloads
    ]
    if output == "json":
        if any(changed) or not printed:
            print_json([_json(listing, w) for w, new in zip(listing.workloads, changed, strict=True) if new])
    elif is_terminal():
        click.clear()
        print_lines(draw(session, listing, size().lines - 1))
    elif any(changed) or not printed:
        lines = draw(session, listing)
        print_lines(line for line, new in zip(lines, [not printed, *changed], strict=True) if new)
    return {"": None, **state}


async def load_listing(session: Session, question: Question) -> Listing:
    # An old pod counts whether or not a controller watches its kind.
    workloads = await session.select(opted_in=not question.unmanaged, every_kind=question.pod_age)
    rows = [] if question.unmanaged else await load_rows(session, workloads)
    if not question.unmanaged:
        session.warn_unattended(row.workload for row in rows)
        warned: dict[str, list[str]] = {}
        for row in (row for row in rows if row.policy.ignored or row.unwatched):
            warned.setdefault(row.warning, []).append(session.name(row.workload))
        for warning, names in list(warned.items())[:MOST_WARNINGS]:
            session.warn(f"{some_of(names, 3)}: {warning}")
    listing = Listing(workloads, {row.workload.uid: row for row in rows}, len(workloads))
    if question.pod_age:
        listing.oldest = oldest = await oldest_pods(session, workloads)
        if question.older_than:
            listing.workloads = [w for w in workloads if oldest.get(w.uid, NEVER) < time.time() - question.older_than]
    return listing


def _json(listing: Listing, workload: Workload) -> dict[str, object]:
    row = listing.rows.get(workload.uid)
    unmanaged = {"reason": Reason.NOT_OPTED_IN, "lastRestart": None, "nextRestart": None}
    fields = row.to_json() if row else identify(workload) | unmanaged
    if listing.oldest is not None:
        fields["oldestPod"] = instant_or_none(listing.oldest.get(workload.uid, 0))
    return fields


def draw(session: Session, listing: Listing, most_lines: int = sys.maxsize) -> list[str]:
    """The table. In a narrow terminal it leaves out the schedules, and in a short one the workloads at rest."""
    now, workloads, oldest = time.time(), listing.workloads, listing.oldest or {}
    header = [
        "NAMESPACE",
        "NAME",
        "REASON",
        "SCHEDULE",
        "LAST RESTART",
        "NEXT RESTART",
        "SHARD",
        "OLDEST POD",
        "CHANGED",
    ]
    sharded = any(workload.shard for workload in workloads)
    changed = any(row.decision.record.owed.waiting for row in listing.rows.values())
    wanted = [session.namespace is None, *[True] * 5, sharded, listing.oldest is not None, changed]
    rows = []
    for workload in workloads:
        row = listing.rows.get(workload.uid)
        cells = [workload.namespace, short_name(workload), Reason.NOT_OPTED_IN, "-", "-", "-", "", "-", "-"]
        if row:
            upcoming = "overdue" if row.decision.overdue else relative(row.next_restart, now)
            unwatched = f" ({Happening.CHANGE_NOT_WATCHED})" if row.unwatched else ""
            schedule = schedule_text(row.policy, zone=True) + unwatched
            outcome = f" ({row.last_outcome})" if row.last_outcome in (Outcome.FAILED, Outcome.SUPERSEDED) else ""
            cells[2:6] = row.reason, schedule or "-", relative(row.last_restart, now) + outcome, upcoming
            cells[8] = row.decision.record.owed.waiting_names or "-"
        if sharded:
            cells[6] = (workload.shard or "-") + (" (no controller)" if session.unattended(workload) else "")
        if workload.uid in oldest:
            cells[7] = format_roughly(now - oldest[workload.uid])
        rows.append(cells)
    more = []
    if len(rows) >= most_lines:
        rows.sort(key=lambda cells: (tone(cells[2]) == "quiet", cells[2] == Reason.SCALED_TO_ZERO))
        rows = rows[: max(1, most_lines - 2)]
        more = [f"and {len(workloads) - len(rows):,} more"]

    def lay_out() -> list[str]:
        return table(list(itertools.compress(header, wanted)), (list(itertools.compress(r, wanted)) for r in rows))

    lines = lay_out()
    if max(len(click.unstyle(line)) for line in lines) > size().columns:
        wanted[3] = False
        lines = lay_out()
    return lines + more
