"""Whether a restart was due: none early, doubled or unasked for."""

from soak.check.life import Life
from soak.check.settings import CRON_PERIOD, Policy
from soak.check.tolerances import ROUNDING


def cause(life: Life, policies: list[Policy], time: float, stamp: float) -> str | None:
    """What made a restart due at `time`, under any policy that may have been in force."""
    if any(_interval_is_due(life, policy, time) for policy in policies):
        return "interval"
    if any(_slot_is_due(life, policy, time, stamp) for policy in policies):
        return "cron"
    if life.request is not None and life.request <= time:
        return "request"
    return None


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
    return f"restarted with {schedule} and no open request, {ago}"


def _interval_is_due(life: Life, policy: Policy, time: float) -> bool:
    if policy.interval is None or life.clock_started is None:
        return False
    # ticker's stamp is rounded down already.
    return time >= max(life.clock_started - ROUNDING, life.rolled - ROUNDING, life.restarted) + policy.interval


def _slot_is_due(life: Life, policy: Policy, time: float, stamp: float) -> bool:
    if not policy.cron or life.cron_set is None:
        return False
    slot = time // CRON_PERIOD * CRON_PERIOD
    unserved = slot > max(life.cron_set - ROUNDING, life.rolled - ROUNDING, life.restarted)
    return unserved and stamp <= slot + policy.jitter + policy.deadline
