"""Restarts that are passed over on purpose."""

import pytest

from tests.core.engine.scripted import Scripted
from tests.support.states import DAY, HOUR, NOON, at
from ticker.core.views.plan import plan
from ticker.core.views.status import survey

SKIP = {"ticker.io/skip": "20270104T120000Z"}


def run(world, seconds):
    """With every restart ending well at once."""
    end = world.now + seconds
    while world.now < end:
        world.run(min(end, max(world.now + 0.001, world.engine.next_wake())) - world.now)
        world.finish("web")
        world.run(0)
    return [when for _, when in world.starts]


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
    world = Scripted()
    world.put("web", settings=schedule, labels=SKIP)
    world.run(1)
    (row,) = survey(world.engine.snapshot(), world.now)
    foreseen = plan(world.engine.snapshot(), world.now, world.now + 4 * DAY).restarts[0].time
    world.take_over()
    assert [run(world, 4 * DAY)[0], row.next_restart, foreseen] == [pytest.approx(first, abs=0.01)] * 3
    assert sum("ticker skip asked for that" in message for message in world.messages) == 1
    assert len(world.starts) > 1
    assert not {"Missed", "Overdue"} & set(world.topics)


def test_a_skip_leaves_requests_alone_and_can_be_withdrawn():
    world = Scripted(interval="6h")
    world.put("web", labels=SKIP)
    world.run(10)
    world.put("web", settings={"restart-requested-at": "2027-01-04T12:00:10Z"})
    assert run(world, 2 * HOUR) == [NOON + 10]
    world.put("web", labels={})
    assert (run(world, 5 * HOUR)[1:], "Skipped" in world.topics) == ([NOON + 10 + 6 * HOUR], False)


def test_a_cron_in_narrower_windows_is_skipped_and_never_overdue():
    world = Scripted()
    world.put("web", settings={"cron": "0 12 22-28 * *", "windows": "Sat"})
    assert run(world, 58 * DAY) == [at("2027-01-23T12:00"), at("2027-02-27T12:00")]
    assert (world.topics.count("Skipped"), {"Missed", "Overdue"} & set(world.topics)) == (12, set())


def test_after_an_outage_a_cron_time_inside_the_windows_is_missed_and_none_starts_late():
    world = Scripted()
    world.put("web", settings={"cron": "0 12 * * *", "windows": "Sat,Sun"})
    world.run(10)
    world.now = at("2027-01-10T15:00")
    world.take_over()
    world.run(10)
    assert (world.starts, world.topics.count("Skipped"), world.topics.count("Missed")) == ([], 1, 1)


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
    world = Scripted()
    world.config["freezes"] = [{"from": "2027-01-01", "until": "2027-02-01", "match": {"namespace": "frozen"}}]
    world.take_over()
    world.put("web", settings={"cron": "0 3 * * *"}, **hold)
    world.run(3 * DAY)
    assert [each for each in world.topics if each in ("Skipped", "Missed", "Overdue")] == [
        topic,
        "Overdue",
        topic,
        topic,
    ]


def test_a_plan_passes_over_a_long_freeze_at_once():
    world = Scripted(cron="* * * * *")
    world.config["freezes"] = [{"from": "2027-01-01", "until": "2036-12-31"}]
    world.take_over()
    world.put("web")
    world.run(1)
    found = plan(world.engine.snapshot(), world.now, at("2037-01-01T00:02:30"))
    assert [each.time - at("2037-01-01T00:00") for each in found.restarts] == [0, 60, 120]
    assert (len(found.skipped) < 100, found.missed) == (True, [])
