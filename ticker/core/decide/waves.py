"""Waiting for lower waves, and keeping that wait out of a cron's `startingDeadline`."""

from msgspec.structs import replace

from ticker.core.decide import clock
from ticker.core.decide.calendar import window_opens
from ticker.core.decide.case import Case, Why
from ticker.core.decide.triggers.base import Due
from ticker.core.objects.record import Record
from ticker.core.values.durations import MINUTE, NEVER
from ticker.core.values.text import some_of

GATHER = 2.0
"""Requests that were made together arrive one by one, so each waits this many seconds for those of lower waves."""
_NAMED = 5


def _awaited(case: Case, *, moving: bool) -> str:
    # A restart that has begun waits for no wave: it may be the canary that a lower wave is waiting for.
    if not (found := case.around.waves.lowest(case.workload.namespace)) or case.restart.under_way:
        return ""
    number, wave = found
    if number >= (case.policy.wave or 0) or bool(wave.moving) != moving:
        return ""
    names, count = wave.names(_NAMED)
    more = [f"{count - len(names):,} more"] if count > len(names) else []
    return f"{some_of([*names, *more], _NAMED + 1)} of wave {number}"


def behind(case: Case) -> str:
    return (whom := _awaited(case, moving=True)) and f"It waits for the restart of {whom}."


def behind_stuck(case: Case) -> str:
    whom = _awaited(case, moving=False)
    return whom and f"It waits for {whom}, whose restart is held or has failed. Fix or suspend that."


def gathering(case: Case) -> Why | str:
    until = case.policy.requested + GATHER
    if not case.policy.requested <= case.now < until:
        return ""
    if not case.around.waves.has_lower(case.workload.namespace, case.policy.wave or 0):
        return ""
    return Why("It waits a moment, in case a lower wave was asked to restart too.", until)


def owed_from(case: Case, dues: list[Due]) -> float:
    """From when higher waves wait for this workload. A cron time outside the windows is never owed."""
    if case.policy.wave is None:
        return NEVER
    asked = (due for due in dues if due.at != NEVER)
    owed = (due for due in asked if due.expires == NEVER or window_opens(case, due.at) < due.expires)
    return min((due.at - due.lead for due in owed), default=NEVER)


def missed_until(case: Case) -> float:
    """Until when a workload that missed a cron time holds up higher waves, so that they miss it too despite jitter."""
    own, policy = case.record.clock, case.policy
    if policy.wave is None or not policy.jitter or own.missed_until < max(own.started_at, own.cron_since, 1):
        return 0.0
    return own.missed_until + policy.starting_deadline + policy.jitter + 1


def patience(case: Case) -> float:
    """How long a wait for a wave may go unconfirmed. That outlasts a failover, but not an outage."""
    return max(case.policy.starting_deadline, 5 * MINUTE)


def confirm_at(case: Case) -> float:
    own = case.record.clock
    return own.waited_at + patience(case) / 2 if own.waits_for_wave else NEVER


def note_wait(case: Case, dues: list[Due], *, waits: bool) -> Record | None:
    """The new record, if a cron time's wait begins, ends or is confirmed. `waits`: a moving wave holds it."""
    own = case.record.clock
    waits = waits and any(due.at <= case.now and due.expires != NEVER for due in dues)
    if waits == own.waits_for_wave and case.now < confirm_at(case):
        return None
    return replace(case.record, clock=clock.waiting(own, case.noted, waits=waits))
