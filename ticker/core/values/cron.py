"""Cron as a CronJob reads it.

cronsim walks the calendar, but its dialect differs (steps, `?`, when the two day fields are ORed), so each field
is expanded here and handed over as a plain list. It sees naive wall times only; daylight saving is settled here.
"""

import functools
import itertools
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo

from cronsim import CronSim, CronSimError
from msgspec import Struct

from ticker.core.values.durations import DAY, NEVER, parse_or_never
from ticker.core.values.instants import MONTHS, gap_end, utc_offset, wall_instants
from ticker.core.values.text import Invalid, quote, suggest, tidy
from ticker.core.values.zone_names import setting_for, zone_name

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
_WEEKS = {"1-7": "first", "8-14": "second", "15-21": "third", "22-28": "fourth"}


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
    """One spelling for all that mean the same; both CronJob and cronsim read it alike. Records hold its hash."""
    hourly: bool
    """The cron fires in every hour, so through a clock change it follows elapsed time and not the wall clock."""
    written: str

    def __str__(self) -> str:
        return self.written

    def cautions(self) -> list[str]:
        """Warnings about a cron that is valid, but seldom what its writer meant."""
        found, typed = [], _fields(self.written)
        minute, hour, days, _, weekdays = self.text.split()
        if not (_expand(typed[2], _FIELDS[2])[1] or _expand(typed[4], _WEEKDAY)[1] or days == weekdays == "*"):
            found.append(_either_day(typed, days, weekdays))
        for part, field in zip(typed, _FIELDS, strict=True):
            if any(int(step) > field.high - field.low + 1 for step in re.findall(r"/([0-9]+)", part)):
                found.append(f"the {field.name} {quote(part)} has a step longer than its field; use interval for that")
        if minute == "*" and hour != "*":
            found.append("it fires in every minute of its hours; for once in each, write 0 as the minute")
        return found

    def next_after(self, instant: float, zone: tzinfo) -> float:
        return _next_time(self, zone, instant // 60 * 60)

    def shortest_gap(self) -> float:
        # Times of day repeat daily, so a day's worth of times and a few dozen days show every gap that matters.
        times = itertools.islice(CronSim(self.text, datetime(2028, 1, 1, tzinfo=UTC)), 1500 if self.hourly else 200)
        return min(((b - a).total_seconds() for a, b in itertools.pairwise(times)), default=NEVER)


def parse_cron(value: object) -> Cron:
    return _parse(tidy(value))


def _fields(written: str) -> list[str]:
    text = re.sub(" ?([,/-]) ?", r"\1", written.lower())
    return _MACROS.get(text, text).split()


def _either_day(typed: list[str], days: str, weekdays: str) -> str:
    listed = ",".join(WEEKDAYS[day][:3].title() for day in sorted(_expand(typed[4], _WEEKDAY)[0]))
    one = weekdays.isdigit() and days in _WEEKS
    both = f"the {_WEEKS[days]} {WEEKDAYS[int(weekdays)].title()}" if one else "the days that are both"
    return (
        f"either day field matches, as in a CronJob, so it fires on days {typed[2]} and also on every {listed}; "
        f'for {both}, write cron "{" ".join(typed[:4])} *" with windows "{listed}"'
    )


def _not_five_fields(written: str) -> str:
    """The complaint for a text that is no five-field cron. For another tool's syntax, it names ticker's own."""
    text, words = written.lower(), written.split()
    if found := re.fullmatch(r"(?i)(?:CRON_)?TZ=(\S*) ?(.*)", written):
        return f"cannot name a zone; write {quote(found[2])} and {setting_for(found[1])}"
    if len(words) in (2, 6) and zone_name(words[-1]):
        return f"cannot name a zone; write {quote(' '.join(words[:-1]))} and {setting_for(words[-1])}"
    with suppress(Invalid):
        parse_or_never(period := text.removeprefix("@").removeprefix("every").strip())
        return f"is not a cron; write interval: {quote(period)}"
    if text.startswith("@every"):
        return "is not a cron; set interval to a duration"
    if text.startswith("@"):
        # Only macros of about the same length are suggested, since @biweekly is no slip for @weekly.
        alike = [macro for macro in _MACROS if abs(len(macro) - len(text)) <= 1]
        return f"is not a known macro; {suggest(text, alike, 'use one of ' + ', '.join(_MACROS), cutoff=0.8)}"
    if found := re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", text):
        return f'is not a cron; for that time of each day write "{int(found[2])} {int(found[1])} * * *"'
    expected = f"five fields expected (minute, hour, day of month, month, weekday), {_EXAMPLE}"
    if len(words) in (6, 7):
        return f"{expected}; leave out seconds at the front and a year at the end, and give weekdays by name"
    return expected


@functools.lru_cache(maxsize=1024)
def _parse(written: str) -> Cron:
    parts = _fields(written)
    if len(parts) != len(_FIELDS) or parts[0].startswith(("@", "tz=", "cron_tz=")):
        raise Invalid(_not_five_fields(written))
    expanded = [_expand(part, field) for part, field in zip(parts, _FIELDS, strict=True)]
    values = [numbers for numbers, _ in expanded]
    if not expanded[2][1] and not expanded[4][1] and (len(values[2]) == 31 or len(values[4]) == 7):
        # Two restricted day fields are ORed, so one that lists every day makes the other moot.
        values[2], values[4] = set(range(1, 32)), set(range(7))
    text = " ".join(_spell(v, field) for v, field in zip(values, _FIELDS, strict=True))
    cron = Cron(text, len(values[1]) == 24, written)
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
        if not found or re.fullmatch(r"h(/.*)?|[0-9]*[lw]+", term):
            raise Invalid(f"cannot read the {field.name} {quote(term)}; {_dialect(term)}")
        wildcard, first, last, stride = found.groups()
        low = field.low if wildcard else _number(first, field)
        high = _number(last, field) if last else max(low, field.high) if wildcard or stride else low
        step = int(stride or 1)
        if low > high or step == 0:
            # The hint lists the values, since swapping the range's ends would give the very times that it leaves out.
            around = _spell({*range(low, field.high + 1), *range(field.low, high + 1)}, field)
            hint = "with a step of 1 or more, and never round the end" if stride else f"so write {around}"
            raise Invalid(f"the {field.name} {quote(term)} is empty; a range runs upwards, {hint}")
        star |= bool(wildcard) and step == 1
        values.update(range(low, high + 1, step))
    return ({value % 7 for value in values} if field is _WEEKDAY else values), star


def _dialect(term: str) -> str:
    if re.fullmatch(r"h([/(].*)?", term):
        return "write a number in place of H, and set jitter to spread the restarts"
    if "#" in term:
        return 'give its week and a window, as in cron "0 3 8-14 * *" with windows "Tue" for the second Tuesday'
    if re.fullmatch(r"[0-9]*[lw]+", term):
        return "a CronJob has no L or W, so name the days"
    return f"use numbers, ranges and steps, {_EXAMPLE}"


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
