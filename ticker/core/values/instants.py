"""Instants and time zones: parsing, printing, and finding where a zone's offset changes."""

import functools
import math
import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from ticker.core.values.text import Invalid, tidy
from ticker.core.values.zone_names import zone_hint, zone_name

_INSTANT = re.compile(
    r"(?:(?P<y>\d{4})(?P<sep>[-/.])(?P<m>\d\d?)(?P=sep)(?P<d>\d\d?)|(?P<compact>\d{8}))"
    r"(?:[T ](?P<time>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?|\d{6}) ?(?P<offset>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?",
    re.ASCII,
)
_YEAR_LAST = re.compile(r"^(\d\d?|[A-Z]{3,9})([./ -]) ?(\d\d?|[A-Z]{3,9}),?[./ -](\d{4})\b", re.ASCII)
_MONTHS = "january february march april may june july august september october november december"
MONTHS = tuple(_MONTHS.split())
_FORMS = "write a time as 2027-11-26, 2027-11-26 18:00 or 2027-11-26T18:00:00Z"


def parse_instant(value: object, zone: tzinfo = UTC, *, end: bool = False) -> float:
    """With `end`, a bare date is the end of its day and a repeated local time is the later of the two."""
    found = _INSTANT.fullmatch(_YEAR_LAST.sub(_year_first, tidy(value).upper()))
    if not found:
        raise Invalid(f"is not a time; {_FORMS}")
    day = found["compact"] or f"{found['y']}{found['m']:0>2}{found['d']:0>2}"
    clock = re.sub(r"^\d:", r"0\g<0>", found["time"] or "00:00")
    offset = re.sub("UTC|GMT", "Z", found["offset"] or "")
    if not "1971" <= day[:4] <= "9000":
        raise Invalid(f"is not in a plausible year; {_FORMS}")
    next_day = clock in ("24:00", "24:00:00") or (end and not found["time"])
    try:
        moment = datetime.fromisoformat(f"{day}T{'00:00' if next_day else clock}{offset}") + timedelta(days=next_day)
    except ValueError as error:
        raise Invalid(f"is not a time ({error}); {_FORMS}") from None
    if moment.tzinfo:
        return moment.timestamp()
    readings = wall_instants(moment, zone) or [gap_end(moment, zone)]
    return readings[-1 if end and not next_day else 0]


def _year_first(found: re.Match[str]) -> str:
    """`29 Nov 2027`, `Nov 29, 2027`, `29.11.2027`, and slashes where only one order makes a date."""
    day, separator, month, year = found.groups()
    if day.isalpha() or (month.isdigit() and int(month) > 12):
        day, month = month, day
    elif month.isdigit() and separator != "." and int(day) <= 12 and int(month) != int(day):
        raise Invalid(f"could have the day or the month first; {_FORMS}")
    number = next((str(n) for n, name in enumerate(MONTHS, 1) if name.startswith(month.lower())), month)
    return f"{year}-{number}-{day}"


def format_instant(instant: float) -> str:
    """RFC 3339 in whole UTC seconds, as kubectl writes its stamp."""
    return _format_second(math.floor(instant))


@functools.lru_cache(maxsize=256)
def _format_second(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).isoformat()[:19] + "Z"


def format_exact(instant: float) -> str:
    second, millis = divmod(round(instant * 1000), 1000)
    return f"{_format_second(second)[:-1]}.{millis:03}Z"


def format_compact(instant: float) -> str:
    """The form that fits in a label value."""
    return re.sub("[-:]", "", format_instant(instant))


def round_up(instant: float) -> float:
    """To the millisecond that the record keeps. Rounding down could make the next restart early."""
    return math.ceil(instant * 1000 - 0.001) / 1000


def parse_zone(value: object) -> tzinfo:
    name = zone_name(text := tidy(value))
    if name is None:
        raise Invalid(f"is not an IANA time zone; {zone_hint(text)}")
    return UTC if name == "UTC" else ZoneInfo(name)


def utc_offset(instant: float, zone: tzinfo) -> float:
    if zone is UTC:
        return 0.0
    return (datetime.fromtimestamp(instant, zone).utcoffset() or timedelta()).total_seconds()


def offset_change(before: float, after: float, zone: tzinfo) -> float:
    """The first second in (before, after] at which the zone's offset is no longer the one at `before`."""
    low, high, offset = math.floor(before), math.ceil(after), utc_offset(before, zone)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if utc_offset(middle, zone) == offset else (low, middle)
    return float(high)


def wall_instants(wall: datetime, zone: tzinfo) -> list[float]:
    """When a wall clock shows this time: once, twice as the clocks go back, or never as they go forward."""
    first, second = (wall.replace(tzinfo=zone, fold=which).timestamp() for which in (0, 1))
    return [first] if first == second else [first, second] if first < second else []


def gap_end(wall: datetime, zone: tzinfo) -> float:
    """When the clocks jump over this time."""
    after, before = (wall.replace(tzinfo=zone, fold=which).timestamp() for which in (0, 1))
    return offset_change(before, after, zone)
