"""One restart of ticker's, from its start to its end."""

import math
from dataclasses import dataclass, field

from soak.check.log import Write, instant
from soak.check.snapshot import Snapshot


@dataclass(eq=False)
class Restart:
    started: float
    """By ticker's own word, which is how the record and the history name it."""
    evicts: bool
    before: Snapshot
    causes: set[str] | None = None
    """The triggers that were due. None if the log lacks the version that was patched, or the patch."""
    horizon: float = -math.inf
    """ticker then knew all that had happened to the workload before this."""
    tries: float | None = None
    """The time of the change that it surely took up."""

    repairs: bool = False
    """Its record calls it a repair, which leaves the ready pods. That there was one to make is judged at its start."""

    slots: list[list[float]] = field(default_factory=list)
    """From when to when its record said that it was in flight."""
    acted: float = -math.inf
    """When it last started, went on or evicted."""
    updated: list[tuple[float, int]] = field(default_factory=list)
    """Each new high in updated pods."""
    finished: bool = False
    """Kubernetes has replaced the pods."""
    past_deadline: bool = False
    rescaled: float = math.inf
    disturbed: float = math.inf
    """When its owner first changed the workload or the settings of its namespace, or deleted it."""

    outcome: str = ""
    ended: float = math.inf
    """With `outcome`, the first end that ticker recorded."""
    forgotten: float = math.inf
    """From when a new leader could no longer read of it."""

    @property
    def has_slot(self) -> bool:
        return bool(self.slots) and self.slots[-1][1] == math.inf

    def see(self, new: Snapshot, write: Write) -> None:
        """Take in a version of the workload."""
        record = new.record
        if new.wanted != self.before.wanted:
            self.rescaled = min(self.rescaled, write.received)
        if not self.is_in(new):
            self.forgotten = min(self.forgotten, write.received)
        elif record["outcome"] != "rolling" and not record.get("unexplained") and not self.outcome:
            self.outcome = "failed" if record["outcome"] == "dismissed" else record["outcome"]
            self.ended = write.answered
        self.repairs |= self.is_in(new) and "repair" in record
        in_flight = self.is_in(new) and record["outcome"] == "rolling" and "stopped" not in record
        if in_flight and not self.has_slot:
            self.acted = instant(record["written"])
            self.slots.append([self.acted, math.inf])
        elif self.has_slot and not in_flight:
            self.slots[-1][1] = write.answered

    def is_in(self, workload: Snapshot) -> bool:
        return restarted_at(workload) == self.started


def restarted_at(workload: Snapshot) -> float:
    """The start of the restart that its record tells of, unless that record is another object's."""
    record = workload.record
    own = record.get("uid") == workload.metadata["uid"]
    return instant(record["restarted"]) if own and "restarted" in record else -math.inf
