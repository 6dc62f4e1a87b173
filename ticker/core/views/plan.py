"""The coming restarts: the controller's own decision and admission, run forward in simulated time.

Every rollout succeeds and takes the same time. Whatever else holds a workload now is taken to go on holding it.
"""

import heapq
from collections import deque

from msgspec import Struct
from msgspec.structs import replace

from ticker.core.decide import transitions
from ticker.core.decide.admission import Admission
from ticker.core.decide.decision import Decision, decide
from ticker.core.decide.timing import Trigger
from ticker.core.objects.record import Outcome, Record
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import Policy
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_instant
from ticker.core.values.reasons import Happening, Reason
from ticker.core.views.status import Snapshot, identify


class Planned(Struct, frozen=True, gc=False):
    time: float
    workload: Workload

    def to_json(self) -> dict[str, object]:
        return {"time": format_instant(self.time), **identify(self.workload)}


class Plan(Struct):
    end: float
    """Earlier than asked for if the plan reached its greatest length."""
    restarts: list[Planned] = []
    missed: list[Planned] = []
    """Cron slots that lapse, at the time that they do."""
    pushed: list[Planned] = []
    """Restarts that are still waiting for a slot when their window closes or a freeze begins."""
    held: dict[str, tuple[Workload, Decision]] = {}
    """By uid: workloads held by something that time alone does not end."""


class _Item(Struct, gc=False):
    workload: Workload
    policy: Policy
    record: Record | None
    decision: Decision | None = None
    decided: float = 0.0
    wake: float = NEVER


def as_healthy(workload: Workload) -> Workload:
    pods = workload.pods
    healthy = replace(pods, available=pods.replicas, observed=True, rolling=False, complete=True, stalled=False)
    return replace(workload, pods=healthy)


def plan(snapshot: Snapshot, start: float, end: float, rollout_time: float = 0.0, most: int = 1_000_000) -> Plan:
    """`most` bounds the restarts and missed slots together."""
    return _Simulation(snapshot, start, end, rollout_time).run(most)


class _Simulation:
    def __init__(self, snapshot: Snapshot, start: float, end: float, rollout_time: float) -> None:
        self.around, self.rollout_time = snapshot.around, rollout_time
        self.result = Plan(end)
        self.admission = Admission(self.around.limits)
        self.items: dict[str, _Item] = {}
        self.timers: list[tuple[float, str]] = []
        self.rolling: deque[tuple[float, str]] = deque()
        for workload, policy, record in snapshot.tracked:
            ours = record is not None and record.outcome is Outcome.ROLLING
            failed = workload.pods.stalled or (record and record.outcome in (Outcome.FAILED, Outcome.DISMISSED))
            if (workload.pods.rolling or not workload.pods.observed or ours) and not failed:
                workload = as_healthy(workload)
            item = self.items[workload.uid] = _Item(workload, policy, record)
            if record:
                self.admission.remember(workload.namespace, record.restarted)
            if record and ours:
                self.start(item, replace(record, revision=workload.revision), start)
            else:
                self.look(item, start)
        self.now = start

    def run(self, most: int) -> Plan:
        result, timers, rolling, now = self.result, self.timers, self.rolling, self.now
        while now < result.end:
            if len(result.restarts) + len(result.missed) >= most:
                result.end = now
                break
            while rolling and rolling[0][0] <= now:
                uid = rolling.popleft()[1]
                self.admission.release(uid)
                self.look(self.items[uid], now)
            while timers and timers[0][0] <= now:
                wake, uid = heapq.heappop(timers)
                if self.items[uid].wake == wake:
                    self.look(self.items[uid], now)
            while turn := self.admission.next():
                item = self.items[turn]
                decision = item.decision if item.decision and item.decided == now else self.look(item, now)
                if decision.reason is Reason.DUE:
                    result.restarts.append(Planned(now, item.workload))
                    record = transitions.stamped(item.workload, item.policy, decision.record, decision.due.trigger, now)
                    self.start(item, record, now)
            now = min(timers[0][0] if timers else NEVER, rolling[0][0] if rolling else NEVER)
        return result

    def start(self, item: _Item, record: Record, now: float) -> None:
        self.admission.take(item.workload)
        item.record, item.decision, item.wake = transitions.rehearsed(item.workload, record), None, NEVER
        if self.rollout_time:
            self.rolling.append((now + self.rollout_time, item.workload.uid))
        else:
            self.admission.release(item.workload.uid)
            self.look(item, now)

    def look(self, item: _Item, now: float) -> Decision:
        workload, waited = item.workload, item.decision is not None and item.decision.reason is Reason.DUE
        decision = decide(workload, item.policy, item.record, self.around, now)
        item.record, item.decision, item.decided = decision.record, decision, now
        for notice in decision.notices:
            if notice.topic is Happening.MISSED:
                self.result.missed.append(Planned(now, workload))
        if decision.reason is Reason.DUE:
            self.admission.join(workload, decision.record.restarted, decision.due.trigger is Trigger.CRON)
        elif waited:
            self.admission.leave(workload.uid)
            if decision.hold:
                self.result.pushed.append(Planned(now, workload))
        if decision.hold and decision.hold.until == NEVER:
            self.result.held[workload.uid] = (workload, decision)
            item.wake = NEVER
        elif decision.wake != item.wake:
            item.wake = decision.wake
            heapq.heappush(self.timers, (decision.wake, workload.uid))
        return decision
