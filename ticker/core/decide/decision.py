"""The one decision: what a workload needs at this instant, why, and when to look again."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from ticker.core.decide import reverts, skipping, transitions, waves
from ticker.core.decide.case import Case, Question, Surroundings
from ticker.core.decide.changes import followed, timing
from ticker.core.decide.changes.canaries import Stage
from ticker.core.decide.changes.trials import awaited_tags
from ticker.core.decide.gates import (
    CANARY,
    GATES_OF,
    INPUTS,
    STANDING_INPUTS,
    STANDING_OF,
    Hold,
    first_hold,
    lasting_hold,
)
from ticker.core.decide.methods import METHODS, method_of
from ticker.core.decide.reverts import describe_reverts
from ticker.core.decide.transitions import NO_RECORD
from ticker.core.decide.triggers import TRIGGERS
from ticker.core.decide.triggers.base import NOTHING_DUE, Due
from ticker.core.objects.pods import PodState
from ticker.core.objects.record import FAILED, Outcome, Record
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import EVICT, Policy
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_instant
from ticker.core.values.reasons import Notice, Reason
from ticker.core.values.text import some_of


class Decision(Struct, frozen=True, gc=False):
    """What `decide` found."""

    case: Case
    record: Record
    """As it should now be. It is the case's."""
    reason: Reason
    hold: Hold | None
    due: Due
    overdue: bool
    resync: float
    """When the next resync is due."""
    wake: float
    """The next instant at which time alone could change this decision."""
    notices: tuple[Notice, ...]
    owed: float = NEVER
    """For one that sets a wave: from when higher waves wait for it."""

    @property
    def inputs(self) -> tuple[str, ...]:
        """The outside inputs whose change could change this decision."""
        case, contents = self.case, self.case.around.contents
        if self.due.at <= case.now or self.record.cutoff or self.overdue:
            behind = self.hold is not None and self.hold.gate.awaits == CANARY
            inputs = (*INPUTS, *(CANARY + tag for tag in awaited_tags(case))) if behind else INPUTS
        else:
            inputs = STANDING_INPUTS if case.workload.pods.may_lose or case.policy.method == EVICT else ()
        return inputs + followed.wanted(case, contents) if contents and contents.kinds else inputs

    def question(self) -> Question | None:
        """What it depends on that only a look at the pods can tell."""
        case = self.case
        if case.record.unexplained:
            return Question.CAUSE
        asked = (
            self.hold.gate.looks or self.hold.gate.claims if self.hold else self.reason is Reason.DUE or self.overdue
        )
        if case.record.changed and timing.may_be_served(case):
            return METHODS[case.method].question(case) or Question.ROOM
        return METHODS[case.method].question(case) if asked or case.record.in_flight else None

    def holds_up_waves(self) -> bool:
        case = self.case
        if case.policy.wave is None or case.policy.suspend > case.now or not case.workload.pods.replicas:
            return False
        unfinished = self.record.outcome is Outcome.ROLLING or self.record.outcome in FAILED
        unfinished |= waves.missed_until(case) > case.now
        return unfinished or self.owed <= case.now or bool(case.policy.restart_on and followed.unread(case))

    def is_moving(self) -> bool:
        """Its restart is under way, or waits only for its time, a slot or another restart."""
        if self.owed > self.case.now < waves.missed_until(self.case):
            return False
        return self.record.in_flight or self.hold is None or self.hold.gate.queues or self.hold.gate.passing

    def evictions(self) -> Sequence[PodState]:
        """The pods to evict now. The gates are asked each time."""
        pods = method_of(self.record).next_pods(self.case) if self.record.cutoff else ()
        return () if not pods or transitions.hold_between_pods(self.case) else pods

    def resync_due(self, horizon: float) -> bool:
        """`--once` does what was due at its start, the `horizon`. A first resync always was."""
        return self.resync <= self.case.now and (self.resync <= horizon or not self.record.resynced)

    def describe(self) -> str:
        policy, kind = self.case.policy, self.case.workload.kind
        if self.hold:
            stopped = " Its restart has stopped between two pods, and will go on from there."
            waits = f" A change to {self.record.changes} is waiting." * bool(self.record.changed)
            return self.hold.message + stopped * bool(self.record.stopped) + waits
        if (skip := skipping.to_skip(self.case)) and self.due.trigger.scheduled:
            return (
                f"The restart due at {format_instant(skip.start)} will be skipped. ticker skip --cancel withdraws that."
            )
        if self.due.at != NEVER:
            when = f"{'since' if self.reason is Reason.DUE else 'at'} {format_instant(self.due.at)}"
            return f"Due {when}, by {self.due.trigger.describe(self.case)}. {describe_reverts(self.record)}".rstrip()
        if kind.inspect is None:
            return f"A {kind.name} is resynced and never restarted."
        if policy.restart_on:
            objects, layer = some_of(policy.restart_on.words), policy.sources["restartOn"]
            return f"It restarts on a change to {objects}, by restartOn from {layer}."
        if source := policy.sources.get("interval"):
            return f"Restarts are switched off by interval: never, from {source}."
        return "No interval or cron applies. Set one in the config, in a Flipper, or as ticker.io/interval."


