"""The coming restarts: the controller's own decision and agenda, run forward in simulated time.

Every rollout succeeds and takes the same time. Whatever else holds a workload now is taken to go on holding it.
It leaves out the engine's writes, retries and notices, which would make it several times slower. A property test
holds the two to the same restarts.
"""

from collections import deque

from msgspec import Struct
from msgspec.structs import replace

from ticker.core.decide import transitions, triggers
from ticker.core.decide.case import Case
from ticker.core.decide.decision import Decision, decide
from ticker.core.decide.methods import method_of
from ticker.core.decide.transitions import NO_RECORD
from ticker.core.engine.agenda import Agenda
from ticker.core.engine.snapshots import Snapshot, Tracked
from ticker.core.objects.record import FAILED, Record
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import Policy
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_instant
from ticker.core.values.reasons import Happening, Reason
from ticker.core.views.status import identify

MOST_SKIPS = 50


class Planned(Struct, frozen=True, gc=False):
    """Something that happens to a workload."""

    time: float
    workload: Workload

    def to_json(self) -> dict[str, object]:
        return {"time": format_instant(self.time), **identify(self.workload)}


class Plan(Struct):
    """What is to happen up to an instant."""

    end: float
    """Earlier than asked for if the plan reached its greatest length."""
    restarts: list[Planned] = []
    missed: list[Planned] = []
    """Cron times that lapse, at the time that they do."""
    pushed: list[Planned] = []
    """Restarts that are still waiting for a slot when their window closes or a freeze begins."""
    skipped: list[Planned] = []
    """Past MOST_SKIPS in a row, the rest of a freeze, a suspension or a closed window counts as one."""
    held: dict[str, tuple[Workload, Decision]] = {}
    """By uid: workloads held by something that time alone does not end."""


class _Item(Struct, gc=False):
    """A workload in the simulation."""

    workload: Workload
    policy: Policy
    record: Record | None
    decision: Decision | None = None
    wake: float = NEVER
    inputs: tuple[str, ...] = ()
    skips: int = 0
    """Since its last restart."""


def as_healthy(workload: Workload) -> Workload:
    pods = workload.pods
    healthy = replace(
        pods, available=pods.replicas, strays=0, observed=True, rolling=False, complete=True, stalled=False
    )
    return replace(workload, pods=healthy)


def _ends_well(tracked: Tracked) -> bool:
    """A rollout of it is under way, and has not failed."""
    pods, record = tracked.workload.pods, tracked.record or NO_RECORD
    return (pods.rolling or not pods.observed or record.in_flight) and not (pods.stalled or record.outcome in FAILED)


def plan(snapshot: Snapshot, start: float, end: float, rollout_time: float = 0.0, most: int = 1_000_000) -> Plan:
    """`most` bounds the restarts and missed cron times together."""
    around = replace(snapshot.around, taking={}, claims={})
    around = replace(around, canaries=around.canaries.copy(), waves=around.waves.copy())
    result, now = Plan(end), start
    around = replace(
        around, budgets=around.budgets.after(each.workload for each in snapshot.tracked if _ends_well(each))
    )
    items: dict[str, _Item] = {}
    rolling: deque[tuple[float, _Item]] = deque()

    def shares(decision: Decision) -> bool:
        workload = decision.case.workload
        return bool(around.budgets.of(workload) or decision.record.changed or workload.namespace in around.waves)

    def look(item: _Item, now: float) -> Decision:
        workload, before = item.workload, item.decision
        # Only what is shared with others can change the answer within one instant.
        if before and before.case.now == now and not shares(before):
            return before
        decision = item.decision = decide(workload, item.policy, item.record, around, now)
        item.record, hold = decision.record, decision.hold
        for notice in decision.notices:
            if notice.topic is Happening.MISSED:
                result.missed.append(Planned(now, workload))
            elif notice.topic is Happening.SKIPPED:
                result.skipped.append(Planned(now, workload))
                item.skips += 1
        queued = hold is not None and hold.gate.queues
        waited = before and (before.reason is Reason.DUE or (before.hold and before.hold.gate.queues))
        if hold and not (queued or hold.gate.awaits or hold.gate.passing) and waited:
            result.pushed.append(Planned(now, workload))
        if stays_held := hold and hold.until == NEVER and not queued:
            result.held[workload.uid] = (workload, decision)
        elif result.held:
            result.held.pop(workload.uid, None)
        follows = (
            queued
            or (hold and hold.gate.awaits)
            or (decision.reason is Reason.DUE and workload.namespace in around.waves)
        )
        if follows or item.inputs:
            agenda.depend(item, decision.inputs if follows else ())
        agenda.line_up(decision, decision.reason is Reason.DUE)
        alone = item.policy.wave is None and not (hold and hold.gate.awaits)
        # A cron of every minute would otherwise cost as much in a freeze as when it runs.
        dormant = stays_held or (item.skips >= MOST_SKIPS and hold and hold.gate.deliberate)
        agenda.set_timer(item, hold.until if hold and dormant and alone else decision.wake)
        return decision

    def roll(item: _Item, record: Record) -> None:
        item.skips = 0
        agenda.depend(item, ())
        agenda.changed.pop(item.workload.uid, None)
        item.record, item.decision = method_of(record).rehearsed(item.workload, record), None
        if rollout_time:
            item.wake = NEVER
            rolling.append((now + rollout_time, item))
        else:
            finish(item)

    def finish(item: _Item) -> None:
        agenda.release(item.workload)
        record = item.record or NO_RECORD
        # It has just passed every gate. Unless others wait for it, there is nothing to decide until it is due again.
        if record.restarted >= start and not (record.trial or record.changed or item.policy.wave is not None):
            dues = triggers.dues(Case(item.workload, item.policy, record, around, now))
            agenda.set_timer(item, max(now, min([due.at for due in dues] or [NEVER])))
        else:
            look(item, now)

    agenda = Agenda(items, look, around)
    agenda.admission.retune(around.limits, shared=snapshot.slots.shared)
    for tracked in snapshot.tracked:
        workload, record = tracked.workload, tracked.record or NO_RECORD
        workload = as_healthy(workload) if _ends_well(tracked) else workload
        item = items[workload.uid] = _Item(workload, tracked.policy, tracked.record)
        agenda.admission.remember(workload.namespace, record.restarted)
        if record.in_flight:
            agenda.take(Case(workload, tracked.policy, record, around, now))
            roll(item, replace(record, revision=workload.revision))
        else:
            look(item, now)

    while now < end and len(result.restarts) + len(result.missed) + len(result.skipped) < most:
        while rolling and rolling[0][0] <= now:
            finish(rolling.popleft()[1])
        while agenda.wake_one(now):
            pass
        while decision := agenda.start_next(now, _anywhere):
            result.restarts.append(Planned(now, decision.case.workload))
            item = items[decision.case.workload.uid]
            item.workload = as_healthy(item.workload) if decision.case.cure else item.workload
            roll(item, transitions.started(decision.case, decision.due.trigger))
        now = now if agenda.changed else min(agenda.next_wake(), rolling[0][0] if rolling else NEVER)
    result.end = min(now, end)
    return result


def _anywhere(_: str) -> bool:
    return True
