"""The judge is not blind: when ticker is told something laxer than the judge expects, a promise breaks."""

import pytest

from tests.sim import fleet
from tests.sim.judge.calendar import Deadlines, Holds, Once
from tests.sim.judge.calm import Served, Turns
from tests.sim.judge.canaries import Canaries
from tests.sim.judge.progress import Outcomes
from tests.sim.judge.safety import Budgets, Caps, LastPod
from tests.sim.storm import Storm


def in_every_rule(**keys):
    def loosen(config):
        config["rules"] = [rule | keys for rule in config["rules"]]

    return loosen


def in_limits(**keys):
    return lambda config: config["limits"].update(keys)


def where_set(key, value):
    def loosen(config):
        config["rules"] = [rule | {key: value} if key in rule else rule for rule in config["rules"]]

    return loosen


@pytest.mark.slow
@pytest.mark.parametrize(
    ("promise", "loosen"),
    [
        (LastPod, in_every_rule(allowDowntime=True)),
        (Caps, in_limits(maxConcurrentRollouts=9, maxConcurrentRolloutsPerNamespace=9)),
        (Budgets, in_every_rule(requireRoom=False)),
        (Canaries, where_set("restartOn", "none")),
        (Served, where_set("restartOn", "none")),
        (Deadlines, where_set("startingDeadline", "1h")),
        (Holds, where_set("windows", "always")),
        (Once, where_set("interval", "5m")),
        (Outcomes, in_limits(rolloutTimeout="5s")),
        (Turns, where_set("interval", "1d")),
    ],
    ids=lambda each: getattr(each, "name", ""),
)
def test_a_laxer_ticker_breaks_the_promise(promise, loosen, monkeypatch):
    strict = fleet.config_of

    def lax(terms, **options):
        config = strict(terms, **options)
        loosen(config)
        return config

    monkeypatch.setattr(fleet, "config_of", lax)
    assert any(breach.promise == promise.name for seed in range(60) for breach in Storm(seed).run().breaches)
