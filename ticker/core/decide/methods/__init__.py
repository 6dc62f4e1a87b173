"""How a restart starts, goes on and ends. A new method is a module here and a row in METHODS."""

from typing import Any, Protocol

from ticker.core.decide.case import Case, Change
from ticker.core.decide.methods.rollout import Rollout
from ticker.core.objects.record import Record
from ticker.core.objects.workload import Workload


class Method(Protocol):
    """One way to replace a workload's pods."""

    def start(self, case: Case) -> Record:
        """Add its own part to the record that begins a restart."""

    def spec(self, record: Record) -> dict[str, Any]:
        """The change to the workload's spec that goes in one patch with that record."""

    def done_replacing(self, case: Case) -> bool:
        """The last restart has replaced every pod that it can, though old ones may still be stopping."""

    def follow(self, case: Case) -> Change | None:
        """Move on the record of a restart that is under way, or that has failed and may recover."""

    def rehearsed(self, workload: Workload, record: Record) -> Record:
        """The record as if the restart had completed, where it was never really started."""


METHODS: dict[str, Method] = {"rollout": Rollout()}
