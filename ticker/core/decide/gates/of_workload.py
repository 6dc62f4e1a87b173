"""Gates that go by the workload's own state."""

import math

from msgspec.structs import replace

from ticker.core.decide import reverts
from ticker.core.decide.case import Case, Question, Why, until_text
from ticker.core.decide.changes import timing
from ticker.core.decide.methods import METHODS
from ticker.core.objects.record import FAILED, Outcome
from ticker.core.policy.keys import EVICT, ROLLOUT
from ticker.core.values.instants import format_instant


def reverted(case: Case) -> Why | str:
    record = case.record
    if not record.reverts and not record.losses:
        return ""
    record = replace(record, reverts=0) if case.method == EVICT else record
    if (until := reverts.backoff_ends(record)) <= case.now:
        return ""
    message = (
        f"Something reverted ticker's last {max(record.reverts, record.losses)} writes, so ticker backs off"
        f"{until_text(until)}. Tell the tool that manages this workload to leave the field manager ticker alone"
        f"{', or set method: evict' * (record.reverts > record.losses)}."
    )
    return Why(message, until)


def restarting(case: Case) -> str:
    if case.record.outcome is not Outcome.ROLLING or case.record.stopped:
        return ""
    stage = "is still evicting its pods" if case.method == EVICT else "is still rolling out"
    stage = "waits for its old pods to stop" if METHODS[case.method].done_replacing(case) else stage
    return f"The restart that began at {format_instant(case.record.restarted)} {stage}."


def restart_failed(case: Case) -> Why | str:
    if case.record.outcome not in FAILED:
        return ""
    words = f"The restart that began at {format_instant(case.record.restarted)} failed.", case.record.cause
    ways = "recovers, is redeployed or has a new change" if case.policy.restart_on else "recovers or is redeployed"
    return Why(f"{' '.join(words).rstrip()} Held until it {ways}.", timing.due_at(case))


def unsupported(case: Case) -> str:
    return case.workload.pods.unsupported and f"Held because {case.workload.pods.unsupported}, or set method: evict."


def paused(case: Case) -> str:
    return "Its rollouts are paused. Run kubectl rollout resume to release it." if case.workload.pods.paused else ""


def scaled_to_zero(case: Case) -> str:
    return "" if case.workload.pods.replicas else "It has no replicas to restart. Held until it is scaled up."


def _excused(case: Case) -> bool:
    """Kubernetes waits for ever for pods that were down before ticker's last restart, and ticker does not."""
    return bool(case.record.down) and METHODS[ROLLOUT].done_replacing(case)


def deploy_failed(case: Case) -> str:
    stalled = case.workload.pods.stalled and not _excused(case)
    return "Its last rollout passed its progress deadline. Fix it or roll it back." if stalled else ""


def deploying(case: Case) -> str:
    # Under OnDelete or a partition nothing is under way by itself, and the pods' revisions are looked at instead.
    rolling = case.workload.pods.rolling and not case.workload.pods.unsupported and not _excused(case)
    return "A rollout is under way. Held until it ends." if rolling else ""


def unhealthy(case: Case) -> str:
    pods = case.workload.pods
    if pods.available >= pods.replicas and not pods.strays:
        return ""
    seen = case.sighting(Question.EVICTION if case.method == EVICT else Question.ROOM)
    down = max(pods.down, seen.down if seen and pods.strays else 0)
    tolerated = pods.at_once - 1 if case.method == EVICT and not pods.in_order else pods.tolerated
    if down <= tolerated or not (case.policy.require_healthy or pods.in_order):
        return ""
    total = pods.available + down
    way = "since Kubernetes replaces no pod until then" if pods.in_order else "or requireHealthy is false"
    return f"Only {pods.available} of {total} replicas are available. Held until {total - tolerated} are, {way}."


def goes_down(case: Case) -> bool:
    pods = case.workload.pods
    return not case.policy.allow_downtime and (pods.replicas <= 1 if case.method == EVICT else pods.goes_down)


def goes_down_by_design(case: Case) -> bool:
    """Not merely because some of its pods are down at the moment."""
    return case.method == EVICT or case.workload.pods.may_lose >= case.workload.pods.replicas


def downtime(case: Case) -> str:
    if not goes_down(case):
        return ""
    ways = "Add a replica" if case.method == EVICT else "Add a replica or change the strategy"
    ways = "Change the strategy, set method: evict" if case.workload.pods.replicas > 1 else ways
    return (
        f"A restart would take every replica down at once. {ways}, "
        'or set allowDowntime (annotation ticker.io/allow-downtime: "true").'
    )


def unsettled(case: Case) -> Why | str:
    if not case.workload.pods.observed:
        return "Kubernetes has not yet acted on its latest edit."
    # Two stamps in one second are equal, and the second would roll nothing.
    if case.now < case.record.rolled + 2 and case.workload.stamp == format_instant(case.now):
        return Why("Its last restart began less than a second ago.", math.floor(case.now) + 1)
    return ""
