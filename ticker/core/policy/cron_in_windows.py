"""Whether a cron can ever start inside its windows. One that cannot would look set and never run."""

from ticker.core.policy.keys import Policy
from ticker.core.values.cron import Cron
from ticker.core.values.durations import DAY, format_duration
from ticker.core.values.instants import utc_offset


def unreachable_cron(policy: Policy) -> str:
    """Why the policy's cron can never start inside its windows, for all workloads or for some, if that is so."""
    if policy.cron is None or not policy.windows.spans:
        return ""
    never = f'the cron "{policy.cron}" can never start inside the windows "{policy.windows}"'
    if not _meets_windows(policy, policy.cron, 0):
        return f"{never}; move one of them, or lengthen startingDeadline"
    if policy.jitter > 1 and not _meets_windows(policy, policy.cron, policy.jitter - 1):
        return f"{never} after a jitter of up to {format_duration(policy.jitter)}; shorten that, or widen the window"
    return ""


def _meets_windows(policy: Policy, cron: Cron, delay: float) -> bool:
    # Dates and weekdays repeat every 28 years, so the answer does not depend on the present.
    instant = start = 1_830_297_600.0
    for _ in range(400):
        time = cron.next_after(instant, policy.timezone)
        if time > start + 28 * 366 * DAY:
            break
        wait = policy.windows.next_open(time + delay, policy.timezone) - time - delay
        if wait < policy.starting_deadline and not _by_clock_change(policy, time):
            return True
        instant = time + max(0, wait - policy.starting_deadline)
    return False


def _by_clock_change(policy: Policy, time: float) -> bool:
    """A cron time that meets its window only on the night that the clocks change does not make a schedule."""
    return utc_offset(time - DAY, policy.timezone) != utc_offset(time + DAY, policy.timezone)
