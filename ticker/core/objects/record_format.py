"""The `ticker.io/state` annotation: a Record as one flat JSON object, which earlier releases read too.

Anyone who can edit the workload can write it, so reading never trusts it and never raises anything but Invalid.
"""

import functools
from collections.abc import Iterator
from datetime import datetime
from typing import Any, TypeVar

import msgspec
from msgspec.structs import fields, replace

from ticker.core.objects.record import Record, Verdict
from ticker.core.objects.restart import EVICT, REPAIR, ROLLOUT, Part, State
from ticker.core.values.instants import format_exact
from ticker.core.values.text import Invalid, shared

P = TypeVar("P", bound=Part)

VERSION = 1
MAX_SIZE = 2048
SHORTEST_TEXT = 30

_STORED_OUTCOMES = {
    State.RUNNING: "rolling",
    State.STOPPED: "rolling",
    State.COMPLETED: "completed",
    State.FAILING: "failed",
    State.FAILED: "failed",
    State.DISMISSED: "dismissed",
    State.SUPERSEDED: "superseded",
}
_STATES = {None: State.NONE, "rolling": State.RUNNING} | {
    word: State(word) for word in ("completed", "failed", "dismissed", "superseded")
}
_VERDICTS = {verdict.value: verdict for verdict in Verdict} | {"curing": Verdict.AWAITED}
_COMMON = ("revision", "stamp", "trigger", "cron", "settings", "request")
_decode = msgspec.json.Decoder(dict[str, str | int | bool]).decode


@functools.cache
def _inner(part: type[Part]) -> dict[str, type[Part]]:
    """The parts that `part` is made of, by the names of their fields."""
    return {each.name: type(each.default) for each in fields(part) if isinstance(each.default, Part)}


def _stored_fields(part: type[Part]) -> Iterator[msgspec.structs.FieldInfo]:
    for each in fields(part):
        yield from _stored_fields(_inner(part)[each.name]) if each.name in _inner(part) else [each]


@functools.cache
def _keys(part: type[Part]) -> frozenset[str]:
    return frozenset(each.encode_name for each in _stored_fields(part))


STORED_TYPES = {each.encode_name: each.type for each in _stored_fields(Record) if each.name != "state"} | {
    "v": int,
    "outcome": str,
    "unexplained": bool,
}
"""Every key of the annotation."""
_INSTANTS = frozenset(key for key, kind in STORED_TYPES.items() if kind is float)


def _flattened(nested: dict[str, Any], flat: dict[str, Any]) -> dict[str, Any]:
    for key, value in nested.items():
        if isinstance(value, dict):
            _flattened(value, flat)
        elif value or key == "uid":
            flat[key] = format_exact(value) if key in _INSTANTS else value
    return flat


def encode_record(record: Record) -> str:
    flat, restart = _flattened(msgspec.to_builtins(record), {"v": VERSION}), record.restart
    flat.pop("state", None)
    flat.pop("method", None)
    if restart.state is not State.NONE:
        flat["outcome"] = _STORED_OUTCOMES[restart.state]
    if restart.state is State.FAILING:
        flat["unexplained"] = True
    if restart.method != ROLLOUT:
        # To an earlier release a repair is an eviction with no cutoff, and so with no pod to evict.
        flat["method"] = EVICT
    return msgspec.json.encode(flat).decode()


