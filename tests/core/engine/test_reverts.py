"""What ticker makes of writes, stamps and settings that somebody takes back."""

import json

import pytest

from tests.sim.model.deployments import REVISION
from tests.sim.script import Simulator
from tests.support.states import DAY, HOUR, NOON, tracked
from ticker.core.objects.record_format import MAX_SIZE
from ticker.core.values import names
from ticker.core.values.instants import format_instant

OWN = {"cron": "0 3 * * *", "windows": "Sun"}
CRON = {"cron": "0 3 * * *"}
SUSPENDED = {names.SUSPEND: "true"}


class Scene:
    """One workload that was given its own settings, and the record that it had before those."""

    def __init__(self, sim, kind="Deployment", settings=OWN, labels=None):
        self.sim, self.web = sim, sim.add("web", kind)
        sim.run(1)
        self.rewound = self.web.record_text
        self.put(settings=settings, labels=labels or {})
        sim.run(HOUR)

    def put(self, *, settings=None, labels=None, record="kept", revision="kept"):
        """Replace its metadata in one write. The `record` is kept, rewound, removed by None, or this text."""
        web, annotations = self.web, dict(self.web.annotations)
        if settings is not None:
            kept = {key: text for key, text in annotations.items() if key in (names.STATE, REVISION)}
            annotations = kept | {names.PREFIX + key: text for key, text in settings.items()}
        annotations[names.STATE] = {"kept": web.record_text, "rewound": self.rewound}.get(record, record)
        if revision is None:
            annotations[REVISION] = None
        annotations = {key: text for key, text in annotations.items() if text is not None}
        labels = web.labels if labels is None else {names.ENABLED: "true", **labels}
        web.replace("replace", web.spec, labels, annotations)
        self.sim.run(1)
        return self.sim.reason(web)

    def told_of_settings(self):
        return [notice.message for notice in self.web.notices if notice.topic == "SettingsReverted"]


@pytest.mark.parametrize(
    ("before", "after", "had"),
    [
        ({}, {"settings": {}, "record": "rewound"}, 'ticker.io/cron "0 3 * * *", ticker.io/windows "Sun"'),
        ({}, {"settings": {**OWN, "windows": "Mon"}, "record": "rewound"}, 'ticker.io/windows "Sun"'),
        ({}, {"settings": {**OWN, "windows": "Mon"}, "record": None}, 'ticker.io/windows "Sun"'),
        ({}, {"settings": {**OWN, "jitter": "1m"}, "record": "rewound"}, "no ticker.io/jitter"),
        ({}, {"settings": CRON, "record": None, "revision": None}, 'ticker.io/windows "Sun"'),
        ({"kind": "StatefulSet"}, {"settings": CRON, "record": None}, 'ticker.io/windows "Sun"'),
        ({"labels": SUSPENDED}, {"labels": {}, "record": None, "revision": None}, "the label ticker.io/suspend"),
        ({"settings": {"tokn": "SECRET"}}, {"settings": {}, "record": None}, "ticker.io/tokn"),
        ({}, {"settings": {**OWN, "windows": "Mon"}, "record": None, "revision": None}, ""),
        ({}, {"record": None, "revision": None}, ""),
        ({}, {"record": "rewound"}, ""),
        ({}, {"settings": {}}, ""),
        ({"labels": SUSPENDED}, {"labels": {}}, ""),
        ({"labels": {names.SUSPEND: "20260101T000000Z"}}, {"labels": {}, "record": None}, ""),
    ],
)
def test_settings_that_go_together_with_the_record_hold_the_workload(before, after, had):
    sim = Simulator(interval="24h")
    scene = Scene(sim, **before)
    assert (scene.put(**after) == "SettingsReverted") == bool(had)
    if had:
        sim.fail_over()
        sim.run(9 * DAY)
        assert (sim.reason(scene.web), sim.starts) == ("SettingsReverted", [])
        assert had in scene.told_of_settings()[-1]
        assert "SECRET" not in scene.told_of_settings()[-1]
        assert scene.put(settings={"interval": "30d"}, labels=before.get("labels")) != "SettingsReverted"


def test_a_second_undo_that_gives_the_settings_back_ends_the_hold():
    scene = Scene(Simulator())
    with_settings = scene.web.record_text
    assert scene.put(settings={}, record="rewound") == "SettingsReverted"
    scene.sim.run(HOUR)
    assert scene.put(settings=OWN, record=with_settings) == "NotDue"


