"""How every workload stands at one instant: the rows of `status`, `explain` and the status page."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from ticker.core.decide import skipping, triggers
from ticker.core.decide.case import Case
from ticker.core.decide.decision import Decision, decide
from ticker.core.decide.gates import BY_DESIGN_OF, GATES_OF, first_hold
from ticker.core.decide.triggers.change import describe_unwatched
from ticker.core.engine.engine import Engine
from ticker.core.engine.snapshots import Snapshot, Tracked
from ticker.core.objects import api_types, pod_types
from ticker.core.objects.record import Record
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import ROLLOUT, Policy
from ticker.core.policy.settings import Settings
from ticker.core.values.durations import NEVER, format_duration
from ticker.core.values.instants import format_instant
from ticker.core.values.reasons import Happening, Reason


class Row(Struct, frozen=True, gc=False):
    """How one workload stands."""

    workload: Workload
    policy: Policy
    decision: Decision
    reason: Reason
    waiting: str
    """Why it has no slot, if that is all that it lacks."""
    last_restart: float
    """Zero if there was none."""
    next_restart: float

    @property
    def message(self) -> str:
        decision, warning = self.decision, self.warning
        cause = f" It is due by {decision.due.trigger.describe(decision.case)}." if decision.record.changed else ""
        return (self.waiting + cause if self.waiting else decision.describe()) + (warning and f" {warning}")

    @property
    def warning(self) -> str:
        """What is wrong beside its reason."""
        text = describe_unwatched(self.decision.record) if self.policy.restart_on else ""
        return text and f"{Happening.CHANGE_NOT_WATCHED}: {text}"

    def to_json(self) -> dict[str, object]:
        return {
            **identify(self.workload),
            "reason": self.reason,
            "lastRestart": instant_or_none(self.last_restart),
            "nextRestart": instant_or_none(self.next_restart),
            "message": self.message,
            "overdue": self.decision.overdue,
            **({"changed": self.decision.record.changes} if self.decision.record.changed else {}),
        }


def identify(workload: Workload) -> dict[str, object]:
    return {"kind": workload.kind.name, "namespace": workload.namespace, "name": workload.name}


def instant_or_none(instant: float) -> str | None:
    return None if instant in (0, NEVER) else format_instant(instant)


def schedule_text(policy: Policy, *, resyncs: bool = True) -> str:
    parts = [f"cron {policy.cron}"] if policy.cron else []
    parts += [f"every {format_duration(policy.interval)}"] if policy.interval != NEVER else []
    parts += ["on change"] if policy.restart_on else []
    parts += [policy.method] if parts and policy.method != ROLLOUT else []
    parts += [f"wave {policy.wave}"] if policy.wave is not None else []
    parts += (
        [f"resync {format_duration(policy.resync_interval)}"] if resyncs and policy.resync_interval != NEVER else []
    )
    return ", ".join(parts)


def would_hold(case: Case) -> list[str]:
    """For a restart that is not due yet: a line on the first hold that time alone would not end, if there is one."""
    holds = (
        first_hold([gate], case) for gate in GATES_OF[case.method] if not (gate.standing or gate.passing or gate.queues)
    )
    lasting = (hold for hold in holds if hold and hold.until == NEVER)
    return [f"Were it due now, it would be held by {hold.gate.reason}. {hold.message}" for hold in lasting][:1]


def snapshots(
    settings: Settings,
    workloads: Iterable[Workload],
    limiting: Sequence[api_types.Budget | pod_types.Quota],
    now: float,
) -> dict[str, Snapshot]:
    """What a controller would make of these, by its own engine. By shard, since each has its own caps."""
    engines: defaultdict[str, Engine] = defaultdict(Engine)
    for workload in workloads:
        engines[workload.shard].observe(workload, now)
    for engine in engines.values():
        engine.retune(settings)
        for body in limiting:
            if isinstance(body, api_types.Budget):
                engine.set_budget(body)
            else:
                engine.set_quota(body)
        engine.advance(now)
    return {shard: engine.snapshot() for shard, engine in engines.items()}


def survey(snapshot: Snapshot, now: float) -> Iterator[Row]:
    return (row_of(snapshot, tracked, now) for tracked in snapshot.tracked)


def row_of(snapshot: Snapshot, tracked: Tracked, now: float) -> Row:
    workload, policy = tracked.workload, tracked.policy
    decision = decide(workload, policy, tracked.record, snapshot.around, now)
    reason, hold = decision.reason, decision.hold
    if waiting := reason is Reason.DUE and snapshot.slots.why_waiting(workload.namespace):
        reason = Reason.WAITING_FOR_SLOT
    stuck = (hold and not hold.gate.ends_by_itself) or (
        workload.pods.replicas and first_hold(BY_DESIGN_OF[decision.case.method], decision.case)
    )
    ahead = skipping.skipped(decision.case, skip) if (skip := skipping.to_skip(decision.case)) else decision.case
    last, upcoming = _last_restart(workload, decision.record), NEVER if stuck else triggers.next_restart(ahead)
    return Row(workload, policy, decision, reason, waiting or "", last, upcoming)


def _last_restart(workload: Workload, record: Record) -> float:
    """By ticker, or by `kubectl rollout restart`."""
    own = workload.stamp == format_instant(record.restarted)
    return record.restarted if own else max(record.restarted, workload.stamped_at())
