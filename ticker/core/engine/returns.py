"""Workloads that opt in and already have a record, from an earlier time or another shard.

Opting in restarts nothing, so a restart that fell due while one was out starts its clock again. A standby keeps
these too: until that is written, the record alone would pass for an outage.
"""

from msgspec.structs import replace

from ticker.core.decide import triggers
from ticker.core.decide.case import Case
from ticker.core.engine.entry import Entry
from ticker.core.objects.record import Record


class Returns:
    """The clock that each came with, by uid, for as long as that is the one on the workload."""

    def __init__(self) -> None:
        self.clocks: dict[str, float] = {}

    def note(self, record: Record) -> None:
        if record.clock:
            self.clocks[record.uid] = record.clock

    def settle(self, entry: Entry, case: Case) -> None:
        """Before each of its decisions, when the time and the settings can be trusted."""
        uid, stored = entry.workload.uid, entry.workload.record
        if stored is None or stored.clock != self.clocks[uid]:
            del self.clocks[uid]
        elif case.record.clock == stored.clock:
            if case.policy.problem or any(due.trigger.scheduled and due.at <= case.now for due in triggers.dues(case)):
                entry.ledger = entry.ledger.changed(
                    replace(case.record, clock=0.0, jitter=0, cron="", since=0.0, missed=0.0)
                )
            else:
                del self.clocks[uid]
