"""What the result of a job does to the workload's entry."""

from msgspec.structs import replace

from ticker.core.decide import rollouts, transitions
from ticker.core.decide.case import Case
from ticker.core.decide.changes import trials
from ticker.core.decide.methods import progress
from ticker.core.decide.sightings import Sighting
from ticker.core.engine.entry import Entry
from ticker.core.engine.jobs import (
    Conflict,
    Done,
    Evict,
    Failed,
    Job,
    Look,
    Prune,
    Rehearsed,
    Result,
    Review,
    Reviewed,
    WouldRoll,
    Write,
)
from ticker.core.engine.ledger import Ledger
from ticker.core.engine.retries import CONFLICTS_TOLERATED, DOUBT_LASTS, LONGEST_BACKOFF, LONGEST_PRUNE_BACKOFF, Backoff
from ticker.core.values import names
from ticker.core.values.reasons import Happening, Notice


def apply_result(entry: Entry, job: Job, result: Result, case: Case, retry: float) -> list[Notice]:
    """`retry` is the first backoff."""
    retries, now = entry.retries, case.now

    def failed(what: str, message: str) -> list[Notice]:
        backoff = retries.write.after_failure(retry, LONGEST_BACKOFF, now)
        entry.retries = replace(entry.retries, write=backoff, conflicts=0)
        text = f"{what} failed and is tried again with backoff: {message}"
        return told(Happening.WRITE_FAILED, text, backoff) if message else []

    def told(topic: Happening, text: str, backoff: Backoff) -> list[Notice]:
        return [Notice(topic, text, entry.workload.subject, repeat=backoff.failures > 1)]

    if retries.read.failures and isinstance(result, Reviewed | Sighting):
        entry.retries = replace(retries, read=Backoff())
    match job, result:
        case Write() as write, Done():
            return entry.landed(write, now)
        case Write() as write, Rehearsed():
            stored, notices = entry.ledger.stored, entry.landed(write, now)
            record = write.record
            if write.cause:
                record = trials.assumed_good(progress.rehearsed(replace(case, record=record)))
                entry.found_stable = record.restart.ended  # The pods are the old ones, and say nothing of the restart.
            entry.ledger = Ledger(replace(record, serial=record.serial - 1), stored)
            return notices
        case Write(cause=cause), WouldRoll(message) if cause:
            return failed("The restart", message)
        case Write() as write, WouldRoll(message):
            entry.retries = replace(retries, record=retries.record.after_failure(LONGEST_BACKOFF, LONGEST_BACKOFF, now))
            what = "The resync is not made" if write.resync_key else f"{names.STATE} is not written"
            return told(Happening.WRITE_FAILED, f"{what}: {message}", entry.retries.record)
        case Write(), Conflict(current):
            # Only a watch or a list removes a workload: a gateway can answer 404 for one that is there.
            if current is None or retries.conflicts + 1 >= CONFLICTS_TOLERATED:
                return failed("", "")
            entry.retries = replace(retries, conflicts=retries.conflicts + 1)
        case Write() as write, Failed(message, uncertain):
            if write.cause and uncertain:
                entry.retries = replace(retries, doubt=write, doubt_ends=now + DOUBT_LASTS)
            return failed(
                "The restart" if write.cause else "The resync" if write.resync_key else f"Writing {names.STATE}",
                message,
            )
        case Evict(), Failed(message, uncertain):
            entry.retries = replace(retries, doubt_ends=now + DOUBT_LASTS) if uncertain else retries
            return failed("An eviction", message)
        case Evict(), _:
            entry.retries = replace(retries, write=Backoff()) if retries.write.failures else retries
        case Prune(), Failed(message):
            entry.retries = replace(retries, prune=retries.prune.after_failure(retry, LONGEST_PRUNE_BACKOFF, now))
            text = f"Old revisions could not be deleted, so an undo may not reach the last release: {message}"
            return told(Happening.PRUNE_FAILED, text, entry.retries.prune) if message else []
        case Prune(), _:
            entry.retries = replace(retries, prune=Backoff()) if retries.prune.failures else retries
            pruned = replace(case.record, rollout=rollouts.with_unpruned(case.record.rollout, False))
            entry.ledger = entry.ledger.changed(pruned)
        case Review() | Look(), Failed(message):
            entry.retries = replace(retries, read=retries.read.after_failure(retry, LONGEST_BACKOFF, now))
            text = (
                f"Reading its {'pods' if isinstance(job, Look) else 'revisions'} failed and is tried again: {message}"
            )
            return told(Happening.WRITE_FAILED, text, entry.retries.read) if message else []
        case Review(workload), Reviewed(rolled, taken, later):
            if later and (later.owed.digests or later.trial.tags or later.doubt.tags or case.record.owed.digests):
                case = replace(case, record=transitions.rewound_unseen(case, later))
                entry.ledger = entry.ledger.changed(case.record)
            return _reviewed(entry, replace(case, workload=workload), rolled, taken)
    return []


def _reviewed(entry: Entry, case: Case, rolled: float, taken: str) -> list[Notice]:
    record, entry.reviewed = case.record, case.workload.generation
    if taken:
        entry.ledger = entry.ledger.changed(transitions.without_settings(case.workload, record, taken))
    elif rolled > max(record.clock.started_at, record.rollout.started_at, record.restart.ended) + 1:
        update = transitions.redeployed(case, min(rolled, case.now), deploying=record.rollout.deploying)
        entry.ledger = entry.ledger.changed(update.record)
        return [*update.notices]
    return []
