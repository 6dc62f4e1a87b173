"""Backing off from a tool that keeps taking ticker's stamp, or its record, off a workload."""

import math

from msgspec.structs import replace

from ticker.core.decide.case import Case
from ticker.core.objects.record import Record
from ticker.core.values.durations import DAY, MINUTE, NEVER

WINDOW = 10 * MINUTE
"""A write that stays for this long was not reverted, whatever happens to it later."""
TOLERATED = 3


def counted(case: Case) -> Record:
    """The record once somebody else's rollout has been seen, which may have taken the last stamp off."""
    workload, record = case.workload, case.record
    taken_off = workload.stamp != record.stamp and workload.stamped_at() < math.floor(record.restarted)
    if taken_off and not record.method and record.reverted < record.restarted:
        if case.noted - record.restarted <= WINDOW or record.ended == case.noted:
            since = record.unserved or record.restarted
            return replace(record, reverts=record.reverts + 1, reverted=case.noted, unserved=since)
    elif record.deploying:
        return record  # The rollout that the revert itself began.
    return replace(record, reverts=0, unserved=0.0)


def row_ends(record: Record) -> float:
    """When the last stamp will have stayed for long enough to end a row of reverts."""
    return record.restarted + WINDOW if record.reverts and record.reverted < record.restarted else NEVER


def backoff_ends(record: Record) -> float:
    rows = ((record.reverts, record.reverted), (record.losses, record.lost))
    ends = (last + min(WINDOW * (1 << min(count - TOLERATED, 16)), DAY) for count, last in rows if count >= TOLERATED)
    return max(ends, default=0.0)


def describe_reverts(record: Record) -> str:
    if record.reverts < 2:
        return ""
    return (
        f"Something took the stamp of its last {record.reverts} restarts off again, so its pods may be the old ones. "
        "method: evict needs no stamp."
    )
