"""Durations as people write them: `90s`, `1h30m`, `1.5h`, `7d`, `12 hours`. A day is always 24 hours."""

import functools
import math
import re

from ticker.core.values.text import Invalid, tidy

MINUTE = 60.0
HOUR = 3600.0
DAY = 86400.0
WEEK = 7 * DAY
NEVER = math.inf
LONGEST = 3650 * DAY

_UNITS = {
    name: seconds
    for seconds, names in {
        0.001: "ms millisecond milliseconds",
        1.0: "s sec secs second seconds",
        MINUTE: "m min mins minute minutes",
        HOUR: "h hr hrs hour hours",
        DAY: "d day days",
        WEEK: "w wk wks week weeks",
    }.items()
    for name in names.split()
}
_PART = re.compile(r"([0-9]+(?:\.[0-9]+)?|\.[0-9]+) ?([A-Za-z]+)(?:,? (?:and )?)?")
_WORDS = {"hourly": "1h", "daily": "24h", "weekly": "7d", "monthly": "30d"}
_FORMS = "write a duration such as 90s, 1h30m or 7d"


def parse_duration(value: object) -> float:
    text = tidy(value)
    if text == "0":
        return 0.0
    if re.fullmatch(r"[0-9]*\.?[0-9]+", text):
        raise Invalid(f"a bare number is ambiguous; add a unit, as in {text}s, {text}m or {text}h")
    if word := _WORDS.get(text.lower().lstrip("@")):
        raise Invalid(f"is not a duration; did you mean {word}?")
    if text.lower().lstrip("@") in ("nightly", "midnight") or ("*" in text and text.count(" ") >= 4):
        raise Invalid("is not a duration; for times on the clock, set cron")
    total, position, previous = 0.0, 0, math.inf
    while position < len(text) or position == 0:
        part = _PART.match(text, position)
        if not part:
            raise Invalid(f"is not a duration; {_FORMS}")
        number, unit = part.groups()
        if unit == "M" and previous != HOUR:
            raise Invalid(f"M could mean minutes or months; write {number}m, or days as in 30d")
        seconds = _UNITS.get(unit.lower())
        if seconds is None:
            raise Invalid(f"has the unknown unit {unit}; use s, m, h, d or w, and write a month as 30d")
        if seconds >= previous:
            raise Invalid("has a unit twice or out of order; put the larger first, as in 1h30m")
        total, position, previous = total + float(number) * seconds, part.end(), seconds
    if total > LONGEST:
        raise Invalid(f"is too long; the most is {format_duration(LONGEST)}")
    return round(total, 3)


def parse_positive(value: object) -> float:
    if seconds := parse_duration(value):
        return seconds
    raise Invalid(f"must be more than zero; {_FORMS}")


def parse_or_never(value: object) -> float:
    word = tidy(value).lower()
    if word == "never":
        return NEVER
    if word in ("0", "0s"):
        # Other tools take zero for "off", but for a deadline "never" would mean the opposite of zero.
        raise Invalid(f"must be more than zero; {_FORMS}, or never for an endless one")
    if word in ("off", "none", "false", "no", "disabled"):
        raise Invalid("is not a usable duration; did you mean never?")
    return parse_positive(value)


@functools.lru_cache(maxsize=256)
def format_duration(seconds: float) -> str:
    """The one spelling of a duration, which parses back to the same value."""
    if seconds == NEVER:
        return "never"
    rest, text = round(seconds * 1000), ""
    for unit, size in (("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)):
        if rest >= size and (unit != "d" or seconds >= 2 * DAY):
            count, rest = divmod(rest, size)
            text += f"{count}{unit}"
    return text or "0s"


def format_roughly(seconds: float) -> str:
    """At most two units, like kubectl's AGE column."""
    step = 1 if seconds < 10 * MINUTE else MINUTE if seconds < 8 * HOUR else HOUR if seconds < 8 * DAY else DAY
    return format_duration(round(max(seconds, 0) / step) * step)
