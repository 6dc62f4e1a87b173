"""The coming restarts: the controller's own decision and agenda, run forward in simulated time.

Every rollout succeeds and takes the same time, and every value is good. Whatever else holds a workload now is taken
to go on holding it. It leaves out the engine's writes, retries and notices, which would make it several times slower.
A property test holds the two to the same restarts.
"""

import heapq
import itertools
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from ticker.core.decide import transitions, triggers
from ticker.core.decide.case import Case, case_of
from ticker.core.decide.changes import owed, trials, values
from ticker.core.decide.decision import Decision, decide
from ticker.core.decide.gates import Hold
from ticker.core.decide.methods import progress
from ticker.core.engine.agenda import Agenda
from ticker.core.engine.snapshots import Snapshot, Tracked
from ticker.core.objects.record import NO_RECORD, Record, Verdict
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import Policy
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_instant
from ticker.core.values.reasons import DELIBERATE, Happening, Reason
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
    """How many cron times were skipped since the last restart."""


def as_healthy(workload: Workload) -> Workload:
    pods = workload.pods
    healthy = replace(
        pods,
        available=pods.replicas,
        updated=pods.replicas,
        old=0,
        strays=0,
        observed=True,
        rolling=False,
        complete=True,
        stalled=False,
    )
    return replace(workload, pods=healthy)


def _ends_well(tracked: Tracked) -> bool:
    """A rollout of the workload is under way, and has not failed."""
    pods, restart = tracked.workload.pods, (tracked.record or NO_RECORD).restart
    return (pods.rolling or not pods.observed or restart.in_flight) and not (pods.stalled or restart.failed)


def plan(snapshot: Snapshot, start: float, end: float, rollout_time: float = 0.0, most: int = 1_000_000) -> Plan:
    """`most` bounds the restarts and missed cron times together."""
    return _Planner(snapshot, start, rollout_time).run(end, most)


