"""What the engine holds for one workload, and how it keeps its record in step with the one on the object."""

from msgspec import Struct
from msgspec.structs import replace

from ticker.core.decide import transitions
from ticker.core.decide.decision import Decision, describe, describe_reverts, describe_trigger
from ticker.core.engine.jobs import Write
from ticker.core.objects.record import Outcome, Record
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import Policy
from ticker.core.values.durations import NEVER, format_duration
from ticker.core.values.instants import round_up
from ticker.core.values.reasons import Happening, Notice, Reason

DOUBT_LASTS = 35.0
"""Longer than the API server works on any write."""
DOUBTFUL_TRIES = 3
UNWITNESSED = -1
"""It was rolled out before this process saw it, perhaps by an undo that took its settings."""

_ALWAYS_TOLD = (Reason.INVALID_SETTING, Reason.SETTINGS_REVERTED, Reason.STAMP_REVERTED)


class Entry(Struct, gc=False):
    workload: Workload
    policy: Policy
    record: Record | None
    """The record as it should be."""
    stored: Record | None
    """The record that the object is known to carry."""
    epoch: int = -1
    """The settings that `policy` was built from."""
    dirty: bool = False
    lost: bool = False
    """The stored record vanished or was rewound, and has not been put back."""
    reason: Reason | None = None
    told: Reason | None = None
    overdue: bool = False
    due: float = NEVER
    wake: float = NEVER
    started: float = 0.0
    """Which restart its slot is for. A record that is forged later neither takes a slot nor keeps one."""
    busy: bool = False
    doubt: Write | None = None
    """A restart whose reply was lost. It may have landed, and still may until the object's version moves."""
    doubt_ends: float = 0.0
    before: Workload | None = None
    """While a job is running: the version that the record was last compared with."""
    reviewed: int = 0
    """The generation at which its revisions were last read, or UNWITNESSED."""
    unrecordable_until: float = 0.0
    """A write that is no restart would roll its pods. Restarts go on meanwhile."""
    conflicts: int = 0
    failures: int = 0
    retry_at: float = 0.0
    prune_failures: int = 0
    prune_at: float = 0.0

    def see(self, workload: Workload | None, now: float, notices: list[Notice]) -> None:
        """Take in a newer version, or with None the one that arrived while a job was running."""
        before = self.workload
        if workload is not None and workload.version > before.version:
            if (workload.labels, workload.settings) != (before.labels, before.settings):
                self.epoch = -1
            self.workload = workload
        before, self.before = self.before or before, None
        if self.busy:
            self.before = before
            return
        self._resolve_doubt(now, notices)
        stored = self.workload.record
        if stored == self.stored:
            if self.record is self.stored:
                self.record = stored
        elif self.record is None or (stored is not None and stored.serial > self.record.serial):
            self.record, self.dirty, self.lost = stored, False, False
        else:
            self.record = transitions.recover(self.record, before, self.workload, now, notices)
            self.dirty = self.lost = True
        self.stored = stored

    def _resolve_doubt(self, now: float, notices: list[Notice]) -> None:
        write, stored = self.doubt, self.workload.record
        if write is None or self.workload.version == write.workload.version:
            return
        self.doubt = None
        # Of several tries at one version, any may be the one that landed.
        if stored and stored.serial == write.record.serial and stored.outcome is Outcome.ROLLING:
            self.landed(replace(write, record=stored), now, notices)
        elif self.workload.stamp == write.record.stamp:
            self.landed(write, now, notices)

    def outlast_doubt(self, now: float) -> None:
        if self.doubt and now >= self.doubt_ends:
            self.doubt = None

    def start_over(self) -> None:
        """Believe only the object: another leader may have acted since this process last did."""
        unwritten = self.record if self.lost and self.record and self.record.taken else None
        self.record = self.stored = self.workload.record
        self.dirty = self.lost = self.overdue = False
        if unwritten:
            # Only this process saw the settings go.
            self.record = replace(self.stored or unwritten, settings=unwritten.settings, taken=unwritten.taken)
            self.dirty = True
        self.told = self.doubt = None
        self.reason = Reason.DUE if self.reason is Reason.WAITING_FOR_SLOT else self.reason
        self.failures = self.conflicts = 0
        self.retry_at = self.prune_at = 0.0

    def backoff_ends(self) -> float:
        """Putting back a record that something keeps stripping would be a fight of its own."""
        return max(self.retry_at, transitions.backoff_ends(self.record) if self.lost and self.record else 0.0)

    def next_try(self, now: float) -> float:
        """When a backoff or a doubt next ends."""
        if not (self.retry_at or self.lost or self.prune_at or self.doubt or self.unrecordable_until):
            return NEVER
        ends = (self.backoff_ends(), self.prune_at, self.doubt_ends if self.doubt else 0.0, self.unrecordable_until)
        return min((end for end in ends if end > now), default=NEVER)

    def needs_review(self, decision: Decision, now: float) -> bool:
        workload = self.workload
        if self.reviewed == UNWITNESSED:
            return self.backoff_ends() <= now
        # A kind that does not count its rollouts looks, after a deploy and an undo, exactly as it did before.
        hidden = workload.kind.history is not None and not workload.kind.numbered
        return (
            hidden and decision.reason is Reason.DUE and self.reviewed != workload.generation and self.retry_at <= now
        )

    def needs_write(self, decision: Decision, now: float, horizon: float) -> bool:
        """Other than a first try at a restart, which goes through admission."""
        if self.doubt:
            wanted = decision.reason is Reason.DUE and self.failures < DOUBTFUL_TRIES
        else:
            wanted = (self.dirty or decision.resync_due(now, horizon)) and self.unrecordable_until <= now
        return wanted and self.backoff_ends() <= now

    def needs_prune(self, now: float) -> bool:
        if self.record is None or not self.record.unpruned or self.record.revision != self.workload.revision:
            return False
        return (
            self.policy.prune_restart_revisions and not self.policy.problem and not self.doubt and self.prune_at <= now
        )

    def write(self, decision: Decision, now: float, *, restart: bool, resync: bool) -> Write:
        record, cause = decision.record, ""
        if restart:
            record = transitions.stamped(self.workload, self.policy, record, decision.due.trigger, now)
            cause = describe_trigger(self.policy, decision.due.trigger)
            self.started = record.restarted
        now = round_up(now)
        record = replace(record, serial=record.serial + 1, written=now, resynced=now if resync else record.resynced)
        if record.losses and not self.lost:
            record = replace(record, losses=0)  # The write before this one has stayed.
        key = self.policy.resync_annotation if resync else ""
        return Write(self.workload, record, cause, decision.due.at, key, decision.resync)

    def landed(self, write: Write, now: float, notices: list[Notice]) -> None:
        self.record = self.stored = write.record
        self.dirty = self.lost = False
        self.doubt = None
        self.failures = self.conflicts = 0
        self.retry_at = 0.0
        subject = self.workload.subject
        if write.cause:
            self.started, self.told = write.record.restarted, None
            notices.append(Notice(Happening.RESTARTED, f"Restarted by {write.cause}.", subject, now - write.due))
        if write.resync_key:
            notices.append(Notice(Happening.RESYNCED, f"Set {write.resync_key}.", subject, now - write.resync_due))

    def tell(self, decision: Decision, now: float, notices: list[Notice]) -> None:
        """Pass on the decision's notices; report a hold once each time its reason changes, and being overdue once."""
        for notice in decision.notices:
            missed_for = self.told if notice.topic is Happening.MISSED else None
            notices.append(
                replace(notice, message=f"{notice.message} It was held by {missed_for}.") if missed_for else notice
            )
        hold, due = decision.hold, decision.due.at <= now
        if hold and not hold.passing and (due or self.told or hold.reason in _ALWAYS_TOLD):
            self.say(hold.reason, hold.message, notices)
        elif not due and self.told:
            # Those who may not read the config go by the last Event, which must not be a hold that is over.
            if not any(notice.topic is Happening.MISSED for notice in decision.notices):
                self.say(decision.reason, describe(self.workload, self.policy, decision), notices)
            self.told = None
        # After an outage a restart is late without being held, and simply runs.
        if decision.overdue and not self.overdue and (self.told or self.failures or not due or decision.record.reverts):
            self.overdue = True
            why = hold.message if hold else f"Last held by {self.told}." if self.told else "It could not start in time."
            why = describe_reverts(decision.record) or why
            period = format_duration(self.policy.interval) if self.policy.interval != NEVER else "a whole period"
            message = f"The restart is overdue by {period} or more. {why}"
            notices.append(Notice(Happening.OVERDUE, message, self.workload.subject))
        self.overdue &= decision.overdue

    def say(self, reason: Reason, message: str, notices: list[Notice]) -> None:
        if self.told is not reason:
            self.told = reason
            notices.append(Notice(reason, message, self.workload.subject))
