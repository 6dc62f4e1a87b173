"""What can hold a restart. A new gate is a function in one of these modules, a row in GATES, and a row in the docs."""

from collections.abc import Callable, Iterable
from enum import Enum, Flag, auto

from msgspec import Struct
from msgspec.structs import replace

from ticker.core.decide import room, waves
from ticker.core.decide.case import Attempt, Case, Why
from ticker.core.decide.gates import of_changes, of_cluster, of_eviction, of_settings, of_workload
from ticker.core.decide.sightings import Question
from ticker.core.decide.triggers import expects_restart
from ticker.core.objects.restart import EVICT, REPAIR, ROLLOUT
from ticker.core.values.durations import NEVER
from ticker.core.values.reasons import Reason

ALERT, FAILURES, BUDGET, QUOTA, WAVE = "alert", "failures", "budgets", "quotas", "waves"
"""Outside inputs, as keys for the engine's dependencies."""
VALUES, PROOFS = "values", "proofs"
"""Two more inputs, each followed by an object's tag: what others found of its data, and whether any needs a proof."""


class Before(Flag):
    """What a gate is asked before."""

    ROLLOUT = auto()
    FIRST_EVICTION = auto()
    """Before the first pod is evicted, and again when a stopped eviction resumes."""
    EACH_EVICTION = auto()
    REPAIR = auto()
    """Before a repair, and before each of its evictions."""

    RESTART = ROLLOUT | FIRST_EVICTION
    EVICTION = FIRST_EVICTION | EACH_EVICTION
    READY_POD = RESTART | EACH_EVICTION
    ANY_START = RESTART | REPAIR
    ANY_EVICTION = EVICTION | REPAIR
    ANYTHING = READY_POD | REPAIR


class Ends(Enum):
    """How a gate's hold ends."""

    IN_A_MOMENT = auto()
    """The hold is too short to be worth an Event."""
    IN_TURN = auto()
    """The workload waits for another restart of ticker's, as it would for a slot."""
    WITH_TIME = auto()
    WITH_A_ROLLOUT = auto()
    """That rollout starts the clock again, so the hold cannot be why a restart is overdue."""
    WHEN_MENDED = auto()
    """Waiting may not be enough, so the next restart cannot be foretold."""


class Shown(Enum):
    """When a gate's hold is the workload's reason."""

    WHEN_DUE = auto()
    AHEAD = auto()
    """As soon as any restart is to be expected, since the hold will still be there then."""
    ALWAYS = auto()


class Gate(Struct, frozen=True):
    """One check, with what the rest of ticker needs to know of its holds."""

    reason: Reason
    check: Callable[[Case], Why | str]
    """Returns why the gate holds and what would release it, or the empty text."""
    before: Before
    ends: Ends = Ends.WHEN_MENDED
    shown: Shown = Shown.WHEN_DUE
    reads: str = ""
    """The outside input that the gate goes by."""
    asks: Callable[[Case], Question | None] | None = None
    """The look at the pods that the gate goes by."""


class Hold(Struct, frozen=True, gc=False):
    """A gate that holds, and why."""

    gate: Gate
    message: str
    until: float = NEVER
    discreet: str = ""

    @property
    def passing(self) -> bool:
        return self.gate.ends is Ends.IN_A_MOMENT

    @property
    def queues(self) -> bool:
        return self.gate.ends is Ends.IN_TURN

    @property
    def claims_budget(self) -> bool:
        """The workload waits for room in a shared budget, so restarts that take fewer pods must not overtake it."""
        return self.queues and self.gate.reads == BUDGET

    @property
    def awaits_others(self) -> bool:
        """What other restarts do can end this hold."""
        return self.queues or self.gate.reads in (WAVE, VALUES)


