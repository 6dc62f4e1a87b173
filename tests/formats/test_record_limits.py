"""Release 0.1.0 can read today's record, as it must while both run during an upgrade.

It ignores a field that it does not know, but only in a record that is flat and within its size. Any other record is
garbled to it, which restarts the workload's clock.
"""

import json

import pytest
from msgspec.structs import fields

from ticker.core.decide.changes import digests
from ticker.core.decide.methods import progress
from ticker.core.decide.triggers import change
from ticker.core.objects.record import Outcome, Record, decode_record, encode_record
from ticker.core.policy import own_settings

# What 0.1.0 accepts. They are not imported, since a change to today's code does not change that release.
VERSION = 1
MAX_BYTES = 2048
OUTCOMES = {"rolling", "completed", "failed", "dismissed", "superseded"}


IN_FLIGHT = {"generation", "cutoff", "replicas", "stopped", "any_time", "updated", "renewed", "advanced", "left"}
AFTER_FAILURE = {"cause", "unexplained", "ended"}
"""No record has both these and those."""


def longest_record(without=()):
    """Every field is set. A new one that is not a number or a switch needs its longest value here."""
    by_type = {float: 4_000_000_000.125, bool: True}
    by_name = {
        "uid": "u" * 36,
        "revision": "1" * 32,
        "stamp": "s" * 64,
        "request": "r" * 64,
        "cron": "c" * 8,
        "outcome": max(Outcome, key=len),
        "settings": own_settings.mark((("ticker.io/interval", "1h"),)),
        "method": "evict",
        "cause": "x" * progress.LONGEST_CAUSE,
        "taken": own_settings.listed(['"' * MAX_BYTES]),  # JSON doubles each of these.
        "digests": "d" * digests.MOST_ENTRIES * digests.ENTRY,
        "changes": "c" * change.LONGEST_NAMES,
        "missing": "m" * change.LONGEST_NAMES,
        "pending": "p" * (digests.DIGEST + digests.MOST_TAGS * digests.TAG),
        "carried": "c" * digests.MOST_TAGS * digests.TAG,
        "skipped": "s" * 16,
        "trigger": "interval",
        "trial": "running",
        "recent": "4000000000 4000000000 4000000000",
        "unwatched": "configmaps and secrets",
    }
    values = {}
    for field in fields(Record):
        number = 2**32 if type(field.default) is int else None
        values[field.name] = by_name.get(field.name) or by_type.get(field.type, number)
        assert values[field.name], f"give {field.name} its longest value here"
    return Record(**{name: value for name, value in values.items() if name not in without})


def test_every_field_is_flat():
    written = json.loads(encode_record(longest_record()))
    assert written.keys() == {"v", *Record.__struct_fields__}
    assert {name: value for name, value in written.items() if type(value) not in (str, int, bool)} == {}


@pytest.mark.parametrize("without", [IN_FLIGHT, AFTER_FAILURE], ids=["failed", "in flight"])
def test_the_longest_record_fits(without):
    record = longest_record(without)
    text = encode_record(record)
    assert len(text.encode()) <= MAX_BYTES
    assert decode_record(text, record.uid) == record


def test_the_version_and_the_outcomes_are_ones_that_it_knows():
    assert json.loads(encode_record(longest_record()))["v"] == VERSION
    assert set(Outcome) <= OUTCOMES
