"""A plan laid out in lanes and columns, for the terminal and the status page alike."""

from collections.abc import Callable, Hashable, Iterable

from msgspec import Struct

from ticker.core.engine.snapshots import Tracked
from ticker.core.policy.keys import Policy
from ticker.core.views.plan import Plan
from ticker.core.views.status import schedule_text

MOST_LANES = 30


class Lane(Struct):
    """One row of the timeline: a workload, or those that share a schedule."""

    label: str
    workloads: int
    restarts: list[int]
    """A count for each column."""
    missed: list[int]
    skipped: list[int]
    windows: list[tuple[float, float]]
    freezes: list[tuple[float, float]]


class Group(Struct):
    """The workloads of one lane."""

    label: str
    members: list[Tracked]
    policy: Policy
    """The policy whose windows and freezes are drawn."""
    named: bool = False
    """The label is a workload's name, not a schedule."""


def lanes(members: Iterable[Tracked], plan: Plan, start: float, end: float, columns: int) -> list[Lane]:
    return lay_out(groups(members, plan), plan, start, end, columns)


def calendar_of(policy: Policy) -> Hashable:
    return policy.interval, policy.cron, policy.method, policy.windows.spans, policy.timezone, policy.freezes


def groups(members: Iterable[Tracked], plan: Plan, alike: Callable[[Policy], Hashable] = calendar_of) -> list[Group]:
    """A group for each workload while they are few, else for each schedule, with the rarest in one last group."""
    busy = {planned.workload.uid for planned in (*plan.restarts, *plan.missed)}
    shown = [t for t in members if t.workload.uid in busy or (t.policy.scheduled and t.workload.kind.inspect)]
    if len(shown) <= MOST_LANES:
        return [alone(each) for each in sorted(shown, key=by_name)]
    found: dict[Hashable, list[Tracked]] = {}
    for each in shown:
        found.setdefault(alike(each.policy), []).append(each)
    ordered = sorted(found.values(), key=lambda group: (-len(group), by_name(group[0])))
    result = [Group(_label(group[0].policy), group, group[0].policy) for group in ordered[:MOST_LANES]]
    rest = [each for group in ordered[MOST_LANES:] for each in group]
    return [*result, Group("others", rest, Policy())] if rest else result


def alone(tracked: Tracked) -> Group:
    return Group("/".join(by_name(tracked)), [tracked], tracked.policy, named=True)


def by_name(tracked: Tracked) -> tuple[str, str]:
    return tracked.workload.namespace, tracked.workload.name


def lay_out(drawn: Iterable[Group], plan: Plan, start: float, end: float, columns: int) -> list[Lane]:
    result: list[Lane] = []
    lane_of: dict[str, Lane] = {}
    for group in drawn:
        policy = group.policy
        freezes = [
            (max(f.start, start), min(f.until, end)) for f in policy.freezes if f.start < end and f.until > start
        ]
        windows = policy.windows.between(start, end, policy.timezone)
        lane = Lane(group.label, len(group.members), [0] * columns, [0] * columns, [0] * columns, windows, freezes)
        result.append(lane)
        lane_of.update({each.workload.uid: lane for each in group.members})
    for what in ("restarts", "missed", "skipped"):
        for planned in getattr(plan, what):
            if start <= planned.time < end and (own := lane_of.get(planned.workload.uid)):
                getattr(own, what)[int((planned.time - start) / (end - start) * columns)] += 1
    return result


def _label(policy: Policy) -> str:
    zone = f" {policy.timezone}" if policy.cron or policy.windows.spans else ""
    windows = f", {policy.windows}" if policy.windows.spans else ""
    return (schedule_text(policy, resyncs=False) or "requests") + windows + zone