_EVICTION = of_eviction.question
GATES = (
    Gate(Reason.INVALID_SETTING, of_settings.invalid, Before.ANYTHING, shown=Shown.ALWAYS),
    Gate(Reason.SUSPENDED, of_settings.suspended, Before.ANYTHING, Ends.WITH_TIME, Shown.ALWAYS),
    Gate(Reason.SETTINGS_REVERTED, of_settings.settings_reverted, Before.ANYTHING, shown=Shown.ALWAYS),
    Gate(Reason.STAMP_REVERTED, of_workload.reverted, Before.RESTART, shown=Shown.ALWAYS),
    Gate(Reason.ROLLOUT_IN_PROGRESS, of_workload.restarting, Before.RESTART, Ends.WITH_TIME, Shown.ALWAYS),
    Gate(Reason.ROLLOUT_FAILED, of_workload.restart_failed, Before.RESTART, shown=Shown.ALWAYS),
    Gate(Reason.CHANGING_TOO_OFTEN, of_changes.too_often, Before.RESTART, Ends.WITH_TIME, Shown.ALWAYS),
    Gate(Reason.FROZEN, of_settings.frozen, Before.ANYTHING, Ends.WITH_TIME),
    Gate(Reason.UNSUPPORTED_STRATEGY, of_workload.unsupported, Before.ROLLOUT, shown=Shown.AHEAD),
    Gate(Reason.UNSUPPORTED_STRATEGY, of_eviction.obstacle, Before.ANY_EVICTION, asks=_EVICTION),
    Gate(Reason.UNSUPPORTED_STRATEGY, of_eviction.over_quota, Before.ANY_EVICTION, reads=QUOTA, asks=_EVICTION),
    Gate(Reason.PAUSED, of_workload.paused, Before.ANYTHING, shown=Shown.AHEAD),
    Gate(Reason.SCALED_TO_ZERO, of_workload.scaled_to_zero, Before.RESTART, shown=Shown.AHEAD),
    Gate(Reason.ROLLOUT_FAILED, of_workload.deploy_failed, Before.RESTART),
    Gate(Reason.ROLLOUT_FAILED, of_changes.failed_on_itself, Before.READY_POD, reads=VALUES),
    Gate(Reason.ROLLOUT_IN_PROGRESS, of_workload.deploying, Before.RESTART, Ends.WITH_A_ROLLOUT),
    Gate(Reason.MISSING_REFERENCE, of_changes.missing, Before.ANYTHING, shown=Shown.AHEAD),
    Gate(Reason.UNHEALTHY, of_workload.unhealthy, Before.READY_POD, asks=of_workload.strays_question),
    Gate(Reason.WOULD_CAUSE_DOWNTIME, of_workload.downtime_by_design, Before.READY_POD, shown=Shown.AHEAD),
    Gate(Reason.WOULD_CAUSE_DOWNTIME, of_workload.downtime, Before.ROLLOUT),
    Gate(Reason.WOULD_CAUSE_DOWNTIME, of_eviction.last_ready_pod, Before.EVICTION, asks=_EVICTION),
    Gate(Reason.CANNOT_SURGE, of_cluster.no_room, Before.ROLLOUT, reads=QUOTA, asks=room.question),
    Gate(Reason.DISRUPTION_BUDGET, of_cluster.budget_too_small, Before.RESTART, shown=Shown.AHEAD, reads=BUDGET),
    Gate(Reason.DISRUPTION_BUDGET, of_eviction.two_budgets, Before.EVICTION, shown=Shown.AHEAD, reads=BUDGET),
    Gate(Reason.OUTSIDE_WINDOW, of_settings.outside_window, Before.READY_POD, Ends.WITH_TIME),
    Gate(Reason.UNSUPPORTED_STRATEGY, of_eviction.backs_off_from_refusals, Before.ANY_EVICTION),
    Gate(Reason.DISRUPTION_BUDGET, of_eviction.backs_off_from_budget, Before.ANY_EVICTION),
    Gate(Reason.ROLLOUT_IN_PROGRESS, of_eviction.backs_off, Before.ANY_EVICTION),
    Gate(Reason.WAITING_FOR_WAVE, waves.behind, Before.RESTART, Ends.IN_TURN, reads=WAVE),
    Gate(Reason.WAITING_FOR_WAVE, waves.behind_stuck, Before.RESTART, reads=WAVE),
    Gate(Reason.WAITING_FOR_WAVE, waves.gathering, Before.RESTART, Ends.IN_A_MOMENT),
    Gate(Reason.WAITING_FOR_CANARY, of_changes.behind_canary, Before.ANYTHING, Ends.IN_TURN, reads=VALUES),
    Gate(Reason.WAITING_FOR_CANARY, of_changes.canary_failed, Before.ANYTHING, reads=VALUES),
    Gate(Reason.DISRUPTION_BUDGET, of_cluster.budget_reserved, Before.RESTART, Ends.IN_TURN, reads=BUDGET),
    Gate(Reason.DISRUPTION_BUDGET, of_cluster.budget, Before.READY_POD, reads=BUDGET),
    Gate(Reason.DISRUPTION_BUDGET, of_eviction.refused_by_budget, Before.ANY_EVICTION, asks=_EVICTION),
    Gate(Reason.ALERT_FIRING, of_cluster.alert, Before.ANYTHING, reads=ALERT),
    Gate(Reason.TOO_MANY_FAILURES, of_cluster.failures, Before.READY_POD, reads=FAILURES),
    Gate(Reason.MISSING_REFERENCE, of_changes.unread, Before.ANYTHING, Ends.IN_A_MOMENT),
    Gate(Reason.ROLLOUT_IN_PROGRESS, of_workload.unsettled, Before.ANY_START, Ends.IN_A_MOMENT),
)
"""The first that holds gives the reason."""
INPUTS = (QUOTA, BUDGET, WAVE, ALERT, FAILURES)

