"""What can hold a restart that is due. A new gate is one function, one place in GATES, and one row in the docs.

A hold says why, and what would release it. The first gate that holds gives the reason.
"""

import math
from collections.abc import Callable

from msgspec import Struct, field

from ticker.core.decide import timing, transitions
from ticker.core.objects.budgets import Budgets
from ticker.core.objects.record import Outcome, Record
from ticker.core.objects.workload import Workload
from ticker.core.policy import own_settings
from ticker.core.policy.keys import Policy
from ticker.core.policy.settings import Limits
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_instant
from ticker.core.values.reasons import Reason


class Surroundings(Struct, frozen=True):
    """What a decision depends on beyond the workload and its policy."""

    limits: Limits = Limits()
    budgets: Budgets = field(default_factory=Budgets)
    alert: str = ""
    halted: frozenset[str] = frozenset()
    """Namespaces with too many standing failures."""
    all_halted: bool = False
    patience: transitions.Patience = transitions.Patience(Limits().rollout_timeout)


class Case(Struct, frozen=True, gc=False):
    workload: Workload
    policy: Policy
    record: Record
    around: Surroundings
    trigger: timing.Trigger
    now: float


class Hold(Struct, frozen=True, gc=False):
    reason: Reason
    message: str
    until: float = NEVER
    """When time alone ends it."""
    passing: bool = False
    """It is expected to clear within a moment, and is not worth an Event."""


def _until(instant: float) -> str:
    return "" if instant == NEVER else f" until {format_instant(instant)}"


def invalid(case: Case) -> Hold | None:
    if fault := case.workload.pods.unreadable:
        return Hold(Reason.INVALID_SETTING, f"Held until this is fixed: ticker cannot read it: {fault}")
    if case.policy.problem:
        return Hold(Reason.INVALID_SETTING, f"Held until this is fixed: {case.policy.problem}")
    return None


def suspended(case: Case) -> Hold | None:
    if case.policy.suspend <= case.now:
        return None
    source = case.policy.sources["suspend"]
    release = "Run ticker resume" if source == "label" else "Remove suspend there"
    message = f"Suspended{_until(case.policy.suspend)} by {'its label' if source == 'label' else source}."
    return Hold(Reason.SUSPENDED, f"{message} {release} to release it.", case.policy.suspend)


def settings_reverted(case: Case) -> Hold | None:
    # Under a lock its annotations never applied, and only its suspend label can be missed.
    if not (taken := case.record.taken) or (case.policy.locked_by and own_settings.SUSPENSION not in taken):
        return None
    message = (
        f"An undo or a replace changed its own settings. Before, it had {taken}. "
        "Write them again, or run ticker resume to go on without them."
    )
    return Hold(Reason.SETTINGS_REVERTED, message)


def reverted(case: Case) -> Hold | None:
    count = max(case.record.reverts, case.record.losses)
    if not count or (until := transitions.backoff_ends(case.record)) <= case.now:
        return None
    message = (
        f"Something reverted ticker's last {count} writes, so ticker backs off{_until(until)}. "
        "Tell the tool that manages this workload to leave the field manager ticker alone."
    )
    return Hold(Reason.STAMP_REVERTED, message, until)


def own_rollout(case: Case) -> Hold | None:
    if case.record.outcome is Outcome.ROLLING:
        return Hold(Reason.ROLLOUT_IN_PROGRESS, f"The restart of {case.record.stamp} is still rolling out.")
    if case.record.outcome in (Outcome.FAILED, Outcome.DISMISSED):
        message = f"The restart of {case.record.stamp} failed. Held until it recovers or is redeployed."
        return Hold(Reason.ROLLOUT_FAILED, message)
    return None


def frozen(case: Case) -> Hold | None:
    if freeze := timing.freeze_at(case.policy, case.now):
        release = " Run ticker unfreeze to release it." if freeze.until == NEVER else ""
        return Hold(Reason.FROZEN, f"Frozen{_until(freeze.until)}: {freeze.reason}.{release}", freeze.until)
    return None


def unsupported(case: Case) -> Hold | None:
    if why := case.workload.pods.unsupported:
        return Hold(Reason.UNSUPPORTED_STRATEGY, f"Held because {why}.")
    return None


def paused(case: Case) -> Hold | None:
    if case.workload.pods.paused:
        return Hold(Reason.PAUSED, "Its rollouts are paused. Run kubectl rollout resume to release it.")
    return None


