"""A new value is suspect until a workload has proved it. This is what a workload's own pods show of one.

The verdict goes by the pods that have the value, whoever made them.
"""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from ticker.core.decide import reverts, stability
from ticker.core.decide.case import Case, RecordUpdate
from ticker.core.decide.changes import values
from ticker.core.decide.changes.board import Stage
from ticker.core.decide.changes.tags import joined, pieces, waiting_tags
from ticker.core.decide.sightings import Again, Ask, Question, Sighting
from ticker.core.objects.pods import Health, PodState
from ticker.core.objects.record import NO_RECORD, Record, Trial, Verdict
from ticker.core.objects.restart import ROLLOUT, State
from ticker.core.values.durations import MINUTE, NEVER

NO_TRIAL = NO_RECORD.trial


def taken_up(case: Case, first_pod: float) -> Trial:
    """A new trial, for pods that load the objects as they are now. The first of them is made at `first_pod`."""
    if not (found := values.standings(case)):
        return NO_TRIAL
    # A value that is proved stays in the list, so that the proof outlasts the workload that gave it.
    tags = joined(sorted(found, key=lambda tag: found[tag].proved))
    verdict = Verdict.AWAITED if any(each.suspect for each in found.values()) else Verdict.PASSED
    since = min(values.edited_in(case, found) + 1, math.floor(first_pod))
    return Trial(verdict, tags, values.mark_of(case, tags), since)


def resumed(earlier: Trial, now: Trial) -> Trial:
    """The trial of a restart that resumes. If the data is the same, the pods that it replaced earlier count too."""
    return replace(now, since=min(now.since, earlier.since)) if now.mark and now.mark == earlier.mark else now


def assumed_good(record: Record) -> Record:
    """For a dry run and a plan, in which every value is good."""
    trial = record.trial
    return replace(record, trial=replace(trial, verdict=Verdict.PASSED)) if trial.verdict is Verdict.AWAITED else record


def undone(later: Record) -> Trial:
    """The trial of a record that an undo took away while no ticker was watching."""
    cut_short = later.trial.verdict is Verdict.AWAITED and later.restart.unfinished
    return replace(later.trial, verdict=Verdict.FAILED) if cut_short else later.trial


def is_current(case: Case) -> bool:
    """The trial is of the data as it is now. Release 0.2.0 stored no mark, so there the waiting changes decide."""
    trial = case.record.trial
    if trial.mark:
        return values.is_unchanged(case, trial.tags, trial.mark)
    return set(pieces(trial.tags)).isdisjoint(waiting_tags(case.record.owed))


def settle(case: Case) -> RecordUpdate | None:
    if not values.is_concerned(case):
        return None
    before = case.record.trial
    if values.can_compare(case):
        case = case.with_parts(trial=_with_new_data(case))
    trial = case.record.trial
    if trial.unproved:
        trial = replace(trial, verdict=_verdict(case))
    return None if trial == before else case.updated(trial=trial)


def _with_new_data(case: Case) -> Trial:
    """The trial, updated for edits. A verdict says nothing of newer data, which an unfinished restart loads too."""
    trial, restart = case.record.trial, case.restart
    kept = values.readable(case, pieces(trial.tags))
    added = [tag for tag in values.readable(case, _now_loading(case)) if tag not in kept]
    tags = joined([*kept, *added])
    if tags == trial.tags and is_current(case):
        since = trial.since if trial.mark or not tags else math.floor(restart.began)
        return replace(trial, mark=values.mark_of(case, tags), since=since)
    if not tags or not (trial.unproved or restart.unfinished):
        return NO_TRIAL
    # Pods that are being watched may yet fail on the objects that have not changed.
    still_watched = trial.verdict is Verdict.AWAITED and not restart.in_flight
    verdict = Verdict.AWAITED if still_watched else Verdict.OPEN
    return Trial(verdict, tags, values.mark_of(case, tags), values.edited_in(case, pieces(tags)) + 1)


def _now_loading(case: Case) -> list[str]:
    """The tags of the suspect values that have appeared since the workload's restart began."""
    restart = case.restart
    if not restart.in_flight:
        return waiting_tags(case.record.owed) if restart.unfinished else []
    suspect = values.suspects(case)
    # A canary goes on trying its own values, but takes up none that another workload is trying or has failed with.
    is_canary = case.record.trial.verdict is Verdict.AWAITED
    return [tag for tag in suspect if not (is_canary and _is_contested(case, tag, suspect[tag]))]


def _is_contested(case: Case, tag: str, standing: values.Standing) -> bool:
    ahead = standing.others.keys() & {Stage.TRYING, Stage.FAILED}
    return standing.suspect and (bool(ahead) or tag in pieces(case.record.doubt.tags))


def ask(case: Case) -> Ask | None:
    trial, restart = case.record.trial, case.restart
    if not trial.unproved or restart.in_flight or not case.workload.pods.replicas:
        return None
    seen = case.sighting(Question.PODS)
    again_at = stability.steady_at(case, _having(case, seen), case.record.excused) if seen else NEVER
    if trial.verdict is not Verdict.AWAITED:
        return Ask(Question.PODS, again_at=again_at)
    return Ask(Question.PODS, verdict_at(case), Again.EACH_POLL, again_at)


def verdict_at(case: Case) -> float:
    """From when a look can end a trial whose restart is no longer in flight."""
    restart = case.restart
    rests_since = max(restart.ended, restart.progress.stopped_at)
    return rests_since + case.policy.stable_time if _made_by_own_restart(case) else rests_since


