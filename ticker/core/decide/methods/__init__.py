"""How a restart starts, goes on and ends. A new method is a module here and a row in METHODS."""

from collections.abc import Sequence
from typing import Any, Protocol

from ticker.core.decide.case import Case, Change, Question
from ticker.core.decide.methods.evict import Eviction
from ticker.core.decide.methods.rollout import Rollout
from ticker.core.objects.pods import PodState
from ticker.core.objects.record import Record
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import EVICT, ROLLOUT


class Method(Protocol):
    """One way to replace a workload's pods."""

    def start(self, case: Case) -> Record:
        """Add its own part to the record that begins a restart."""

    def spec(self, record: Record) -> dict[str, Any]:
        """Any change to the workload's spec that goes in one patch with that record."""

    def takes(self, case: Case) -> int:
        """How many pods a restart may have down at once, as a budget sees it."""

    def question(self, case: Case) -> Question | None:
        """What it needs to know of the pods: to go on, if it is in flight, and otherwise to start."""

    def next_pods(self, case: Case) -> Sequence[PodState]:
        """The pods that ticker itself is to remove now, if the gates allow."""

    def done_replacing(self, case: Case) -> bool:
        """The last restart has replaced every pod that it can, though old ones may still be stopping."""

    def follow(self, case: Case) -> Change | None:
        """Move on the record of a restart that is under way, or that has failed and may recover."""

    def rehearsed(self, workload: Workload, record: Record) -> Record:
        """The record as if the restart had completed, where it was never really started."""


METHODS: dict[str, Method] = {ROLLOUT: Rollout(), EVICT: Eviction()}


def method_of(record: Record) -> Method:
    """That of the last restart. Whoever can edit the workload can write anything there."""
    return METHODS.get(record.method) or METHODS[ROLLOUT]
