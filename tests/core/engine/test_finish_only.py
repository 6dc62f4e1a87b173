"""While the time cannot be trusted."""

from tests.core.engine.scripted import Scripted
from tests.support.states import DAY, HOUR, NOON


def test_a_restart_that_is_under_way_ends_and_no_other_starts_or_loses_its_clock():
    world = Scripted(interval="6h")
    world.put("early", settings={"interval": "1h"})
    world.put("late")
    world.run(HOUR + 1)
    true_time = world.now
    world.engine.set_finish_only(True)
    world.now += DAY
    world.engine.step_clock(world.now)
    world.finish("early")
    world.run(1)
    assert (world.records["early"].outcome, len(world.starts)) == ("completed", 1)
    world.now = true_time - 2 * DAY
    world.engine.step_clock(world.now)
    world.run(1)
    world.now = true_time
    world.engine.set_finish_only(False)
    world.run(5 * HOUR)
    assert [when for name, when in world.starts if name == "late"] == [NOON + 6 * HOUR]
