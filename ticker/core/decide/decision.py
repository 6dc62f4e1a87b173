"""The one decision: what a workload needs at this instant, why, and when to look again."""

import traceback
from collections.abc import Callable, Sequence
from pathlib import PurePath

from msgspec import Struct
from msgspec.structs import replace

from ticker.core.decide import following, gates, repairs, reverts, skipping, transitions, triggers, waves
from ticker.core.decide.case import Attempt, Case, Surroundings, case_of
from ticker.core.decide.changes import doubts, timing, trials, values
from ticker.core.decide.changes.stances import Intent
from ticker.core.decide.changes.tags import pieces
from ticker.core.decide.gates import BUDGET, GATES, INPUTS, PROOFS, VALUES, Hold
from ticker.core.decide.methods import method_of
from ticker.core.decide.reverts import describe_reverts
from ticker.core.decide.sightings import Again, Ask
from ticker.core.decide.triggers import FALLBACKS
from ticker.core.decide.triggers.base import NOTHING_DUE, Due
from ticker.core.objects.pods import PodState
from ticker.core.objects.record import Record
from ticker.core.objects.restart import EVICT, ROLLOUT
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import Policy
from ticker.core.values.durations import MINUTE, NEVER
from ticker.core.values.instants import format_instant
from ticker.core.values.reasons import Notice, Reason
from ticker.core.values.text import some_of

_TIMERS: tuple[Callable[[Case], float], ...] = (
    following.deadline,
    timing.settles,
    doubts.ends,
    reverts.row_ends,
    waves.confirm_at,
    waves.missed_until,
)
"""The instants at which time alone changes a decision, besides those of triggers and holds."""


class Decision(Struct, frozen=True, gc=False):
    """What `decide` found."""

    case: Case
    dues: list[Due]
    """What each trigger asks for next."""
    due: Due
    """The one of `dues` that counts."""
    hold: Hold | None
    reason: Reason
    overdue: bool
    resync: float
    """When the next resync is due."""
    wake: float
    """The next instant at which time alone could change this decision."""
    notices: tuple[Notice, ...]
    broken: bool = False
    """Deciding raised an exception. The workload is held, and nothing else here can be trusted."""

    @property
    def record(self) -> Record:
        """The record as it should now be."""
        return self.case.record

    @property
    def is_due(self) -> bool:
        return self.due.at <= self.case.now

    @property
    def inputs(self) -> tuple[str, ...]:
        """The outside inputs whose change could change this decision."""
        case = self.case
        if self.is_due or self.overdue or (case.restart.in_flight and case.restart.method != ROLLOUT):
            inputs: tuple[str, ...] = INPUTS
        else:
            inputs = (BUDGET,) if case.workload.pods.may_lose or case.policy.method == EVICT else ()
        if values.is_concerned(case):
            trial = case.record.trial
            proved = [] if trial.unproved else values.all_meant(case, pieces(trial.tags))
            suspect = values.suspects(case)
            inputs += (*(VALUES + tag for tag in suspect), *(PROOFS + tag for tag in proved))
        return inputs + case.objects.wanted

    def asks(self) -> list[Ask]:
        """The looks at the pods that this decision depends on."""
        case, hold = self.case, self.hold
        found = [ask for ask in (following.ask(case), trials.ask(case)) if ask] + triggers.asks(case)
        held_by_a_look = hold is not None and (hold.gate.asks is not None or hold.claims_budget)
        about_to_start = hold is None and (self.is_due or self.overdue)
        for question in gates.questions(case, to_start=held_by_a_look or about_to_start):
            # Nodes, claims and refusals are not watched, as quotas are, so a hold by one of them is polled.
            seen = case.sighting(question)
            polls = hold and seen and (seen.no_room or seen.obstacle or seen.down or seen.pods is None)
            found.append(Ask(question, again=Again.EACH_POLL if polls else Again.NO))
        return found

    def intent(self, *, failing: bool) -> Intent:
        """With `failing`, the workload's writes or reads do not succeed."""
        case, hold = self.case, self.hold
        is_free = hold is None or hold.passing
        cannot_repair = (case.attempt.repairs and not is_free) or repairs.given_up(case)
        if case.restart.in_flight and case.record.trial.since > case.restart.began and cannot_repair:
            return Intent.STUCK
        is_settling = case.now < timing.settles(case) < NEVER
        goes_soon = (is_free and (self.is_due or is_settling)) or repairs.is_coming(case)
        return Intent.EAGER if goes_soon and not failing else Intent.NOTHING

    def holds_up_waves(self) -> bool:
        case = self.case
        if case.policy.wave is None or case.policy.suspend > case.now or not case.workload.pods.replicas:
            return False
        if case.restart.unfinished or waves.missed_until(case) > case.now:
            return True
        return waves.owed_from(case, self.dues) <= case.now or bool(case.policy.restart_on and case.objects.unread)

    def is_moving(self) -> bool:
        """The workload's restart is under way, or waits only for its time, a slot or another restart."""
        case, hold = self.case, self.hold
        has_missed = waves.missed_until(case) > case.now
        if has_missed and waves.owed_from(case, self.dues) > case.now:
            return False
        return case.restart.in_flight or hold is None or hold.queues or hold.passing

    def evictions(self) -> Sequence[PodState]:
        """The pods to evict now. The gates are asked each time."""
        pods = method_of(self.record).next_pods(self.case) if self.case.restart.in_flight else ()
        return () if not pods or gates.hold_between_pods(self.case) else pods

    def resync_due(self, horizon: float) -> bool:
        """`horizon` is when a `--once` run began. It does the resyncs due by then, and any that is the first."""
        return self.resync <= self.case.now and (self.resync <= horizon or not self.record.resynced)

    def describe(self) -> str:
        case, policy, kind = self.case, self.case.policy, self.case.workload.kind
        if self.hold:
            parts = [self.hold.message]
            if case.restart.stopped:
                parts.append("Its restart has stopped between two pods, and will go on from there.")
            if case.record.owed.waiting:
                parts.append(f"A change to {case.record.owed.waiting_names} is waiting.")
            return " ".join(parts)
        if (skip := skipping.to_skip(case)) and self.due.trigger.scheduled:
            when = format_instant(skip.start)
            return f"The restart due at {when} will be skipped. ticker skip --cancel withdraws that."
        if self.due.at != NEVER:
            when = f"{'since' if self.reason is Reason.DUE else 'at'} {format_instant(self.due.at)}"
            return f"Due {when}, by {self.due.trigger.describe(case)}. {describe_reverts(self.record.reverts)}".rstrip()
        if kind.inspect is None:
            return f"A {kind.name} is resynced and never restarted."
        if policy.restart_on:
            objects, layer = some_of(policy.restart_on.words), policy.sources["restartOn"]
            return f"It restarts on a change to {objects}, by restartOn from {layer}."
        if source := policy.sources.get("interval"):
            return f"Restarts are switched off by interval: never, from {source}."
        return "No interval or cron applies. Set one in the config, in a Flipper, or as ticker.io/interval."


