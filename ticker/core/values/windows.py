"""When a restart may start, as stretches of the wall clock's week: `Mon-Fri 22:00-04:00`, `Sat,Sun`, `1am-5am`."""

import re
from datetime import tzinfo

from msgspec import Struct

from ticker.core.values.cron import WEEKDAYS
from ticker.core.values.durations import DAY, WEEK
from ticker.core.values.instants import offset_change, utc_offset
from ticker.core.values.text import Invalid, quote, suggest, tidy
from ticker.core.values.zone_names import setting_for, zone_name

MAX_WINDOWS = 64

_DAYS = (*WEEKDAYS[1:], WEEKDAYS[0])
_SHORT = tuple(day[:3].title() for day in _DAYS)
_GROUPS = {"weekday": "mon-fri", "weekend": "sat-sun", "daily": "mon-sun", "everyday": "mon-sun", "always": "mon-sun"}
_TIME = r"(\d\d?)(?:[:.](\d\d)(?::00)?)? ?([ap]m)?"
_HOURS = re.compile(rf"(?<![\d:.]){_TIME}-{_TIME}", re.ASCII)
_ZONE = re.compile(r"(?<=[0-9mM]) \(?((?:UTC|GMT)? ?[+-][0-9:]+|[A-Za-z_]+(?:/[\w+-]+)+|[A-Za-z]{1,5})\)?(?= ?[,;]|$)")
_FORMS = 'write days, hours or both, as in "Mon-Fri 22:00-04:00"'
_EPOCH_WEEKDAY = 3 * DAY
_LAST_SECOND = "23:59:59"
"""kured's end of the day."""
_Window = tuple[list[int] | None, tuple[int, int] | None]


class Windows(Struct, frozen=True):
    """The stretches of each week in which a restart may start."""

    texts: tuple[str, ...] = ()
    spans: tuple[tuple[float, float], ...] = ()
    """Merged (open, close) seconds from Monday 00:00; the last can run into the next week. Empty means always."""
    written: tuple[str, ...] = ()
    """The windows as they were typed. `texts` has one spelling for all that mean the same."""

    def __str__(self) -> str:
        return "; ".join(self.written) or "always"

    def next_open(self, instant: float, zone: tzinfo, jitter: float = 0.0, share: float = 0.0) -> float:
        """`instant` if a window is open, else when one next opens.

        The opening is delayed by `share` of the jitter, but never past the window's middle.
        """
        while self.spans:
            offset = utc_offset(instant, zone)
            wall = (instant + offset + _EPOCH_WEEKDAY) % WEEK
            wait = WEEK
            for start, end in self.spans:
                start += int(share * min(jitter, (end - start) / 2))
                if (wall - start) % WEEK < end - start:
                    return instant
                wait = min(wait, (start - wall) % WEEK)
            opening = float(round(instant + wait))
            if utc_offset(opening, zone) == offset:
                return opening
            instant = offset_change(instant, opening, zone)
        return instant

    def between(self, start: float, end: float, zone: tzinfo) -> list[tuple[float, float]]:
        """The stretches of [start, end) in which a window is open."""
        if not self.spans:
            return [(start, end)]
        openings = [span[0] for span in self.spans[1:]] + [self.spans[0][0] + WEEK]
        closed = Windows(spans=tuple((span[1], opening) for span, opening in zip(self.spans, openings, strict=True)))
        stretches = []
        while (opening := self.next_open(start, zone)) < end:
            start = closed.next_open(opening, zone)
            stretches.append((opening, min(start, end)))
        return stretches


def parse_windows(value: object) -> Windows:
    """From a list, or from one text with `;` between the windows."""
    items = value if isinstance(value, list) else [value]
    if len(items) > MAX_WINDOWS:
        raise Invalid(f"has more than {MAX_WINDOWS} windows")
    texts = [text.strip() for item in items for text in tidy(item).split(";") if text.strip()]
    if items and not texts:
        raise Invalid(f"is empty; {_FORMS}, or always")
    parsed = [window for text in texts for window in _parse_text(text, texts)]
    if any(hours is None for _, hours in parsed) and any(days is None for days, _ in parsed):
        raise Invalid(f"has one window of days and another of hours; {_FORMS}, or say Mon-Sun with the hours")
    spans, spelled = [], []
    for days, hours in parsed:
        start, end = hours or (0, int(DAY))
        length = end - start if end >= start else end + DAY - start
        spans += [(day * DAY + start, day * DAY + start + length) for day in days or range(7)]
        words = [_spell_days(days)] if days else []
        spelled.append(" ".join([*words, f"{_spell_time(start)}-{_spell_time(end)}"] if hours else words))
    merged = _merge(spans)
    return Windows(tuple(spelled), merged, tuple(texts)) if merged else Windows()


def has_hours(text: str) -> bool:
    return any(character.isdigit() for character in text)


def _parse_text(text: str, texts: list[str]) -> list[_Window]:
    """One window, or several with commas between them as kube-downscaler has it, if each is days and then hours."""
    try:
        return [_parse_window(text)]
    except Invalid:
        if hint := _other_form(text, texts):
            raise Invalid(hint) from None
        pieces = re.split(r"(?i)(?:(?<=[0-9])|(?<=[0-9 ][ap]m)) ?, ?(?=[a-z])", text)
        if len(pieces) == 1 or not all(piece[0].isalpha() and has_hours(piece) for piece in pieces):
            raise
        return [_parse_window(piece) for piece in pieces]


