"""Opting in restarts nothing, also for a workload that was opted in before."""

import pytest

from tests.sim.script import Simulator
from tests.support.states import DAY, HOUR, NOON, at


def away_for(seconds, schedule):
    sim = Simulator()
    web = sim.add("web", settings=schedule)
    sim.run(1)
    web.opt_in(False)
    sim.run(seconds - 1)
    return sim, web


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
    sim, web = away_for(away, schedule)
    web.opt_in()
    sim.run(1)
    sim.fail_over()
    sim.run_to(first + 1)
    assert web.starts == [pytest.approx(first, abs=0.01)]
    assert not {"Missed", "Overdue"} & set(sim.topics)


def test_nor_does_it_once_a_setting_that_was_invalid_at_opt_in_is_mended():
    sim, web = away_for(DAY, {"interval": "6h"})
    web.annotate(interval="6x")
    web.opt_in()
    sim.run(1)
    web.annotate(interval="6h")
    sim.run(HOUR)
    assert web.starts == []


@pytest.mark.parametrize("leads", [True, False], ids=["a leader that has not written it yet", "a standby"])
def test_nor_does_it_for_whoever_leads_next(leads):
    sim, web = away_for(2 * DAY, {"interval": "6h"})
    web.opt_in()
    sim.ticker.lead(leads)
    sim.engine.advance(sim.now)
    sim.ticker.lead(True)
    sim.run(6 * HOUR + 1)
    assert web.starts == [NOON + 2 * DAY + 6 * HOUR]


def test_it_is_judged_by_the_time_of_its_first_decision():
    sim, web = away_for(HOUR, {"interval": "6h"})
    web.opt_in()
    sim.stall(DAY)
    sim.run(1)
    assert web.starts == []


def test_a_first_list_that_comes_late_is_no_opting_in():
    sim = Simulator()
    web = sim.add("web", settings={"interval": "6h"})
    sim.run(1)
    (known,) = sim.engine.workloads()
    sim.engine.forget(web.uid, sim.now)
    sim.run(DAY)
    sim.engine.observe(known, sim.now, first_list=True)
    sim.run(1)
    assert len(web.starts) == 1
