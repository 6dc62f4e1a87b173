"""Restarts that are passed over on purpose."""

import pytest

from tests.sim.script import Simulator
from tests.support.states import DAY, HOUR, NOON, at
from ticker.core.views.plan import plan
from ticker.core.views.status import survey

SKIP = {"ticker.io/skip": "20270104T120000Z"}


@pytest.mark.parametrize(
    ("schedule", "first"),
    [
        ({"interval": "6h"}, NOON + 12 * HOUR),
        ({"cron": "0 3 * * *"}, at("2027-01-06T03:00")),
        ({"cron": "0 3 * * *", "windows": "Wed-Fri"}, at("2027-01-07T03:00")),
        ({"interval": "20h", "windows": "03:00-04:00"}, at("2027-01-07T03:00")),
    ],
)
def test_a_skip_passes_over_one_restart_as_status_and_plan_say(schedule, first):
    sim = Simulator()
    web = sim.add("web", settings=schedule, labels=SKIP)
    sim.run(1)
    (row,) = survey(sim.engine.snapshot(), sim.now)
    foreseen = plan(sim.engine.snapshot(), sim.now, sim.now + 4 * DAY).restarts[0].time
    sim.fail_over()
    sim.run(4 * DAY)
    assert [web.starts[0], row.next_restart, foreseen] == [pytest.approx(first, abs=0.01)] * 3
    assert sum("ticker skip asked for that" in message for message in sim.messages) == 1
    assert len(web.starts) > 1
    assert not {"Missed", "Overdue"} & set(sim.topics)


def test_a_skip_leaves_requests_alone_and_can_be_withdrawn():
    sim = Simulator(interval="6h")
    web = sim.add("web", labels=SKIP)
    sim.run(10)
    web.request()
    sim.run(2 * HOUR)
    assert web.starts == [NOON + 10]
    web.label("ticker.io/skip", None)
    sim.run(5 * HOUR)
    assert (web.starts[1:], "Skipped" in sim.topics) == ([NOON + 10 + 6 * HOUR], False)


def test_a_cron_in_narrower_windows_is_skipped_and_never_overdue():
    sim = Simulator()
    web = sim.add("web", settings={"cron": "0 12 22-28 * *", "windows": "Sat"})
    sim.run(58 * DAY)
    assert web.starts == [at("2027-01-23T12:00"), at("2027-02-27T12:00")]
    assert (sim.topics.count("Skipped"), {"Missed", "Overdue"} & set(sim.topics)) == (12, set())


def test_after_an_outage_a_cron_time_inside_the_windows_is_missed_and_none_starts_late():
    sim = Simulator()
    sim.add("web", settings={"cron": "0 12 * * *", "windows": "Sat,Sun"})
    sim.run(10)
    sim.fail_over(down_for=at("2027-01-10T15:00") - sim.now)
    sim.run(10)
    assert (sim.starts, sim.topics.count("Skipped"), sim.topics.count("Missed")) == ([], 1, 1)


@pytest.mark.parametrize(
    ("hold", "topic"),
    [
        ({"labels": {"ticker.io/suspend": "true"}}, "Skipped"),
        ({"namespace": "frozen"}, "Skipped"),
        ({"replicas": 0}, "Skipped"),
        ({"spec": {"paused": True}}, "Missed"),
    ],
)
def test_a_hold_on_purpose_skips_and_a_long_one_is_still_overdue(hold, topic):
    freeze = {"from": "2027-01-01", "until": "2027-02-01", "match": {"namespace": "frozen"}}
    sim = Simulator(config={"freezes": [freeze]})
    sim.add("web", settings={"cron": "0 3 * * *"}, **hold)
    sim.run(3 * DAY)
    told = [each for each in sim.topics if each in ("Skipped", "Missed", "Overdue")]
    assert told == [topic, "Overdue", topic, topic]


def test_a_plan_passes_over_a_long_freeze_at_once():
    sim = Simulator(cron="* * * * *", config={"freezes": [{"from": "2027-01-01", "until": "2036-12-31"}]})
    sim.add("web")
    sim.run(1)
    found = plan(sim.engine.snapshot(), sim.now, at("2037-01-01T00:02:30"))
    assert [each.time - at("2037-01-01T00:00") for each in found.restarts] == [0, 60, 120]
    assert (len(found.skipped) < 100, found.missed) == (True, [])
