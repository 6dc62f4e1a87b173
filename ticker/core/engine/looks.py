"""When the engine has a workload's pods looked at."""

from msgspec.structs import replace

from ticker.core.decide.case import Case
from ticker.core.decide.gates.of_eviction import BY_BUDGET
from ticker.core.decide.sightings import Again, Ask, Question, Sighting, in_one
from ticker.core.engine.jobs import Denied, Evict, Job, Look, Result
from ticker.core.values.durations import NEVER

FRESH = 2.0
"""A look that is older than this is repeated before a restart starts, or a pod is evicted."""
PACE = 0.5
"""How often old pods are looked for, so that a slot is free within a second of their end."""
MOST_A_SECOND = 50
PODS_A_SECOND = 500


def next_look(case: Case, asks: list[Ask], poll: float, in_flight: int) -> float:
    return min((_look_at(case, ask, poll, in_flight) for ask in asks), default=NEVER)


def _look_at(case: Case, ask: Ask, poll: float, in_flight: int) -> float:
    seen = case.sighting(ask.question)
    # A look that is dated in the future is from before the clock stepped back.
    if seen is None or not ask.after <= seen.at <= case.now + 1:
        return ask.after
    if ask.again is Again.AT_ONCE or seen.counts != case.workload.pods:
        return seen.at + max(PACE, in_flight / MOST_A_SECOND, len(seen.pods or ()) / PODS_A_SECOND)
    again_at = ask.again_at if ask.again_at > seen.at else NEVER
    return min(again_at, seen.at + poll) if ask.again is Again.EACH_POLL else again_at


def look(case: Case, asks: list[Ask]) -> Look | None:
    """One look that answers every ask whose time has come."""
    question = in_one([ask.question for ask in asks if ask.after <= case.now])
    return Look(case.workload, question) if question else None


def stale(case: Case, asks: list[Ask]) -> bool:
    """The pods must be looked at before anything is done to them."""
    if (needed := look(case, asks)) is None:
        return False
    seen = case.sighting(needed.question)
    if seen is None or case.now > seen.at + FRESH or seen.counts != case.workload.pods:
        return True
    return Question.EVICTION in needed.question and seen.pods is None and not seen.obstacle


def remembered(before: Sighting | None, job: Job, result: Result, now: float) -> Sighting | None:
    """What is known of the pods after a job."""
    if isinstance(result, Sighting):
        goes_on = before and Question.EVICTION in before.question
        return replace(result, at=now, counts=job.workload.pods, since=before.since if before and goes_on else now)
    if before is None or not isinstance(job, Evict):
        return before
    refusal = _refusal(job, result) if isinstance(result, Denied) else ""
    return replace(before, at=now, pods=None, obstacle=refusal, by_budget=refusal.startswith(BY_BUDGET))


def _refusal(job: Evict, denied: Denied) -> str:
    pod = next((pod for pod in job.pods if pod.name == denied.pod), job.pods[0])
    if not denied.budget:
        return denied.message
    way = "" if pod.up else " To repair the workload, delete that pod."
    return f"{BY_BUDGET} the eviction of {pod.name}.{way}"
