"""A restart at each time that a cron names. One that cannot start within `startingDeadline` is missed."""

import math
import zlib

from msgspec.structs import replace

from ticker.core.decide.calendar import delay
from ticker.core.decide.case import Case, Change
from ticker.core.decide.triggers.base import NOTHING_DUE, Due, Trigger
from ticker.core.policy.keys import Policy
from ticker.core.values.durations import format_duration
from ticker.core.values.instants import format_instant
from ticker.core.values.reasons import Happening


def mark(policy: Policy) -> str:
    """What the record keeps of a cron and its zone, to notice that either has changed."""
    return f"{zlib.crc32(f'{policy.cron.text} {policy.timezone}'.encode()):08x}" if policy.cron else ""


class CronTrigger(Trigger):
    """`cron`."""

    name, scheduled, rank = "cron", True, 0

    def due(self, case: Case) -> Due | None:
        record, cron, zone = case.record, case.policy.cron, case.policy.timezone
        if cron is None or not record.clock:
            return None
        jitter = delay(case)
        time = cron.next_after(max(record.clock - min(record.jitter, jitter), record.since), zone)
        overdue = cron.next_after(min(time, record.owed_since) if record.reverts else time, zone) + jitter
        at = (cron.next_after(record.missed, zone) if record.missed >= time else time) + jitter
        return Due(at, self, overdue, at + case.policy.starting_deadline)

    def describe(self, case: Case) -> str:
        policy = case.policy
        return f'cron "{policy.cron}" ({policy.timezone}) from {policy.sources.get(self.name)}'

    def settle(self, case: Case) -> Change | None:
        if (current := mark(case.policy) if case.policy.cron else "") != case.record.cron:
            return case.changed(cron=current, since=case.noted if current else 0.0, missed=0.0)
        if not current or not (due := self.due(case)) or due.expires > case.now:
            return None
        deadline = format_duration(case.policy.starting_deadline)
        message = f"The restart due at {format_instant(due.at)} could not start within {deadline} and is skipped."
        # The margin is for floating point, which can leave this just short of the cron time that has lapsed.
        return case.told(Happening.MISSED, message, missed=float(math.floor(self._lapsed(case, case.noted) + 0.001)))

    def unexpired_at(self, case: Case, instant: float) -> Due:
        return self.due(replace(case, record=replace(case.record, missed=self._lapsed(case, instant)))) or NOTHING_DUE

    def _lapsed(self, case: Case, instant: float) -> float:
        """Cron times up to here can no longer start at `instant`."""
        return instant - case.policy.starting_deadline - delay(case)
