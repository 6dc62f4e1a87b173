"""The `ticker.io/state` annotation: all that ticker knows of a workload, kept on the workload.

Anyone who can edit the workload can write it, so reading never trusts it and never raises anything but Invalid.
"""

import functools
import re
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_exact
from ticker.core.values.text import Invalid, printable, shared

VERSION = 1
MAX_SIZE = 2048

_Count = Annotated[int, Meta(ge=0, le=2**53)]


class Outcome(StrEnum):
    """How ticker's last restart stands."""

    ROLLING = "rolling"
    COMPLETED = "completed"
    FAILED = "failed"
    DISMISSED = "dismissed"
    """It failed, and a suspension took it out of the count of standing failures."""
    SUPERSEDED = "superseded"


FAILED = (Outcome.FAILED, Outcome.DISMISSED)


class Record(Struct, frozen=True, gc=False, omit_defaults=True):
    """The fields of the annotation. Earlier versions of ticker read it too, so every field must stay flat."""

    uid: str
    serial: _Count = 0
    """Counts the writes, so that a rewound record shows."""
    written: float = 0.0
    revision: str = ""
    """With `stamp`, the rollout that the record refers to. While ticker's own is rolling, the one before it."""
    stamp: str = ""
    rolled: float = 0.0
    """When anyone last started a rollout."""
    deploying: bool = False
    """Someone else's rollout is under way; the clock moves again when it ends."""
    clock: float = 0.0
    """Zero while no restart schedule applies."""
    jitter: _Count = 0
    """The delay already inside `clock`, so that it is not added again."""
    cron: str = ""
    since: float = 0.0
    """When this cron was set. Earlier cron times do not count."""
    missed: float = 0.0
    """Cron times up to here were reported as missed."""
    restarted: float = 0.0
    outcome: Outcome | None = None
    ended: float = 0.0
    trigger: str = ""
    unpruned: bool = False
    request: str = ""
    """The last restart request that was served or ignored."""
    resynced: float = 0.0
    reverts: _Count = 0
    """How many stamps in a row were taken off again."""
    reverted: float = 0.0
    unserved: float = 0.0
    """When the first of those was set."""
    losses: _Count = 0
    """How many times in a row this record was removed or rewound."""
    lost: float = 0.0
    generation: _Count = 0
    """While ticker's own rollout is rolling: the generation that its patch made, whatever a webhook added to it."""
    method: str = ""
    """Of the last restart, unless that was a rollout."""
    cutoff: _Count = 0
    """While evicting: pods made up to this second are old. It is by the server's clock, so no leader's can be off."""
    replicas: _Count = 0
    """While evicting: how many it had at the start. Pods that are added meanwhile cannot fail it."""
    stopped: float = 0.0
    """Since when it has waited between two evictions, with no slot."""
    any_time: bool = False
    """It was asked to skip the windows."""
    down: _Count = 0
    """How many pods were down already when the last restart began."""
    updated: _Count = 0
    renewed: _Count = 0
    advanced: float = 0.0
    """While rolling: the most pods that have been updated, and also available, and when either last rose."""
    left: _Count = 0
    """The fewest old pods that it has had since it was scaled, which can put those highs out of reach."""
    cause: str = ""
    """Why the last restart failed."""
    unexplained: bool = False
    """It has failed, and its pods have not been looked at for the cause yet."""
    settings: str = ""
    """A hash of the workload's own settings."""
    taken: str = ""
    """The settings that an undo or a replace took away. It holds the workload until `settings` next changes."""
    skipped: str = ""
    """The skip label that has had its effect."""
    waiting: bool = False
    waited: float = 0.0
    """A cron time waits for a wave that is advancing, and was last seen to then. Its deadline counts from there."""
    digests: str = ""
    """Of the ConfigMaps and Secrets that it follows, as its pods have them."""
    changes: str = ""
    """The names of those that differ now."""
    changed: float = 0.0
    edited: float = 0.0
    """When they first differed, and when they last moved."""
    pending: str = ""
    """A digest of what they are now, and a tag for each name."""
    carried: str = ""
    trial: str = ""
    """The tags of the last change that a restart took up, and how that went."""
    recent: str = ""
    """The seconds of the last three restarts for changes."""
    backoffs: _Count = 0
    """How many of those in a row had to wait, for coming too often."""
    missing: str = ""
    """The required objects and keys that are not there."""
    unwatched: str = ""
    """The kinds in `restartOn` that ticker does not watch."""

    @property
    def in_flight(self) -> bool:
        return self.outcome is Outcome.ROLLING and not self.stopped

    @property
    def owed_since(self) -> float:
        """A stamp that is taken off again may have replaced no pod. After two in a row, the first is still owed."""
        return self.unserved if self.reverts > 1 and self.unserved else NEVER

    def reaches_past(self, instant: float) -> bool:
        """`missed` is left out, since it may lie ahead after the clock has stepped back."""
        if self.written > instant or self.rolled > instant or self.clock > instant or self.restarted > instant:
            return True
        rare = (
            self.reverted,
            self.unserved,
            self.lost,
            self.advanced,
            self.stopped,
            self.changed,
            self.edited,
            self.waited,
        )
        return self.since > instant or self.ended > instant or self.resynced > instant or max(rare) > instant

    def with_progress_of(self, other: "Record") -> "Record":
        return replace(self, updated=other.updated, renewed=other.renewed, left=other.left, advanced=other.advanced)

    def no_later_than(self, now: float) -> "Record":
        return replace(self, **{name: min(getattr(self, name), now) for name in _INSTANTS})


_INSTANTS = tuple(field.name for field in msgspec.structs.fields(Record) if field.type is float)
_COMMON = ("revision", "stamp", "trigger", "cron", "settings", "request")
_decode = msgspec.json.Decoder(dict[str, str | int | bool]).decode


def clipped(text: str, most: int = 64) -> str:
    """Somebody's text, cut so that the record stays within MAX_SIZE once JSON has escaped it."""
    return re.sub(r'["\\]', "'", printable(text[:most])[:most]) if text else ""


def encode_record(record: Record) -> str:
    fields = {"v": VERSION, **msgspec.to_builtins(record)}
    for name in _INSTANTS:
        if instant := fields.pop(name, None):
            fields[name] = format_exact(instant)
    return msgspec.json.encode(fields).decode()


def decode_record(text: str, uid: str) -> Record:
    if len(text) > MAX_SIZE:
        raise Invalid("is garbled")
    try:
        fields: dict[str, Any] = _decode(text)
        for name in _INSTANTS:
            if name in fields:
                fields[name] = _instant(fields[name])
        version = fields.pop("v")
        copied = fields["uid"] != uid
        # One object for texts that the workload, or most other records, also hold.
        fields |= {name: shared(fields[name]) for name in _COMMON if name in fields} | {"uid": uid}
        record = msgspec.convert(fields, Record)
    except (msgspec.MsgspecError, KeyError, TypeError, ValueError, OverflowError):
        raise Invalid("is garbled") from None
    if version != VERSION:
        raise Invalid("is in a format that this version of ticker does not know")
    if copied:
        raise Invalid("was copied from another object")
    return record


@functools.lru_cache(maxsize=16)  # A record has one instant in several fields, which then share it.
def _instant(text: str) -> float:
    moment = datetime.fromisoformat(text)
    if moment.tzinfo is None or not 2000 <= moment.year <= 9000:
        raise ValueError(text)
    return round(moment.timestamp(), 3)
