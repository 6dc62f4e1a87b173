"""A small random cluster for a storm to blow through, and ticker's config for it."""

from tests.sim.judge.terms import Policy, Terms
from tests.sim.model.clock import timestamp
from tests.sim.script import FIRST, METHODS
from tests.support.states import NOON
from ticker.core.values.instants import format_instant

STORM_LASTS = 1500
CRON, INTERVALS = 900, (600, 900)
SHAPES = [
    ("Deployment", {}),
    ("Deployment", {}),
    ("Deployment", {"strategy": {"rollingUpdate": {"maxUnavailable": 1, "maxSurge": 0}}}),
    ("Deployment", {"strategy": {"rollingUpdate": {"maxUnavailable": 2, "maxSurge": 1}}}),
    ("Deployment", {"strategy": {"type": "Recreate"}}),
    ("StatefulSet", {}),
    ("StatefulSet", {}),
    ("ParallelSet", {}),
    ("DaemonSet", {}),
    ("DaemonSet", {"updateStrategy": {"rollingUpdate": {"maxUnavailable": 2}}}),
]


def random_terms(rng):
    terms = Terms(
        cap=rng.choice([1, 2, 3, 3, 5]),
        namespace_cap=rng.choice([None, None, 1, 2]),
        timeout=rng.choice([20, 30]),
        stable_time=rng.choice([0, 20, 30, 30]),
    )
    if rng.random() < 0.3:
        start = NOON + rng.randrange(60, STORM_LASTS - 300)
        terms.freezes.append((start, start + rng.randrange(10, 300)))
    return terms


def random_policy(rng, *, has_waves):
    policy = Policy(rng.choice(METHODS), follows=rng.random() < 0.75)
    if has_waves:
        policy.wave = rng.choice([None, 1, 1, 2])
    if policy.wave == 2 or not policy.follows or rng.random() < 0.3:
        if policy.wave != 2 and rng.random() < 0.5:
            policy.interval = rng.choice(INTERVALS)
        else:
            policy.cron, policy.starting_deadline = CRON, rng.choice([30, 120])
    if rng.random() < 0.2:
        policy.windows = [(NOON + start, NOON + start + rng.choice([60, 180])) for start in range(0, STORM_LASTS, 300)]
    policy.allow_downtime = rng.random() < 0.15
    policy.require_healthy = rng.random() < 0.8
    return policy


def config_of(terms, *, schedules=True):
    limits = {"maxConcurrentRollouts": terms.cap, "rolloutTimeout": f"{terms.timeout}s"}
    if terms.namespace_cap:
        limits["maxConcurrentRolloutsPerNamespace"] = terms.namespace_cap
    return {
        "defaults": {"stableTime": f"{terms.stable_time}s"},
        "limits": limits,
        "rules": [_rule(name, policy, schedules=schedules) for name, policy in terms.policies.items()],
        "freezes": [{"from": format_instant(start), "until": format_instant(end)} for start, end in terms.freezes],
    }


def _rule(name, policy, *, schedules):
    rule = {"match": {"names": [name]}, "method": policy.method}
    if policy.follows:
        rule["restartOn"] = "configmaps"
    if schedules and policy.interval:
        rule["interval"] = f"{policy.interval}s"
    if schedules and policy.cron:
        rule |= {"cron": f"*/{policy.cron // 60} * * * *", "startingDeadline": f"{policy.starting_deadline}s"}
    if policy.windows:
        rule["windows"] = [f"{timestamp(start)[11:16]}-{timestamp(end)[11:16]}" for start, end in policy.windows]
    if policy.wave is not None:
        rule["wave"] = policy.wave
    if policy.allow_downtime:
        rule["allowDowntime"] = True
    if not policy.require_healthy:
        rule["requireHealthy"] = False
    return rule


def random_places(rng, terms):
    """The namespace of each workload, by name. Each gets its policy in `terms`."""
    places = {}
    for namespace, count in (("shop", rng.randint(2, 4)), ("bank", rng.choice([0, 1, 2]))):
        has_waves = rng.random() < 0.35
        for letter in "abcd"[:count]:
            name = f"{namespace[0]}{letter}"
            places[name], terms.policies[name] = namespace, random_policy(rng, has_waves=has_waves)
    return places


def populate(sim, rng, terms, places):
    for namespace in dict.fromkeys(places.values()):
        sim.set_up("app", FIRST, namespace)
        sim.set_up("extra", FIRST, namespace, immutable=rng.random() < 0.2)
    workloads = [_add(sim, rng, terms, name, namespace) for name, namespace in places.items()]
    for namespace in dict.fromkeys(places.values()):
        # A budget cannot count a DaemonSet's replicas.
        names = [each.name for each in workloads if each.namespace == namespace and each.kind != "DaemonSet"]
        if names and rng.random() < 0.35:
            covered = rng.sample(names, rng.randint(1, len(names)))
            sim.cluster.add_budget(namespace, rng.choice([1, 1, 2]), covered, always_allows_unready=rng.random() < 0.3)
    return workloads


def _add(sim, rng, terms, name, namespace):
    kind, spec = rng.choice(SHAPES)
    if kind == "Deployment" and rng.random() < 0.3:
        spec = {**spec, "progressDeadlineSeconds": terms.timeout}
    slow = rng.random() < 0.1
    return sim.add(
        name,
        kind,
        namespace=namespace,
        replicas=rng.choice([1, 2, 2, 2, 3, 3, 4]),
        uses=rng.choice([["app"], ["app"], ["app"], ["app"], ["app", "extra"], ["extra"], []]),
        spec=spec,
        starts_after=rng.choice([0.1, 0.4]),
        ready_after=0.7 * terms.timeout if slow else rng.choice([0, 0.5, 1.5]),
        stops_after=rng.choice([0, 0.3, 1]),
    )
