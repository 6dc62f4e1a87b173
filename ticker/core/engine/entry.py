"""All that the engine holds for one workload, and which job that calls for."""

from msgspec import Struct
from msgspec.structs import replace

from ticker.core.decide import reverts, transitions
from ticker.core.decide.case import Case, Surroundings, case_of
from ticker.core.decide.changes.objects import needs_data
from ticker.core.decide.decision import Decision
from ticker.core.decide.methods import method_of, progress
from ticker.core.decide.sightings import Ask
from ticker.core.engine import looks
from ticker.core.engine.jobs import Evict, Job, Look, Prune, Review, Write
from ticker.core.engine.ledger import Ledger, WriteState
from ticker.core.engine.retries import DOUBTFUL_TRIES, NO_RETRIES, Retries
from ticker.core.engine.said import Said, said
from ticker.core.engine.snapshots import Tracked
from ticker.core.objects.history import account_of
from ticker.core.objects.record import NO_RECORD
from ticker.core.objects.record_format import fitted
from ticker.core.objects.restart import Event, transition
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import Policy, describe_ignored
from ticker.core.values.durations import NEVER
from ticker.core.values.reasons import Happening, Notice, Reason

UNWITNESSED = -1
"""The workload was rolled out before this process saw it, perhaps by an undo that took its settings."""


