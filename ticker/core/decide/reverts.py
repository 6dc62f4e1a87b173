"""Backing off from a tool that keeps taking ticker's stamp, or its record, off a workload."""

import math

from msgspec.structs import replace

from ticker.core.decide.case import Case
from ticker.core.objects.record import Record, Reverts
from ticker.core.objects.restart import ROLLOUT
from ticker.core.values.durations import DAY, MINUTE, NEVER

WINDOW = 10 * MINUTE
"""A write that stays for this long was not reverted, whatever happens to it later."""
TOLERATED = 3


def counted(case: Case) -> Reverts:
    """The reverts after somebody else's rollout, which may have taken ticker's last stamp off."""
    workload, record, restart, reverts = case.workload, case.record, case.restart, case.record.reverts
    taken_off = workload.stamp != record.rollout.stamp and workload.stamped_at() < math.floor(restart.began)
    if taken_off and restart.method == ROLLOUT and not was_reverted(record):
        if case.noted - restart.began <= WINDOW or restart.ended == case.noted:
            first = reverts.first_stamp_at or restart.began
            return replace(reverts, stamps=reverts.stamps + 1, reverted_at=case.noted, first_stamp_at=first)
    elif record.rollout.deploying:
        return reverts  # This is the rollout that the revert itself began.
    return row_ended(reverts)


def was_reverted(record: Record) -> bool:
    """The stamp of the last restart was taken off again."""
    return record.reverts.reverted_at >= record.restart.began


def by_a_program(record: Record) -> bool:
    """A program reverts a stamp at once and leaves the record alone. An undo comes later, or rewinds the record too."""
    reverts, began = record.reverts, record.restart.began
    return began <= reverts.reverted_at <= began + MINUTE and reverts.lost_at < began


def row_ended(reverts: Reverts) -> Reverts:
    return replace(reverts, stamps=0, first_stamp_at=0.0) if reverts.stamps or reverts.first_stamp_at else reverts


def row_ends(case: Case) -> float:
    """When the last stamp will have stayed for long enough to end a row of reverts."""
    record = case.record
    return record.restart.began + WINDOW if record.reverts.stamps and not was_reverted(record) else NEVER


def lost(record: Record, now: float) -> Reverts:
    """The reverts after the record has vanished from the workload, or was rewound."""
    reverts = record.reverts
    if not record.written:
        return reverts
    return replace(reverts, losses=reverts.losses + 1 if now - record.written <= WINDOW else 0, lost_at=now)


def with_losses_up_to(reverts: Reverts, most: int) -> Reverts:
    return replace(reverts, losses=most) if reverts.losses > most else reverts


def backoff_ends(reverts: Reverts) -> float:
    rows = ((reverts.stamps, reverts.reverted_at), (reverts.losses, reverts.lost_at))
    ends = (last + min(WINDOW * (1 << min(count - TOLERATED, 16)), DAY) for count, last in rows if count >= TOLERATED)
    return max(ends, default=0.0)


def describe_reverts(reverts: Reverts) -> str:
    if reverts.stamps < 2:
        return ""
    return (
        f"Something took the stamp of its last {reverts.stamps} restarts off again, so its pods may be the old ones. "
        "method: evict needs no stamp."
    )
