"""`ticker plan`."""

import time
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, tzinfo
from pathlib import Path

from ticker.cli.cluster.session import Session, connect, short_name
from ticker.cli.cluster.snapshots import load_snapshots
from ticker.cli.flags import Where, parse_time
from ticker.cli.linter.workloads import load_manifests
from ticker.cli.output import timeline
from ticker.cli.output.terminal import is_terminal, print_json, print_lines, say, table, warn
from ticker.core.engine.snapshots import Snapshot
from ticker.core.objects.workload import Workload
from ticker.core.policy.settings import Settings
from ticker.core.values.durations import format_duration
from ticker.core.values.instants import format_instant
from ticker.core.values.text import count, printable, some_of
from ticker.core.views.lanes import lanes
from ticker.core.views.plan import Plan, Planned
from ticker.core.views.plan import plan as simulate
from ticker.core.views.status import snapshots

LISTED = 15


def main(
    where: Where, files: Sequence[Path], start: str | None, duration: float, rollout_time: float, output: str
) -> None:
    async def from_cluster(session: Session) -> tuple[Settings, list[Workload], list[Snapshot]]:
        workloads, settings = await session.select(), session.settings()
        session.warn_unattended(workloads)
        if session.namespace and (session.as_team or any(note.shared for note in session.leaders.alive)):
            session.warn("this plan leaves out the load of other namespaces, whose restarts can delay these")
        return settings, workloads, await load_snapshots(session, settings, workloads, ahead=True)

    if files:
        settings, workloads = load_manifests(where, files)
        begin = first = _start(start, settings) or float(int(time.time()))
        loaded = list(snapshots(settings, workloads, (), begin).values())
    else:
        settings, workloads, loaded = connect(where, from_cluster)
        # The clocks in the cluster run from now, whichever stretch is asked about.
        first = time.time()
        begin = _start(start, settings) or first
    end = begin + duration
    result = _merge([simulate(snapshot, first, end, rollout_time) for snapshot in loaded], workloads, begin, end)
    if result.end < end:
        warn(f"the plan is too long, and stops at {format_instant(result.end)}; shorten --for")
    if output == "json":
        print_json([planned.to_json() for planned in result.restarts])
        for line in _troubles(result):
            warn(line)
        return

    zone = settings.config.context.zone
    say(
        f"{count(len(result.restarts), 'restart')} of {count(len(workloads), 'workload')} "
        f"in the {format_duration(duration)} from {_local(begin, zone)} ({zone})."
    )
    wanted = {workload.uid for workload in workloads}
    members = [each for snapshot in loaded for each in snapshot.tracked if each.workload.uid in wanted]
    if drawn := lanes(members, result, begin, end, timeline.columns_that_fit()):
        print_lines(["", *timeline.draw(drawn, begin, end, zone)])
    if result.restarts:
        rows = [(_local(p.time, zone), p.workload.namespace, short_name(p.workload)) for p in result.restarts[:LISTED]]
        print_lines(["", *table([f"TIME ({zone})", "NAMESPACE", "NAME"], rows)])
        if len(result.restarts) > LISTED:
            say(f"and {len(result.restarts) - LISTED:,} more; -o json lists them all")
    if troubles := _troubles(result):
        print_lines(["", *map(printable, troubles)])


def _start(text: str | None, settings: Settings) -> float | None:
    return None if text in (None, "now") else parse_time("--from", text or "", settings.config.context.zone)


def _merge(plans: list[Plan], workloads: list[Workload], begin: float, end: float) -> Plan:
    """The shards' plans as one, cut down to what was asked about."""
    uids = {workload.uid for workload in workloads}

    def kept(lists: list[list[Planned]]) -> list[Planned]:
        found = (p for planned in lists for p in planned if p.time >= begin and p.workload.uid in uids)
        return sorted(found, key=lambda planned: planned.time)

    return Plan(
        min((one.end for one in plans), default=end),
        kept([one.restarts for one in plans]),
        kept([one.missed for one in plans]),
        kept([one.pushed for one in plans]),
        kept([one.skipped for one in plans]),
        {uid: held for one in plans for uid, held in one.held.items() if uid in uids},
    )


def _troubles(result: Plan) -> list[str]:
    lines = []
    for label, found in (
        ("Missed: {} past startingDeadline", result.missed),
        ("Skipped: at least {} in a freeze, outside the windows, or as asked", result.skipped),
        ("Pushed back: {} still waiting for a slot when a window closes or a freeze begins", result.pushed),
    ):
        if found:
            names = list(dict.fromkeys(f"{p.workload.namespace}/{p.workload.name}" for p in found))
            what = label.format(count(len(found), "restart"))
            lines.append(f"{what}, first at {format_instant(found[0].time)}: {some_of(names)}")
    most = LISTED if is_terminal() else len(result.held)
    held = sorted(result.held.values(), key=lambda pair: (pair[0].namespace, pair[0].name))
    lines += [f"Held: {w.namespace}/{w.name}: {d.reason}: {d.hold and d.hold.message}" for w, d in held[:most]]
    if rest := Counter(decision.reason for _, decision in held[most:]):
        lines.append("Held: also " + ", ".join(f"{number:,} {reason}" for reason, number in rest.most_common()))
    return lines


def _local(instant: float, zone: tzinfo) -> str:
    return f"{datetime.fromtimestamp(instant, zone):%a %Y-%m-%d %H:%M:%S}"
