"""Keeping the record that the engine holds in step with the one on the workload."""

from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from ticker.core.decide import reverts, transitions
from ticker.core.decide.case import Case
from ticker.core.objects.record import Record
from ticker.core.objects.restart import timed_as, with_marks
from ticker.core.objects.workload import Workload
from ticker.core.values.durations import NEVER
from ticker.core.values.reasons import Notice


class WriteState(Enum):
    """How the record that the engine holds stands to the one on the workload."""

    SAVED = auto()
    UNSAVED = auto()
    """The engine's record has moved on since it was written."""
    LOST = auto()
    """The record on the workload vanished or was rewound, and has not been put back."""


class Ledger(Struct, frozen=True, gc=False):
    """One workload's record, as it should be and as it is stored."""

    record: Record | None
    stored: Record | None
    state: WriteState = WriteState.SAVED

    def changed(self, record: Record) -> "Ledger":
        return Ledger(record, self.stored, WriteState.LOST if self.state is WriteState.LOST else WriteState.UNSAVED)

    def seen(self, case: Case, before: Workload) -> tuple["Ledger", tuple[Notice, ...]]:
        """Take in the record of the case's workload, which is a later version than `before`."""
        stored = case.workload.record
        if stored == self.stored:
            # The new copy is kept, so that the workload and the ledger share one.
            return Ledger(stored if self.record is self.stored else self.record, stored, self.state), ()
        own, changed = self.record, case.workload.settings != before.settings
        # Serials start again after ticker forget, so an undo can bring back an old record with a higher one.
        if own is None or (stored and stored.serial > own.serial and not (changed and stored.written < own.written)):
            if own and stored and stored.restart.under_way and own.restart.began == stored.restart.began:
                # Each process times advances itself, or a tenant could keep a slot for ever by writing its record.
                return Ledger(replace(stored, restart=timed_as(stored.restart, own.restart)), stored), ()
            return Ledger(stored, stored), ()
        update = transitions.recovered(case, before)
        return Ledger(update.record, stored, WriteState.LOST), update.notices

    def taken_over(self, stored: Record | None) -> "Ledger":
        """A new leader believes the workload alone, except for settings that it saw removed and nobody has recorded."""
        if self.state is WriteState.LOST and (own := self.record) and own.taken:
            return Ledger(replace(stored or own, settings=own.settings, taken=own.taken), stored, WriteState.UNSAVED)
        return Ledger(stored, stored)

    def backoff_ends(self) -> float:
        """Putting back a record that something keeps stripping would be a fight of its own."""
        return reverts.backoff_ends(self.record.reverts) if self.state is WriteState.LOST and self.record else 0.0

    def save_at(self, timeout: float) -> float:
        """When to write the record. An advance alone can wait: a new leader would only date it later than it was."""
        if self.state is WriteState.SAVED:
            return NEVER
        record, stored = self.record, self.stored
        if record is None or stored is None or self.state is WriteState.LOST:
            return 0.0
        restart, owed = record.restart, record.owed
        only_advanced = replace(record, restart=with_marks(restart, stored.restart.marks)) == stored
        if restart.marks.advanced_at and only_advanced:
            return stored.written + timeout / 10
        # An object that is edited again and again would cost a write each time, for each workload that follows it.
        if owed.waiting and _before_the_edit(record, stored) == stored:
            return stored.written + min(timeout / 10, owed.last_edited_at - owed.first_differed_at)
        return 0.0

    def was_in_flight(self) -> bool:
        """The workload still says that a restart is under way."""
        return self.stored is not None and self.stored.restart.in_flight


def _before_the_edit(record: Record, stored: Record) -> Record:
    """The record without what a further edit of the same objects moves."""
    owed = replace(record.owed, last_edited_at=stored.owed.last_edited_at, fingerprint=stored.owed.fingerprint)
    trial = replace(record.trial, mark=stored.trial.mark, since=stored.trial.since)
    return replace(record, owed=owed, trial=trial, doubt=replace(record.doubt, mark=stored.doubt.mark))
