"""When a restart is due, and when the calendar (suspension, freezes, windows) lets it start."""

import zlib
from enum import StrEnum

from msgspec import Struct

from ticker.core.objects.record import Record
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import Freeze, Policy
from ticker.core.values.durations import DAY, NEVER

REQUEST_PATIENCE = DAY
"""A request has no period of its own; this is how long one is held before it is overdue."""


class Trigger(StrEnum):
    INTERVAL = "interval"
    CRON = "cron"
    REQUEST = "request"


class Due(Struct, frozen=True, gc=False):
    at: float
    trigger: Trigger
    expires: float = NEVER


NOTHING_DUE = Due(NEVER, Trigger.INTERVAL)


def share(workload: Workload) -> float:
    """A workload's part of the jitter. It goes by name, so that a plan from manifests agrees with the cluster."""
    # CRC32 alone leaves names that differ in one digit in a visible pattern; the multiplication scatters them.
    return zlib.crc32(f"{workload.namespace}/{workload.name}".encode()) * 2654435761 % 2**32 / 2**32


def delay(workload: Workload, policy: Policy) -> int:
    """Whole seconds, so that taking it off a slot's start gives exactly the slot."""
    return int(share(workload) * policy.jitter) if policy.jitter else 0


def scheduled(workload: Workload, policy: Policy, record: Record) -> tuple[Due, float]:
    """The schedule's next restart, and the instant from which the workload is overdue."""
    if not record.clock or not policy.scheduled:
        return NOTHING_DUE, NEVER
    jitter = delay(workload, policy)
    anchor = record.clock - min(record.jitter, jitter)
    if policy.cron is None:
        due = anchor + policy.interval + jitter
        return Due(due, Trigger.INTERVAL), due + policy.interval
    slot = policy.cron.next_after(max(anchor, record.since), policy.timezone)
    overdue = policy.cron.next_after(slot, policy.timezone) + jitter
    if record.missed >= slot:
        slot = policy.cron.next_after(record.missed, policy.timezone)
    return Due(slot + jitter, Trigger.CRON, slot + jitter + policy.starting_deadline), overdue


def overdue_by_reverts(policy: Policy, record: Record) -> float:
    """A stamp that is taken off again restarts the clock, but may have replaced no pod."""
    if record.reverts < 2 or not record.unserved:
        return NEVER
    if policy.cron:
        return policy.cron.next_after(record.unserved, policy.timezone)
    return record.unserved + policy.interval


def requested(workload: Workload, policy: Policy, record: Record) -> Due:
    if not workload.request or workload.request == record.request or workload.kind.inspect is None:
        return NOTHING_DUE
    return Due(policy.requested, Trigger.REQUEST)


def freeze_at(policy: Policy, instant: float) -> Freeze | None:
    for freeze in policy.freezes:
        if freeze.start <= instant < freeze.until:
            return freeze
    return None


def window_opens(workload: Workload, policy: Policy, trigger: Trigger, instant: float) -> float:
    if not policy.windows.spans or (trigger is Trigger.REQUEST and policy.request_ignores_windows):
        return instant
    return policy.windows.next_open(instant, policy.timezone, policy.jitter, share(workload) if policy.jitter else 0)


def next_restart(workload: Workload, policy: Policy, record: Record, now: float) -> float:
    """The first instant from now at which a restart is due and the calendar allows it."""
    if policy.problem:
        return NEVER
    request = _allowed(workload, policy, requested(workload, policy, record), now)
    due, _ = scheduled(workload, policy, record)
    for _ in range(400):
        start = _allowed(workload, policy, due, now)
        if start < due.expires or start == NEVER or policy.cron is None:
            return min(start, request)
        jitter = delay(workload, policy)
        at = policy.cron.next_after(start - policy.starting_deadline - jitter, policy.timezone) + jitter
        due = Due(at, Trigger.CRON, at + policy.starting_deadline)
    return request


def _allowed(workload: Workload, policy: Policy, due: Due, now: float) -> float:
    instant = max(due.at, now, policy.suspend)
    while instant != NEVER:
        instant = window_opens(workload, policy, due.trigger, instant)
        freeze = freeze_at(policy, instant)
        if freeze is None:
            break
        instant = freeze.until
    return instant