class _Planner:
    """One run of the simulation."""

    def __init__(self, snapshot: Snapshot, start: float, rollout_time: float) -> None:
        self._start = self._now = start
        self._rollout_time, self._plan = rollout_time, Plan(start)
        around = snapshot.around.copy()
        budgets = around.budgets.after(each.workload for each in snapshot.tracked if _ends_well(each))
        self._around = replace(around, taking={}, claims={}, budgets=budgets)
        self._items: dict[str, _Item] = {}
        self._coming: list[tuple[float, int, Callable[[_Item], None], _Item]] = []
        """A heap of the ends of rollouts, and of proofs."""
        self._order = itertools.count()
        self._agenda = Agenda(self._items, self._decide, self._around)
        self._agenda.admission.retune(around.limits, shared=snapshot.slots.shared)
        for tracked in snapshot.tracked:
            self._add(tracked)

    def run(self, end: float, most: int) -> Plan:
        agenda, found, coming = self._agenda, self._plan, self._coming
        while self._now < end and len(found.restarts) + len(found.missed) + len(found.skipped) < most:
            while coming and coming[0][0] <= self._now:
                _, _, action, item = heapq.heappop(coming)
                action(item)
            while agenda.wake_one(self._now):
                pass
            while not agenda.changed and (decision := agenda.start_next(self._now, _anywhere)):
                self._begin(decision)
            if not agenda.changed:
                self._now = max(self._now, min(agenda.next_wake(), coming[0][0] if coming else NEVER))
        found.end = min(self._now, end)
        return found

    def _add(self, tracked: Tracked) -> None:
        workload = as_healthy(tracked.workload) if _ends_well(tracked) else tracked.workload
        item = self._items[workload.uid] = _Item(workload, tracked.policy, tracked.record)
        case = self._case(item)
        self._agenda.admission.remember(workload.namespace, case.restart.began)
        if case.restart.in_flight:
            self._agenda.take(case)
            self._roll(item)
        else:
            self._await_proof(item)
            self._decide(item, self._now)

    def _case(self, item: _Item) -> Case:
        return case_of(item.workload, item.policy, item.record, self._around, self._now)

    def _later(self, instant: float, action: Callable[[_Item], None], item: _Item) -> None:
        heapq.heappush(self._coming, (instant, next(self._order), action, item))

    def _decide(self, item: _Item, now: float) -> Decision:
        before = item.decision
        # Only what is shared with others can change the answer within one instant.
        if before and before.case.now == now and not self._shares(before.case):
            return before
        decision = item.decision = decide(item.workload, item.policy, item.record, self._around, now)
        item.record, hold = decision.record, decision.hold
        self._note(item, before, decision)
        follows = hold.awaits_others if hold else decision.reason is Reason.DUE and self._shares(decision.case)
        # A workload that has a proof must be woken when another comes to need that proof.
        follows |= values.is_concerned(decision.case)
        if follows or item.inputs:
            self._agenda.depend(item, decision.inputs if follows else ())
        self._agenda.line_up(decision, decision.reason is Reason.DUE)
        self._agenda.set_timer(item, hold.until if hold and _is_dormant(item, hold) else decision.wake)
        return decision

    def _shares(self, case: Case) -> bool:
        around, workload = self._around, case.workload
        return bool(workload.namespace in around.waves or around.budgets.of(workload) or values.is_concerned(case))

    def _note(self, item: _Item, before: Decision | None, decision: Decision) -> None:
        found, hold, workload = self._plan, decision.hold, item.workload
        for notice in decision.notices:
            if notice.topic is Happening.MISSED:
                found.missed.append(Planned(self._now, workload))
            elif notice.topic is Happening.SKIPPED:
                found.skipped.append(Planned(self._now, workload))
                item.skips += 1
        was_in_line = before and (before.reason is Reason.DUE or (before.hold and before.hold.queues))
        if hold and was_in_line and not (hold.awaits_others or hold.passing):
            found.pushed.append(Planned(self._now, workload))
        if hold and hold.until == NEVER and not hold.queues:
            found.held[workload.uid] = (workload, decision)
        elif found.held:
            found.held.pop(workload.uid, None)

    def _begin(self, decision: Decision) -> None:
        item, case = self._items[decision.case.workload.uid], decision.case
        self._plan.restarts.append(Planned(self._now, item.workload))
        item.record = record = transitions.started(case, decision.due.trigger)
        if case.attempt.repairs:
            # If no pod was ready, or the repair frees a rollout, every pod is replaced and the change is served.
            replaces_all = item.workload.pods.rolling or not item.workload.pods.available
            item.record = replace(record, owed=owed.served(record.owed, "")) if replaces_all else record
            item.workload = as_healthy(item.workload)
        self._roll(item)

    def _roll(self, item: _Item) -> None:
        item.skips, item.decision = 0, None
        self._agenda.depend(item, ())
        self._agenda.changed.pop(item.workload.uid, None)
        self._around.sightings.pop(item.workload.uid, None)
        if self._rollout_time:
            item.wake = NEVER
            self._later(self._now + self._rollout_time, self._finish, item)
        else:
            self._finish(item)

    def _finish(self, item: _Item) -> None:
        self._agenda.release(item.workload)
        item.record = record = progress.rehearsed(self._case(item))
        self._await_proof(item)
        case = self._case(item)
        # The workload has just passed every gate. Unless others wait for it, it needs no decision until it is due.
        if record.restart.began >= self._start and item.policy.wave is None and not values.is_concerned(case):
            self._agenda.set_timer(item, max(self._now, min([due.at for due in triggers.dues(case)] or [NEVER])))
        else:
            self._decide(item, self._now)

    def _await_proof(self, item: _Item) -> None:
        if item.record and item.record.trial.verdict is Verdict.AWAITED and not item.record.restart.unfinished:
            self._later(max(self._now, trials.verdict_at(self._case(item))), self._prove, item)

    def _prove(self, item: _Item) -> None:
        case = self._case(item)
        if not case.restart.in_flight and trials.verdict_at(case) <= self._now:
            item.record = trials.assumed_good(case.record)
            self._decide(item, self._now)


def _is_dormant(item: _Item, hold: Hold) -> bool:
    """Whether the plan can skip to the end of the hold, instead of stepping through each cron time within it."""
    if item.policy.wave is not None or hold.awaits_others:
        return False
    return hold.until == NEVER or (item.skips >= MOST_SKIPS and hold.gate.reason in DELIBERATE)


def _anywhere(_: str) -> bool:
    return True
