import zoneinfo
from zoneinfo import ZoneInfo

import pytest

from tests.support.states import DAY, HOUR, at
from ticker.core.values.cron import parse_cron
from ticker.core.values.durations import format_duration, format_roughly, parse_duration, parse_or_never
from ticker.core.values.instants import parse_instant, parse_zone
from ticker.core.values.text import Invalid, printable
from ticker.core.values.windows import parse_windows


@pytest.mark.parametrize(
    ("text", "seconds"),
    {
        "90s": 90, "1h30m": 5400, "1.5h": 5400, "7d": 7 * DAY, "2w": 14 * DAY, "12H": 12 * HOUR, "1d": DAY,
        "12 hours": 12 * HOUR, " 1 Day ": DAY, "1h 30m": 5400, "1 hour and 30 minutes": 5400, "1H30M": 5400,
        "30 MIN": 1800, "1 day, 2 hrs": DAY + 2 * HOUR, "12\u00a0h": 12 * HOUR, "250ms": 0.25, "24h0m0s": DAY,
    }.items(),
)  # fmt: skip
def test_durations(text, seconds):
    assert parse_duration(text) == seconds
    assert parse_duration(format_duration(seconds)) == seconds


@pytest.mark.parametrize(
    ("text", "hint"),
    {
        "24": "add a unit", "1M": "minutes or months", "1mm": "unknown unit", "1 month": "30d", "-1h": "such as 90s",
        "daily": "24h", "1,5h": "such as 90s", "1h30": "such as 90s", "30m1h": "larger first", "1h1h": "twice",
        "": "such as 90s", "99999w": "too long", "0s": "never", "off": "never", "\u0663h": "such as 90s",
    }.items(),
)  # fmt: skip
def test_durations_that_are_refused(text, hint):
    with pytest.raises(Invalid, match=hint):
        parse_or_never(text)


def test_rough_durations():
    assert [format_roughly(s) for s in (5, 130, 7260, 30 * HOUR + 900, 40 * DAY)] == [
        "5s",
        "2m10s",
        "2h1m",
        "30h",
        "40d",
    ]


@pytest.mark.parametrize(
    ("text", "slots"),
    {
        "0 3 * * 1-5": "01-04T03:00 01-05T03:00",
        "0 3 * * 0,6": "01-02T03:00 01-03T03:00 01-09T03:00",
        "0 3 * * MON": "01-04T03:00 01-11T03:00",
        "0 3 * * Monday": "01-04T03:00 01-11T03:00",
        "0  3 ? * mon \u2013 fri": "01-04T03:00 01-05T03:00",
        "0 3 * * 7": "01-03T03:00 01-10T03:00",
        "@daily": "01-03T00:00 01-04T00:00",
        "@Weekly": "01-03T00:00 01-10T00:00",
        "@hourly": "01-02T01:00 01-02T02:00",
        "@monthly": "02-01T00:00 03-01T00:00",
        "50/5 1 * feb *": "02-01T01:50 02-01T01:55 02-02T01:50",
        # Either day field may match, and a step is a restriction though it starts with a star.
        "0 0 13 * fri": "01-08T00:00 01-13T00:00 01-15T00:00",
        "0 0 */10 * mon": "01-04T00:00 01-11T00:00 01-18T00:00 01-21T00:00",
        "0 0 1-31 * mon": "01-03T00:00 01-04T00:00",
        "0 0 */1 * mon": "01-04T00:00 01-11T00:00",
        "0 0 30 2 mon": "02-01T00:00 02-08T00:00",
        "0 0 * * 5/1": "01-08T00:00 01-09T00:00 01-15T00:00",
    }.items(),
)
def test_cron_reads_as_a_cronjob_does(text, slots):
    cron, instant = parse_cron(text), at("2027-01-02T00:00")
    for slot in slots.split():
        instant = cron.next_after(instant, parse_zone("UTC"))
        assert instant == at(f"2027-{slot}")
    assert parse_cron(str(cron)) == cron


@pytest.mark.parametrize(
    ("text", "hint"),
    {
        "0 0 30 2 *": "never fires", "0 0 3 * * *": "five fields expected", "0 3 * *": "five fields expected",
        "60 * * * *": "minute", "0 24 * * *": "hour", "0 0 L * *": "day of month", "0 0 * * 1#2": "weekday",
        "0 22-4 * * *": "upwards", "*/0 * * * *": "step", "@every 1h": 'interval: "1h"', "@dialy": "@daily",
        "TZ=UTC 0 3 * * *": "timezone", "@reboot": "macro",
    }.items(),
)  # fmt: skip
def test_crons_that_are_refused(text, hint):
    with pytest.raises(Invalid, match=hint):
        parse_cron(text)


