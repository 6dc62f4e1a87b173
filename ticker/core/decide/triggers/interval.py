"""A restart a fixed time after the last rollout."""

from msgspec.structs import replace

from ticker.core.decide import clock
from ticker.core.decide.calendar import delay
from ticker.core.decide.case import Case
from ticker.core.decide.triggers.base import Due, Trigger
from ticker.core.objects.record import Record
from ticker.core.values.durations import NEVER, format_duration


class IntervalTrigger(Trigger):
    """Makes a restart due once `interval` has passed."""

    name, scheduled = "interval", True

    def due(self, case: Case) -> Due | None:
        own, reverts, interval = case.record.clock, case.record.reverts, case.policy.interval
        if interval == NEVER or not own.started_at:
            return None
        # The jitter that is already inside the clock is not added again.
        at = own.started_at + interval + (max(0, delay(case) - own.jitter) if case.policy.jitter else 0)
        return Due(at, self, (min(at, reverts.owed_since) if reverts.stamps else at) + interval)

    def passed_over(self, case: Case, due: Due) -> Record:
        return replace(case.record, clock=clock.reset(case.record.clock, case.noted, delay(case)))

    def describe(self, case: Case) -> str:
        policy = case.policy
        return f"interval {format_duration(policy.interval)} from {policy.sources.get(self.name)}"
