"""What a trigger says of itself."""

from msgspec import Struct

from ticker.core.decide.case import Attempt, Case, RecordUpdate
from ticker.core.decide.sightings import Ask
from ticker.core.objects.record import Record
from ticker.core.values.durations import NEVER

OVERTAKEN = "a rollout came after it"


class Trigger:
    """One way for a restart to fall due. Each overrides the parts that it needs."""

    name = ""
    scheduled = False
    """The trigger goes by the record's clock, so any rollout serves it, and jitter delays it."""
    resumes = False
    """The trigger goes on with a restart, and begins none."""
    rank = 3
    """Restarts of a lower rank get their slots first."""

    def due(self, case: Case) -> "Due | None":
        return None

    def ask(self, case: Case) -> Ask | None:
        """The look at the pods that this trigger needs, whether or not anything is due."""
        return None

    def attempt(self, case: Case, due: "Due") -> Attempt:
        """What the gates are asked about, once `due` has come."""
        return Attempt(self.name, due.any_time)

    def describe(self, case: Case) -> str:
        """Completes "Restarted by ..."."""
        return self.name

    def settle(self, case: Case) -> RecordUpdate | None:
        """Bring this trigger's part of the record up to the present."""
        return None

    def void(self, case: Case, until: float, why: str) -> RecordUpdate | None:
        """Note that what this trigger asked for up to `until` is served or dropped."""
        return None

    def start(self, case: Case) -> Record:
        """Add this trigger's part to the record that begins a restart, which may be for another trigger."""
        return case.record

    def passed_over(self, case: Case, due: "Due") -> Record:
        """For a scheduled trigger: the record once that restart is skipped."""
        return case.record

    def unexpired_at(self, case: Case, instant: float) -> "Due":
        """For a trigger whose restarts expire: the first that could still start at `instant`."""
        return NOTHING_DUE


class Due(Struct, frozen=True, gc=False):
    """A restart that a trigger asks for."""

    at: float
    trigger: Trigger
    overdue: float = NEVER
    expires: float = NEVER
    any_time: bool = False
    """The restart may start outside the windows."""
    lead: float = 0.0
    """How long before `at` higher waves begin to wait for the restart."""


NOTHING_DUE = Due(NEVER, Trigger())
