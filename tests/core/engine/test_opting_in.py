"""Opting in restarts nothing, also for a workload that was opted in before."""

import pytest

from tests.core.engine.scripted import Scripted
from tests.support.states import DAY, HOUR, NOON, at


def away_and_back(schedule, seconds):
    world = Scripted()
    uid = world.put("web", settings=schedule).uid
    world.run(1)
    world.engine.forget(uid, world.now)
    world.run(seconds - 1)
    world.put("web")
    return world


@pytest.mark.parametrize(
    ("schedule", "away", "first"),
    [
        ({"interval": "6h"}, 2 * DAY, NOON + 2 * DAY + 6 * HOUR),
        ({"interval": "6h"}, HOUR, NOON + 6 * HOUR),
        ({"cron": "0 13 * * *"}, 1.5 * HOUR, at("2027-01-05T13:00")),
        ({"cron": "0 13 * * *"}, 3 * DAY, at("2027-01-07T13:00")),
        ({"cron": "0 13 * * *"}, HOUR / 2, at("2027-01-04T13:00")),
    ],
)
def test_what_fell_due_while_it_was_out_does_not_count(schedule, away, first):
    world = away_and_back(schedule, away)
    world.run(1)
    world.take_over()
    world.run(first + 1 - world.now)
    assert world.starts == [("web", pytest.approx(first, abs=0.01))]
    assert not {"Missed", "Overdue"} & set(world.topics)


def test_nor_does_it_once_a_setting_that_was_invalid_at_opt_in_is_mended():
    world = Scripted()
    uid = world.put("web", settings={"interval": "6h"}).uid
    world.run(1)
    world.engine.forget(uid, world.now)
    world.run(DAY)
    world.put("web", settings={"interval": "6x"})
    world.run(1)
    world.put("web", settings={"interval": "6h"})
    world.run(HOUR)
    assert world.starts == []


@pytest.mark.parametrize("leads", [True, False], ids=["a leader that has not written it yet", "a standby"])
def test_nor_does_it_for_whoever_leads_next(leads):
    world = away_and_back({"interval": "6h"}, 2 * DAY)
    world.engine.lead(leads)
    world.engine.advance(world.now)
    world.engine.lead(True)
    world.run(6 * HOUR + 1)
    assert world.starts == [("web", NOON + 2 * DAY + 6 * HOUR)]


def test_it_is_judged_by_the_time_of_its_first_decision():
    world = away_and_back({"interval": "6h"}, HOUR)
    world.now += DAY
    world.run(1)
    assert world.starts == []


def test_a_first_list_that_comes_late_is_no_opting_in():
    world = Scripted()
    uid = world.put("web", settings={"interval": "6h"}).uid
    world.run(1)
    (known,) = world.engine.workloads()
    world.engine.forget(uid, world.now)
    world.run(DAY)
    world.engine.observe(known, world.now, first_list=True)
    world.run(1)
    assert len(world.starts) == 1
