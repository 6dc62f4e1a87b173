"""A restart a fixed time after the last rollout."""

from msgspec.structs import replace

from ticker.core.decide.calendar import delay
from ticker.core.decide.case import Case
from ticker.core.decide.triggers.base import Due, Trigger
from ticker.core.objects.record import Record
from ticker.core.values.durations import NEVER, format_duration


class IntervalTrigger(Trigger):
    """`interval`."""

    name, scheduled = "interval", True

    def due(self, case: Case) -> Due | None:
        record, interval = case.record, case.policy.interval
        if interval == NEVER or not record.clock:
            return None
        # The jitter that is already inside the clock is not added again.
        at = record.clock + interval + (max(0, delay(case) - record.jitter) if case.policy.jitter else 0)
        return Due(at, self, (min(at, record.owed_since) if record.reverts else at) + interval)

    def passed_over(self, case: Case, due: Due) -> Record:
        return replace(case.record, clock=case.noted, jitter=delay(case))

    def describe(self, case: Case) -> str:
        policy = case.policy
        return f"interval {format_duration(policy.interval)} from {policy.sources.get(self.name)}"
