"""How a restart starts, goes on and ends. A new method is a module here and a row in METHODS."""

from collections.abc import Sequence
from typing import Any, Protocol

from ticker.core.decide.case import Case, RecordUpdate
from ticker.core.decide.methods.evict import Eviction
from ticker.core.decide.methods.repair import Repairing
from ticker.core.decide.methods.rollout import Rollout
from ticker.core.decide.sightings import Question
from ticker.core.objects.pods import PodState
from ticker.core.objects.record import Record
from ticker.core.objects.restart import EVICT, REPAIR, ROLLOUT


class Method(Protocol):
    """One way to replace a workload's pods."""

    how: str
    """Completes "Restarted by a request"."""
    doing: str
    """Completes "The restart that began at noon"."""

    def begin(self, case: Case, *, may_be_stale: bool) -> Record:
        """The record with a new restart."""

    def spec(self, record: Record) -> dict[str, Any]:
        """Any change to the workload's spec that goes in one patch with that record."""

    def takes(self, case: Case) -> int:
        """How many pods a restart may have down at once, as a budget sees it."""

    def question(self, case: Case) -> Question | None:
        """What a restart in flight needs to know of the pods."""

    def next_pods(self, case: Case) -> Sequence[PodState]:
        """The pods that ticker itself is to remove now, if the gates allow."""

    def done_replacing(self, case: Case) -> bool:
        """A restart that is under way has replaced every pod that it can, though old ones may still be stopping."""

    def follow(self, case: Case) -> RecordUpdate | None:
        """Move on a restart that is under way."""

    def looks_mended(self, case: Case) -> bool:
        """Whether the status of a workload whose restart failed shows that it is healthy again."""

    def recover(self, case: Case) -> RecordUpdate | None:
        """End the failure, now that the pods have also run well for `stableTime`."""


METHODS: dict[str, Method] = {ROLLOUT: Rollout(), EVICT: Eviction(), REPAIR: Repairing()}


def method_of(record: Record) -> Method:
    """The method of the last restart."""
    return METHODS[record.restart.method]
