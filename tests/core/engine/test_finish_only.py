"""While the time cannot be trusted."""

from tests.sim.model.data import NEVER_READY
from tests.sim.script import Simulator
from tests.support.states import DAY, HOUR, NOON


def test_a_restart_that_is_under_way_ends_and_no_other_starts_or_loses_its_clock():
    sim = Simulator(interval="6h")
    early = sim.add("early", "StatefulSet", settings={"interval": "1h"}, fault=NEVER_READY, ready_after=0)
    late = sim.add("late")
    sim.run(HOUR + 1)
    true_time = sim.now
    sim.engine.set_finish_only(True)
    early.mend()
    sim.stall(DAY)
    sim.engine.step_clock(sim.now)
    sim.run(1)
    assert (early.outcomes, len(sim.starts)) == (["completed"], 1)
    sim.clock.now = true_time - 2 * DAY
    sim.engine.step_clock(sim.now)
    sim.run(1)
    sim.clock.now = true_time
    sim.engine.set_finish_only(False)
    sim.run(5 * HOUR)
    assert late.starts == [NOON + 6 * HOUR]
