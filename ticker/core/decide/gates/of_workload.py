"""Gates that go by the workload's own state."""

import math

from ticker.core.decide import repairs, reverts
from ticker.core.decide.case import Case, Why, until_text
from ticker.core.decide.methods import method_of, progress
from ticker.core.decide.methods.rollout import replaced_all_it_can
from ticker.core.decide.sightings import Question
from ticker.core.objects.restart import EVICT
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_instant


def reverted(case: Case) -> Why | str:
    taken_back = case.record.reverts
    if not taken_back.stamps and not taken_back.losses:
        return ""
    if case.method == EVICT:
        taken_back = reverts.row_ended(taken_back)  # An eviction needs no stamp.
    if (until := reverts.backoff_ends(taken_back)) <= case.now:
        return ""
    or_evict = ", or set method: evict" if taken_back.stamps > taken_back.losses else ""
    message = (
        f"Something reverted ticker's last {max(taken_back.stamps, taken_back.losses)} writes, so ticker backs off"
        f"{until_text(until)}. Tell the tool that manages this workload to leave the field manager ticker alone"
        f"{or_evict}."
    )
    return Why(message, until)


def _last(case: Case) -> str:
    return f"The {progress.noun(case)} that began at {format_instant(case.restart.began)}"


def restarting(case: Case) -> str:
    if not case.record.restart.in_flight:
        return ""
    method = method_of(case.record)
    return f"{_last(case)} {'waits for its old pods to stop' if method.done_replacing(case) else method.doing}."


def restart_failed(case: Case) -> Why | str:
    if not case.record.restart.failed:
        return ""
    words = f"{_last(case)} failed.", case.restart.cause, repairs.ways_on(case)
    occasion = repairs.occasion(case)
    return Why(" ".join(filter(None, words)), occasion.due if occasion and occasion.due > case.now else NEVER)


def unsupported(case: Case) -> str:
    return case.workload.pods.unsupported and f"Held because {case.workload.pods.unsupported}, or set method: evict."


def paused(case: Case) -> str:
    return "Its rollouts are paused. Run kubectl rollout resume to release it." if case.workload.pods.paused else ""


def scaled_to_zero(case: Case) -> str:
    return "" if case.workload.pods.replicas else "It has no replicas to restart. Held until it is scaled up."


def _excused(case: Case) -> bool:
    """Kubernetes waits for ever for pods that were down before ticker's last restart, and ticker does not."""
    return bool(case.record.excused) and not case.redeployed and replaced_all_it_can(case)


def deploy_failed(case: Case) -> str:
    stalled = case.workload.pods.stalled and not _excused(case)
    return "Its last rollout passed its progress deadline. Fix it or roll it back." if stalled else ""


def deploying(case: Case) -> str:
    # Under OnDelete or a partition nothing is under way by itself, and the pods' revisions are looked at instead.
    rolling = case.workload.pods.rolling and not case.workload.pods.unsupported and not _excused(case)
    return "A rollout is under way. Held until it ends." if rolling else ""


def strays_question(case: Case) -> Question | None:
    """A DaemonSet's counts leave out its pods on dead nodes."""
    return Question.PODS if case.workload.pods.strays and case.policy.require_healthy else None


def unhealthy(case: Case) -> str:
    pods = case.workload.pods
    if pods.available >= pods.replicas and not pods.strays:
        return ""
    seen = case.sighting(Question.PODS)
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


def downtime_by_design(case: Case) -> str:
    """Downtime that follows from the spec, and not merely from pods that are down at the moment."""
    pods = case.workload.pods
    return downtime(case) if case.method == EVICT or pods.may_lose >= pods.replicas else ""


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
    if case.now < case.record.rollout.started_at + 2 and case.workload.stamp == format_instant(case.now):
        return Why("Its last restart began less than a second ago.", math.floor(case.now) + 1)
    return ""
