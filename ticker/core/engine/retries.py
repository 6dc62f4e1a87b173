"""Jobs that did not succeed, and when to try them again."""

from msgspec import Struct

from ticker.core.engine.jobs import LONGEST_WRITE, Write
from ticker.core.values.durations import NEVER

LONGEST_BACKOFF = 300.0
LONGEST_PRUNE_BACKOFF = 3600.0
CONFLICTS_TOLERATED = 5
DOUBT_LASTS = LONGEST_WRITE + 1
DOUBTFUL_TRIES = 3


class Backoff(Struct, frozen=True, gc=False):
    """Failures in a row, and when the next try may start."""

    failures: int = 0
    until: float = 0.0

    def after_failure(self, first: float, longest: float, now: float) -> "Backoff":
        return Backoff(self.failures + 1, now + min(first * (1 << min(self.failures, 20)), longest))


class Retries(Struct, frozen=True, gc=False):
    """One workload's backoffs. Nearly all workloads share NO_RETRIES."""

    write: Backoff = Backoff()
    prune: Backoff = Backoff()
    read: Backoff = Backoff()
    record: Backoff = Backoff()
    """For writes that a webhook would turn into rollouts. Restarts go on meanwhile."""
    conflicts: int = 0
    doubt: Write | None = None
    """A restart whose reply was lost. It may have landed, and still may until the workload's version moves."""
    doubt_ends: float = 0.0
    """Until when a restart or an eviction whose reply was lost can still land."""

    def next(self, now: float) -> float:
        """When a backoff or the doubt next ends."""
        ends = (
            self.write.until,
            self.prune.until,
            self.read.until,
            self.record.until,
            self.doubt_ends,
        )
        return min((end for end in ends if end > now), default=NEVER)

    def after_step(self, now: float) -> "Retries":
        """The wall clock has jumped, so the waits that it timed begin again."""
        write, prune, read, record = (
            Backoff(b.failures, now) for b in (self.write, self.prune, self.read, self.record)
        )
        return Retries(write, prune, read, record, self.conflicts, self.doubt, self.doubt_ends and now + DOUBT_LASTS)


NO_RETRIES = Retries()
