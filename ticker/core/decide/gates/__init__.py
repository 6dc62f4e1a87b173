"""What can hold a restart. A new gate is a function in one of these modules, a row in GATES, and a row in the docs."""

from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from ticker.core.decide import waves
from ticker.core.decide.case import Case, Why
from ticker.core.decide.gates import of_changes, of_cluster, of_eviction, of_settings, of_workload
from ticker.core.decide.methods import METHODS
from ticker.core.decide.triggers import expects_restart
from ticker.core.policy.keys import EVICT, ROLLOUT
from ticker.core.values.durations import NEVER
from ticker.core.values.reasons import Reason

ALERT, FAILURES, BUDGET, QUOTA = "alert", "failures", "budgets", "quotas"
CANARY, WAVE = "canaries", "waves"
"""Outside inputs, as keys for the engine's dependencies."""


class Gate(Struct, frozen=True):
    """One check, with what the rest of ticker needs to know of its holds."""

    reason: Reason
    check: Callable[[Case], Why | str]
    """Says why it holds and what would release it, or gives the empty text."""
    standing: bool = False
    """It gives the reason even when nothing is due."""
    urgent: bool = False
    """It gets an Event even when nothing is due."""
    ends_by_itself: bool = False
    """Waiting is enough, so the next restart can still be foretold."""
    passing: bool = False
    """It clears within a moment, and is not worth an Event."""
    deliberate: bool = False
    """Somebody asked for it."""
    foreseen: Callable[[Case], object] | None = None
    """When its hold will still be there at the next restart. It then gives the reason at once."""
    resets: bool = False
    """What it waits for starts the clock again, so it cannot be why a restart is overdue."""
    queues: bool = False
    """It waits for another restart of ticker's, as for a slot."""
    claims: bool = False
    """Meanwhile it keeps smaller restarts from using up its budgets."""
    curable: bool = False
    """A failure can cause it, so it does not hold a change that may be the cure."""
    idle_only: bool = False
    """It says why nothing is due, and holds nothing that is."""
    looks: bool = False
    """It goes by a look at the pods, which is repeated while it holds."""
    only: str = ""
    """The one method that it applies to, if not to all."""
    between: bool = False
    """It is also asked before each eviction."""
    reads: str = ""
    """The outside input that it reads."""
    awaits: str = ""
    """Which of other restarts' doings can end its hold."""


class Hold(Struct, frozen=True, gc=False):
    """A gate that holds, and why."""

    gate: Gate
    message: str
    until: float = NEVER
    discreet: str = ""


def _always(_: Case) -> bool:
    return True


def _ahead(gate: Gate) -> Gate:
    """As it is asked while nothing is due."""
    if not (lasts := gate.foreseen):
        return gate
    return replace(
        gate, check=lambda case: (why := gate.check(case)) and (why if expects_restart(case) and lasts(case) else "")
    )


