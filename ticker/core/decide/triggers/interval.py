"""A restart a fixed time after the last rollout."""

from ticker.core.decide.calendar import delay
from ticker.core.decide.case import Case
from ticker.core.decide.triggers.base import Due, Trigger, anchor
from ticker.core.policy.keys import Policy
from ticker.core.values.durations import NEVER, format_duration


class IntervalTrigger(Trigger):
    """`interval`."""

    name, scheduled = "interval", True

    def due(self, case: Case) -> Due | None:
        record, interval = case.record, case.policy.interval
        if interval == NEVER or not record.clock:
            return None
        jitter = delay(case)
        at = anchor(record, jitter) + interval + jitter
        return Due(at, self, min(at, record.owed_since) + interval)

    def describe(self, policy: Policy) -> str:
        return f"interval {format_duration(policy.interval)} from {policy.sources.get(self.name)}"
