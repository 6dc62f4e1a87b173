"""What a row says of a workload at rest."""

import pytest

from tests.sim.model.data import NEVER_READY
from tests.sim.script import Simulator
from tests.support.states import DAY, HOUR
from ticker.core.views.status import survey

MONTHLY = {"cron": "0 3 1 * *"}


def row(sim):
    (found,) = survey(sim.engine.snapshot(), sim.now)
    return found


@pytest.mark.parametrize(
    ("state", "reason", "has_event"),
    [
        ({"spec": {"strategy": {"type": "Recreate"}}}, "WouldCauseDowntime", True),
        ({"kind": "StatefulSet", "spec": {"updateStrategy": {"type": "OnDelete"}}}, "UnsupportedStrategy", True),
        ({"uses": ["absent"]}, "MissingReference", True),
        ({"spec": {"paused": True}}, "Paused", False),
        ({"replicas": 0}, "ScaledToZero", False),
    ],
)
def test_what_will_hold_the_next_restart_shows_at_once(state, reason, has_event):
    for schedule, expected in ((MONTHLY, reason), ({"interval": "never"}, "NoSchedule")):
        sim = Simulator()
        sim.set_up("absent", "for now")
        web = sim.add("web", settings=schedule, **state)
        sim.edit("absent", None)
        sim.run(1)
        assert (row(sim).reason, sim.reason(web), row(sim).held) == (expected, expected, expected == reason)
        assert (row(sim).to_json()["nextRestart"], reason in sim.topics) == (None, has_event and expected == reason)


def test_a_hold_that_may_pass_is_a_remark_until_the_workload_is_overdue():
    sim = Simulator()
    web = sim.add("web", settings={"cron": "0 3 * * *"}, replicas=2)
    sim.cluster.set_quota("shop", 2)
    sim.run(HOUR)
    assert (row(sim).reason, "it would be held by CannotSurge" in row(sim).message) == ("NotDue", True)
    sim.run(2 * DAY)
    assert (row(sim).reason, row(sim).decision.overdue, sim.reason(web)) == ("CannotSurge", True, "CannotSurge")
    sim.cluster.set_quota("shop", None)
    sim.run(1)
    assert sim.reason(web) == "NotDue"


def test_a_restart_that_failed_and_was_undone_is_not_the_last():
    sim = Simulator(interval="1h")
    web = sim.add("web")
    sim.run(HOUR + 300)
    good = row(sim).last_restart
    assert row(sim).last_outcome == "completed"
    web.fault = NEVER_READY
    sim.run(2 * HOUR)
    assert (row(sim).last_restart > good, row(sim).last_outcome) == (True, "failed")
    web.undo()
    sim.run(1)
    assert (row(sim).last_restart, row(sim).last_outcome) == (good, "")


def test_the_owner_is_told_once_of_an_annotation_that_a_lock_overrides():
    sim = Simulator(interval="1h", config={"rules": [{"name": "mesh", "locked": True}]})
    sim.add("web", settings={"windows": "Sun"})
    sim.run(2 * HOUR)
    said = "Its annotation ticker.io/windows is ignored, because rule mesh is locked."
    assert (sim.messages.count(said), said in row(sim).message) == (1, True)


def test_an_event_names_nothing_of_other_namespaces():
    sim = Simulator(interval="1h", limits={"maxFailedRollouts": 1})
    sim.add("prototype", namespace="skunkworks", fault=NEVER_READY)
    sim.add("web", settings={"interval": "3h"})
    sim.run(2 * HOUR)
    for alert in ("", "The alert query returns skunkworks-down."):
        sim.engine.set_alert(alert)
        sim.engine.advance(sim.now + HOUR + 5)
        (notice,) = (each for each in sim.engine.take_notices() if each.subject.name == "web")
        assert ("skunkworks" in notice.message, "skunkworks" in notice.for_team().message) == (True, False)
