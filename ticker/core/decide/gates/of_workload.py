"""Gates that go by the workload's own state."""

import math

from ticker.core.decide import reverts
from ticker.core.decide.case import Case, Question, Why, until_text
from ticker.core.decide.methods import METHODS
from ticker.core.decide.transitions import FAILED
from ticker.core.objects.record import Outcome
from ticker.core.values.instants import format_instant


def reverted(case: Case) -> Why | str:
    count = case.record.reverts or case.record.losses
    if not count or (until := reverts.backoff_ends(case.record)) <= case.now:
        return ""
    message = (
        f"Something reverted ticker's last {max(count, case.record.losses)} writes, so ticker backs off"
        f"{until_text(until)}. Tell the tool that manages this workload to leave the field manager ticker alone."
    )
    return Why(message, until)


def restarting(case: Case) -> str:
    if case.record.outcome is not Outcome.ROLLING:
        return ""
    stage = (
        "waits for its old pods to stop" if METHODS[case.policy.method].done_replacing(case) else "is still rolling out"
    )
    return f"The restart of {format_instant(case.record.restarted)} {stage}."


def restart_failed(case: Case) -> str:
    if case.record.outcome not in FAILED:
        return ""
    words = f"The restart of {format_instant(case.record.restarted)} failed.", case.record.cause
    return f"{' '.join(words).rstrip()} Held until it recovers or is redeployed."


def unsupported(case: Case) -> str:
    return case.workload.pods.unsupported and f"Held because {case.workload.pods.unsupported}."


def paused(case: Case) -> str:
    return "Its rollouts are paused. Run kubectl rollout resume to release it." if case.workload.pods.paused else ""


def scaled_to_zero(case: Case) -> str:
    return "" if case.workload.pods.replicas else "It has no replicas to restart. Held until it is scaled up."


def _excused(case: Case) -> bool:
    """Kubernetes waits for ever for pods that were down before ticker's last restart, and ticker does not."""
    return bool(case.record.down) and METHODS[case.policy.method].done_replacing(case)


def deploy_failed(case: Case) -> str:
    stalled = case.workload.pods.stalled and not _excused(case)
    return "Its last rollout passed its progress deadline. Fix it or roll it back." if stalled else ""


def deploying(case: Case) -> str:
    return "A rollout is under way. Held until it ends." if case.workload.pods.rolling and not _excused(case) else ""


def unhealthy(case: Case) -> str:
    pods = case.workload.pods
    if pods.available >= pods.replicas and not pods.strays:
        return ""
    seen = case.sighting(Question.ROOM)
    down = max(pods.down, seen.down if seen and pods.strays else 0)
    if down <= pods.tolerated or not (case.policy.require_healthy or pods.in_order):
        return ""
    total = pods.available + down
    way = "since its controller replaces no pod until then" if pods.in_order else "or requireHealthy is false"
    return f"Only {pods.available} of {total} replicas are available. Held until {total - pods.tolerated} are, {way}."


def downtime(case: Case) -> str:
    if not case.workload.pods.goes_down or case.policy.allow_downtime:
        return ""
    return (
        "A restart would take every replica down at once. Add a replica or change the strategy, "
        'or set allowDowntime (annotation ticker.io/allow-downtime: "true").'
    )


def unsettled(case: Case) -> Why | str:
    if not case.workload.pods.observed:
        return "Its controller has not yet seen its latest change."
    # Two stamps in one second are equal, and the second would roll nothing.
    if case.now < case.record.rolled + 2 and case.workload.stamp == format_instant(case.now):
        return Why("It was stamped less than a second ago.", math.floor(case.now) + 1)
    return ""
