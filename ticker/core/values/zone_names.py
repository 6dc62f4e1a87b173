"""The names of time zones, and what to say of a name that is not one.

A name that only looks alike is another place: Mumbai is not Dubai, and GMT+2 is not Etc/GMT+2. So a hint names a zone
only for a slip of the finger.
"""

import difflib
import functools
import importlib.resources
import re
from datetime import tzinfo

from ticker.core.values.text import fold

_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-]) ?([0-9]{1,2})(?::?([0-9]{2}))?", re.IGNORECASE)
_PLACE = "write the Area/City whose clocks you follow"
_MEANT = {
    short: name
    for name, shorts in {
        "UTC": "Z",
        "America/Los_Angeles": "PT PST PDT",
        "America/Denver": "MT MST MDT",
        "America/Chicago": "CT CDT",
        "America/New_York": "ET EST EDT",
        "Europe/Berlin": "CEST MEZ MESZ",
        "Asia/Tokyo": "JST",
    }.items()
    for short in shorts.split()
}


@functools.cache
def _names() -> dict[str, str]:
    names = importlib.resources.files("tzdata").joinpath("zones").read_text().split()
    return {_fold(name): name for name in names if name != "Factory"}


def _fold(name: str) -> str:
    # The dash in Etc/GMT-1 is a sign.
    return fold(re.sub(r"-(?=\d)", "minus", name))


def zone_name(text: str) -> str | None:
    return _names().get(_fold(text))


def zone_hint(text: str) -> str:
    if found := _OFFSET.fullmatch(text):
        sign, hours, minutes = found[1], int(found[2]), int(found[3] or 0)
        fixed = zone_name(f"Etc/GMT{'-' if sign == '+' else '+'}{hours}") if not minutes else None
        if fixed and not hours:
            return "write UTC"
        always = f", or for this offset all year {fixed}, whose sign is reversed" if fixed else ""
        return f"an offset knows no daylight saving, so {_PLACE}{always}"
    if meant := [_MEANT[text.upper()]] if text.upper() in _MEANT else _alike(text):
        return f"did you mean {' or '.join(meant)}?"
    return f"{_PLACE}, in the form of Europe/Berlin, or UTC"


@functools.lru_cache(maxsize=256)
def _alike(text: str) -> list[str]:
    area, _, city = _fold(text).rpartition("/")
    if len(city) < 4 or re.search(r"\d", city):
        return []
    cities: dict[str, list[str]] = {}
    areas = difflib.get_close_matches(area.partition("/")[0], {key.partition("/")[0] for key in _names()}, 1, 0.8)
    for key, name in _names().items():
        if "/" in key and not key.startswith("etc/") and (not area or key.partition("/")[0] in areas):
            cities.setdefault(key.rpartition("/")[2], []).append(name)
    return [name for close in difflib.get_close_matches(city, cities, 1, 0.82) for name in cities[close]]


def setting_for(text: str) -> str:
    """The advice for a user who wrote a time zone inside a cron or a window."""
    name = zone_name(text)
    return f"set timezone: {name}" if name else f"set timezone ({zone_hint(text)})"


def zone_caution(zone: tzinfo) -> str:
    """For a valid name that is seldom what its writer meant."""
    if found := re.fullmatch(r"Etc/GMT([+-])([1-9][0-9]?)", name := str(zone)):
        return f"{name} is {found[2]}h {'behind' if found[1] == '+' else 'ahead of'} UTC, since its sign is reversed"
    return f"{name} has no daylight saving; for clocks that change, write {_MEANT[name]}" if name in _MEANT else ""
