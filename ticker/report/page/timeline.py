"""The status page's plan: its lanes, the workloads of the lane that is open, and what is to happen by time."""

from collections import Counter
from collections.abc import Hashable, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ticker.core.engine.snapshots import Snapshot, Tracked
from ticker.core.policy.keys import Policy
from ticker.core.values.durations import DAY, HOUR, MINUTE, WEEK
from ticker.core.values.reasons import tone
from ticker.core.views.lanes import Group, alone, by_name, calendar_of, groups, lay_out
from ticker.core.views.plan import Plan, Planned, plan
from ticker.core.views.status import identify, row_of
from ticker.report.page.data import Json, View, paged, text
from ticker.report.page.search import find, matches

SPANS = {"1m": MINUTE, "10m": 10 * MINUTE, "1h": HOUR, "6h": 6 * HOUR, "24h": DAY, "7d": WEEK, "30d": 30 * DAY}
COLUMNS = 168
MOST_PLANNED = 15_000
MEMBERS_A_PAGE, COMING_A_PAGE = 15, 10


class Asked(Struct, frozen=True):
    """Which plan, and which part of it."""

    words: tuple[str, ...] = ()
    workload: str = ""
    """If set, the plan is of this workload alone."""
    span: float | None = None
    """None for one that suits the schedules."""
    lane: str = ""
    """The id of the lane that is open."""
    members: int = 1
    coming: int = 1
    """`members` and `coming` are page numbers."""


def timeline(view: View, now: float, asked: Asked) -> Json:
    """The timeline ends early if the plan reaches MOST_PLANNED entries."""
    snapshot = view.snapshot
    wanted = _wanted(snapshot, now, asked)
    span = asked.span or _fitting_span(wanted, now)
    result = plan(_with_neighbours(snapshot, wanted), now, now + span, most=MOST_PLANNED)
    policies = {each.workload.uid: each.policy for each in wanted}
    lists = {"restart": result.restarts, "missed": result.missed, "skipped": result.skipped}
    coming = [(what, each) for what, found in lists.items() for each in found if each.workload.uid in policies]
    coming.sort(key=lambda pair: pair[1].time)
    totals = Counter(what for what, _ in coming)

    def listed(pairs: Sequence[tuple[str, Planned]]) -> list[Json]:
        return [each.to_json() | {"what": what, "wave": policies[each.workload.uid].wave} for what, each in pairs]

    return {
        "start": now,
        "end": result.end,
        "cut": result.end < now + span,
        "restarts": totals["restart"],
        "missed": totals["missed"],
        "skipped": totals["skipped"],
        "lanes": _lanes(snapshot, groups(wanted, result, _alike), result, now, asked),
        "coming": paged(coming, asked.coming, COMING_A_PAGE, listed),
    }


def _wanted(snapshot: Snapshot, now: float, asked: Asked) -> list[Tracked]:
    if asked.workload:
        return [found] if (found := find(snapshot, asked.workload)) else []
    if asked.words:
        return [each for each in snapshot.tracked if matches(row_of(snapshot, each, now), asked.words)]
    return snapshot.tracked


def _with_neighbours(snapshot: Snapshot, wanted: list[Tracked]) -> Snapshot:
    """Adds the workloads that can delay the wanted ones: the waves and canaries in the same namespaces."""
    if wanted is snapshot.tracked:
        return snapshot
    uids, namespaces = {each.workload.uid for each in wanted}, {each.workload.namespace for each in wanted}

    def counts(each: Tracked) -> bool:
        ordered = each.policy.wave is not None or bool(each.policy.restart_on)
        return each.workload.uid in uids or (ordered and each.workload.namespace in namespaces)

    return replace(snapshot, tracked=list(filter(counts, snapshot.tracked)))


def _alike(policy: Policy) -> Hashable:
    """The key that groups workloads into a lane. It has all that the label says, so the label is true of each."""
    return calendar_of(policy), policy.wave, bool(policy.restart_on)


def _lanes(snapshot: Snapshot, found: list[Group], result: Plan, now: float, asked: Asked) -> list[Json]:
    seen = Counter[str]()

    def members(page: Sequence[Tracked]) -> list[Json]:
        return _lanes(snapshot, [alone(each) for each in page], result, now, asked)

    def about(group: Group) -> Json:
        if group.named:
            row = row_of(snapshot, group.members[0], now)
            hold = {"reason": row.reason, "tone": tone(row.reason)} if row.held else None
            return {"workload": identify(row.workload), "hold": hold}
        # Lanes that differ only by their freezes have one label.
        seen[group.label] += 1
        key = f"{group.label} {seen[group.label]}"
        if key != asked.lane:
            return {"id": key}
        return {"id": key, "members": paged(sorted(group.members, key=by_name), asked.members, MEMBERS_A_PAGE, members)}

    return [
        msgspec.structs.asdict(lane) | {"label": text(lane.label)} | about(group)
        for group, lane in zip(found, lay_out(found, result, now, result.end, COLUMNS), strict=True)
    ]


def _fitting_span(wanted: list[Tracked], now: float) -> float:
    """The shortest span that shows the median schedule three times, so that one odd workload does not set it."""
    periods = sorted(_period(each.policy, now) for each in wanted if each.policy.scheduled)
    least = 3 * periods[len(periods) // 2] if periods else DAY
    return next((span for span in SPANS.values() if span >= least), max(SPANS.values()))


def _period(policy: Policy, now: float) -> float:
    period = policy.interval
    if policy.cron:
        first = policy.cron.next_after(now, policy.timezone)
        period = max(first - now, policy.cron.next_after(first, policy.timezone) - first)
    # A short interval inside windows would give an empty timeline for as long as they are closed.
    return max(period, policy.windows.next_open(now, policy.timezone) - now)
