"""What became of a job, and what the engine makes of that. Failures are sorted by who can fix them."""

from msgspec import Struct
from msgspec.structs import replace

from ticker.core.decide import transitions
from ticker.core.engine.engine import Engine
from ticker.core.engine.entry import DOUBT_LASTS, Entry
from ticker.core.engine.jobs import Job, Prune, Review, Write
from ticker.core.objects.workload import Workload
from ticker.core.values.reasons import Happening, Notice

LONGEST_BACKOFF = 300.0
LONGEST_PRUNE_BACKOFF = 3600.0
CONFLICTS_TOLERATED = 5


class Done(Struct, frozen=True):
    workload: Workload | None = None
    """The server's reply to a patch."""


class Rehearsed(Struct, frozen=True):
    """A dry run: nothing was sent."""


class Conflict(Struct, frozen=True):
    workload: Workload | None
    """The object as it is now, or None if it seems to be gone or to have opted out."""


class Reviewed(Struct, frozen=True):
    """What a workload's revisions show that the object does not."""

    rolled: float = 0.0
    """When it last rolled out."""
    taken: str = ""
    """The settings that an undo or a replace took away."""


class WouldRoll(Struct, frozen=True):
    """Not sent: it is no restart, and a webhook would have changed the pod template."""

    message: str


class Failed(Struct, frozen=True):
    message: str
    """Empty for a failure that is not worth a notice."""
    uncertain: bool = False


Result = Done | Rehearsed | Conflict | Reviewed | WouldRoll | Failed


def conclude(engine: Engine, job: Job, result: Result, now: float) -> None:
    uid = job.workload.uid
    entry = engine.entries.get(uid)
    if entry is None or not entry.busy:
        return
    if isinstance(job, Write):
        _conclude_write(engine, entry, job, result, now)
    elif isinstance(job, Prune):
        _conclude_prune(engine, entry, result, now)
    else:
        _conclude_review(engine, entry, job, result, now)
    entry.busy = False
    entry.see(result.workload if isinstance(result, Done | Conflict) else None, now, engine.notices)
    engine.touch([uid])


def _backoff(engine: Engine, failures: int, longest: float) -> float:
    return min(engine.settings.config.periods.retry * (1 << min(failures - 1, 20)), longest)


def _conclude_write(engine: Engine, entry: Entry, write: Write, result: Result, now: float) -> None:
    workload = write.workload
    match result:
        case Done():
            entry.landed(write, now, engine.notices)
            engine.admission.narrow(workload.namespace, False)
            if not write.cause:
                entry.unrecordable_until = 0.0
        case Rehearsed():
            stored = entry.stored
            entry.landed(write, now, engine.notices)
            record = transitions.rehearsed(workload, write.record) if write.cause else write.record
            entry.record, entry.stored = replace(record, serial=record.serial - 1), stored
        case WouldRoll(message):
            what = "The resync is not made" if write.resync_key else "The record is not written"
            repeat = bool(entry.unrecordable_until)
            engine.notices.append(Notice(Happening.WRITE_FAILED, f"{what}: {message}", workload.subject, repeat=repeat))
            entry.unrecordable_until = now + LONGEST_BACKOFF
        case Conflict(current):
            # Only a watch or a list removes a workload: a gateway can answer 404 for one that is there.
            entry.conflicts += 1
            if entry.conflicts >= CONFLICTS_TOLERATED or current is None:
                entry.conflicts = 0
                _fail(engine, entry, "", "", now)
        case Failed(message, uncertain):
            if write.cause and uncertain:
                entry.doubt, entry.doubt_ends = write, now + DOUBT_LASTS
            if message:
                engine.admission.narrow(workload.namespace, True)
            what = "The restart" if write.cause else "The resync" if write.resync_key else "Writing the record"
            _fail(engine, entry, what, message, now)


def _fail(engine: Engine, entry: Entry, what: str, message: str, now: float) -> None:
    entry.failures += 1
    entry.retry_at = now + _backoff(engine, entry.failures, LONGEST_BACKOFF)
    if message:
        text = f"{what} failed and is tried again with backoff: {message}"
        engine.notices.append(Notice(Happening.WRITE_FAILED, text, entry.workload.subject, repeat=entry.failures > 1))


def _conclude_review(engine: Engine, entry: Entry, job: Review, result: Result, now: float) -> None:
    if isinstance(result, Failed):
        _fail(engine, entry, "Reading its revisions", result.message, now)
    elif isinstance(result, Reviewed) and (record := entry.record):
        entry.reviewed, entry.failures = job.workload.generation, 0
        if result.rolled > max(record.clock, record.rolled, record.ended) + 1:
            entry.record = transitions.redeployed(
                job.workload, entry.policy, record, min(result.rolled, now), engine.notices
            )
            entry.dirty, entry.retry_at = True, min(result.rolled, now + transitions.SKEW)
        if result.taken:
            entry.record, entry.dirty = transitions.without_settings(job.workload, record, result.taken), True


def _conclude_prune(engine: Engine, entry: Entry, result: Result, now: float) -> None:
    if isinstance(result, Failed):
        entry.prune_failures += 1
        entry.prune_at = now + _backoff(engine, entry.prune_failures, LONGEST_PRUNE_BACKOFF)
        if result.message:
            text = f"Old revisions could not be deleted, so an undo may not reach the last release: {result.message}"
            notice = Notice(Happening.PRUNE_FAILED, text, entry.workload.subject, repeat=entry.prune_failures > 1)
            engine.notices.append(notice)
    elif entry.record:
        entry.prune_failures, entry.prune_at = 0, 0.0
        entry.record, entry.dirty = replace(entry.record, unpruned=False), True