def _other_form(text: str, texts: list[str]) -> str:
    """For what kured and kube-downscaler take and a window does not: how to say the same."""
    if text.lower() == "never":
        return "is not a window; to restart nothing, set suspend: true"
    if re.search(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
        return "has a date, but windows repeat each week; keep restarts out of dates with freezes or suspend"
    if text.startswith("--"):
        return 'has flags; write the days, then the start and the end, as in "mon,tue 9am-5pm", and set timezone'
    if zones := {found[1] for each in texts for found in _zones(each)}:
        if len(zones) > 1:
            return "names several zones, but all windows are in one; write their hours in that, and set timezone"
        bare = "; ".join(_ZONE.sub(lambda found: "" if found[1] in zones else found[0], each) for each in texts)
        shown = quote(bare) if len(bare) <= 80 else "the windows without it"
        return f"cannot name a zone; write {shown} and {setting_for(zones.pop())}"
    if found := re.match(r"([0-6](?:, ?[0-6])*)(?: |$)(?![-ap]|to )", text.lower()):
        named = ",".join(_SHORT[int(number) - 1] for number in found[1].split(","))
        return f"has days as numbers; write their names, which are {named} if 0 is Sunday"
    if re.fullmatch(rf"(?i)[a-z]+[ :]{_TIME} ?- ?[a-z]+[ :]{_TIME}", text):
        return 'has a day at each end; write a window for each day, as in "Fri 18:00-24:00; Sat,Sun; Mon 00:00-06:00"'
    if re.search(r"[0-9]:[0-9]{2}:(?!00)[0-9]{2}", text.replace(_LAST_SECOND, "")):
        return f"has seconds, but a window is in whole minutes; {_FORMS}"
    return ""


def _zones(text: str) -> list[re.Match[str]]:
    """What follows the hours, if it is a zone's name, an offset or an abbreviation, and not a day."""
    return [
        found
        for found in _ZONE.finditer(text)
        if _HOURS.search(_dashed(text[: found.start()]))
        and not any(day.startswith(found[1].lower()[:3]) for day in (*_DAYS, *_GROUPS))
        and (zone_name(found[1]) or found[1].isupper() or not found[1].isalpha())
    ]


def _dashed(text: str) -> str:
    return re.sub(r" ?(?:-|\.\.) ?| (?:to|through|thru|until|till) ", "-", text.lower())


def _parse_window(original: str) -> _Window:
    text = _dashed(original).replace("every day", "everyday").replace(f"-{_LAST_SECOND}", "-24:00")
    hours = None
    if found := _HOURS.search(text):
        start, end = _seconds(original, *found.groups()[:3]), _seconds(original, *found.groups()[3:])
        if bool(found[3]) != bool(found[6]):
            raise Invalid(f"{quote(original)} has am or pm on one side only; write 22:00-04:00 or 10pm-4am")
        if start in (end, DAY):
            raise Invalid(f"{quote(original)} could mean all day or never; for all day, give the days alone")
        hours = (start, end or int(DAY))
        before, after = text[: found.start()], text[found.end() :]
        if before.strip(" ,") and after.lstrip().startswith(","):
            raise Invalid(f"{quote(original)} could be one window or several; put days first in each, and ; between")
        text = f"{before} {after}"
    days: set[int] = set()
    for term in re.split(r"[ ,&]+", text):
        if term not in ("", "and", ":"):
            first, dash, last = _GROUPS.get(term.rstrip("s") if term != "always" else term, term).partition("-")
            low = _day(original, first)
            days.update((low + step) % 7 for step in range((_day(original, last) - low) % 7 + 1 if dash else 1))
    if not days and not hours:
        raise Invalid(f"{quote(original)} is not a window; {_FORMS}")
    return sorted(days) or None, hours


def _day(original: str, word: str) -> int:
    word = word.rstrip(".:")
    for number, name in enumerate(_DAYS):
        if len(word) >= 2 and (name + "s").startswith(word):
            return number
    # "Sat/Sun" and "monthly" look like a day, and are not a slip for one.
    alike = [day for day in _SHORT + _DAYS if word.isalpha() and abs(len(day) - len(word)) <= 1]
    raise Invalid(f"cannot read {quote(word)} in {quote(original)}; {suggest(word, alike, _FORMS, cutoff=0.8)}")


def _seconds(original: str, hour: str, minute: str | None, half: str | None) -> int:
    if minute is None and half is None:
        raise Invalid(f"{quote(original)} could mean days or hours; {_FORMS}")
    hours, minutes = int(hour), int(minute or 0)
    if minutes > 59 or hours * 60 + minutes > 24 * 60 or (half and not 1 <= hours <= 12):
        raise Invalid(f"{quote(original)} has a time that is not on the clock; {_FORMS}")
    if half:
        hours = hours % 12 + (12 if half == "pm" else 0)
    return hours * 3600 + minutes * 60


def _spell_time(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds % 3600 // 60:02}"


def _spell_days(days: list[int]) -> str:
    if len(days) > 2 and days[-1] - days[0] == len(days) - 1:
        return f"{_SHORT[days[0]]}-{_SHORT[days[-1]]}"
    return ",".join(_SHORT[day] for day in days)


def _merge(spans: list[tuple[float, float]]) -> tuple[tuple[float, float], ...]:
    """Join what touches, so that jitter delays a real opening only and not each midnight."""
    merged: list[tuple[float, float]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    while len(merged) > 1 and merged[-1][1] >= merged[0][0] + WEEK:
        end = merged.pop(0)[1] + WEEK
        merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
    return () if any(end - start >= WEEK for start, end in merged) else tuple(merged)
