"""When the engine has a workload's pods looked at."""

from ticker.core.decide.case import Question
from ticker.core.decide.decision import Decision
from ticker.core.values.durations import NEVER

FRESH = 2.0
"""A look for room that is older than this is repeated before the restart starts."""
PACE = 0.5
"""How often old pods are looked for, so that a slot is free within a second of their end."""
MOST_A_SECOND = 50


def look_at(decision: Decision, question: Question | None, poll: float, in_flight: int) -> float:
    if question is None:
        return NEVER
    if (seen := decision.case.sighting(question)) is None or seen.at > decision.case.now + 1:
        return 0.0
    if question is Question.OLD_PODS:
        return seen.at + max(PACE, in_flight / MOST_A_SECOND)
    # A quota is watched, and the rest is not.
    return seen.at + poll if decision.hold and (seen.text or seen.down) else NEVER


def stale(decision: Decision) -> bool:
    seen = decision.case.sighting(Question.ROOM)
    return decision.question() is Question.ROOM and (seen is None or decision.case.now > seen.at + FRESH)
