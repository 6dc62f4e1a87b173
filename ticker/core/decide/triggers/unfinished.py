"""A restart that stopped between two evictions. It is due again at once, and goes on through the gates and the line."""

from ticker.core.decide.case import Attempt, Case, RecordUpdate
from ticker.core.decide.methods import progress
from ticker.core.decide.triggers.base import Due, Trigger
from ticker.core.objects.restart import REPAIR, ROLLOUT
from ticker.core.values.durations import DAY, NEVER


class UnfinishedTrigger(Trigger):
    """Makes a restart due again that was stopped halfway, so that it resumes."""

    name, rank, resumes = "the restart that it has not finished", 1, True

    def due(self, case: Case) -> Due | None:
        restart = case.record.restart
        if not restart.progress.stopped_at and not restart.progress.resumed_at:
            return None
        # Stopping and resuming is no advance, so neither puts off being overdue.
        overdue = restart.last_advance + min(case.policy.interval, DAY)
        if not restart.stopped:
            return Due(NEVER, self, overdue)
        # The record's instants are rounded up, but the restart must be due in the very decision that stopped it.
        return Due(min(restart.progress.stopped_at, case.now), self, overdue, any_time=restart.progress.any_time)

    def attempt(self, case: Case, due: Due) -> Attempt:
        return Attempt(case.restart.trigger or self.name, due.any_time, repairs=case.restart.method == REPAIR)

    def void(self, case: Case, until: float, why: str) -> RecordUpdate | None:
        if until != NEVER or not case.restart.under_way or case.restart.method == ROLLOUT:
            return None
        message = "The restart by eviction does not go on, since the workload's settings are new."
        return progress.superseded(case, message)
