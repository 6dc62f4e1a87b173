"""Keeping the record that the engine holds in step with the one on the workload."""

from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from ticker.core.decide import reverts, transitions
from ticker.core.decide.case import Case
from ticker.core.objects.record import Outcome, Record
from ticker.core.objects.workload import Workload
from ticker.core.values.durations import NEVER
from ticker.core.values.reasons import Notice


class WriteState(Enum):
    """How the record that the engine holds stands to the one on the workload."""

    SAVED = auto()
    UNSAVED = auto()
    """It has moved on since it was written."""
    LOST = auto()
    """The one on the workload vanished or was rewound, and has not been put back."""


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
            if (
                own
                and stored
                and own.outcome is stored.outcome is Outcome.ROLLING
                and own.restarted == stored.restarted
            ):
                # Each process times advances itself, or a tenant could keep a slot for ever by writing its record.
                return Ledger(stored.with_progress_of(own), stored), ()
            return Ledger(stored, stored), ()
        change = transitions.recovered(case, before)
        return Ledger(change.record, stored, WriteState.LOST), change.notices

    def taken_over(self, stored: Record | None) -> "Ledger":
        """A new leader believes the workload alone, but for settings that it saw go and nobody has written down."""
        if self.state is WriteState.LOST and (own := self.record) and own.taken:
            return Ledger(replace(stored or own, settings=own.settings, taken=own.taken), stored, WriteState.UNSAVED)
        return Ledger(stored, stored)

    def backoff_ends(self) -> float:
        """Putting back a record that something keeps stripping would be a fight of its own."""
        return reverts.backoff_ends(self.record) if self.state is WriteState.LOST and self.record else 0.0

    def save_at(self, timeout: float) -> float:
        """When to write it. An advance alone can wait, since a new leader would only count it as later than it was."""
        if self.state is WriteState.SAVED:
            return NEVER
        record, stored = self.record, self.stored
        if record and stored and record.advanced and record.with_progress_of(stored) == stored:
            return stored.written + timeout / 10
        # An object that is edited again and again would cost a write each time, for each workload that follows it.
        if (
            record
            and stored
            and record.edited
            and replace(record, edited=stored.edited, pending=stored.pending) == stored
        ):
            return stored.written + min(timeout / 10, record.edited - record.changed)
        return 0.0

    def outcome_unsaved(self) -> bool:
        """The workload still says that a restart is under way, and the engine knows better."""
        return self.state is not WriteState.SAVED and self.stored is not None and self.stored.in_flight
