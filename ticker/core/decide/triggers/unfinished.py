"""A restart that stopped between two evictions. It is due again at once, and goes on through the gates and the line."""

from ticker.core.decide.case import Case, Change
from ticker.core.decide.methods import progress
from ticker.core.decide.triggers.base import Due, Trigger
from ticker.core.objects.record import Outcome
from ticker.core.values.durations import DAY, NEVER


class UnfinishedTrigger(Trigger):
    """The record's `stopped`."""

    name, rank, resumes = "the restart that it has not finished", 1, True

    def due(self, case: Case) -> Due | None:
        record = case.record
        if not record.stopped or record.outcome is not Outcome.ROLLING:
            return None
        # The record's instants are rounded up, and it is due from the very decision that stopped it.
        return Due(min(record.stopped, case.now), self, record.stopped + DAY, any_time=record.any_time)

    def void(self, case: Case, until: float, why: str) -> Change | None:
        if until != NEVER or not case.record.cutoff or case.record.outcome is not Outcome.ROLLING:
            return None
        return progress.superseded(
            case, "The restart by eviction does not go on, since the workload's settings are new."
        )