def test_a_second_undo_to_other_settings_leaves_the_hold():
    sim = Simulator()
    scene = Scene(sim)
    scene.put(settings={}, record="rewound")
    sim.run(HOUR)
    assert scene.put(settings={"interval": "1h"}, record="rewound") == "SettingsReverted"
    sim.fail_over()
    sim.run(2 * HOUR)
    assert 'ticker.io/windows "Sun"' in scene.told_of_settings()[-1]


def test_only_its_label_brings_back_a_suspension():
    sim = Simulator()
    scene = Scene(sim, labels=SUSPENDED)
    steps = [
        ({"labels": {}, "record": None, "revision": None}, "SettingsReverted"),
        ({"settings": {**OWN, "jitter": "1m"}, "record": None}, "SettingsReverted"),
        ({"settings": OWN}, "SettingsReverted"),
        ({"labels": SUSPENDED}, "Suspended"),
        ({"labels": {}}, "NotDue"),
    ]
    for step, reason in steps:
        assert scene.put(**step) == reason
        sim.run(HOUR)


def test_an_undo_to_an_old_record_with_a_higher_serial_holds():
    scene = Scene(Simulator())
    forged = json.loads(scene.rewound) | {"serial": 9, "written": format_instant(NOON - DAY)}
    assert scene.put(settings={}, record=json.dumps(forged)) == "SettingsReverted"


def test_a_hold_is_written_even_while_ticker_backs_off():
    sim = Simulator()
    scene = Scene(sim)
    for _ in range(2):
        scene.put(record=None)
    scene.put(settings={}, record=None)
    sim.fail_over()
    sim.run(1)
    assert sim.reason(scene.web) == "SettingsReverted"


def test_a_standby_that_saw_the_settings_go_remembers_it_when_it_takes_over():
    sim = Simulator(interval="2h")
    scene = Scene(sim, "StatefulSet")
    sim.ticker.lead(False)
    scene.put(settings={}, record=None)
    sim.ticker.lead(True)
    sim.run(1)
    sim.fail_over()
    sim.run(DAY)
    assert (sim.reason(scene.web), sim.starts) == ("SettingsReverted", [])


def test_annotations_that_a_lock_overrides_are_not_missed():
    scene = Scene(Simulator(config={"rules": [{"interval": "24h", "locked": True}]}))
    assert scene.put(settings={}, record="rewound") == "NotDue"


def test_the_longest_settings_that_are_taken_fit_the_record():
    scene = Scene(Simulator(), settings={f"{n}" + '"\x00' * 100: "x" for n in range(20)})
    assert scene.put(settings={}, record=None) == "SettingsReverted"
    assert "..." in scene.told_of_settings()[-1]
    assert len(scene.web.record_text.encode()) < MAX_SIZE / 2


def test_a_replace_each_day_under_frequent_resyncs_is_no_fight():
    sim = Simulator(resyncInterval="5m")
    web = sim.add("web")
    for _ in range(10):
        sim.run(660)
        web.set_record(None)
        sim.run(1)
        sim.stall(DAY)
    assert web.topics.count("ClockRestarted") == 10
    assert "StampReverted" not in web.topics


@pytest.mark.parametrize("schedule", [{"interval": "24h"}, {"cron": "0 12 * * *"}])
def test_a_stamp_that_is_always_reverted_ends_in_overdue_until_one_stays(schedule):
    sim = Simulator(**schedule, pruneRestartRevisions=False)
    web = sim.add("web", ready_after=1)

    def restart():
        before = len(web.starts)
        sim.run(0)
        while len(web.starts) == before:
            sim.run_to(sim.engine.next_wake())

    def overdue_after(seconds):
        sim.run(seconds)
        return tracked(sim.engine, web.uid).overdue

    overdue = []
    for _ in range(9):
        restart()
        sim.run(5)
        web.revert_stamp()
        overdue.append(overdue_after(10))
    assert overdue == [False] + [True] * 8
    (notice,) = [notice for notice in web.notices if notice.topic == "Overdue"]
    assert "took the stamp of its last 2 restarts off" in notice.message
    restart()
    assert (overdue_after(599), overdue_after(2)) == (True, False)