class Entry(Struct, gc=False):
    """A workload with its policy, its record, its retries and what was said of it. Only this package uses it."""

    workload: Workload
    policy: Policy
    ledger: Ledger
    retries: Retries = NO_RETRIES
    said: Said = said()
    job: Job | None = None
    """The job that is running. Until it ends, the workload is not decided."""
    epoch: int = -1
    """Which settings `policy` was built from."""
    reviewed: int = 0
    """The generation at which the workload's revisions were last read, or UNWITNESSED."""
    respecced: int = 0
    """The version at which the generation last moved. A Deployment shows only later whether that was a rollout."""
    found_stable: float = 0.0
    """The end of the last restart whose pods this process has looked at after `stableTime`."""
    reason: Reason | None = None
    due: float = NEVER
    wake: float = NEVER
    inputs: tuple[str, ...] = ()
    """`reason`, `due`, `wake` and `inputs` are what the last decision found."""

    def case(self, around: Surroundings, now: float) -> Case:
        return case_of(self.workload, self.policy, self.ledger.record, around, now)

    def update(self, workload: Workload) -> None:
        before = self.workload
        if workload.version > before.version:
            if (workload.labels, workload.settings) != (before.labels, before.settings):
                self.epoch = -1
            # One copy of the uid for the workload, its record and the keys of every map.
            record = workload.record and replace(workload.record, uid=before.uid)
            references = before.references if workload.references == before.references else workload.references
            if workload.generation != before.generation and not workload.pods.observed:
                self.respecced = workload.version
            rolled_at = before.rolled_at
            if (workload.revision, workload.stamp) != (before.revision, before.stamp):
                rolled_at, self.respecced = self.respecced or rolled_at, 0
            self.workload = replace(workload, uid=before.uid, record=record, references=references, rolled_at=rolled_at)

    def reconcile(self, before: Workload, around: Surroundings, now: float) -> list[Notice]:
        """Compare the ledger with the workload, which has moved on from the version `before`."""
        write, stored, notices = self.retries.doubt, self.workload.record, []
        if write and self.workload.version != write.workload.version:
            self.retries = replace(self.retries, doubt=None, doubt_ends=0.0)
            # Of several tries at one version, any may be the one that landed.
            if stored and stored.serial == write.record.serial and stored.restart.under_way:
                notices = self.landed(replace(write, record=stored), now)
            elif write.spec and self.workload.stamp == write.record.rollout.stamp:
                notices = self.landed(write, now)
        self.ledger, lost = self.ledger.seen(self.case(around, now), before)
        return [*notices, *lost]

    def needs_data(self, name: str) -> bool:
        return needs_data(self.policy, self.ledger.record or NO_RECORD, name)

    def writes_outcome(self, decision: Decision) -> bool:
        """An outcome that cannot be written must not keep its slot: that would let one namespace stop the rest."""
        backs_off = max(self.backoff_ends(), self.retries.record.until) > decision.case.now
        return (
            self.ledger.was_in_flight()
            and self.ledger.state is not WriteState.SAVED
            and not self.retries.write.failures
            and not backs_off
        )

    def decided(self, decision: Decision, *, looking: bool = False) -> list[Notice]:
        """Take in a decision, and return what is to be reported of it."""
        self.due = decision.due.at
        notices: list[Notice] = []
        if decision.record is not (self.ledger.record or NO_RECORD):
            self.ledger = self.ledger.changed(decision.record)
        if decision.hold or decision.notices or decision.overdue or self.said.reason or self.said.overdue:
            self.said, notices = self.said.after(decision, failing=self.retries.write.failures > 0, looking=looking)
        if self.policy.ignored != self.said.ignored:
            self.said = said(self.said.reason, self.said.overdue, self.policy.ignored, self.said.alarmed)
            if message := describe_ignored(self.policy):
                notices.append(Notice(Happening.SETTING_IGNORED, message, self.workload.subject))
        if self.retries.doubt and decision.case.now >= self.retries.doubt_ends:
            self.retries = replace(self.retries, doubt=None)
        return notices

    def tracked(self) -> Tracked:
        write, record = self.retries.write, self.ledger.record
        failures = write.failures or self.retries.read.failures or self.retries.record.failures
        retrying = self.wake <= max(write.until, self.retries.read.until)
        return Tracked(self.workload, self.policy, record, self.reason, self.due, self.said.overdue, failures, retrying)

    def backoff_ends(self) -> float:
        return max(self.retries.write.until, self.retries.read.until, self.ledger.backoff_ends())

    def next_try(self, now: float) -> float:
        if self.retries is NO_RETRIES and self.ledger.state is not WriteState.LOST:
            return NEVER
        return min(self.retries.next(now), ends if (ends := self.backoff_ends()) > now else NEVER)

    def unreviewed(self, decision: Decision) -> bool:
        # A kind that does not count its rollouts looks, after a deploy and an undo, exactly as it did before.
        hides = decision.reason is Reason.DUE and not self.workload.kind.numbered
        return self.reviewed == UNWITNESSED or (hides and self.reviewed != self.workload.generation)

    def needs(
        self, decision: Decision, asks: list[Ask], horizon: float, *, looks_now: bool, has_turn: bool
    ) -> type[Job] | None:
        """The job that the workload needs from the backlog. A first try at a restart goes through admission."""
        retries, last, now = self.retries, decision.record.rollout, decision.case.now
        if looks_now or (has_turn and looks.stale(decision.case, asks)):
            if retries.read.until <= now:
                return Look
            has_turn = False
        # A new leader must know that this workload is a canary, so the trial is written before the next eviction.
        is_known = decision.record.trial == (self.ledger.stored or NO_RECORD).trial or retries.record.until > now
        if is_known and not has_turn and decision.evictions() and not looks.stale(decision.case, asks):
            return Evict if self.backoff_ends() <= now else None
        prunes = last.unpruned and last.revision == self.workload.revision and self.policy.prune_restart_revisions
        if prunes and not self.policy.problem and not retries.doubt and retries.prune.until <= now:
            return Prune
        if self.unreviewed(decision):
            wanted: type[Job] = Review
        elif has_turn:
            wanted = Write
        elif retries.doubt:
            if decision.reason is not Reason.DUE or retries.write.failures >= DOUBTFUL_TRIES:
                return None
            wanted = Write
        elif retries.record.until > now:
            return None
        elif self.save_at(decision) <= now or decision.resync_due(horizon) or (not is_known and decision.evictions()):
            wanted = Write
        else:
            return None
        return wanted if self.backoff_ends() <= now else None

    def save_at(self, decision: Decision) -> float:
        return self.ledger.save_at(decision.case.around.limits.rollout_timeout)

    def write(self, decision: Decision, horizon: float, *, restart: bool) -> Write:
        case, trigger, record, now = decision.case, decision.due.trigger, decision.record, decision.case.noted
        replaces = record if restart and record.restart.under_way and not trigger.resumes else None
        record = transitions.started(case, trigger) if restart else record
        key = self.policy.resync_annotation if decision.resync_due(horizon) else ""
        if self.ledger.state is not WriteState.LOST:
            # Only losses in a row count, and the last write was not lost.
            record = replace(record, reverts=reverts.with_losses_up_to(record.reverts, 0))
        record = replace(record, serial=record.serial + 1, written=now, resynced=now if key else record.resynced)
        cause = trigger.describe(case) if restart else ""
        resumes = restart and trigger.resumes
        return Write(self.workload, fitted(record), cause, resumes, decision.due.at, key, decision.resync, replaces)

    def landed(self, write: Write, now: float) -> list[Notice]:
        self.ledger, subject, notices = Ledger(write.record, write.record), self.workload.subject, []
        kept = Retries(prune=self.retries.prune, record=self.retries.record if write.cause else NO_RETRIES.record)
        self.retries = NO_RETRIES if kept == NO_RETRIES else kept
        if earlier := write.replaces:
            earlier = replace(earlier, restart=transition(earlier.restart, Event.SUPERSEDE, write.record.restart.began))
            message = "A repair took the place of the restart."
            notices.append(progress.ending(write.workload, earlier, Happening.ROLLOUT_SUPERSEDED, message))
        if write.cause and not write.resumes:
            self.said = self.said.with_reason(None)
            message = f"Restarted by {write.cause}{method_of(write.record).how}."
            account = account_of(write.workload, write.record)
            notices.append(Notice(Happening.RESTARTED, message, subject, now - write.due, account=account))
        if write.resync_key:
            notices.append(Notice(Happening.RESYNCED, f"Set {write.resync_key}.", subject, now - write.resync_due))
        return notices
