"""What a row says of a workload at rest."""

import pytest

from tests.core.engine.scripted import Scripted
from tests.core.engine.test_changes import fail
from tests.support.states import DAY, HOUR, quota
from ticker.core.views.status import survey

MONTHLY = {"cron": "0 3 1 * *"}


def row(world):
    (found,) = survey(world.engine.snapshot(), world.now)
    return found


@pytest.mark.parametrize(
    ("state", "reason", "has_event"),
    [
        ({"spec": {"strategy": {"type": "Recreate"}}}, "WouldCauseDowntime", True),
        ({"kind": "StatefulSet", "spec": {"updateStrategy": {"type": "OnDelete"}}}, "UnsupportedStrategy", True),
        ({"pod": {"volumes": [{"name": "v", "configMap": {"name": "absent"}}]}}, "MissingReference", True),
        ({"spec": {"paused": True}}, "Paused", False),
        ({"replicas": 0}, "ScaledToZero", False),
    ],
)
def test_what_will_hold_the_next_restart_shows_at_once(state, reason, has_event):
    for schedule, expected in ((MONTHLY, reason), ({"interval": "never"}, "NoSchedule")):
        world = Scripted()
        world.put("web", settings=schedule, **state)
        world.run(1)
        assert (row(world).reason, world.reason("web"), row(world).held) == (expected, expected, expected == reason)
        assert (row(world).to_json()["nextRestart"], reason in world.topics) == (None, has_event and expected == reason)


def test_a_hold_that_may_pass_is_a_remark_until_the_workload_is_overdue():
    world = Scripted()
    world.engine.set_quota(quota({"pods": "2"}, {"pods": "2"}))
    world.put("web", settings={"cron": "0 3 * * *"}, replicas=2)
    world.run(HOUR)
    assert (row(world).reason, "it would be held by CannotSurge" in row(world).message) == ("NotDue", True)
    world.run(2 * DAY)
    assert (row(world).reason, row(world).decision.overdue, world.reason("web")) == ("CannotSurge", True, "CannotSurge")
    world.engine.set_quota("shop/team")
    world.run(1)
    assert world.reason("web") == "NotDue"


def test_a_restart_that_failed_and_was_undone_is_not_the_last():
    world = Scripted()
    world.put("web")
    world.run(HOUR)
    world.finish("web")
    world.run(1)
    good, stamp = row(world).last_restart, world.states["web"]["stamp"]
    assert row(world).last_outcome == "completed"
    world.run(HOUR)
    fail(world, "web")
    assert (row(world).last_restart > good, row(world).last_outcome) == (True, "failed")
    world.put("web", stamp=stamp, revision=4, status={})
    world.run(1)
    assert (row(world).last_restart, row(world).last_outcome) == (good, "")


def test_the_owner_is_told_once_of_an_annotation_that_a_lock_overrides():
    world = Scripted()
    world.config["rules"] = [{"name": "mesh", "locked": True}]
    world.take_over()
    world.put("web", settings={"windows": "Sun"})
    world.run(2 * HOUR)
    said = "Its annotation ticker.io/windows is ignored, because rule mesh is locked."
    assert (world.messages.count(said), said in row(world).message) == (1, True)


def test_an_event_names_nothing_of_other_namespaces():
    world = Scripted()
    world.config["limits"]["maxFailedRollouts"] = 1
    world.take_over()
    world.put("prototype", namespace="skunkworks")
    world.put("web", settings={"interval": "3h"})
    world.run(2 * HOUR)
    for alert in ("", "The alert query returns skunkworks-down."):
        world.engine.set_alert(alert)
        world.engine.advance(world.now + HOUR + 5)
        (notice,) = (each for each in world.engine.take_notices() if each.subject.name == "web")
        assert ("skunkworks" in notice.message, "skunkworks" in notice.for_team().message) == (True, False)
