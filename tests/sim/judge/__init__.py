"""The judge. It goes by pods, writes and notices, as a user could, and never by ticker's record."""

from collections import Counter

from tests.sim.judge.calendar import Deadlines, Holds, Once
from tests.sim.judge.calm import Repaired, Served, Turns
from tests.sim.judge.canaries import Canaries
from tests.sim.judge.facts import Facts
from tests.sim.judge.progress import Backoff, Outcomes
from tests.sim.judge.safety import Budgets, Caps, LastPod

PROMISES = (LastPod, Caps, Budgets, Canaries, Served, Repaired, Backoff, Deadlines, Holds, Once, Outcomes, Turns)


class Judge:
    def __init__(self, sim, terms):
        self.sim, self.terms = sim, terms
        self.facts = Facts(sim.cluster, terms)
        self.breaches, self.tested = [], Counter()
        for listener in (*(promise(self) for promise in PROMISES), self.facts):
            for name in dir(listener):
                if name.startswith("on_"):
                    sim.journal.listen(name.removeprefix("on_").replace("_", " "), getattr(listener, name))
