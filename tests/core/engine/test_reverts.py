"""What the record makes of writes, stamps and settings that somebody takes back."""

import pytest
from msgspec.structs import replace

from tests.support.states import DAY, HOUR, NOON, answer, settings, tracked, workload
from ticker.core.engine.engine import Engine
from ticker.core.engine.jobs import Done, Write
from ticker.core.objects.record import Outcome, Record, decode_record, encode_record

OWN = {"cron": "0 3 * * *", "windows": "Sun"}


class Bench:
    """One workload under a leader whose every write lands."""

    def __init__(self, config, **state):
        self.engine, self.state, self.version, self.record = Engine(), state, 0, None
        self.engine.retune(settings(config))
        self.engine.lead(True)
        self.stamps, self.notices = 0, []
        self.change(NOON)

    def body(self):
        self.version += 1
        return replace(workload(version=self.version, **self.state), record=self.record)

    def change(self, now, **state):
        self.record = state.pop("record", self.record)
        self.state |= state
        self.engine.observe(self.body(), now)
        return self.run(now)

    def run(self, now):
        while not self.engine.advance(now) and (job := self.engine.next_job(now, lambda _: True)):
            if not isinstance(job, Write):
                self.engine.conclude(job, answer(job), now)
                continue
            self.record = decode_record(encode_record(job.record), job.record.uid)
            if job.cause:
                self.stamps += 1
                self.state |= {"stamp": job.record.stamp, "revision": self.state.get("revision", 1) + 1}
            self.engine.conclude(job, Done(self.body()), now)
        self.notices += self.engine.take_notices()
        return tracked(self.engine, "shop/web")

    def topics(self):
        return [notice.topic for notice in self.notices]


REWOUND = Record("shop/web", revision="1")
SUSPENDED = {"labels": {"ticker.io/suspend": "true"}}


@pytest.mark.parametrize(
    ("before", "after", "had"),
    [
        ({}, {"settings": {}, "record": REWOUND}, 'ticker.io/cron "0 3 * * *", ticker.io/windows "Sun"'),
        ({}, {"settings": {**OWN, "windows": "Mon"}, "record": REWOUND}, 'ticker.io/windows "Sun"'),
        ({}, {"settings": {**OWN, "windows": "Mon"}, "record": None}, 'ticker.io/windows "Sun"'),
        ({}, {"settings": {**OWN, "jitter": "1m"}, "record": REWOUND}, "no ticker.io/jitter"),
        ({}, {"settings": {"cron": "0 3 * * *"}, "record": None, "revision": ""}, 'ticker.io/windows "Sun"'),
        ({"kind": "sts"}, {"settings": {"cron": "0 3 * * *"}, "record": None}, 'ticker.io/windows "Sun"'),
        (SUSPENDED, {"labels": {}, "record": None, "revision": ""}, "the label ticker.io/suspend"),
        ({"settings": {"tokn": "SECRET"}}, {"settings": {}, "record": None}, "ticker.io/tokn"),
        ({}, {"settings": {**OWN, "windows": "Mon"}, "record": None, "revision": ""}, ""),
        ({}, {"record": None, "revision": ""}, ""),
        ({}, {"record": REWOUND}, ""),
        ({}, {"settings": {}}, ""),
        (SUSPENDED, {"labels": {}}, ""),
        ({"labels": {"ticker.io/suspend": "20260101T000000Z"}}, {"labels": {}, "record": None}, ""),
    ],
)
def test_settings_that_go_together_with_the_record_hold_the_workload(before, after, had):
    bench = Bench({"defaults": {"interval": "24h"}}, **{"settings": OWN} | before)
    entry = bench.change(NOON + HOUR, **after)
    assert (entry.reason == "SettingsReverted", bench.record.taken) == (bool(had), had)
    if had:
        bench.engine.lead(True)
        assert (bench.run(NOON + 9 * DAY).reason, bench.stamps) == ("SettingsReverted", 0)
        assert (
            bench.change(NOON + 9 * DAY, settings={"interval": "30d"}, labels=before.get("labels")).reason
            != "SettingsReverted"
        )


def test_a_second_undo_that_gives_the_settings_back_ends_the_hold():
    bench = Bench({}, settings=OWN)
    first = bench.record
    assert bench.change(NOON + HOUR, settings={}, record=REWOUND).reason == "SettingsReverted"
    assert bench.change(NOON + 2 * HOUR, settings=OWN, record=first).reason == "NotDue"


