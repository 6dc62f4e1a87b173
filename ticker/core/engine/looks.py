"""When the engine has a workload's pods looked at."""

from msgspec.structs import replace

from ticker.core.decide.case import Question, Sighting
from ticker.core.decide.decision import Decision
from ticker.core.engine.jobs import Denied, Evict, Job, Result
from ticker.core.values.durations import NEVER

FRESH = 2.0
"""A look that is older than this is repeated before a restart starts, or a pod is evicted."""
PACE = 0.5
"""How often old pods are looked for, so that a slot is free within a second of their end."""
MOST_A_SECOND = 50
PODS_A_SECOND = 500


def look_at(decision: Decision, question: Question | None, poll: float, in_flight: int) -> float:
    if question is None:
        return NEVER
    if (seen := decision.case.sighting(question)) is None or seen.at > decision.case.now + 1:
        return 0.0
    if decision.record.in_flight:
        return seen.at + max(PACE, in_flight / MOST_A_SECOND, len(seen.pods or ()) / PODS_A_SECOND)
    # A quota is watched, and the rest is not.
    return seen.at + poll if decision.hold and (seen.text or seen.down) else NEVER


def stale(decision: Decision) -> bool:
    """The pods must be looked at before anything is done to them."""
    question = decision.question()
    seen = decision.case.sighting(question) if question else None
    known = (
        seen and decision.case.now <= seen.at + FRESH and (question is not Question.EVICTION or seen.pods is not None)
    )
    return question is not None and not known


def remembered(before: Sighting | None, job: Job, result: Result, now: float) -> Sighting | None:
    """What is known of the pods after a job."""
    if isinstance(result, Sighting):
        return replace(result, at=now, since=before.since if before and before.question is result.question else now)
    if before and isinstance(job, Evict):
        denied = result if isinstance(result, Denied) else Denied("", budget=False)
        return replace(before, at=now, pods=None, text=denied.message, budget=denied.budget)
    return before