def scaled_to_zero(case: Case) -> Hold | None:
    if case.workload.pods.replicas == 0:
        return Hold(Reason.SCALED_TO_ZERO, "It has no replicas to restart. Held until it is scaled up.")
    return None


def other_rollout(case: Case) -> Hold | None:
    pods = case.workload.pods
    if pods.stalled:
        return Hold(Reason.ROLLOUT_FAILED, "Its last rollout passed its progress deadline. Fix it or roll it back.")
    if pods.rolling:
        return Hold(Reason.ROLLOUT_IN_PROGRESS, "A rollout is under way. Held until it ends.")
    return None


def unhealthy(case: Case) -> Hold | None:
    pods = case.workload.pods
    if not case.policy.require_healthy or pods.replicas - pods.available <= pods.tolerated:
        return None
    message = (
        f"Only {pods.available} of {pods.replicas} replicas are available. "
        f"Held until {pods.replicas - pods.tolerated} are, or requireHealthy is false."
    )
    return Hold(Reason.UNHEALTHY, message)


def downtime(case: Case) -> Hold | None:
    if not case.workload.pods.goes_down or case.policy.allow_downtime:
        return None
    message = (
        "A restart would take every replica down at once. Add a replica or change the strategy, "
        'or set allowDowntime (annotation ticker.io/allow-downtime: "true").'
    )
    return Hold(Reason.WOULD_CAUSE_DOWNTIME, message)


def outside_window(case: Case) -> Hold | None:
    opens = timing.window_opens(case.workload, case.policy, case.trigger, case.now)
    if opens <= case.now:
        return None
    message = f"Outside its windows ({case.policy.windows}, {case.policy.timezone}){_until(opens)}."
    return Hold(Reason.OUTSIDE_WINDOW, message, opens)


def budget(case: Case) -> Hold | None:
    if not case.workload.pods.may_lose:
        return None
    if case.workload.namespace in case.around.budgets.unreadable:
        message = "ticker may not list the PodDisruptionBudgets of this namespace. Held until its Role allows that."
        return Hold(Reason.DISRUPTION_BUDGET, message)
    if name := case.around.budgets.exhausted(case.workload):
        surge = "" if case.workload.pods.goes_down else ", or maxUnavailable is 0"
        message = f"The PodDisruptionBudget {name} allows no disruption. Held until it does{surge}."
        return Hold(Reason.DISRUPTION_BUDGET, message)
    return None


def alert(case: Case) -> Hold | None:
    if case.around.alert:
        return Hold(Reason.ALERT_FIRING, f"{case.around.alert} Held until the query returns nothing.")
    return None


def failures(case: Case) -> Hold | None:
    if not case.around.all_halted and case.workload.namespace not in case.around.halted:
        return None
    count = case.around.limits.max_failed_rollouts
    what = (
        f"Restarts failed in {count} or more namespaces" if case.around.all_halted else f"{count} or more failed here"
    )
    return Hold(Reason.TOO_MANY_FAILURES, f"{what}. Held until those workloads recover, are redeployed or suspended.")


def unsettled(case: Case) -> Hold | None:
    if not case.workload.pods.observed:
        return Hold(Reason.ROLLOUT_IN_PROGRESS, "Its controller has not yet seen its latest change.", passing=True)
    # Two stamps in one second are equal, and the second would roll nothing.
    if case.now < case.record.rolled + 2 and case.workload.stamp == format_instant(case.now):
        message = "It was stamped less than a second ago."
        return Hold(Reason.ROLLOUT_IN_PROGRESS, message, math.floor(case.now) + 1, passing=True)
    return None


Gate = Callable[[Case], Hold | None]

STANDING: tuple[Gate, ...] = (invalid, suspended, settings_reverted, reverted, own_rollout)
"""These give the reason even when nothing is due."""
GATES: tuple[Gate, ...] = (
    frozen,
    unsupported,
    paused,
    scaled_to_zero,
    other_rollout,
    unhealthy,
    downtime,
    outside_window,
    budget,
    alert,
    failures,
    unsettled,
)
BY_DESIGN: tuple[Gate, ...] = (unsupported, downtime)
"""These follow from how a workload is set up, so they will hold its next restart too, whenever that falls due."""


def first_hold(gates: tuple[Gate, ...], case: Case) -> Hold | None:
    for gate in gates:
        if (hold := gate(case)) is not None:
            return hold
    return None