def test_a_second_undo_to_other_settings_leaves_the_hold():
    bench = Bench({}, settings=OWN)
    bench.change(NOON + HOUR, settings={}, record=REWOUND)
    assert bench.change(NOON + 2 * HOUR, settings={"interval": "1h"}, record=REWOUND).reason == "SettingsReverted"
    assert 'ticker.io/windows "Sun"' in bench.record.taken


def test_only_its_label_brings_back_a_suspension():
    bench = Bench({}, settings=OWN, **SUSPENDED)
    bench.change(NOON + HOUR, labels={}, record=None, revision="")
    assert bench.change(NOON + 2 * HOUR, settings={**OWN, "jitter": "1m"}, record=None).reason == "SettingsReverted"
    assert bench.change(NOON + 3 * HOUR, settings=OWN).reason == "SettingsReverted"
    bench.change(NOON + 4 * HOUR, **SUSPENDED)
    assert bench.change(NOON + 5 * HOUR, labels={}).reason == "NotDue"


def test_an_undo_to_an_old_record_with_a_higher_serial_holds():
    bench = Bench({}, settings=OWN)
    old = replace(REWOUND, serial=9, written=NOON - DAY)
    assert bench.change(NOON + HOUR, settings={}, record=old).reason == "SettingsReverted"


def test_a_hold_is_written_even_while_ticker_backs_off():
    bench = Bench({}, settings=OWN)
    for seconds in (1, 2):
        bench.change(NOON + seconds, record=None)
    bench.change(NOON + 3, settings={}, record=None)
    assert bench.record.taken


def test_a_standby_that_saw_the_settings_go_remembers_it_when_it_takes_over():
    bench = Bench({"defaults": {"interval": "1h"}}, kind="sts", settings=OWN)
    bench.engine.lead(False)
    bench.change(NOON + 1, settings={}, record=None)
    bench.engine.lead(True)
    assert (bench.run(NOON + DAY).reason, bool(bench.record.taken)) == ("SettingsReverted", True)


def test_annotations_that_a_lock_overrides_are_not_missed():
    bench = Bench({"rules": [{"interval": "24h", "locked": True}]}, settings=OWN)
    assert bench.change(NOON + HOUR, settings={}, record=REWOUND).reason == "NotDue"


def test_the_longest_record_fits():
    odd = workload(stamp="\x01" * 99, settings={"restart-requested-at": "\x01" * 99})
    bench = Bench({}, settings={f"{n}" + '"\x00' * 100: "x" for n in range(20)})
    bench.change(NOON + 1, settings={}, record=None)
    counts = dict.fromkeys(("serial", "jitter", "reverts", "losses", "generation"), 2**53)
    full = replace(
        bench.record, stamp=odd.stamp, request=odd.request, revision="1" * 32, outcome=Outcome.SUPERSEDED, **counts
    )
    instants = {name: NOON for name in Record.__struct_fields__ if isinstance(getattr(full, name), float)}
    assert full.taken.endswith("...")
    assert len(encode_record(replace(full, **instants)).encode()) < 1900


def test_a_replace_each_day_under_frequent_resyncs_is_no_fight():
    bench = Bench({"defaults": {"resyncInterval": "5m"}})
    for day in range(10):
        for minutes in (0, 5, 10):
            bench.run(NOON + day * DAY + minutes * 60)
        bench.change(NOON + day * DAY + 660, record=None)
    assert bench.topics().count("ClockRestarted") == 10
    assert "StampReverted" not in bench.topics()


@pytest.mark.parametrize("schedule", [{"interval": "24h"}, {"cron": "0 12 * * *"}])
def test_a_stamp_that_is_always_reverted_ends_in_overdue_until_one_stays(schedule):
    bench, overdue = Bench({"defaults": {**schedule, "pruneRestartRevisions": False}}), []

    def restart():
        before = bench.stamps
        while bench.stamps == before:
            bench.run(now := bench.engine.next_wake())
        return now

    for _ in range(9):
        now = restart()
        overdue.append(bench.change(now + 5, stamp=None, revision=bench.state["revision"] + 1).overdue)
    assert overdue == [False] + [True] * 8
    (notice,) = [notice for notice in bench.notices if notice.topic == "Overdue"]
    assert "took the stamp of its last 2 restarts off" in notice.message
    now = restart()
    assert (bench.run(now + 599).overdue, bench.run(now + 601).overdue, bench.record.reverts) == (True, False, 0)
