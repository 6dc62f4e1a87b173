"""Waiting for lower waves, and keeping that wait out of a cron's `startingDeadline`."""

from msgspec.structs import replace

from ticker.core.decide.calendar import window_opens
from ticker.core.decide.case import Case, Why
from ticker.core.decide.triggers.base import Due
from ticker.core.objects.record import Outcome, Record
from ticker.core.values.durations import MINUTE, NEVER

GATHER = 2.0
"""Requests that were made together arrive one by one, so each waits this long for those of lower waves."""
_NAMED = 5


def _awaited(case: Case, *, moving: bool) -> str:
    # A restart that has begun waits for no wave: a lower one may be waiting for it, as its canary.
    if not (found := case.around.waves.lowest(case.workload.namespace)) or case.record.outcome is Outcome.ROLLING:
        return ""
    number, wave = found
    if number >= (case.policy.wave or 0) or bool(wave.moving) != moving:
        return ""
    names, count = wave.names(_NAMED)
    *first, last = [*names, f"{count - len(names):,} more"] if count > len(names) else names
    return f"{', '.join(first)}{' and ' * bool(first)}{last} of wave {number}"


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


def owed_from(case: Case, due: Due) -> float:
    """From when higher waves wait for it. A cron time outside the windows is never owed."""
    return NEVER if due.at == NEVER or window_opens(case, due.at) >= due.expires != NEVER else due.at - due.lead


def missed_until(case: Case) -> float:
    """Having missed a cron time, it holds up higher waves until their jitter has let them miss it too."""
    record, policy = case.record, case.policy
    unserved = policy.wave is not None and policy.jitter and record.missed >= max(record.clock, record.since, 1)
    return record.missed + policy.starting_deadline + policy.jitter + 1 if unserved else 0.0


def patience(case: Case) -> float:
    """How long a wait for a wave may go unconfirmed. That outlasts a failover, but not an outage."""
    return max(case.policy.starting_deadline, 5 * MINUTE)


def confirm_at(case: Case) -> float:
    return case.record.waited + patience(case) / 2 if case.record.waiting else NEVER


def waited(case: Case, *, waits: bool) -> Record:
    """`waits`: a cron time is due, and held by a wave that is advancing."""
    if waits == case.record.waiting and case.now < confirm_at(case):
        return case.record
    return replace(case.record, waiting=waits, waited=case.noted)