GATES = (
    Gate(Reason.INVALID_SETTING, of_settings.invalid, standing=True, urgent=True, between=True),
    Gate(Reason.SUSPENDED, of_settings.suspended, standing=True, ends_by_itself=True, deliberate=True, between=True),
    Gate(Reason.SETTINGS_REVERTED, of_settings.settings_reverted, standing=True, urgent=True, between=True),
    Gate(Reason.STAMP_REVERTED, of_workload.reverted, standing=True, urgent=True),
    Gate(Reason.ROLLOUT_IN_PROGRESS, of_workload.restarting, standing=True, ends_by_itself=True),
    Gate(Reason.ROLLOUT_FAILED, of_workload.restart_failed, standing=True, curable=True),
    Gate(
        Reason.CHANGING_TOO_OFTEN, of_changes.too_often, standing=True, urgent=True, ends_by_itself=True, idle_only=True
    ),
    Gate(Reason.FROZEN, of_settings.frozen, ends_by_itself=True, deliberate=True, between=True),
    Gate(Reason.UNSUPPORTED_STRATEGY, of_workload.unsupported, foreseen=_always, urgent=True, only=ROLLOUT),
    Gate(Reason.UNSUPPORTED_STRATEGY, of_eviction.obstacle, looks=True, only=EVICT, between=True),
    Gate(Reason.UNSUPPORTED_STRATEGY, of_eviction.over_quota, looks=True, only=EVICT, between=True, reads=QUOTA),
    Gate(Reason.PAUSED, of_workload.paused, foreseen=_always, between=True),
    Gate(Reason.SCALED_TO_ZERO, of_workload.scaled_to_zero, foreseen=_always, deliberate=True),
    Gate(Reason.ROLLOUT_FAILED, of_workload.deploy_failed, curable=True),
    Gate(Reason.ROLLOUT_IN_PROGRESS, of_workload.deploying, ends_by_itself=True, curable=True, resets=True),
    Gate(Reason.MISSING_REFERENCE, of_changes.missing, foreseen=_always, urgent=True, between=True),
    Gate(Reason.UNHEALTHY, of_workload.unhealthy, looks=True, between=True, curable=True),
    Gate(
        Reason.WOULD_CAUSE_DOWNTIME,
        of_workload.downtime,
        foreseen=of_workload.goes_down_by_design,
        urgent=True,
        between=True,
    ),
    Gate(Reason.CANNOT_SURGE, of_cluster.no_room, looks=True, reads=QUOTA, only=ROLLOUT, curable=True),
    Gate(Reason.DISRUPTION_BUDGET, of_cluster.budget_too_small, standing=True, urgent=True, reads=BUDGET),
    Gate(
        Reason.DISRUPTION_BUDGET,
        of_eviction.two_budgets,
        foreseen=_always,
        urgent=True,
        only=EVICT,
        between=True,
        reads=BUDGET,
    ),
    Gate(Reason.OUTSIDE_WINDOW, of_settings.outside_window, ends_by_itself=True, deliberate=True, between=True),
    Gate(Reason.WAITING_FOR_WAVE, waves.behind, ends_by_itself=True, queues=True, reads=WAVE),
    Gate(Reason.WAITING_FOR_WAVE, waves.behind_stuck, curable=True, reads=WAVE, awaits=WAVE),
    Gate(Reason.WAITING_FOR_WAVE, waves.gathering, ends_by_itself=True, passing=True),
    Gate(Reason.WAITING_FOR_CANARY, of_changes.canary_failed, awaits=CANARY, between=True),
    Gate(Reason.WAITING_FOR_CANARY, of_changes.behind_canary, ends_by_itself=True, queues=True, awaits=CANARY),
    Gate(
        Reason.DISRUPTION_BUDGET,
        of_cluster.budget_reserved,
        ends_by_itself=True,
        queues=True,
        claims=True,
        reads=BUDGET,
    ),
    Gate(Reason.DISRUPTION_BUDGET, of_cluster.budget, reads=BUDGET, between=True),
    Gate(Reason.DISRUPTION_BUDGET, of_eviction.refused, looks=True, only=EVICT, between=True),
    Gate(Reason.ALERT_FIRING, of_cluster.alert, reads=ALERT, between=True),
    Gate(Reason.TOO_MANY_FAILURES, of_cluster.failures, reads=FAILURES, between=True, curable=True),
    # After every hold that makes a wave stuck, since the cure goes by that: the two would take turns for ever.
    Gate(Reason.WAITING_FOR_CANARY, of_changes.behind_cure, ends_by_itself=True, queues=True, awaits=CANARY),
    Gate(Reason.MISSING_REFERENCE, of_changes.unread, ends_by_itself=True, passing=True),
    Gate(Reason.ROLLOUT_IN_PROGRESS, of_workload.unsettled, ends_by_itself=True, passing=True),
)
"""The first that holds gives the reason."""
_ALL_OF = {method: tuple(gate for gate in GATES if gate.only in ("", method)) for method in METHODS}
GATES_OF = {method: tuple(gate for gate in gates if not gate.idle_only) for method, gates in _ALL_OF.items()}
STANDING_OF = {
    method: tuple(_ahead(gate) for gate in gates if gate.standing or gate.foreseen) for method, gates in _ALL_OF.items()
}
FORESEEN_OF = {method: tuple(_ahead(gate) for gate in gates if gate.foreseen) for method, gates in GATES_OF.items()}
LASTING_OF = {
    method: tuple(gate for gate in gates if not (gate.standing or gate.passing or gate.queues or gate.resets))
    for method, gates in GATES_OF.items()
}
BETWEEN_PODS = tuple(gate for gate in GATES if gate.between)
DELIBERATE = frozenset(gate.reason for gate in GATES if gate.deliberate)
INPUTS = tuple({gate.reads: None for gate in GATES if gate.reads})
STANDING_INPUTS = tuple(gate.reads for gate in GATES if gate.standing and gate.reads)


def first_hold(gates: Iterable[Gate], case: Case) -> Hold | None:
    for gate in (gate for gate in gates if not gate.curable) if case.cure else gates:
        if why := gate.check(case):
            return Hold(gate, why) if isinstance(why, str) else Hold(gate, *why)
    return None


def lasting_hold(case: Case) -> Hold | None:
    """For a restart that is not due: the first hold that it would meet now, and that time alone does not end."""
    holds = (first_hold([gate], case) for gate in LASTING_OF[case.method])
    return next((hold for hold in holds if hold and hold.until == NEVER), None)