def decide(workload: Workload, policy: Policy, record: Record | None, around: Surroundings, now: float) -> Decision:
    """`record` is the workload's own, or a later one that is not written yet."""
    case, notices = transitions.settle(Case(workload, policy, record or NO_RECORD, around, now))
    record, due, overdue = case.record, NOTHING_DUE, NEVER
    owed, expiring = NEVER, False
    instants: list[float] = []
    for trigger in TRIGGERS:
        if asked := trigger.due(case):
            instants += (asked.at, asked.expires, asked.overdue)
            expiring |= asked.at <= now and asked.expires != NEVER
            if policy.wave is not None:
                instants.append(owed := min(owed, waves.owed_from(case, asked)))
            overdue = asked.overdue if asked.overdue < overdue else overdue
            # Of those that are due, one that may skip the windows wins, and otherwise the first.
            if asked.at < due.at > now or (asked.any_time and asked.at <= now):
                due = replace(due, any_time=True) if due.trigger.resumes else asked
    if due.any_time:
        case = replace(case, any_time=True)
    if record.changed or record.trial == Stage.CURING:
        case = replace(case, cure=timing.may_cure(case) or record.trial == Stage.CURING)
        instants.append(timing.settles(case))

    hold = first_hold((GATES_OF if due.at <= now else STANDING_OF)[case.method], case)
    if hold := hold or (lasting_hold(case) if due.at > now >= overdue else None):
        reason = hold.gate.reason
        instants += (hold.until, transitions.failure_stands_until(record))
        if record.in_flight:
            instants.append(around.deadline(record))
    else:
        idle = due.at == NEVER and not (policy.restart_on and workload.kind.inspect)
        reason = Reason.DUE if due.at <= now else Reason.NO_SCHEDULE if idle else Reason.NOT_DUE
    if expiring or record.waiting:
        waits = expiring and hold is not None and hold.gate.check is waves.behind
        if (moved := waves.waited(case, waits=waits)) is not record:
            again = decide(workload, policy, moved, around, now)
            return replace(again, notices=notices + again.notices)
        instants.append(waves.confirm_at(case))
    if record.missed:
        instants.append(waves.missed_until(case))
    if record.reverts:
        instants.append(reverts.row_ends(record))

    resync = wake = NEVER
    if policy.resync_interval != NEVER and not policy.problem:
        resync = max(record.resynced + policy.resync_interval if record.resynced else now, policy.suspend)
        instants.append(resync)
    for instant in instants:
        if now < instant < wake:
            wake = instant
    return Decision(case, record, reason, hold, due, now >= overdue, resync, wake, notices, owed)
