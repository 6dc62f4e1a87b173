"""The record's `digests`: what a workload's pods have of the objects that it follows, and what differs from that now.

An entry has an id, a count of keys, and a digest. Both id and digest are keyed and cover the workload's uid, so they
tell nothing to whoever can read the workload. The id also covers the object's name, the keys in use and `restartOn`:
if any of those or the key is new, the id is new, and an entry with a new id is a baseline and no change.
"""

import base64
import math
import zlib
from collections.abc import Iterable

from msgspec import Struct

from ticker.core.decide.case import Case
from ticker.core.decide.changes.followed import Followed
from ticker.core.objects.contents import keyed
from ticker.core.objects.record import Record

MOST_ENTRIES = 16
"""More objects than this share entries."""
MOST_TAGS = 8
ID, DIGEST, TAG = 5, 6, 4
ENTRY = ID + 1 + DIGEST
_COUNTS = "0123456789abcdefghijklmnopqrstuvwxyz"
_UNKNOWN = "z" + "." * DIGEST
"""For an object that is known to have changed, though what it was is not."""


class Comparison(Struct, frozen=True, gc=False):
    """The objects as they are, against the record."""

    baseline: str
    """The record's digests, with new objects added and old ones dropped."""
    current: str
    tags: list[str]
    """Of all that it follows, if it has a trial."""
    changed: list[Followed]
    shrunk: bool
    """Some key may have been removed, and the server gives no time for that."""


def tag(name: str) -> str:
    """Names are no secret, but may be long."""
    return _text(zlib.crc32(name.encode()).to_bytes(4))[:TAG]


def pieces(text: str, size: int = TAG) -> list[str]:
    return [text[start : start + size] for start in range(0, len(text), size)]


def pending_tags(pending: str) -> list[str]:
    return pieces(pending[DIGEST:])


def pending(found: Comparison) -> str:
    """For the record's field of that name."""
    return _summary(found.current) + "".join(tag(each.name) for each in found.changed[:MOST_TAGS])


def owed_again(record: Record) -> str:
    """The same field, once the change that a restart took up turns out not to be served."""
    tags = list(dict.fromkeys([*pending_tags(record.pending), *pieces(record.carried)]))
    return (record.pending[:DIGEST] or _summary(record.digests)) + "".join(tags[:MOST_TAGS])


def _summary(entries: str) -> str:
    return _text(keyed(b"", [entries.encode()]))[:DIGEST]


def compare(case: Case, objects: list[Followed], key: bytes, *, partial: bool) -> Comparison:
    """With `partial` some objects are out of sight for now, and their entries stay."""
    record, policy = case.record, case.policy
    scope = " ".join((case.workload.uid, *policy.restart_on.words, "except", *policy.restart_on_except.words)).encode()
    groups: dict[object, list[Followed]] = {}
    for each in sorted(objects, key=lambda each: each.name):
        place = each.name if len(objects) <= MOST_ENTRIES else zlib.crc32(each.name.encode()) % MOST_ENTRIES
        groups.setdefault(place, []).append(each)
    old = {entry[:ID]: entry[ID:] for entry in pieces(record.digests, ENTRY)}
    entries = [(*_entry(key, scope, members), members) for members in groups.values()]
    regrouped = len(old) >= MOST_ENTRIES // 2 and any(name in old for name, _, _ in entries)
    baseline, changed, shrunk = {}, [], False
    for name, value, members in entries:
        owed = _owed(case, members, regrouped=regrouped) if name not in old or len(members) > 1 else members
        baseline[name] = before = old.get(name) or (_UNKNOWN if owed else value)
        # A rollout has loaded a value that was then put back, so its pods may have either.
        if before == value and 0 < record.changed <= record.rolled and (owed := _owed(case, members, regrouped=False)):
            baseline[name] = before = _UNKNOWN
        if before != value:
            changed += owed or [max(members, key=lambda each: each.edit)]
            shrunk |= value[0] < before[0] or before[0] == _COUNTS[-1]
    kept = baseline | old if partial else baseline
    current = _joined((name, value) for name, value, _ in entries)
    return Comparison(
        _joined(list(kept.items())[:MOST_ENTRIES]),
        current,
        [tag(each.name) for each in objects] if record.trial else [],
        sorted(changed, key=lambda e: e.name),
        shrunk,
    )


def _owed(case: Case, members: list[Followed], *, regrouped: bool) -> list[Followed]:
    """Those that are known to have changed, without their entry. A new baseline must not swallow that."""
    tags, written = pending_tags(case.record.pending), math.floor(case.record.written)
    return [
        each
        for each in members
        if (tags and tag(each.name) in tags)
        or (regrouped and (each.edit.witnessed or each.rewritten) and each.edit.second >= written)
    ]


def _entry(key: bytes, scope: bytes, members: list[Followed]) -> tuple[str, str]:
    names = [f"{each.name} {each.keys}".encode() for each in members]
    digest = keyed(key, (b"digest", scope, *names, *(b"".join(each.hashes) for each in members)))
    count = _COUNTS[min(sum(len(each.hashes) for each in members), len(_COUNTS) - 1)]
    return _text(keyed(key, (b"id", scope, *names)))[:ID], count + _text(digest)[:DIGEST]


def _joined(entries: Iterable[tuple[str, str]]) -> str:
    return "".join(sorted(name + value for name, value in entries))


def _text(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode()
