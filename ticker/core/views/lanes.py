"""A plan laid out in lanes and columns, for the terminal and the status page alike."""

from collections.abc import Hashable, Iterable

from msgspec import Struct

from ticker.core.engine.snapshots import Tracked
from ticker.core.objects.workload import Workload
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
    windows: list[tuple[float, float]]
    freezes: list[tuple[float, float]]


def lanes(members: Iterable[Tracked], plan: Plan, start: float, end: float, columns: int) -> list[Lane]:
    """A lane for each workload while they are few, else for each schedule, with the rarest in one last lane."""
    busy = {planned.workload.uid for planned in (*plan.restarts, *plan.missed)}
    shown = [(w, t.policy) for t in members if (w := t.workload).uid in busy or (t.policy.scheduled and w.kind.inspect)]
    groups: dict[Hashable, list[tuple[Workload, Policy]]] = {}
    few = len(shown) <= MOST_LANES
    for workload, policy in shown:
        calendar = (policy.interval, policy.cron, policy.method, policy.windows.spans, policy.timezone, policy.freezes)
        groups.setdefault(workload.uid if few else calendar, []).append((workload, policy))
    ordered = sorted(groups.values(), key=lambda group: (-len(group), group[0][0].namespace, group[0][0].name))
    rest = [member for group in ordered[MOST_LANES:] for member in group]

    result: list[Lane] = []
    lane_of: dict[str, Lane] = {}
    for group in [*ordered[:MOST_LANES], *([rest] if rest else [])]:
        workload, policy = group[0][0], Policy() if group is rest else group[0][1]
        label = f"{workload.namespace}/{workload.name}" if few else "others" if group is rest else _label(policy)
        freezes = [
            (max(f.start, start), min(f.until, end)) for f in policy.freezes if f.start < end and f.until > start
        ]
        windows = policy.windows.between(start, end, policy.timezone)
        result.append(Lane(label, len(group), [0] * columns, [0] * columns, windows, freezes))
        lane_of.update({workload.uid: result[-1] for workload, _ in group})
    for happenings, missed in ((plan.restarts, False), (plan.missed, True)):
        for planned in happenings:
            if start <= planned.time < end and (lane := lane_of.get(planned.workload.uid)):
                (lane.missed if missed else lane.restarts)[int((planned.time - start) / (end - start) * columns)] += 1
    return result


def _label(policy: Policy) -> str:
    zone = f" {policy.timezone}" if policy.cron or policy.windows.spans else ""
    windows = f", {policy.windows}" if policy.windows.spans else ""
    return (schedule_text(policy, resyncs=False) or "requests") + windows + zone
