"""A restart at each time that a cron names. One that cannot start within `startingDeadline` is missed.

If the settings are what kept it from starting, it is skipped instead, which alarms nobody.
"""

import zlib

from msgspec.structs import replace

from ticker.core.decide import clock, waves
from ticker.core.decide.calendar import delay, first_allowed, freeze_at, window_opens
from ticker.core.decide.case import Case, RecordUpdate
from ticker.core.decide.triggers.base import NOTHING_DUE, Due, Trigger
from ticker.core.objects.record import Record
from ticker.core.policy.keys import Policy
from ticker.core.values.durations import format_duration


def mark(policy: Policy) -> str:
    """What the record keeps of a cron and its zone, to notice that either has changed."""
    return f"{zlib.crc32(f'{policy.cron.text} {policy.timezone}'.encode()):08x}" if policy.cron else ""


class CronTrigger(Trigger):
    """Makes a restart due at each time that `cron` names."""

    name, scheduled, rank = "cron", True, 0

    def due(self, case: Case) -> Due | None:
        own, reverts, cron, zone = case.record.clock, case.record.reverts, case.policy.cron, case.policy.timezone
        if cron is None or not own.started_at:
            return None
        jitter = delay(case)
        time = cron.next_after(max(own.started_at - min(own.jitter, jitter), own.cron_since), zone)
        overdue = cron.next_after(min(time, reverts.owed_since) if reverts.stamps else time, zone) + jitter
        at = (cron.next_after(own.missed_until, zone) if own.missed_until >= time else time) + jitter
        deadline = waves.patience(case) if own.waits_for_wave else case.policy.starting_deadline
        return Due(at, self, overdue, max(at, own.waited_at) + deadline, lead=jitter)

    def describe(self, case: Case) -> str:
        policy = case.policy
        return f'cron "{policy.cron}" ({policy.timezone}) from {policy.sources.get(self.name)}'

    def settle(self, case: Case) -> RecordUpdate | None:
        own = case.record.clock
        if (current := mark(case.policy) if case.policy.cron else "") != own.cron:
            return case.updated(clock=clock.with_cron(own, current, case.noted))
        if not current or not (due := self.due(case)) or due.expires > case.now:
            return None
        lapsed = self._lapsed(case, case.noted)
        if (opens := window_opens(case, due.at)) >= due.expires:
            # Cron times outside the windows were never owed, so they lead to no Overdue either.
            until = max(due.at - delay(case), min(lapsed, self._lapsed(case, opens)))
            after = replace(case, record=self._not_owed(case, due, until))
            skipped = after.left_out(due.at, self.name, "it is outside the windows")
            rest = self.settle(after) if after.record != case.record else None
            return RecordUpdate(rest.record, skipped.notices + rest.notices) if rest else skipped
        purpose = _on_purpose(case, due)
        why = purpose or f"it could not start within {format_duration(case.policy.starting_deadline)}"
        return case.with_parts(clock=clock.missed(own, lapsed)).left_out(
            due.at, self.name, why, on_purpose=bool(purpose)
        )

    def start(self, case: Case) -> Record:
        own = case.record.clock
        return replace(case.record, clock=clock.not_waiting(own)) if own.waited_at else case.record

    def passed_over(self, case: Case, due: Due) -> Record:
        return self._not_owed(case, due, max(due.at, case.now) - delay(case))

    def _not_owed(self, case: Case, due: Due, until: float) -> Record:
        """The record without the cron times up to `until`. A cron time that was missed before them is still owed."""
        own, first = case.record.clock, self._first_after(case, 0.0)
        return replace(case.record, clock=(clock.missed if first.at < due.at else clock.passed_over)(own, until))

    def unexpired_at(self, case: Case, instant: float) -> Due:
        return self._first_after(case, self._lapsed(case, instant))

    def _first_after(self, case: Case, missed_until: float) -> Due:
        return self.due(case.with_parts(clock=clock.looking_from(case.record.clock, missed_until))) or NOTHING_DUE

    def _lapsed(self, case: Case, instant: float) -> float:
        """Cron times up to the result can no longer start at `instant`."""
        return instant - case.policy.starting_deadline - delay(case)


def _on_purpose(case: Case, due: Due) -> str:
    """Why a cron time that has run out counts as skipped. Empty if it counts as missed."""
    last = due.expires - 0.001
    if case.policy.suspend > last:
        return "the workload is suspended"
    if freeze_at(case.policy, last) or first_allowed(replace(case, now=due.at), due.at) >= due.expires:
        return "it falls in a freeze"
    return "" if case.workload.pods.replicas else "the workload has no replicas"
