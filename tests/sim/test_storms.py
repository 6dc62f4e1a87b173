"""The first seeds of the storm. `python -m tests.sim 0-1999` runs many more."""

from collections import Counter

import pytest

from tests.sim.judge import PROMISES
from tests.sim.storm import Storm

BATCH = 20


@pytest.mark.parametrize("first", [0, *(pytest.param(n * BATCH, marks=pytest.mark.slow) for n in (1, 2, 3, 4))])
def test_storms_break_no_promise(first):
    tested = Counter()
    for seed in range(first, first + BATCH):
        storm = Storm(seed).run()
        if storm.breaches:
            pytest.fail(f"{storm.report()}\nSee all of it with: python -m tests.sim {seed} --lines 0", pytrace=False)
        tested += storm.judge.tested
    assert len(tested) >= len(PROMISES) - 1, "these seeds put too few promises to the test"


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(867, id="crashing pods load the fix by themselves"),
        pytest.param(871, id="a canary opts out and in, under a short timeout"),
        pytest.param(958, id="a canary is redeployed, under a short timeout"),
    ],
)
def test_rare_storms(seed):
    storm = Storm(seed).run()
    assert not storm.breaches, storm.report()


def test_a_seed_always_tells_the_same_story():
    assert Storm(1).run().sim.journal.lines == Storm(1).run().sim.journal.lines