def decide(
    workload: Workload,
    policy: Policy,
    record: Record | None,
    around: Surroundings,
    now: float,
    found_stable: float = NEVER,
) -> Decision:
    """`record` is the workload's own, or a later one that is not written yet. This never raises."""
    case = case_of(workload, policy, record, around, now, found_stable)
    try:
        return _decide(*transitions.settle(case))
    except Exception as error:
        return broken(case, error)


def broken(case: Case, error: Exception) -> Decision:
    """Holds one workload for a fault of ticker's own. The error's text is left out, since it could quote anything."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{type(error).__name__} in {PurePath(frame.filename).name}, line {frame.lineno}"
    hold = Hold(GATES[0], f"Held because of a fault in ticker ({where}). Please report it.")
    return Decision(case, [], NOTHING_DUE, hold, hold.gate.reason, False, NEVER, case.now + MINUTE, (), broken=True)


def _decide(case: Case, notices: tuple[Notice, ...]) -> Decision:
    """For a record that is up to date: the triggers are asked, and then the gates."""
    now, dues = case.now, triggers.dues(case)
    overdue = any(each.overdue <= now for each in dues)
    due = triggers.first(dues, now)
    asked, hold = _ask_gates(case, due, overdue=overdue)
    will_start = due.at <= now and (hold is None or hold.passing or hold.queues)
    for fallback in () if will_start else triggers.dues(case, FALLBACKS):
        dues.append(fallback)
        if fallback.at <= now:
            due, (asked, hold) = fallback, _ask_gates(case, fallback, overdue=overdue)
    # What a gate says can move a trigger's deadline, and so the triggers are asked again.
    if noted := waves.note_wait(case, dues, waits=hold is not None and hold.gate.check is waves.behind):
        case, more = transitions.settle(replace(case, record=noted))
        return _decide(case, notices + more)
    resync = _next_resync(case)
    wake = _next_wake(case, dues, hold, resync)
    return Decision(asked, dues, due, hold, _reason(case, due, hold), overdue, resync, wake, notices)


def _ask_gates(case: Case, due: Due, *, overdue: bool) -> tuple[Case, Hold | None]:
    if due.at <= case.now:
        case = replace(case, attempt=due.trigger.attempt(case, due))
        return case, gates.hold_at_start(case)
    if due.any_time:
        case = replace(case, attempt=Attempt(any_time=True))
    return case, gates.hold_while_idle(case) or (gates.lasting_hold(case) if overdue else None)


def _reason(case: Case, due: Due, hold: Hold | None) -> Reason:
    if hold:
        return hold.gate.reason
    if due.at <= case.now:
        return Reason.DUE
    follows_changes = case.policy.restart_on and case.workload.kind.inspect
    return Reason.NOT_DUE if due.at != NEVER or follows_changes else Reason.NO_SCHEDULE


def _next_resync(case: Case) -> float:
    policy, last = case.policy, case.record.resynced
    if policy.resync_interval == NEVER or policy.problem:
        return NEVER
    return max(last + policy.resync_interval if last else case.now, policy.suspend)


def _next_wake(case: Case, dues: list[Due], hold: Hold | None, resync: float) -> float:
    instants = [timer(case) for timer in _TIMERS]
    instants += (resync, hold.until if hold else NEVER, waves.owed_from(case, dues))
    for due in dues:
        instants += (due.at, due.expires, due.overdue)
    now = case.now
    return min([instant for instant in instants if instant > now], default=NEVER)
