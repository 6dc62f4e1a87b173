"""What all promises share."""

from typing import NamedTuple


class Breach(NamedTuple):
    promise: str
    time: float
    namespace: str
    name: str
    text: str


class Promise:
    """Its methods `on_TOPIC` hear of the journal's events, and `name` is how a report calls it."""

    name = ""

    def __init__(self, judge):
        self._judge = judge
        self.sim, self.cluster, self.terms, self.facts = judge.sim, judge.sim.cluster, judge.terms, judge.facts

    @property
    def now(self):
        return self.cluster.now

    def broken(self, workload, text):
        self._judge.breaches.append(Breach(self.name, self.now, workload.namespace, workload.name, text))

    def tested(self):
        """A promise that no seed ever puts to the test holds for nothing."""
        self._judge.tested[self.name] += 1
