"""Workloads that opt in and already have a record, from an earlier time or another shard.

Opting in restarts nothing, so if a restart fell due while the workload was opted out, its clock starts again. A
standby tracks these workloads too: if it took over before the new clock is written, it would see a restart as missed.
"""

from ticker.core.decide import clock, triggers
from ticker.core.decide.case import Case
from ticker.core.engine.entry import Entry
from ticker.core.objects.record import Record


class Returns:
    """By uid: when the clock that a workload came with had started. It is dropped once another clock is stored."""

    def __init__(self) -> None:
        self.clocks: dict[str, float] = {}

    def note(self, record: Record) -> None:
        if record.clock.started_at:
            self.clocks[record.uid] = record.clock.started_at

    def settle(self, entry: Entry, case: Case) -> None:
        """Call before each decision on the workload, when the time and the settings can be trusted."""
        uid, stored = entry.workload.uid, entry.workload.record
        if stored is None or stored.clock.started_at != self.clocks[uid]:
            del self.clocks[uid]
        elif case.record.clock.started_at == stored.clock.started_at:
            if case.policy.problem or any(due.trigger.scheduled and due.at <= case.now for due in triggers.dues(case)):
                entry.ledger = entry.ledger.changed(case.updated(clock=clock.FORGOTTEN).record)
            else:
                del self.clocks[uid]
