"""Cron as a CronJob reads it.

cronsim walks the calendar, but its dialect differs (steps, `?`, when the two day fields are ORed), so each field
is expanded here and handed over as a plain list. It sees naive wall times only; daylight saving is settled here.
"""

import functools
import itertools
import re
from datetime import UTC, datetime, timedelta, tzinfo

from cronsim import CronSim, CronSimError
from msgspec import Struct

from ticker.core.values.durations import DAY, NEVER
from ticker.core.values.instants import MONTHS, gap_end, utc_offset, wall_instants
from ticker.core.values.text import Invalid, quote, suggest, tidy

WEEKDAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
_MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_TERM = re.compile(r"(?:([*?])|([0-9a-z]+)(?:-([0-9a-z]+))?)(?:/([0-9]{1,4}))?")
_EXAMPLE = 'as in "0 3 * * 1-5"'


class _Field(Struct, frozen=True):
    name: str
    low: int
    high: int
    words: tuple[str, ...] = ()


_WEEKDAY = _Field("weekday", 0, 6, WEEKDAYS)
_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day of month", 1, 31),
    _Field("month", 1, 12, MONTHS),
    _WEEKDAY,
)


class Cron(Struct, frozen=True, cache_hash=True):
    """A cron expression that fires at least sometimes."""

    text: str
    """One spelling for all that mean the same; both CronJob and cronsim read it alike."""
    hourly: bool
    """It fires in every hour, so it follows elapsed time through a clock change and not the wall."""

    def __str__(self) -> str:
        return self.text

    def next_after(self, instant: float, zone: tzinfo) -> float:
        return _next_time(self, zone, instant // 60 * 60)

    def shortest_gap(self) -> float:
        # Times of day repeat daily, so a day's worth of times and a few dozen days show every gap that matters.
        times = itertools.islice(CronSim(self.text, datetime(2028, 1, 1, tzinfo=UTC)), 1500 if self.hourly else 200)
        return min(((b - a).total_seconds() for a, b in itertools.pairwise(times)), default=NEVER)


def parse_cron(value: object) -> Cron:
    return _parse(re.sub(" ?([,/-]) ?", r"\1", tidy(value).lower()))


@functools.lru_cache(maxsize=1024)
def _parse(text: str) -> Cron:
    if text.startswith(("tz=", "cron_tz=")):
        raise Invalid("cannot name a zone; set timezone instead")
    if text.startswith("@every") or text == "never":
        raise Invalid(f"is not a cron; write interval: {quote(text.removeprefix('@every').strip() or '24h')}")
    if text.startswith("@") and text not in _MACROS:
        raise Invalid(f"is not a known macro; {suggest(text, _MACROS, 'use one of ' + ', '.join(_MACROS))}")
    parts = _MACROS.get(text, text).split()
    if len(parts) != len(_FIELDS):
        raise Invalid(f"five fields expected (minute, hour, day of month, month, weekday), {_EXAMPLE}")
    expanded = [_expand(part, field) for part, field in zip(parts, _FIELDS, strict=True)]
    values = [numbers for numbers, _ in expanded]
    if not expanded[2][1] and not expanded[4][1] and (len(values[2]) == 31 or len(values[4]) == 7):
        # Two restricted day fields are ORed, so one that lists every day makes the other moot.
        values[2], values[4] = set(range(1, 32)), set(range(7))
    cron = Cron(" ".join(_spell(v, field) for v, field in zip(values, _FIELDS, strict=True)), len(values[1]) == 24)
    try:
        next(CronSim(cron.text, datetime(2028, 1, 1, tzinfo=UTC)))
    except (CronSimError, StopIteration):
        raise Invalid("never fires: none of its months has that day") from None
    return cron


def _expand(part: str, field: _Field) -> tuple[set[int], bool]:
    """The field's values, and whether it counts as unrestricted."""
    values: set[int] = set()
    star = False
    for term in part.split(","):
        found = _TERM.fullmatch(term)
        if not found:
            raise Invalid(f"cannot read the {field.name} {quote(term)}; use numbers, ranges and steps, {_EXAMPLE}")
        wildcard, first, last, stride = found.groups()
        low = field.low if wildcard else _number(first, field)
        high = _number(last, field) if last else max(low, field.high) if wildcard or stride else low
        step = int(stride or 1)
        if low > high or step == 0:
            raise Invalid(f"the {field.name} {quote(term)} is empty; a range runs upwards, with a step of 1 or more")
        star |= bool(wildcard) and step == 1
        values.update(range(low, high + 1, step))
    return ({value % 7 for value in values} if field is _WEEKDAY else values), star


def _number(word: str, field: _Field) -> int:
    if word.isdigit() and field.low <= int(word) <= field.high + (field is _WEEKDAY):
        return int(word)
    for number, name in enumerate(field.words, field.low):
        if len(word) >= 3 and name.startswith(word):
            return number
    raise Invalid(f"the {field.name} {quote(word)} is not from {field.low} to {field.high}, {_EXAMPLE}")


def _spell(values: set[int], field: _Field) -> str:
    if len(values) == field.high - field.low + 1:
        return "*"
    runs = ([v for _, v in run] for _, run in itertools.groupby(enumerate(sorted(values)), lambda p: p[1] - p[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 2 else ",".join(map(str, run)) for run in runs)


@functools.lru_cache(maxsize=16384)
def _next_time(cron: Cron, zone: tzinfo, after: float) -> float:
    wall = datetime.fromtimestamp(after, zone).replace(tzinfo=None, fold=0)
    # Just before the clocks go back, the next time can have an earlier wall time than the present.
    repeats = max(0.0, utc_offset(after, zone) - utc_offset(after + DAY, zone)) if cron.hourly else 0.0
    best = NEVER
    for candidate in CronSim(cron.text, wall - timedelta(seconds=repeats)):
        instants = wall_instants(candidate, zone)
        if not cron.hourly:
            instants = instants[:1] or [gap_end(candidate, zone)]
        best = min([best, *(instant for instant in instants if instant > after)])
        if instants and instants[0] > after:
            break
    return best
