"""A workload that opts in and already has a record, from an earlier time or another shard."""

from msgspec.structs import replace

from ticker.core.decide import triggers
from ticker.core.decide.case import Case, Change
from ticker.core.values.durations import NEVER


def opted_in_again(case: Case) -> Change:
    """Opting in restarts nothing: what was asked for or fell due while it was out does not count."""
    change = triggers.void(case, NEVER, "it was there at opt-in")
    lapsed = any(due.trigger.scheduled and due.at <= case.now for due in triggers.dues(case))
    if lapsed or (case.policy.problem and case.record.clock):
        return Change(replace(change.record, clock=0.0, jitter=0, cron="", since=0.0, missed=0.0), change.notices)
    return change
