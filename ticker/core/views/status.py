"""How every workload stands at one instant: the rows of `status`, `explain` and the status page."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from ticker.core.decide import timing
from ticker.core.decide.decision import Decision, decide, describe
from ticker.core.decide.gates import BY_DESIGN, GATES, Case, Surroundings, first_hold
from ticker.core.objects.record import Record
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import Policy
from ticker.core.policy.settings import Limits
from ticker.core.values.durations import NEVER, format_duration
from ticker.core.values.instants import format_instant
from ticker.core.values.reasons import Reason

_NO_END_IN_SIGHT = frozenset(Reason) - {
    Reason.DUE,
    Reason.NOT_DUE,
    Reason.SUSPENDED,
    Reason.FROZEN,
    Reason.OUTSIDE_WINDOW,
    Reason.WAITING_FOR_SLOT,
    Reason.ROLLOUT_IN_PROGRESS,
}


class Snapshot(Struct, frozen=True):
    """One controller's workloads, safe to read from another thread."""

    tracked: list[tuple[Workload, Policy, Record | None]]
    around: Surroundings
    in_flight: Counter[str]
    """By namespace."""


class Row(Struct, frozen=True, gc=False):
    workload: Workload
    policy: Policy
    around: Surroundings
    decision: Decision
    reason: Reason
    message: str
    last_restart: float
    """Zero if there was none."""
    next_restart: float

    def to_json(self) -> dict[str, object]:
        return {
            **identify(self.workload),
            "reason": self.reason,
            "lastRestart": instant_or_none(self.last_restart),
            "nextRestart": instant_or_none(self.next_restart),
            "message": self.message,
            "overdue": self.decision.overdue,
        }


def identify(workload: Workload) -> dict[str, object]:
    return {"kind": workload.kind.name, "namespace": workload.namespace, "name": workload.name}


def instant_or_none(instant: float) -> str | None:
    return None if instant in (0, NEVER) else format_instant(instant)


def schedule_text(policy: Policy, *, resyncs: bool = True) -> str:
    parts = [f"cron {policy.cron}"] if policy.cron else []
    parts += [f"every {format_duration(policy.interval)}"] if policy.interval != NEVER else []
    parts += (
        [f"resync {format_duration(policy.resync_interval)}"] if resyncs and policy.resync_interval != NEVER else []
    )
    return ", ".join(parts)


def waiting_message(limits: Limits) -> str:
    each = limits.max_concurrent_rollouts_per_namespace
    caps = f"{limits.max_concurrent_rollouts} at once" + (f", {each} in a namespace" if each else "")
    return f"As many restarts are rolling out as limits allows ({caps}). It starts in its turn as they end."


def would_hold(case: Case) -> list[str]:
    """For a restart that is not due yet: a line on the first hold that time alone would not end, if there is one."""
    holds = (hold for gate in GATES if (hold := gate(case)) and hold.until == NEVER and not hold.passing)
    return [f"Were it due now, it would be held by {hold.reason}. {hold.message}" for hold in holds][:1]


def survey(snapshot: Snapshot, now: float) -> Iterator[Row]:
    limits = snapshot.around.limits
    full = snapshot.in_flight.total() >= limits.max_concurrent_rollouts
    each = limits.max_concurrent_rollouts_per_namespace or NEVER
    for workload, policy, record in snapshot.tracked:
        decision = decide(workload, policy, record, snapshot.around, now)
        reason, message = decision.reason, describe(workload, policy, decision)
        if reason is Reason.DUE and (full or snapshot.in_flight[workload.namespace] >= each):
            reason, message = Reason.WAITING_FOR_SLOT, waiting_message(limits)
        case = Case(workload, policy, decision.record, snapshot.around, decision.due.trigger, now)
        stuck = reason in _NO_END_IN_SIGHT or (workload.pods.replicas and first_hold(BY_DESIGN, case))
        upcoming = NEVER if stuck else timing.next_restart(workload, policy, decision.record, now)
        yield Row(
            workload,
            policy,
            snapshot.around,
            decision,
            reason,
            message,
            _last_restart(workload, decision.record),
            upcoming,
        )


def _last_restart(workload: Workload, record: Record) -> float:
    """By ticker, or by `kubectl rollout restart`."""
    own = workload.stamp == format_instant(record.restarted)
    return record.restarted if own else max(record.restarted, workload.stamped_at())
