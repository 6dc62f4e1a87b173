"""Noticing that an undo or a replace took away settings that somebody had put on a workload."""

import functools
import itertools
import json
import zlib
from collections.abc import Sequence
from contextlib import suppress

from ticker.core.objects import api_types
from ticker.core.objects.kinds import read_settings
from ticker.core.objects.kinds.deployment import REVISION
from ticker.core.objects.record import Record
from ticker.core.objects.record_format import decode_record
from ticker.core.objects.workload import Workload
from ticker.core.policy.annotations import read_own
from ticker.core.policy.keys import KEYS, Context
from ticker.core.values import names
from ticker.core.values.text import Invalid, printable, quote

Pairs = tuple[tuple[str, str], ...]

LONGEST_LIST = 200
"""In bytes of JSON. It goes into the record, which has a limit of its own."""

SUSPENSION = f"the label {names.SUSPEND}"

_NOT_SETTINGS = ("", names.REQUEST, names.IGNORE_WINDOWS)
_KNOWN = {names.PREFIX + key.kebab for key in KEYS.values()}


def _annotations(settings: Pairs) -> dict[str, str]:
    return {key: value for key, value in sorted(settings) if key not in _NOT_SETTINGS}


@functools.lru_cache(maxsize=1024)
def mark(settings: Pairs) -> str:
    """The hash that the record keeps of the settings, to notice that one was written."""
    found = _annotations(settings)
    return f"{zlib.crc32(ascii(found).encode()):08x}" if found else ""


def differences(before: Pairs, after: Pairs) -> list[str]:
    """How `before` had each setting that is not so any more."""
    old, new = _annotations(before), _annotations(after)
    gone = [f"{key} {quote(value)}" if key in _KNOWN else key for key, value in old.items() if new.get(key) != value]
    return gone + [f"no {key}" for key in new if key not in old]


def listed(changes: list[str]) -> str:
    text = printable(", ".join(changes))
    sizes = itertools.accumulate(len(json.dumps(letter, ensure_ascii=False).encode()) - 2 for letter in text)
    fitting = sum(1 for _ in itertools.takewhile(lambda size: size <= LONGEST_LIST, sizes))
    return text if fitting == len(text) else text[: fitting - 3] + "..."


def _taken_away(before: Pairs, after: Pairs, *, undone: object) -> list[str]:
    """The settings that went. A replace that only gives new values has written them, and taken nothing."""
    return differences(before, after) if undone or _annotations(before).keys() - _annotations(after).keys() else []


def after_write(taken: str, settings: Pairs) -> str:
    """What still counts as taken once somebody has written a setting: a suspension, until its label is back."""
    return SUSPENSION if taken.startswith(SUSPENSION) and "" not in dict(settings) else ""


def taken(earlier: str, before: Workload, after: Workload, now: float) -> str:
    """The settings that went together with the record. `earlier` is what was missing already."""
    if earlier and earlier == listed(differences(after.settings, before.settings)):
        return ""  # A second undo has given the settings back.
    undone = after.record or (after.kind.rewinds and after.revision)
    changes = _taken_away(before.settings, after.settings, undone=undone)
    if "" not in dict(after.settings) and read_own(before.settings, Context()).label.values.get("suspend", 0) > now:
        return listed([SUSPENSION, *changes, *filter(None, [earlier])])
    return earlier or listed(changes) if changes else after_write(earlier, after.settings)


def taken_unseen(workload: Workload, replica_sets: Sequence[api_types.Object]) -> tuple[str, Record | None]:
    """From old ReplicaSets: a later record than the workload's own, after the settings that were lost with it."""
    latest, annotations, undone = workload.record, None, workload.record is not None
    for meta in (each.metadata for each in replica_sets if each.metadata.controller().uid == workload.uid):
        current = meta.annotations.get(REVISION) == workload.revision
        undone |= current and f"{REVISION}-history" in meta.annotations
        with suppress(Invalid, KeyError):
            record = decode_record(meta.annotations[names.STATE], workload.uid)
            if record.written > (latest.written if latest else 0):
                latest, annotations = record, None if current else meta.annotations
    if latest is None or annotations is None:
        return "", None
    if latest.settings == mark(workload.settings):
        return latest.taken, latest
    before = tuple(read_settings(annotations))
    return latest.settings and listed(_taken_away(before, workload.settings, undone=undone)), latest