_FIRST_STEP = {ROLLOUT: Before.ROLLOUT, EVICT: Before.FIRST_EVICTION, REPAIR: Before.REPAIR}
_AT_START = {method: [gate for gate in GATES if step in gate.before] for method, step in _FIRST_STEP.items()}
_WHILE_IDLE = {method: [g for g in gates if g.shown is not Shown.WHEN_DUE] for method, gates in _AT_START.items()}
_ASK_AT_START = {method: {gate.asks for gate in gates if gate.asks} for method, gates in _AT_START.items()}
_ASK_WHILE_IDLE = {method: {gate.asks for gate in gates if gate.asks} for method, gates in _WHILE_IDLE.items()}
_BETWEEN_PODS = [gate for gate in GATES if Before.EACH_EVICTION in gate.before]


def _first_hold(gates: Iterable[Gate], case: Case) -> Hold | None:
    for gate in gates:
        if why := gate.check(case):
            return Hold(gate, why) if isinstance(why, str) else Hold(gate, *why)
    return None


def questions(case: Case, *, to_start: bool) -> set[Question]:
    """What the gates need to know of the pods. Without `to_start`, only the gates that are asked while idle count."""
    askers = (_ASK_AT_START if to_start else _ASK_WHILE_IDLE)[case.method]
    return {question for asks in askers if (question := asks(case))}


def hold_at_start(case: Case) -> Hold | None:
    """The first hold that keeps a restart from beginning, now that it is due."""
    return _first_hold(_AT_START[case.method], case)


def hold_while_idle(case: Case) -> Hold | None:
    gates = _WHILE_IDLE[case.method]
    hold = _first_hold(gates, case)
    if hold and hold.gate.shown is Shown.AHEAD and not expects_restart(case):
        return _first_hold((gate for gate in gates if gate.shown is Shown.ALWAYS), case)
    return hold


def hold_between_pods(case: Case) -> Hold | None:
    """For a restart in flight that is about to evict."""
    restart = case.restart
    repairs = restart.method == REPAIR
    case = replace(case, attempt=Attempt(any_time=restart.progress.any_time, repairs=repairs))
    return _first_hold(_AT_START[REPAIR] if repairs else _BETWEEN_PODS, case)


def foreseen_hold(case: Case) -> Hold | None:
    """A hold that the next restart is sure to meet."""
    gates = (gate for gate in _AT_START[case.method] if gate.shown is Shown.AHEAD)
    return _first_hold(gates, case) if expects_restart(case) else None


def lasting_hold(case: Case) -> Hold | None:
    """For a restart that is not due: the first hold that it would meet now, and that time alone does not end."""
    gates = (gate for gate in _AT_START[case.method] if gate.ends in (Ends.WITH_TIME, Ends.WHEN_MENDED))
    holds = (_first_hold([gate], case) for gate in gates if gate.shown is not Shown.ALWAYS)
    return next((hold for hold in holds if hold and hold.until == NEVER), None)