@pytest.mark.parametrize(
    ("typed", "clean"),
    {
        "monday - friday 22:00 - 04:00": "Mon-Fri 22:00-04:00",
        "MON\u2013FRI 22:00\u201304:00": "Mon-Fri 22:00-04:00",
        "Monday to Friday, 10pm to 4am": "Mon-Fri 22:00-04:00",
        "22:00-4:00 weekdays": "Mon-Fri 22:00-04:00",
        "Sat, Sun": "Sat,Sun",
        "Saturdays and Sundays": "Sat,Sun",
        "weekends": "Sat,Sun",
        "Fri-Mon": "Mon,Fri,Sat,Sun",
        "Tues 12am-12:30pm": "Tue 00:00-12:30",
        "18:00-00:00": "18:00-24:00",
        "Mon 01:00-02:00;  Sat": "Mon 01:00-02:00; Sat",
        "always": "always",
        "Mon-Sun 00:00-24:00": "always",
    }.items(),
)
def test_windows_as_typed(typed, clean):
    assert ("; ".join(parse_windows(typed).texts) or "always") == clean
    assert parse_windows(typed).spans == parse_windows(clean).spans


@pytest.mark.parametrize(
    ("text", "hint"),
    {
        "Mnday": "did you mean", "1-5": "days or hours", "22:00-22:00": "all day or never", "25:00-26:00": "clock",
        "9:00-5pm": "one side", "Mon 22:00": "cannot read", "": "empty", "Mon-Fri; 22:00-04:00": "another of hours",
        "01:00-02:00 03:00-04:00": "cannot read", "Mon-Fri 22:00-04:00 CET": "timezone: CET",
        "Mon-Fri 22:00-04:00, Sat": "one window or several",
    }.items(),
)  # fmt: skip
def test_windows_that_are_refused(text, hint):
    with pytest.raises(Invalid, match=hint):
        parse_windows(text)


@pytest.mark.parametrize(
    ("text", "end", "expected"),
    [
        ("2027-11-26", False, "2027-11-25T23:00"),
        ("2027-11-26", True, "2027-11-26T23:00"),
        *(
            (day, False, "2027-11-28T23:00")
            for day in ("29.11.2027", "29/11/2027", "11/29/2027", "29 Nov 2027", "November 29, 2027")
        ),
        ("1.2.2027 18:00", False, "2027-02-01T17:00"),
        ("2027/1/5 9:30", True, "2027-01-05T08:30"),
        ("2027-11-26t18:00:00z", False, "2027-11-26T18:00"),
        ("2027-11-26 18:00 UTC", False, "2027-11-26T18:00"),
        ("2027-11-26 18:00 -05:00", False, "2027-11-26T23:00"),
        ("20270102T150000Z", False, "2027-01-02T15:00"),
        ("2027-11-26 24:00", True, "2027-11-26T23:00"),
        ("2027-10-31 02:30", False, "2027-10-31T00:30"),
        ("2027-10-31 02:30", True, "2027-10-31T01:30"),
        ("2027-03-28 02:30", False, "2027-03-28T01:00"),
    ],
)
def test_instants(text, end, expected):
    assert parse_instant(text, ZoneInfo("Europe/Berlin"), end=end) == at(expected)


@pytest.mark.parametrize(
    "text",
    ["01/02/2027", "1-2-2027", "29 Foo 2027", "Nov Dec 2027", "2027-02-30", "tomorrow", "1798761600", "0027-01-01"],
)
def test_instants_that_are_refused(text):
    with pytest.raises(Invalid, match="2027-11-26"):
        parse_instant(text)


def test_zones_as_typed():
    typed = ("europe/berlin", "America/New York", "utc", "Etc/GMT-1", "etc/gmt+1")
    assert [str(parse_zone(t)) for t in typed] == ["Europe/Berlin", "America/New_York", "UTC", "Etc/GMT-1", "Etc/GMT+1"]
    for wrong in ("Berlin", "Europe/Berln"):
        with pytest.raises(Invalid, match="Europe/Berlin\\?"):
            parse_zone(wrong)
    with pytest.raises(Invalid):
        parse_zone("../../etc/passwd")


def test_zones_work_without_the_systems_files():
    zoneinfo.reset_tzpath([])
    ZoneInfo.clear_cache()
    try:
        assert parse_instant("2027-07-01 12:00", parse_zone("Asia/Kathmandu")) == at("2027-07-01T06:15")
    finally:
        zoneinfo.reset_tzpath()


def test_text_cannot_forge_a_line_or_drive_a_terminal():
    assert printable("a\nb\x1b[2J\u202ec \u00fc") == "a\\nb\\x1b[2J\\u202ec \u00fc"