def _made_by_own_restart(case: Case) -> bool:
    record, restart = case.record, case.restart
    return restart.state is State.COMPLETED and not record.overtaken and record.trial.since <= restart.ended + 1


def _verdict(case: Case) -> Verdict:
    trial, restart, counts = case.record.trial, case.restart, case.workload.pods
    found = {tag: each for tag, each in values.standings(case).items() if tag in pieces(trial.tags)}
    if all(each.proved for each in found.values()):
        return Verdict.PASSED
    if not counts.replicas and trial.verdict is Verdict.AWAITED:
        # Only a status from before the scaling can show that no pod with the value was down.
        was_well = not counts.observed and counts.available and not counts.unready
        return Verdict.OPEN if was_well else Verdict.FAILED
    if restart.in_flight and counts.replicas and trial.verdict is Verdict.OPEN:
        contested = any(_is_contested(case, tag, each) for tag, each in found.items())
        return Verdict.OPEN if contested else Verdict.AWAITED
    seen = stability.answer(case, ask(case))
    return _by_the_pods(case, seen) if seen else trial.verdict


def _by_the_pods(case: Case, seen: Sighting) -> Verdict:
    record, restart, counts = case.record, case.restart, case.workload.pods
    having = _having(case, seen)
    if _prove_it(case, seen, having):
        return Verdict.OPEN if restart.may_be_stale and not record.overtaken else Verdict.PASSED
    if record.trial.verdict is Verdict.FAILED:
        # A failure is lifted if the pods with the value run well after all, unless another rollout has taken over.
        runs_well = stability.steady_at(case, having, 0) <= seen.at
        return Verdict.OPEN if runs_well and not record.overtaken else Verdict.FAILED
    if _refute_it(case, seen, having):
        return Verdict.FAILED
    if record.trial.verdict is Verdict.OPEN or restart.failed:
        return Verdict.OPEN
    if _was_taken_away(case, having):
        return Verdict.FAILED
    unsteady = any(pod.health is not Health.STRANDED for pod in having) and (
        stability.steady_at(case, having, record.excused) > seen.at
    )
    moved_at = max(verdict_at(case), record.rollout.started_at, record.trial.since)
    may_yet_tell = (unsteady or not counts.at_rest) and seen.at < moved_at + case.around.limits.rollout_timeout
    return Verdict.AWAITED if may_yet_tell and not _was_down_before(case) else Verdict.OPEN


def _having(case: Case, seen: Sighting) -> list[PodState]:
    """The pods that have the value. One that has crashed since counts, as its container reloads the data."""
    since = case.record.trial.since
    return [pod for pod in seen.staying if pod.born >= since or (pod.crashed_at and pod.started_at >= since)]


def _prove_it(case: Case, seen: Sighting, having: Sequence[PodState]) -> bool:
    """All the workload's pods have the value, at least one is ready, and they have lasted through `stableTime`."""
    since = case.record.trial.since
    if any(pod.born < since and pod.health is not Health.STRANDED for pod in seen.staying):
        return False
    # Pods that have been watched since their restart completed may have crashed, if that amounts to no relapse.
    watched = _made_by_own_restart(case) and all(pod.born <= case.restart.ended + 1 for pod in having)
    if watched and seen.at >= verdict_at(case) and not stability.relapse(case, seen):
        return any(pod.up and pod.crashed_at <= case.restart.ended for pod in having)
    return case.workload.pods.observed and stability.steady_at(case, having, case.record.excused) <= seen.at


def _was_down_before(case: Case) -> bool:
    """With no pod ready before the restart, pods that are down after it say nothing of the value."""
    return case.record.excused >= case.workload.pods.replicas and not case.workload.pods.available


def _refute_it(case: Case, seen: Sighting, having: Sequence[PodState]) -> bool:
    """More of the pods with the value are down than were before."""
    record, restart = case.record, case.restart
    if not having or _was_down_before(case):
        return False
    if restart.failed and restart.failed_late and record.trial.verdict is Verdict.AWAITED:
        return True
    down_without = sum(not pod.up for pod in seen.staying) - sum(not pod.up for pod in having)
    excused = max(0, record.excused - down_without) if any(pod.up for pod in having) else 0
    return sum(not pod.up and _has_had_its_time(case, seen, pod) for pod in having) > excused


def _has_had_its_time(case: Case, seen: Sighting, pod: PodState) -> bool:
    if pod.health is Health.STRANDED:
        return False
    # An older pod got the value when its containers were started again.
    got_it = pod.born if pod.born >= case.record.trial.since else pod.started_at
    if case.restart.failed and got_it <= case.restart.ended:
        return True
    allowed = case.around.limits.rollout_timeout
    if pod.health is not Health.STARTING:
        allowed = min(allowed, max(case.policy.stable_time, MINUTE))
    return seen.at >= got_it + allowed


def _was_taken_away(case: Case, having: Sequence[PodState]) -> bool:
    """A person undid or replaced the restart before it had completed, and so has found fault with it."""
    record, restart = case.record, case.restart
    if restart.state is not State.SUPERSEDED or not record.overtaken or reverts.by_a_program(record):
        return False
    # An evicted pod is replaced whatever the template, so only a rollout can lose all the pods that had the value.
    none_left = restart.method == ROLLOUT and not having and case.workload.pods.at_rest
    return record.trial.since <= restart.began and (reverts.was_reverted(record) or none_left)
