"""What the status page shows: the answers of `status` and `plan`, filtered and cut down to what fits on a screen.

All of it runs off the event loop, and none of it keeps a row for each workload.
"""

from collections import Counter
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from ticker import __version__
from ticker.core.engine.snapshots import Snapshot
from ticker.core.policy.keys import Freeze, Policy
from ticker.core.policy.settings import Settings
from ticker.core.values.durations import DAY, HOUR, MINUTE, NEVER, WEEK, format_duration
from ticker.core.values.instants import format_instant
from ticker.core.values.reasons import NEEDS_A_PERSON, Reason, tone
from ticker.core.values.text import hide_urls, printable
from ticker.core.views.lanes import lanes
from ticker.core.views.plan import plan
from ticker.core.views.status import Row, instant_or_none, row_of, schedule_text, survey

Json = dict[str, object]

PAGE_SIZES = {"rolling": 5, "held": 10, "all": 50}
SPANS = {"1m": MINUTE, "10m": 10 * MINUTE, "1h": HOUR, "6h": 6 * HOUR, "24h": DAY, "7d": WEEK, "30d": 30 * DAY}
COLUMNS = 168
MOST_PLANNED = 15_000
MOST_LISTED = 20
LONGEST_TEXT = 2000


class View(Struct, frozen=True):
    """What the page shows of the controller at one instant."""

    snapshot: Snapshot
    settings: Settings
    config_source: str
    config_problem: str
    not_ready: str
    role: str
    shard: str


