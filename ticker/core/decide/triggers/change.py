"""A restart when the data of a ConfigMap or a Secret changes."""

from msgspec.structs import replace

from ticker.core.decide.case import Case, RecordUpdate
from ticker.core.decide.changes import owed, timing
from ticker.core.decide.sightings import Ask
from ticker.core.decide.triggers.base import Due, Trigger
from ticker.core.objects.record import Record
from ticker.core.objects.restart import CHANGE
from ticker.core.values.durations import DAY, NEVER


class ChangeTrigger(Trigger):
    """Makes a restart due when an object that `restartOn` selects has changed and settled."""

    name, rank = CHANGE, 2

    def due(self, case: Case) -> Due | None:
        if not case.record.owed.waiting or (at := timing.due_at(case)) == NEVER or case.workload.kind.inspect is None:
            return None
        backs_off = at > timing.settles(case)
        return Due(at, self, at + DAY, any_time=case.policy.changes_ignore_windows, lead=0.0 if backs_off else NEVER)

    def ask(self, case: Case) -> Ask | None:
        return owed.ask(case) if case.around.contents else None

    def describe(self, case: Case) -> str:
        return f"a change to {case.record.owed.waiting_names}"

    def settle(self, case: Case) -> RecordUpdate | None:
        return owed.settle(case)

    def void(self, case: Case, until: float, why: str) -> RecordUpdate | None:
        known = case.record.owed
        return case.updated(owed=owed.served(known, "")) if until == NEVER and known.digests else None

    def start(self, case: Case) -> Record:
        if not case.record.owed.waiting:
            return case.record
        return replace(case.record, owed=owed.taken_up(case, for_a_change=case.attempt.trigger == self.name))
