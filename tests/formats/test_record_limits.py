"""Releases 0.1.0 and 0.2.0 can read today's record, as they must while two releases run during an upgrade.

They ignore a field that they do not know, but only in a record that is flat and within its size. Any other record is
garbled to them, which restarts the workload's clock.
"""

import json

import pytest
from msgspec.structs import replace

from ticker.core.decide.changes import digests, owed, tags, timing
from ticker.core.decide.methods import progress
from ticker.core.objects import record_format
from ticker.core.objects.record import Record
from ticker.core.objects.record_format import STORED_TYPES, decode_record, encode_record, fitted
from ticker.core.objects.restart import Restart, State
from ticker.core.policy import own_settings

# What they accept. These are not imported, since a change to today's code does not change those releases.
VERSION = 1
MAX_BYTES = 2048
OUTCOMES = {"rolling", "completed", "failed", "dismissed", "superseded"}

UID = "u" * 36
FAILED = {"unexplained", "ended", "late", "cause", "method", "repair", "first", "any", "repairs", "reverts", "unserved"}
STOPPED = {"method", "cause", "replicas", "stopped", "resumed", "stalls", "renewed", "advanced"}
BY_STATE = {
    "failed": FAILED | {"deploying", "unpruned"},
    "rolling out": {"generation", "updated", "renewed", "left", "advanced", "reverts", "unserved"},
    "evicting": STOPPED | {"cutoff", "first", "any_time", "left"},
    "repairing": STOPPED | {"repair", "first", "repairs", "any", "deploying"},
}
"""The fields that a record has only in some states."""

SECONDS = {"cutoff", "repair", "first", "from"}
ALL_TAGS = "t" * tags.MOST_TAGS * tags.TAG


def longest_fields(state):
    """Every field is set. A new one that is not a number or a switch needs its longest value here."""
    by_type = {float: "2096-10-02T07:06:40.125Z", bool: True}
    by_key = {
        "v": VERSION,
        "uid": UID,
        "serial": 2**32,
        "generation": 2**32,
        "revision": "1" * 32,
        "stamp": "s" * 64,
        "request": "r" * 64,
        "cron": "c" * 8,
        "outcome": "failed" if state == "failed" else "rolling",
        "settings": own_settings.mark((("ticker.io/interval", "1h"),)),
        "method": "evict",
        "cause": "x" * progress.LONGEST_CAUSE,
        "taken": own_settings.listed(['"' * MAX_BYTES]),  # JSON doubles each of these.
        "digests": "d" * digests.MOST_ENTRIES * digests.ENTRY,
        "changes": "c" * owed.LONGEST_NAMES,
        "missing": "m" * owed.LONGEST_NAMES,
        "pending": "p" * tags.DIGEST + ALL_TAGS,
        **dict.fromkeys(("carried", "tried", "doubted"), ALL_TAGS),
        **dict.fromkeys(("mark", "heard"), "m" * tags.DIGEST),
        **dict.fromkeys(SECONDS, 4_000_000_000),
        "skipped": "s" * 16,
        "trigger": "interval",
        "trial": "running",
        "recent": "3599 " * (timing.IN_AN_HOUR - 1) + "4000000000",
        "unwatched": "configmaps and secrets",
    }
    values = {
        key: by_key.get(key) or by_type.get(kind, "" if kind is str else 99_999) for key, kind in STORED_TYPES.items()
    }
    assert all(values.values()), "give each text its longest value here"
    # A doubt is either refuted or has an end, and the end is the longer.
    without = set().union(*BY_STATE.values()) - BY_STATE[state] | {"refuted"}
    return {key: value for key, value in values.items() if key not in without}


@pytest.fixture
def longest(monkeypatch):
    def read(state):
        with monkeypatch.context() as patch:
            patch.setattr(record_format, "MAX_SIZE", 2 * MAX_BYTES)
            return decode_record(json.dumps(longest_fields(state)), UID)

    return read


@pytest.mark.parametrize("state", BY_STATE)
def test_every_field_is_flat_and_is_written_back_as_it_was(longest, state):
    assert json.loads(encode_record(longest(state))) == longest_fields(state)


@pytest.mark.parametrize("state", BY_STATE)
def test_the_longest_record_fits_once_its_free_texts_are_cut(longest, state):
    record = fitted(longest(state))
    text = encode_record(record)
    assert len(text.encode()) <= MAX_BYTES
    assert decode_record(text, UID) == record
    assert record.taken.startswith(longest(state).taken[: len(own_settings.SUSPENSION)])


def test_a_record_that_fits_keeps_its_texts():
    record = Record(UID, taken="t" * 200, restart=Restart(State.FAILED, cause="c" * 180))
    assert fitted(record) == record


@pytest.mark.parametrize("state", [state for state in State if state is not State.NONE])
def test_the_version_and_the_outcomes_are_ones_that_they_know(state):
    written = json.loads(encode_record(replace(Record(UID), restart=Restart(state))))
    assert (written["v"], written["outcome"] in OUTCOMES) == (VERSION, True)
