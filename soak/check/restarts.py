"""Judges each restart: was it due, was it free to start, and did it fit under the caps?"""

import math
from collections import Counter
from collections.abc import Collection

from soak.check import due, holds
from soak.check.life import Life
from soak.check.log import Json
from soak.check.settings import Policy, policy_of
from soak.check.surroundings import Surroundings
from soak.check.tolerances import ROUNDING
from soak.check.verdict import Verdict


def judge(
    life: Life, lives: Collection[Life], time: float, stamp: float, surroundings: Surroundings, verdict: Verdict
) -> None:
    """`life` is as it was just before the restart."""
    configs = surroundings.configs(time)
    policies = [policy_of(config, life.now.metadata) for config in configs]
    verdict.checked["restarts"] += 1
    verdict.checked[f"restarts of {life.now.resource}"] += 1
    verdict.checked["restarts under a broken config"] += surroundings.broken_since is not None
    if not -ROUNDING <= time - stamp <= ROUNDING + surroundings.grace:
        verdict.breach("true stamp", time, life.label, f"the stamp is {time - stamp:.1f} s old on arrival")
    if cause := due.cause(life, policies, time, stamp):
        verdict.checked[f"restarts due by {cause}"] += 1
    else:
        verdict.breach("due", time, life.label, due.explain(life, policies[0], time))
    if cause == "request":
        life.serve_request()
    for hold in [*holds.on_workload(life, policies[0], time), *holds.around(life.now, surroundings, time, stamp)]:
        verdict.breach(f"hold: {hold}", time, life.label, f"restarted at status {life.now.status}")
    _judge_windows(life, policies, time, stamp, verdict)
    _judge_failures(life, holds.standing_failures(lives, surroundings, time), configs, time, verdict)
    _judge_caps(life, lives, configs, time, verdict)


def _judge_windows(life: Life, policies: list[Policy], time: float, stamp: float, verdict: Verdict) -> None:
    last_minute = time // 60 * 60 - ROUNDING
    if holds.outside_windows(policies, time, stamp):
        verdict.breach("hold: outside its windows", time, life.label, "restarted while every window was closed")
    elif not policies[0].is_open(last_minute) and due.cause(life, policies, last_minute, last_minute):
        verdict.checked["restarts that waited for a window"] += 1


def _judge_failures(life: Life, failed: list[Life], configs: list[Json], time: float, verdict: Verdict) -> None:
    most = _limit(configs, "maxFailedRollouts", 3)
    by_namespace = Counter(other.namespace for other in failed)
    verdict.checked["restarts beside a standing failure"] += bool(failed)
    if max(by_namespace[life.namespace], len(by_namespace)) >= most:
        names = ", ".join(other.label for other in failed)
        verdict.breach("hold: too many failures", time, life.label, f"restarted at a limit of {most:g}, after {names}")


def _judge_caps(life: Life, lives: Collection[Life], configs: list[Json], time: float, verdict: Verdict) -> None:
    others = [other for other in holds.in_flight(lives, configs, time) if other is not life]
    neighbours = [other for other in others if other.namespace == life.namespace]
    for rule, rolling, cap in (
        ("cap", others, _limit(configs, "maxConcurrentRollouts", 5)),
        ("namespace cap", neighbours, _limit(configs, "maxConcurrentRolloutsPerNamespace", math.inf)),
    ):
        verdict.checked[f"restarts that filled the {rule}"] += len(rolling) + 1 == cap
        if len(rolling) >= cap:
            names = ", ".join(f"{other.label} ({time - other.restarted:.1f} s)" for other in rolling)
            verdict.breach(rule, time, life.label, f"restarted under a cap of {cap:g}, beside {names}")


def _limit(configs: list[Json], key: str, default: float) -> float:
    return max(config.get("limits", {}).get(key, default) for config in configs)
