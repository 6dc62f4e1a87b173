"""When a change that the record knows of is due."""

import re

from ticker.core.decide.case import Case
from ticker.core.objects.record import Owed
from ticker.core.values.durations import DAY, HOUR, NEVER

LONGEST_SETTLING = 10
"""The longest that repeated edits can put off a restart, as a multiple of `settleTime`."""
IN_AN_HOUR = 10


def settles(case: Case) -> float:
    owed, quiet = case.record.owed, case.policy.settle_time
    if not owed.waiting or not case.policy.restart_on:
        return NEVER
    return min(owed.last_edited_at + quiet, owed.first_differed_at + LONGEST_SETTLING * quiet)


def recent(owed: Owed) -> list[int]:
    """The seconds of the last restarts for changes. Release 0.2.0 stored each of them in full."""
    numbers = [int(number) for number in re.findall("[0-9]{1,11}", owed.recent)[-IN_AN_HOUR:]]
    return [numbers[-1] - number if number < HOUR else number for number in numbers]


def recent_with(owed: Owed, now: int) -> str:
    """The record's `recent`: the restarts for changes in the last hour, and one more at `now`."""
    ages = [now - second for second in recent(owed) if 0 <= now - second < HOUR]
    return " ".join(map(str, [*ages, now][-IN_AN_HOUR:]))


def backoff_ends(owed: Owed) -> float:
    """When the backoff ends for an app that writes its own ConfigMap as it starts. A quiet hour resets the backoff."""
    seconds = recent(owed) if owed.waiting and owed.recent else []
    if not seconds or owed.first_differed_at - seconds[-1] >= HOUR:
        return 0.0
    if not owed.backoffs and (len(seconds) < IN_AN_HOUR or seconds[-1] - seconds[0] >= HOUR):
        return 0.0
    return min(seconds[-1], owed.first_differed_at) + min(HOUR * (1 << min(owed.backoffs, 5)), DAY)


def due_at(case: Case) -> float:
    return max(settles(case), backoff_ends(case.record.owed))
