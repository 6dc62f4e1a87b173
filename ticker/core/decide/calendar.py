"""When suspensions, freezes and windows let a restart start, and how jitter spreads restarts out."""

import zlib

from ticker.core.decide.case import Case
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import Freeze, Policy
from ticker.core.values.durations import NEVER


def share(workload: Workload) -> float:
    """A workload's fraction of the jitter. It goes by name, so that a plan from manifests agrees with the cluster."""
    # CRC32 alone leaves names that differ in one digit in a visible pattern; the multiplication scatters them.
    return zlib.crc32(f"{workload.namespace}/{workload.name}".encode()) * 2654435761 % 2**32 / 2**32


def delay(case: Case) -> int:
    """The workload's jitter. It is in whole seconds, so that taking it off again gives exactly the cron time."""
    return int(share(case.workload) * case.policy.jitter) if case.policy.jitter else 0


def freeze_at(policy: Policy, instant: float) -> Freeze | None:
    for freeze in policy.freezes:
        if freeze.start <= instant < freeze.until:
            return freeze
    return None


def window_opens(case: Case, instant: float) -> float:
    policy = case.policy
    if not policy.windows.spans or case.attempt.any_time:
        return instant
    return policy.windows.next_open(instant, policy.timezone, policy.jitter, policy.jitter and share(case.workload))


def first_allowed(case: Case, instant: float) -> float:
    instant = max(instant, case.now, case.policy.suspend)
    while instant != NEVER and (freeze := freeze_at(case.policy, instant := window_opens(case, instant))):
        instant = freeze.until
    return instant
