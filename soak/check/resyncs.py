"""Judges each resync: was it due, and was the workload not suspended?"""

from soak.check.life import Life
from soak.check.surroundings import Surroundings
from soak.check.tolerances import ROUNDING
from soak.check.verdict import Verdict


def judge(life: Life, time: float, surroundings: Surroundings, verdict: Verdict) -> None:
    """`life` is as it was just before the resync."""
    verdict.checked["resyncs"] += 1
    policies = surroundings.policies(life.now, time)
    if life.now.suspended(time) or all(policy.suspended for policy in policies):
        verdict.breach("hold: suspended", time, life.label, "resynced")
    if not any(policy.resync and time >= life.resynced + policy.resync - ROUNDING for policy in policies):
        verdict.breach("resync due", time, life.label, f"resynced {time - life.resynced:.1f} s after the last")
