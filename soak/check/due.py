"""Whether a restart was due: none early, doubled or unasked for."""

from soak.check.life import Life
from soak.check.settings import CRON_PERIOD, FIRST_WAVE, Policy
from soak.check.surroundings import Surroundings
from soak.check.tolerances import ROUNDING


def causes(life: Life, policies: list[Policy], time: float, stamp: float) -> set[str]:
    """What but a change made a restart due at `time`, under any policy that may have been in force."""
    due = {
        "interval": any(_interval_is_due(life, policy, time) for policy in policies),
        "cron": any(_cron_is_due(life, policy, time, stamp) for policy in policies),
        "request": life.request is not None and life.request <= time,
    }
    return {cause for cause in due if due[cause]}


def fell_due_while_out(life: Life, policies: list[Policy], time: float, surroundings: Surroundings) -> bool:
    """Its interval ran out before it opted in again, under the eyes of this leader, and has not run out since."""
    absence = life.absence
    if not absence or life.touched != absence.back.answered or life.restarted > absence.left:
        return False
    back, horizon = absence.back.received, surroundings.horizon_of(life.now, absence.back.received)
    if horizon <= absence.left or surroundings.upset(horizon, time) or len(surroundings.configs(back)) > 1:
        return False
    return all(
        policy.interval and absence.clock + policy.interval + policy.jitter < back and time < back + policy.interval
        for policy in policies
    )


def explain(life: Life, policy: Policy, time: float) -> str:
    anchors = {
        "the clock's start": life.clock_started,
        "the last restart": life.restarted,
        "someone else's rollout": life.rolled,
        "the cron was set": life.cron_set,
    }
    ago = ", ".join(f"{time - when:.1f} s after {name}" for name, when in anchors.items() if when and when > 0)
    schedule = (
        f"an interval of {policy.interval:g} s" if policy.interval else "a cron" if policy.cron else "no schedule"
    )
    return f"restarted with {schedule} and no open request or change, {ago}"


def _interval_is_due(life: Life, policy: Policy, time: float) -> bool:
    if policy.interval is None or life.clock_started is None:
        return False
    # ticker's stamp is rounded down already.
    return time >= max(life.clock_started - ROUNDING, life.rolled - ROUNDING, life.restarted) + policy.interval


def _cron_is_due(life: Life, policy: Policy, time: float, stamp: float) -> bool:
    if not policy.cron or life.cron_set is None:
        return False
    slot = time // CRON_PERIOD * CRON_PERIOD
    unserved = slot > max(life.cron_set - ROUNDING, life.rolled - ROUNDING, life.restarted)
    # Waiting for a lower wave does not use up the deadline.
    return unserved and (stamp <= slot + policy.jitter + policy.deadline or (policy.wave or 0) > FIRST_WAVE)
