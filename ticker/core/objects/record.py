"""All that ticker knows of a workload, as a few small values. Each names the one module that may change it.

`record_format` keeps them on the workload, in the annotation `ticker.io/state`.
"""

import re
from enum import StrEnum

from msgspec import field

from ticker.core.objects.restart import Count, Part, Restart
from ticker.core.values.durations import NEVER
from ticker.core.values.text import printable


class LastRollout(Part, frozen=True):
    """The last rollout, whoever made it. `decide/rollouts.py` changes it."""

    revision: str = ""
    """While ticker's own rollout is in flight, this is the revision before it."""
    stamp: str = ""
    started_at: float = field(default=0.0, name="rolled")
    deploying: bool = False
    """The rollout is someone else's and is under way. The clock moves again when it ends."""
    unpruned: bool = False
    """Old revisions remain to be deleted."""


class Clock(Part, frozen=True):
    """From when the schedule counts. `decide/clock.py` changes it."""

    started_at: float = field(default=0.0, name="clock")
    """Zero while no schedule applies."""
    jitter: Count = 0
    """The delay that is already inside `started_at`, so that it is not added again."""
    cron: str = ""
    """A hash of the cron and its zone."""
    cron_since: float = field(default=0.0, name="since")
    """Earlier cron times do not count."""
    missed_until: float = field(default=0.0, name="missed")
    """Cron times up to here were reported as missed."""
    waits_for_wave: bool = field(default=False, name="waiting")
    waited_at: float = field(default=0.0, name="waited")
    """When a cron time was last seen to wait for a wave that is advancing. Its deadline counts from then."""


class Owed(Part, frozen=True):
    """The changes that a workload's pods lack. `decide/changes/owed.py` changes it."""

    digests: str = ""
    """Digests of the followed objects, as the pods have them or as the restart is loading them."""
    waiting_names: str = field(default="", name="changes")
    """The names of the objects that now differ from `digests`."""
    first_differed_at: float = field(default=0.0, name="changed")
    last_edited_at: float = field(default=0.0, name="edited")
    fingerprint: str = field(default="", name="pending")
    """A digest of what the objects are now, and then a tag for each that differs."""
    serving: str = field(default="", name="carried")
    """The tags of the changes that the last restart took up. They are owed again unless that restart completes."""
    recent: str = ""
    """The last restarts for changes: how many seconds each was before the latest, and then the second of that one."""
    backoffs: Count = 0
    """How many restarts for changes in a row had to wait, because they came too often."""
    missing: str = ""
    """The required objects and keys that are not there."""
    unwatched: str = ""
    """The kinds in `restartOn` that ticker does not watch."""

    @property
    def waiting(self) -> bool:
        return bool(self.first_differed_at)


class Verdict(StrEnum):
    """What a workload's pods have shown of a value."""

    NONE = ""
    AWAITED = "running"
    PASSED = "passed"
    FAILED = "failed"
    OPEN = "open"
    """The pods have neither proved nor refuted the value."""


class Trial(Part, frozen=True):
    """The new values that a workload's own pods load. `decide/changes/trials.py` changes it."""

    verdict: Verdict = field(default=Verdict.NONE, name="trial")
    tags: str = field(default="", name="tried")
    mark: str = ""
    """A digest of the data, by which newer data is noticed."""
    since: Count = field(default=0, name="from")
    """Pods made from this second on have the data."""

    @property
    def unproved(self) -> bool:
        return self.verdict is not Verdict.NONE and self.verdict is not Verdict.PASSED


class Doubt(Part, frozen=True):
    """The values that others are trying, kept here since a canary can vanish. `decide/changes/doubts.py` changes it."""

    tags: str = field(default="", name="doubted")
    mark: str = field(default="", name="heard")
    failed: bool = field(default=False, name="refuted")
    until: float = 0.0
    """When the hold ends, for a value that has failed in other namespaces."""


class Reverts(Part, frozen=True):
    """ticker's writes that something has taken back. `decide/reverts.py` changes it."""

    stamps: Count = field(default=0, name="reverts")
    """How many stamps in a row were taken off again."""
    reverted_at: float = field(default=0.0, name="reverted")
    first_stamp_at: float = field(default=0.0, name="unserved")
    losses: Count = 0
    """How many times in a row the record was removed or rewound."""
    lost_at: float = field(default=0.0, name="lost")

    @property
    def owed_since(self) -> float:
        """When the first of two or more reverted stamps in a row was set. Each may have replaced no pod."""
        return self.first_stamp_at if self.stamps > 1 and self.first_stamp_at else NEVER


class Record(Part, frozen=True):
    """One workload's record."""

    uid: str
    serial: Count = 0
    """Counts the writes, so that a rewound record shows."""
    written: float = 0.0
    request: str = ""
    """The last restart request that was served or ignored."""
    resynced: float = 0.0
    skipped: str = ""
    """The skip label that has had its effect."""
    settings: str = ""
    """A hash of the workload's own settings."""
    taken: str = ""
    """The settings that an undo or a replace took away. The workload is held until `settings` next changes."""
    rollout: LastRollout = LastRollout()
    clock: Clock = Clock()
    restart: Restart = Restart()
    owed: Owed = Owed()
    trial: Trial = Trial()
    doubt: Doubt = Doubt()
    reverts: Reverts = Reverts()

    @property
    def overtaken(self) -> bool:
        """Someone else has rolled the workload out since ticker's last restart began."""
        return self.rollout.started_at > self.restart.began

    @property
    def excused(self) -> int:
        """How many pods may be down with no blame on the last restart."""
        return 0 if self.overtaken else self.restart.down_before


NO_RECORD = Record("")


def clipped(text: str, most: int = 64) -> str:
    """Somebody's text, cut so that JSON does not make it much longer."""
    return re.sub(r'["\\]', "'", printable(text[:most])[:most]) if text else ""
