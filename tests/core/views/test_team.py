"""What is published for a team gives its workloads the policies that they really have, and tells of nobody else."""

import random

import msgspec
import pytest
from msgspec.structs import replace

from tests.support.states import NOON, settings, workload
from ticker.core.policy.keys import KEYS, Freeze
from ticker.core.policy.opt_in import opt_in
from ticker.core.policy.resolver import Resolver
from ticker.core.policy.settings import Settings
from ticker.core.views import team

VALUES = {
    "interval": "90m", "cron": "0 */6 * * Sun", "startingDeadline": "never", "restartOn": ["secrets", "cm/a-*"],
    "restartOnExcept": "none", "settleTime": "1500ms", "changesIgnoreWindows": True, "resyncInterval": "5m",
    "resyncAnnotation": "example.com/at", "timezone": "Asia/Kolkata",
    "windows": ["Sat,Sun", "Mon-Fri 22:00-04:00"],
    "jitter": "5m", "stableTime": "2m", "suspend": "2027-02-01",
    "method": "evict", "wave": -1, "requireHealthy": False, "requireRoom": False,
    "allowDowntime": True, "pruneRestartRevisions": False,
}  # fmt: skip
MATCHES = [
    {},
    {"namespaces": ["shop", "elsewhere"]},
    {"namespace": "elsewhere*", "names": ["elsewhere-app"]},
    {"namespace": "sh*", "kinds": ["sts"]},
    {"namespaceLabels": {"env": "prod"}, "names": ["w*"]},
    {"namespaceLabels": {"env": "elsewhere"}},
    {"expressions": [{"key": "tier", "operator": "NotIn", "values": ["db"]}]},
]


def test_every_key_is_tried():
    assert VALUES.keys() == KEYS.keys()


@pytest.mark.parametrize("seed", range(25))
def test_a_team_gets_the_same_policies_and_nothing_of_others(seed):
    rng = random.Random(seed)

    def layer(*but):
        keys = [key for key in rng.sample(list(VALUES), 6) if key not in (rng.choice(["cron", "interval"]), *but)]
        return {key: VALUES[key] for key in keys if not (key == "cron" and "interval" in keys)}

    def rule(*but):
        return {**layer(*but), "match": rng.choice(MATCHES), "locked": rng.random() < 0.2, "optIn": rng.random() < 0.3}

    freeze = {"from": "2027-01-01", "until": "2027-01-09", "reason": "audit"}
    config = {
        "defaults": layer(),
        "rules": [rule() for _ in range(4)],
        "freezes": [{**freeze, "match": match} for match in rng.sample(MATCHES, 3)],
        "notifications": [{"url": "https://hooks.example/elsewhere"}],
        "alerts": {"url": "https://prometheus.example/elsewhere", "query": "up"},
    }
    flippers = [
        (namespace, f"f{n}", rule("resyncAnnotation")) for n, namespace in enumerate(["home", "home", "elsewhere"])
    ]
    namespaces = {"shop": ("env=prod",), "elsewhere": ("env=elsewhere",)}
    real = settings(config, flippers, Freeze(0.0, NOON, "incident"), namespaces)
    text = msgspec.json.encode(team.rules_for(real, "shop"))
    assert b"elsewhere" not in text
    rules = msgspec.json.decode(text, type=team.Rules)
    seen = Settings(team.config_of(rules), team.flippers_of(rules, "home"), "home", team.read_freeze(rules.stop))
    seen = replace(seen, namespaces={"shop": rules.namespace_labels})
    for subject in (workload(), workload("db", kind="StatefulSet", labels={"tier": "db"}, settings={"jitter": "1m"})):
        policies = [Resolver(each).policy(subject) for each in (real, seen)]
        assert [replace(p, freezes=[(f.start, f.until, f.reason) for f in p.freezes]) for p in policies[:1]] == [
            replace(p, freezes=[(f.start, f.until, f.reason) for f in p.freezes]) for p in policies[1:]
        ]
        assert opt_in(Resolver(real), subject) == opt_in(Resolver(seen), subject)
