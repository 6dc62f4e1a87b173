"""The pods are the truth: a restart has succeeded only if they last through `stableTime`."""

from collections.abc import Sequence

from ticker.core.decide.case import Case
from ticker.core.decide.sightings import Again, Ask, Question, Sighting
from ticker.core.objects.pods import Health, PodState
from ticker.core.objects.restart import State
from ticker.core.values.durations import MINUTE, NEVER
from ticker.core.values.text import count

LATEST_LOOK = 10 * MINUTE
"""A look that an outage has put off for longer would blame the restart for whatever has happened since."""


def watch(case: Case, *, may_lapse: bool) -> Ask | None:
    """The one look at a restart that has completed."""
    restart, stable_time = case.record.restart, case.policy.stable_time
    if restart.ended <= case.found_stable or restart.state is not State.COMPLETED or case.record.overtaken:
        return None
    after = restart.ended + stable_time
    has_lapsed = may_lapse and case.now >= after + LATEST_LOOK
    return Ask(Question.PODS, after) if stable_time and not has_lapsed else None


def answer(case: Case, ask: Ask | None) -> Sighting | None:
    """The look that answers `ask`, unless the workload's counts of pods have moved since."""
    seen = case.sighting(ask.question) if ask else None
    if ask and seen and seen.pods is not None and seen.at >= ask.after and seen.counts == case.workload.pods:
        return seen
    return None


def relapse(case: Case, seen: Sighting) -> str:
    """How the pods of a completed restart have failed since, if they have."""
    restart = case.restart
    # Pods that were added since cannot fail the restart, and nor can those that a repair left alone.
    own = [pod for pod in seen.staying if restart.repair.cutoff < pod.born <= restart.ended + 1]
    # A new leader looks late. By then a pod may have turned unready that ran well for the whole stableTime.
    watched_until = restart.ended + case.policy.stable_time + 1
    suspects = [pod for pod in own if pod.crashed_at or not watched_until < pod.turned_at <= seen.at]
    if (down := sum(pod.health is Health.DOWN for pod in suspects)) > restart.down_before:
        return f"{down} of its {count(len(own), 'new pod')} went down"
    crashed, excused = sum(pod.crashed_at > restart.ended for pod in own), restart.down_before
    if crashed > excused and 2 * (crashed - excused) >= len(own) - excused:
        return f"{crashed} of its {count(len(own), 'new pod')} crashed after turning ready"
    return ""


def steady_at(case: Case, pods: Sequence[PodState], excused: int) -> float:
    """When the pods will have run well for `stableTime`, if nothing more happens. NEVER while too few are up."""
    judged = [pod for pod in pods if pod.health is not Health.STRANDED]
    well_since = sorted(max(pod.turned_at, pod.crashed_at) for pod in judged if pod.up)
    needed = max(1, len(judged) - excused)
    if len(well_since) < needed:
        return NEVER
    # The kubelet cuts its times to the second.
    return well_since[needed - 1] + 1 + case.policy.stable_time if case.policy.stable_time else 0.0


def until_steady(case: Case) -> Ask:
    """Looks at the pods of a restart that has failed, for as long as it takes to see it recover."""
    seen = case.sighting(Question.PODS)
    again_at = steady_at(case, seen.staying, case.record.excused) if seen else NEVER
    return Ask(Question.PODS, case.restart.ended, Again.NO, again_at)
