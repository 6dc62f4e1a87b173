"""Release 0.1.0 can read today's record, as it must while both run during an upgrade.

It ignores a field that it does not know, but only in a record that is flat and within its size. Any other record is
garbled to it, which restarts the workload's clock.
"""

import json

from msgspec.structs import fields

from ticker.core.decide.methods import progress
from ticker.core.objects.record import Outcome, Record, decode_record, encode_record
from ticker.core.policy import own_settings

# What 0.1.0 accepts. They are not imported, since a change to today's code does not change that release.
VERSION = 1
MAX_BYTES = 2048
OUTCOMES = {"rolling", "completed", "failed", "dismissed", "superseded"}


def longest_record():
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
    }
    values = {}
    for field in fields(Record):
        number = 2**53 if type(field.default) is int else None
        values[field.name] = by_name.get(field.name) or by_type.get(field.type, number)
        assert values[field.name], f"give {field.name} its longest value here"
    return Record(**values)


def test_every_field_is_flat():
    written = json.loads(encode_record(longest_record()))
    assert written.keys() == {"v", *Record.__struct_fields__}
    assert {name: value for name, value in written.items() if type(value) not in (str, int, bool)} == {}


def test_the_longest_record_fits():
    record = longest_record()
    text = encode_record(record)
    assert len(text.encode()) <= MAX_BYTES
    assert decode_record(text, record.uid) == record


def test_the_version_and_the_outcomes_are_ones_that_it_knows():
    assert json.loads(encode_record(longest_record()))["v"] == VERSION
    assert set(Outcome) <= OUTCOMES
