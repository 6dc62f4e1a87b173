"""With no cap to speak of, what a sweep holds in memory stays bounded."""

from tests.core.engine.scripted import Scripted
from tests.support.states import HOUR
from ticker.core.engine.backlog import MOST_OUTCOMES


def test_outcomes_are_written_before_they_pile_up():
    world, count, most = Scripted(cap=100_000), 3 * MOST_OUTCOMES, 0
    for index in range(count):
        world.put(f"w{index}")
    world.run(1)
    world.now += HOUR
    while job := world.next_job():
        started = len(world.starts)
        world.do(job)
        if len(world.starts) > started:
            world.finish(job.workload.name)
        most = max(most, world.engine.pulse().in_flight)
    assert (len(world.starts), world.engine.pulse().in_flight) == (count, 0)
    assert MOST_OUTCOMES <= most <= MOST_OUTCOMES + 2
