"""Which pods that are down ticker may evict, because new data or a request may bring them back.

A pod that is down may be a database in recovery. So unless somebody has asked for more, ticker touches only pods that
its own restart made, and those of a Deployment that has no ready pod.
"""

import math
from typing import NamedTuple

from ticker.core.decide.case import Case
from ticker.core.decide.changes import timing
from ticker.core.decide.sightings import Again, Ask, Question, Sighting
from ticker.core.objects.pods import Health, PodState
from ticker.core.objects.requests import is_open
from ticker.core.objects.restart import CHANGE, EVICT, REQUEST, ROLLOUT, State
from ticker.core.objects.workload import Identity
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_instant

MOST_FRUITLESS = 3


class Occasion(NamedTuple):
    """A request or new data that came after the workload's last restart began."""

    trigger: str
    at: float
    """Pods made up to this instant are from before the request or the data."""
    due: float


def _request(case: Case) -> Occasion | None:
    at = case.policy.requested
    return Occasion(REQUEST, at, at) if is_open(case.workload, case.record) and at > case.restart.began else None


def _new_data(case: Case) -> Occasion | None:
    record = case.record
    if record.owed.waiting and case.policy.restart_on:
        at, due = record.owed.last_edited_at, timing.settles(case)
    elif record.trial.since > record.restart.began and record.restart.unfinished:
        # The workload does not follow the object, but its restart loaded a value that has since been changed.
        at, due = record.trial.since - 0.001, record.trial.since + case.policy.settle_time
    else:
        return None
    # A pod's age is in whole seconds, so a replacement must not be made in the second of the edit.
    return Occasion(CHANGE, at, max(due, math.floor(at) + 1)) if at >= record.restart.began else None


def given_up(case: Case) -> bool:
    """Repairs have not helped, so new data starts no more of them."""
    return case.restart.repair.fruitless >= MOST_FRUITLESS and case.restart.unfinished


def ways_on(case: Case) -> str:
    """The end of a failed restart's message: what would release the hold."""
    if given_up(case):
        repair = (
            f"{MOST_FRUITLESS} repairs have not helped, so now only ticker restart replaces its pods that are down."
        )
    elif case.policy.restart_on:
        repair = "New data, or ticker restart, replaces its pods that are down."
    else:
        repair = "ticker restart replaces its pods that are down."
    return f"Held until it recovers or is redeployed. {repair}"


def occasion(case: Case) -> Occasion | None:
    """The next occasion for which a repair might be made, going by the workload's status alone."""
    pods = case.workload.pods
    if not pods.rolling and not pods.unready:
        return None
    request = _request(case)
    if request and request.due <= case.now:
        return request
    may_have_any = _made_pods(case) or _is_out(case) or not case.policy.require_healthy
    return (_new_data(case) if may_have_any and not given_up(case) else None) or request


def ask(case: Case) -> Ask | None:
    """One look comes at once, so that `status` and `plan` know of the repair while the data is settling."""
    if (found := occasion(case)) is None:
        return None
    if case.now < found.due:
        return Ask(Question.EVICTION, again_at=found.due)
    return Ask(Question.EVICTION, found.due, Again.EACH_POLL)


def is_coming(case: Case) -> bool:
    """New data is settling, or the pods have yet to be looked at for it."""
    found = occasion(case)
    if found is None or found.trigger != CHANGE:
        return False
    seen = case.sighting(Question.EVICTION)
    return seen is None or seen.at < found.due


def chosen(case: Case, found: Occasion) -> list[PodState]:
    """The pods that a new repair would evict, as the last look showed them."""
    seen = case.sighting(Question.EVICTION)
    return broken(case, seen, found.trigger, found.at, takes_any=has_no_ready_pod(case, seen)) if seen else []


def broken(case: Case, seen: Sighting, trigger: str, cutoff: float, *, takes_any: bool) -> list[PodState]:
    """The pods, made up to `cutoff`, that are down and that a repair for that trigger may evict."""

    def may_evict(pod: PodState) -> bool:
        if pod.health is Health.STARTING:
            # The pod has been starting for a whole rolloutTimeout, as when an init container waits for a database.
            return made_by_ticker(case, pod) and seen.at >= pod.born + case.around.limits.rollout_timeout
        asked_for = trigger == REQUEST and pod.turned_at <= case.policy.requested < NEVER
        allowed = takes_any or asked_for or not case.policy.require_healthy or made_by_ticker(case, pod)
        return pod.health is Health.DOWN and allowed

    return [pod for pod in seen.staying if pod.born <= cutoff and may_evict(pod)]


def has_no_ready_pod(case: Case, seen: Sighting) -> bool:
    return _is_out(case) and not any(pod.up for pod in seen.staying)


def _made_pods(case: Case) -> bool:
    return case.restart.unfinished or case.restart.state is State.SUPERSEDED


def made_by_ticker(case: Case, pod: PodState) -> bool:
    """The last restart made the pod, and did not end well. This goes by the pod, since ticker's clock may be off."""
    restart, last = case.restart, case.record.rollout
    if restart.method == ROLLOUT:
        is_own = pod.stamp == (format_instant(restart.began) if case.record.overtaken else last.stamp)
    else:
        is_own = pod.born >= (restart.first_pod or math.floor(restart.began))
    # A pod that went down after another rollout had taken over is no longer the restart's concern.
    broke_in_time = restart.unfinished or max(pod.born, pod.turned_at) <= restart.ended
    return is_own and _made_pods(case) and broke_in_time


def _is_out(case: Case) -> bool:
    """No pod is ready, the pods are interchangeable, and ticker would restart the workload if it were healthy."""
    workload, pods, policy = case.workload, case.workload.pods, case.policy
    if workload.kind.identity is not Identity.NOTHING or workload.owner or pods.available:
        return False
    goes_down = pods.replicas <= 1 if policy.method == EVICT else pods.goes_down
    return policy.allow_downtime or not goes_down
