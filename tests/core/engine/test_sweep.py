"""With no cap to speak of, what a sweep holds in memory stays bounded."""

from tests.sim.script import Simulator
from tests.support.states import HOUR
from ticker.core.engine.backlog import MOST_OUTCOMES


def test_outcomes_are_written_before_they_pile_up():
    sim, count, most = Simulator(interval="1h", limits={"maxConcurrentRollouts": 100_000}), 3 * MOST_OUTCOMES, 0
    for index in range(count):
        sim.add(f"w{index}", replicas=1, ready_after=0)
    sim.run(1)
    sim.stall(HOUR)
    while job := sim.ticker.next_job():
        sim.ticker.carry_out(job)
        sim.stall(0)
        most = max(most, sim.engine.pulse().in_flight)
    assert (len(sim.starts), sim.engine.pulse().in_flight) == (count, 0)
    assert MOST_OUTCOMES <= most <= MOST_OUTCOMES + 2