def fitted(record: Record) -> Record:
    """The record with its free texts cut short, if it would otherwise be longer than MAX_SIZE."""
    while (longest := max(len(record.taken), len(record.restart.cause))) > SHORTEST_TEXT:
        if len(encode_record(record).encode()) <= MAX_SIZE:
            break
        most = max(SHORTEST_TEXT, longest // 2)
        restart = replace(record.restart, cause=record.restart.cause[:most])
        record = replace(record, taken=record.taken[:most], restart=restart)
    return record


def decode_record(text: str, uid: str) -> Record:
    if len(text) > MAX_SIZE:
        raise Invalid("is garbled")
    try:
        flat: dict[str, Any] = _decode(text)
        version, copied = flat["v"], flat["uid"] != uid
        flat |= {key: _instant(flat[key]) for key in _INSTANTS.intersection(flat)}
        # One object for texts that the workload, or most other records, also hold.
        flat |= {key: shared(flat[key]) for key in _COMMON if key in flat} | {"uid": uid}
        _read_restart(flat)
        _read_trial(flat)
        record = _built(Record, flat)
    except (msgspec.MsgspecError, KeyError, TypeError, ValueError, OverflowError):
        raise Invalid("is garbled") from None
    if version != VERSION:
        raise Invalid("is in a format that this version of ticker does not know")
    if copied:
        raise Invalid("was copied from another object")
    return record


def _read_restart(flat: dict[str, Any]) -> None:
    state, evicts = _STATES[flat.get("outcome")], flat.pop("method", "") == EVICT
    if state is State.RUNNING and flat.get("stopped") and evicts:
        state = State.STOPPED
    elif state in (State.FAILED, State.DISMISSED) and flat.get("unexplained"):
        state = State.FAILING
    flat.pop("state", None)
    if state is not State.NONE:
        flat["state"] = state
    if evicts:
        flat["method"] = REPAIR if flat.get("repair") else EVICT


def _read_trial(flat: dict[str, Any]) -> None:
    """Release 0.2.0 has one list of tags, in `carried`, and keeps it after the restart has completed."""
    verdict = _VERDICTS.get(flat.pop("trial", ""), Verdict.NONE)
    if "tried" not in flat and "carried" in flat:
        # Its change is not owed again if the restart has completed, or if somebody has taken the restart back.
        is_over = verdict is Verdict.PASSED or (verdict is Verdict.FAILED and flat.get("state") is State.SUPERSEDED)
        flat["tried"] = flat.pop("carried") if is_over else flat["carried"]
    if flat.get("tried") and verdict is not Verdict.NONE:
        flat["trial"] = verdict
    else:
        flat.pop("tried", None)


def _built(part: type[P], flat: dict[str, Any]) -> P:
    """A part of which nothing is stored is left at its default, which all records share."""
    own = {key: value for key, value in flat.items() if key in _own_keys(part)}
    for name, inner in _inner(part).items():
        if not _keys(inner).isdisjoint(flat):
            own[name] = _built(inner, flat)
    return msgspec.convert(own, part)


@functools.cache
def _own_keys(part: type[Part]) -> frozenset[str]:
    return frozenset(each.encode_name for each in fields(part) if each.name not in _inner(part))


@functools.lru_cache(maxsize=16)  # A record has one instant in several fields, which then share it.
def _instant(text: str) -> float:
    moment = datetime.fromisoformat(text)
    if moment.tzinfo is None or not 2000 <= moment.year <= 9000:
        raise ValueError(text)
    return round(moment.timestamp(), 3)


def latest_instant(record: Record) -> float:
    """The record's latest instant, leaving out two that may lie ahead: missed cron times, and the end of a doubt."""
    clock, restart, reverts, owed = record.clock, record.restart, record.reverts, record.owed
    return max(
        record.written,
        record.resynced,
        record.rollout.started_at,
        clock.started_at,
        clock.cron_since,
        clock.waited_at,
        restart.began,
        restart.ended,
        restart.marks.advanced_at,
        restart.progress.stopped_at,
        restart.progress.resumed_at,
        reverts.reverted_at,
        reverts.first_stamp_at,
        reverts.lost_at,
        owed.first_differed_at,
        owed.last_edited_at,
    )


def no_later_than(part: P, now: float) -> P:
    """With every instant that lies ahead brought back to `now`."""
    instants = {each.name: min(getattr(part, each.name), now) for each in fields(part) if each.type is float}
    inner = {name: no_later_than(getattr(part, name), now) for name in _inner(type(part))}
    return replace(part, **instants, **inner)
