"""Noticing that an undo or a replace took away settings that somebody had put on a workload."""

import functools
import zlib

from ticker.core.objects.workload import Workload
from ticker.core.policy.annotations import read_own
from ticker.core.policy.keys import KEYS, Context
from ticker.core.values import names
from ticker.core.values.text import printable, quote

Pairs = tuple[tuple[str, str], ...]

LONGEST_LIST = 300
"""It goes into the record, which has a limit of its own."""

SUSPENSION = f"the label {names.SUSPEND}"

_NOT_SETTINGS = ("", names.REQUEST, names.IGNORE_WINDOWS)
_KNOWN = {names.PREFIX + key.kebab for key in KEYS.values()}


def _annotations(settings: Pairs) -> dict[str, str]:
    return {key: value for key, value in sorted(settings) if key not in _NOT_SETTINGS}


@functools.lru_cache(maxsize=1024)
def mark(settings: Pairs) -> str:
    """What the record keeps of them, to notice that one was written."""
    found = _annotations(settings)
    return f"{zlib.crc32(ascii(found).encode()):08x}" if found else ""


def differences(before: Pairs, after: Pairs) -> list[str]:
    """How `before` had each setting that is not so any more."""
    old, new = _annotations(before), _annotations(after)
    gone = [f"{key} {quote(value)}" if key in _KNOWN else key for key, value in old.items() if new.get(key) != value]
    return gone + [f"no {key}" for key in new if key not in old]


def listed(changes: list[str]) -> str:
    text = printable(", ".join(changes))
    return text if len(text) <= LONGEST_LIST else text[: LONGEST_LIST - 3] + "..."


def taken(before: Workload, after: Workload, now: float) -> str:
    """What went together with the record. A replace that only gives new values has written them, and taken nothing."""
    undone = after.record is not None or (after.kind.rewinds and after.revision)
    removed = _annotations(before.settings).keys() - _annotations(after.settings).keys()
    changes = differences(before.settings, after.settings) if undone or removed else []
    if "" not in dict(after.settings) and read_own(before.settings, Context()).label.values.get("suspend", 0) > now:
        changes.insert(0, SUSPENSION)
    return listed(changes)