def status(view: View, now: float, words: tuple[str, ...], pages: Mapping[str, int]) -> Json:
    """`totals` counts every workload; `reasons` and `tables` count those that match. Pages count from 1."""
    snapshot = view.snapshot
    totals = Counter(dict.fromkeys([*PAGE_SIZES, "overdue"], 0))
    reasons = Counter[Reason]()
    members: dict[str, list[tuple[int, str, str, int]]] = {table: [] for table in PAGE_SIZES}
    upcoming = NEVER
    for index, row in enumerate(survey(snapshot, now)):
        table, matches = _table(row), _matches(row, words)
        totals["all"] += 1
        totals["overdue"] += row.decision.overdue
        if table:
            totals[table] += 1
        if table != "rolling":
            upcoming = min(upcoming, row.next_restart)
        if matches:
            reasons[row.reason] += 1
            members["all"].append((0, row.workload.namespace, row.workload.name, index))
            if table:
                members[table].append((_rank(row), row.workload.namespace, row.workload.name, index))

    tables = {}
    for table, size in PAGE_SIZES.items():
        found = sorted(members[table])
        page = max(1, min(pages.get(table, 1), -(-len(found) // size)))
        rows = [
            _row(row_of(snapshot, snapshot.tracked[key[-1]], now)) for key in found[(page - 1) * size : page * size]
        ]
        tables[table] = {"count": len(found), "page": page, "size": size, "rows": rows}
    return {
        "now": now,
        "controller": {
            "version": __version__,
            "role": view.role,
            "shard": view.shard,
            "notReady": _text(hide_urls(view.not_ready)),
            "inFlight": len(snapshot.slots.in_flight),
            "alert": _text(hide_urls(snapshot.around.alert)),
            "halted": sorted(snapshot.around.halted)[:MOST_LISTED],
            "allHalted": snapshot.around.all_halted,
        },
        "config": _config(view, now),
        "totals": totals,
        "nextRestart": instant_or_none(upcoming),
        "reasons": [{"reason": r, "count": count, "tone": tone(r)} for r, count in reasons.most_common()],
        "tables": tables,
    }


def timeline(view: View, now: float, words: tuple[str, ...], span: float | None) -> Json:
    """With no `span`, one that suits the schedules. It ends early where the plan reaches its greatest length."""
    snapshot = view.snapshot
    if words:
        # Rollouts take no time in this plan, so no workload waits for another and those left out change nothing.
        snapshot = replace(snapshot, tracked=[t for t in snapshot.tracked if _matches(row_of(snapshot, t, now), words)])
    span = span or _fitting_span(snapshot, now)
    result = plan(snapshot, now, now + span, most=MOST_PLANNED)
    drawn = lanes(snapshot.tracked, result, now, result.end, COLUMNS)
    return {
        "start": now,
        "end": result.end,
        "cut": result.end < now + span,
        "restarts": len(result.restarts),
        "missed": len(result.missed),
        "held": len(result.held),
        "lanes": drawn,
    }


def _fitting_span(snapshot: Snapshot, now: float) -> float:
    """The shortest that shows the middle workload's schedule three times, so that one odd workload does not set it."""
    periods = sorted(_period(each.policy, now) for each in snapshot.tracked if each.policy.scheduled)
    wanted = 3 * periods[len(periods) // 2] if periods else DAY
    return next((span for span in SPANS.values() if span >= wanted), max(SPANS.values()))


def _period(policy: Policy, now: float) -> float:
    period = policy.interval
    if policy.cron:
        first = policy.cron.next_after(now, policy.timezone)
        period = max(first - now, policy.cron.next_after(first, policy.timezone) - first)
    # A short interval inside windows would give an empty timeline for as long as they are closed.
    return max(period, policy.windows.next_open(now, policy.timezone) - now)


def _table(row: Row) -> str:
    if row.reason is Reason.ROLLOUT_IN_PROGRESS:
        return "rolling"
    return "held" if row.decision.hold or row.reason is Reason.WAITING_FOR_SLOT else ""


def _rank(row: Row) -> int:
    """Thousands that wait for a slot or a window must not bury the one that needs a person."""
    if row.reason in NEEDS_A_PERSON:
        return 0
    return 1 if row.decision.overdue else 3 if row.reason in (Reason.WAITING_FOR_SLOT, Reason.OUTSIDE_WINDOW) else 2


def _matches(row: Row, words: tuple[str, ...]) -> bool:
    """Each word is part of `namespace/name` or of the reason. `reason:due` is exact, since `due` is in `NotDue` too."""
    if not words:
        return True
    reasons = [row.reason.lower(), *["overdue"] * row.decision.overdue]
    text = " ".join([f"{row.workload.namespace}/{row.workload.name}".lower(), *reasons])
    return all(word[7:] in reasons if word.startswith("reason:") else word in text for word in words)


def _row(row: Row) -> Json:
    policy = row.policy
    return row.to_json() | {
        "message": _text(row.message),
        "tone": tone(row.reason),
        "schedule": schedule_text(policy),
        "windows": str(policy.windows) if policy.windows.spans else "",
        "timezone": str(policy.timezone) if policy.cron or policy.windows.spans else "",
        "replicas": row.workload.pods.replicas,
        "available": row.workload.pods.available,
    }


def _config(view: View, now: float) -> Json:
    """Named field by field: the URL of a webhook or of Prometheus is a password."""
    settings, config = view.settings, view.settings.config
    limits = config.limits
    freezes = sorted((freeze for freeze in config.freezes if freeze.until > now), key=lambda freeze: freeze.start)
    return {
        "source": _text(view.config_source),
        # Until a config has loaded the engine holds blank settings, whose digest would claim the defaults are in force.
        "digest": config.digest if settings != Settings() else None,
        "problem": _text(hide_urls(view.config_problem)),
        "timezone": str(config.context.zone),
        "rules": len(config.rules),
        "flippers": len(settings.flippers),
        "invalidFlippers": sum(bool(flipper.problem) for flipper in settings.flippers),
        "alerts": config.alerts is not None,
        "notifications": len(config.notifications),
        "limits": {
            "maxConcurrentRollouts": limits.max_concurrent_rollouts,
            "maxConcurrentRolloutsPerNamespace": limits.max_concurrent_rollouts_per_namespace,
            "maxFailedRollouts": limits.max_failed_rollouts,
            "rolloutTimeout": format_duration(limits.rollout_timeout),
            "writesPerSecond": limits.writes_per_second,
            "minInterval": format_duration(limits.min_interval),
        },
        "stop": _freeze(settings.stop) if settings.stop and settings.stop.until > now else None,
        "freezes": [_freeze(freeze) for freeze in freezes[:MOST_LISTED]],
        "moreFreezes": max(0, len(freezes) - MOST_LISTED),
    }


def _freeze(freeze: Freeze) -> Json:
    return {
        "from": format_instant(freeze.start),
        "until": instant_or_none(freeze.until),
        "reason": _text(freeze.reason),
    }


def _text(text: str) -> str:
    """A direction override in somebody's text would reorder the words around it."""
    return printable(text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "...")
