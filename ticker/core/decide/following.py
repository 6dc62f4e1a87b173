"""Following ticker's own restart, in whichever state it is."""

from ticker.core.decide import stability
from ticker.core.decide.case import Case, RecordUpdate
from ticker.core.decide.gates import hold_between_pods
from ticker.core.decide.methods import method_of, progress
from ticker.core.decide.sightings import Again, Ask, Question
from ticker.core.objects.record import Verdict
from ticker.core.objects.restart import REPAIR, Event, State
from ticker.core.values.durations import DAY

FAILURE_STANDS = DAY
LONGEST_PAUSE = 5.0
"""How long a restart keeps its slot while a gate holds its next eviction."""


def own_restart(case: Case) -> RecordUpdate | None:
    match case.record.restart.state:
        case State.COMPLETED:
            seen = stability.answer(case, watch(case))
            how = seen and stability.relapse(case, seen)
            return progress.relapsed(case, how) if how else None
        case State.RUNNING | State.STOPPED:
            return method_of(case.record).follow(case)
        case State.FAILING:
            return progress.explained(case)
        case State.FAILED if case.policy.suspend > case.now:
            return RecordUpdate(progress.after(case, Event.DISMISS).record)
        case State.FAILED | State.DISMISSED:
            return method_of(case.record).recover(case) if _runs_well(case) else None
    return None


def ask(case: Case) -> Ask | None:
    """The look that the workload's restart needs to move on."""
    match case.record.restart.state:
        case State.COMPLETED:
            return watch(case)
        case State.RUNNING:
            question = method_of(case.record).question(case)
            return Ask(question, again=Again.AT_ONCE) if question else None
        case State.STOPPED:
            return Ask(Question.EVICTION)  # Somebody else may replace the pods that are left.
        case State.FAILING:
            return Ask(Question.CAUSE)
        case State.FAILED | State.DISMISSED if method_of(case.record).looks_mended(case):
            return stability.until_steady(case)
    return None


def watch(case: Case) -> Ask | None:
    """The look after `stableTime`. Other workloads wait for a canary's, so no outage lets that look lapse."""
    return stability.watch(case, may_lapse=case.record.trial.verdict is not Verdict.AWAITED)


def _runs_well(case: Case) -> bool:
    if (seen := stability.answer(case, ask(case))) is None:
        return False
    return not case.workload.pods.replicas or stability.steady_at(case, seen.staying, case.record.excused) <= seen.at


def stop_between_pods(case: Case) -> RecordUpdate | None:
    """A wait for a gate is no failure. If it lasts, the restart gives up its slot, and goes on in its turn."""
    restart = case.record.restart
    if not restart.in_flight or not (seen := case.sighting(Question.EVICTION)):
        return None
    if not (seen.obstacle if seen.pods is None else method_of(case.record).next_pods(case)):
        return None
    timeout = case.around.limits.rollout_timeout
    waited = case.now - max(restart.last_advance, restart.progress.resumed_at)
    # A budget's refusal of a ready pod may be only its status lagging behind.
    refused = seen.pods is None and (not seen.by_budget or restart.method == REPAIR)
    held = waited >= min(LONGEST_PAUSE, timeout / 2) and hold_between_pods(case)
    if refused or held or min(waited, case.now - seen.since) >= timeout:
        return progress.stopped(case, seen.obstacle if seen.pods is None else "")
    return None


def deadline(case: Case) -> float:
    """When time alone moves the workload's restart on."""
    restart = case.record.restart
    if restart.in_flight:
        return case.around.deadline(restart)
    return restart.ended + FAILURE_STANDS if restart.state in (State.FAILING, State.FAILED) else 0.0


def failure_stands(case: Case) -> bool:
    return case.record.restart.failed and deadline(case) > case.now


def fails_alone(case: Case) -> bool:
    """The failure came late, in a repair or with new data of the namespace's own, and so halts no other namespace."""
    record = case.record
    return (
        bool(record.owed.serving or record.trial.tags) or record.restart.failed_late or record.restart.method == REPAIR
    )
