"""The record's `digests`: what a workload's pods have of the objects that it follows, and what differs from that now.

An entry has an id, a count of keys, and a digest. Both id and digest are keyed and cover the workload's uid, so they
tell nothing to whoever can read the workload. The id also covers the object's name, the keys in use and `restartOn`:
if any of those or the key is new, the id is new, and an entry with a new id is a baseline and no change.
"""

import math
import zlib
from collections.abc import Iterable

from msgspec import Struct

from ticker.core.decide.case import Case
from ticker.core.decide.changes.followed import Followed
from ticker.core.decide.changes.tags import DIGEST, as_text, joined, pieces, tag_of, waiting_tags
from ticker.core.objects.contents import keyed

MOST_ENTRIES = 16
"""More objects than this share entries."""
ID = 5
ENTRY = ID + 1 + DIGEST
_COUNTS = "0123456789abcdefghijklmnopqrstuvwxyz"
_UNKNOWN = "." * DIGEST
"""Stands for the earlier digest of an object that has changed, when that digest is not known."""


class Comparison(Struct, frozen=True, gc=False):
    """The objects as they are, against the record."""

    baseline: str
    """The record's digests, with new objects added and old ones dropped."""
    current: str
    changed: list[Followed]
    shrunk: bool
    """Some key may have been removed, and the server gives no time for that."""
    only_gained: bool
    """Each object that changed has gained a key, and has keys without which no pod starts."""

    @property
    def is_undated(self) -> bool:
        """The objects' own times may be earlier than the change."""
        return self.shrunk or _UNKNOWN in self.baseline


def fingerprint(found: Comparison) -> str:
    """The record's `fingerprint`: a digest of all the objects as they are, then a tag for each that changed."""
    summary = as_text(keyed(b"", [found.current.encode()]))[:DIGEST]
    return summary + joined(tag_of(each.name) for each in found.changed)


def compare(case: Case, objects: list[Followed], key: bytes, owed_again: list[str], *, partial: bool) -> Comparison:
    """The tags in `owed_again` count as changed. With `partial`, the entries of objects out of sight stay."""
    policy = case.policy
    scope = " ".join((case.workload.uid, *policy.restart_on.words, "except", *policy.restart_on_except.words)).encode()
    groups: dict[object, list[Followed]] = {}
    for each in sorted(objects, key=lambda each: each.name):
        place = each.name if len(objects) <= MOST_ENTRIES else zlib.crc32(each.name.encode()) % MOST_ENTRIES
        groups.setdefault(place, []).append(each)
    old = {entry[:ID]: entry[ID:] for entry in pieces(case.record.owed.digests, ENTRY)}
    entries = [(*_entry(key, scope, members), members) for members in groups.values()]
    regrouped = len(old) >= MOST_ENTRIES // 2 and any(name in old for name, _, _ in entries)
    maybe_loaded = [*owed_again, *(waiting_tags(case.record.owed) if _has_made_pods_since_edit(case) else ())]
    baseline, current, changed, shrunk, only_gained = {}, {}, [], False, True
    for name, value, members in entries:
        owed = _owed(case, members, regrouped=regrouped) if name not in old or len(members) > 1 else members
        if name not in old and not owed and any(each.lacks_a_key for each in members):
            continue  # No pod can start before the key is there, so the baseline is the data with that key.
        before = old.get(name) or (_COUNTS[-1] + _UNKNOWN if owed else value)
        if before == value and (owed := [each for each in members if tag_of(each.name) in maybe_loaded]):
            before = value[0] + _UNKNOWN
        baseline[name], current[name] = before, value
        if before != value:
            changed += owed or [max(members, key=lambda each: each.edit)]
            shrunk |= value[0] < before[0] or before[0] == _COUNTS[-1]
            only_gained &= value[0] > before[0] and all(each.needs_a_key for each in members)
    kept = list((baseline | old if partial else baseline).items())[:MOST_ENTRIES]
    changed.sort(key=lambda each: each.name)
    return Comparison(_joined(kept), _joined(current.items()), changed, shrunk, only_gained)


def _has_made_pods_since_edit(case: Case) -> bool:
    """A restart has made pods since a waiting edit. If that edit is taken back, the pods may have either value."""
    record, restart = case.record, case.restart
    last_made = max(record.rollout.started_at, restart.ended, restart.progress.stopped_at)
    return record.owed.waiting and (restart.in_flight or last_made >= record.owed.first_differed_at)


def _owed(case: Case, members: list[Followed], *, regrouped: bool) -> list[Followed]:
    """The members that are known to have changed, whatever their entry says. A new baseline must not hide that."""
    tags, written = waiting_tags(case.record.owed), math.floor(case.record.written)
    return [
        each
        for each in members
        if (tags and tag_of(each.name) in tags)
        or (regrouped and (each.edit.witnessed or each.rewritten) and each.edit.second >= written)
    ]


def _entry(key: bytes, scope: bytes, members: list[Followed]) -> tuple[str, str]:
    names = [f"{each.name} {each.keys}".encode() for each in members]
    digest = keyed(key, (b"digest", scope, *names, *(b"".join(each.hashes) for each in members)))
    count = _COUNTS[min(sum(len(each.hashes) for each in members), len(_COUNTS) - 1)]
    return as_text(keyed(key, (b"id", scope, *names)))[:ID], count + as_text(digest)[:DIGEST]


def _joined(entries: Iterable[tuple[str, str]]) -> str:
    return "".join(sorted(name + value for name, value in entries))
