"""An exception while deciding one workload holds that workload alone."""

import pytest

from tests.sim.script import Simulator
from tests.support.states import HOUR
from ticker.core.decide import gates, transitions
from ticker.core.engine import looks
from ticker.core.views.plan import plan
from ticker.core.views.status import survey


@pytest.mark.parametrize(
    ("module", "function"),
    [(gates, "hold_at_start"), (transitions, "started"), (looks, "next_look")],
    ids=["in a gate", "in making the write", "in the engine"],
)
def test_the_others_go_on_and_it_does_once_the_fault_is_gone(monkeypatch, module, function):
    real = getattr(module, function)

    def failing(case, *more):
        if case.workload.name == "odd":
            raise KeyError("a tenant's secret")
        return real(case, *more)

    sim = Simulator(interval="1h", method="evict", limits={"maxConcurrentRollouts": 1})
    odd, plain = sim.add("odd"), sim.add("plain")
    with monkeypatch.context() as patch:
        patch.setattr(module, function, failing)
        sim.run(1.5 * HOUR)
        assert (odd.starts, plain.outcomes) == ([], ["completed"])
        assert len(list(survey(sim.engine.snapshot(), sim.now))) == 2
        if module is gates:
            assert list(plan(sim.engine.snapshot(), sim.now, sim.now + HOUR).held) == [odd.uid]
    (warning,) = [notice for notice in odd.notices if notice.is_warning]
    assert "a fault in ticker (KeyError in test_faults.py" in warning.message
    assert "secret" not in warning.message
    sim.run(120)
    assert odd.outcomes == ["completed"]
