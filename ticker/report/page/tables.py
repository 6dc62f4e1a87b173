"""The status page's main answer: what `status` says, filtered and cut down to what fits on a screen."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ticker import __version__
from ticker.core.values.durations import NEVER
from ticker.core.values.reasons import NEEDS_A_PERSON, Reason, tone
from ticker.core.values.text import some_of
from ticker.core.views.status import Row, instant_or_none, row_of, survey
from ticker.report.page.config import shown_config
from ticker.report.page.data import MOST_LISTED, Json, View, paged, shown_row, text
from ticker.report.page.search import MARKS, is_named, marks_of, matches

PAGE_SIZES = {"rolling": 5, "held": 10, "all": 50}

_Place = tuple[int, str, str, int]
"""A row's rank, namespace and name, and its index in the snapshot."""


def status(view: View, now: float, words: tuple[str, ...], pages: Mapping[str, int]) -> Json:
    """`totals` counts every workload; `reasons` and `tables` count those that match."""
    snapshot = view.snapshot
    totals = Counter(dict.fromkeys([*PAGE_SIZES, "overdue"], 0))
    reasons = Counter[str]()
    members: dict[str, list[_Place]] = {table: [] for table in PAGE_SIZES}
    upcoming = NEVER
    for index, row in enumerate(survey(snapshot, now)):
        table, workload = _table(row), row.workload
        totals["all"] += 1
        totals["overdue"] += row.decision.overdue
        if table:
            totals[table] += 1
        if table != "rolling":
            upcoming = min(upcoming, row.next_restart)
        if matches(row, words):
            for reason in (row.reason, *marks_of(row)):
                reasons[reason] += 1
            members["all"].append(
                (bool(words) and not is_named(workload, words), workload.namespace, workload.name, index)
            )
            if table:
                members[table].append((_rank(row), workload.namespace, workload.name, index))

    def rows(places: Sequence[_Place]) -> list[Json]:
        return [shown_row(row_of(snapshot, snapshot.tracked[place[-1]], now)) for place in places]

    # The reasons have a fixed order, so that none moves from under the pointer as the counts change.
    tones: dict[str, str] = {**{reason: tone(reason) for reason in Reason}, **MARKS}
    return {
        "now": now,
        "controller": _controller(view),
        "config": shown_config(view, now),
        "totals": totals,
        "nextRestart": instant_or_none(upcoming),
        "reasons": [{"reason": r, "count": reasons[r], "tone": tones[r]} for r in tones if reasons[r]],
        "tables": {
            table: paged(sorted(members[table]), pages.get(table, 1), size, rows) for table, size in PAGE_SIZES.items()
        },
    }


def _controller(view: View) -> Json:
    around = view.snapshot.around
    return {
        "version": __version__,
        "role": view.role,
        "shard": view.shard,
        "notReady": text(view.not_ready),
        "inFlight": len(view.snapshot.slots.in_flight),
        "alert": text(around.alert),
        "alerted": text(some_of(sorted(around.alerts), MOST_LISTED)),
        "halted": sorted(around.halted)[:MOST_LISTED],
        "allHalted": around.all_halted,
    }


def _table(row: Row) -> str:
    return "held" if row.held else "rolling" if row.reason is Reason.ROLLOUT_IN_PROGRESS else ""


def _rank(row: Row) -> int:
    """Thousands that wait for a slot or a window must not bury the one that needs a person."""
    if row.reason in NEEDS_A_PERSON:
        return 0
    return 1 if row.decision.overdue else 3 if row.reason in (Reason.WAITING_FOR_SLOT, Reason.OUTSIDE_WINDOW) else 2
