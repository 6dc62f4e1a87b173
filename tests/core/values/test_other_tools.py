"""Windows, zones and crons as kured, kube-downscaler and CronJobs take them: read, or the right form named."""

import re
from datetime import datetime

import pytest

from tests.support.states import HOUR
from ticker.config.loading import load_config
from ticker.core.decide.triggers.cron import mark
from ticker.core.policy.annotations import read_own
from ticker.core.policy.keys import KEYS, Context, Policy
from ticker.core.values.cron import parse_cron
from ticker.core.values.durations import parse_or_never
from ticker.core.values.instants import parse_zone
from ticker.core.values.text import Invalid
from ticker.core.values.windows import parse_windows
from ticker.core.values.zone_names import zone_caution
from ticker.core.views.status import schedule_text


def refusal(parse, text):
    with pytest.raises(Invalid) as error:
        parse(text)
    return str(error.value)


@pytest.mark.parametrize(
    ("typed", "clean"),
    {
        "su,mo,tu,we,th,fr,sa 0:00-23:59:59": "always",
        "mon,tue,wed,thu,fri 9am-5pm": "Mon-Fri 09:00-17:00",
        "mo,we 5pm-12am": "Mon,Wed 17:00-24:00",
        "saturday 03:04pm-11:00pm": "Sat 15:04-23:00",
        "sa 22:00:00-23:59:59": "Sat 22:00-24:00",
        "Sat-Sat 00:00-24:00": "Sat",
        "Mon-Fri 07:30-20:30,Sat-Sun 10:00-12:00": "Mon-Fri 07:30-20:30; Sat,Sun 10:00-12:00",
        "mo,tu 1am-2am, sa,su 3am-4am": "Mon,Tue 01:00-02:00; Sat,Sun 03:00-04:00",
        "Mon thru Fri 22:00 till 04:00": "Mon-Fri 22:00-04:00",
    }.items(),
)
def test_windows_that_are_read(typed, clean):
    assert parse_windows(typed).spans == parse_windows(clean).spans


@pytest.mark.parametrize(
    ("typed", "hint"),
    {
        "Mon-Fri 07:00-19:00 US/Eastern": 'write "Mon-Fri 07:00-19:00" and set timezone: US/Eastern',
        "Mon-Fri 07:00-19:00 UTC,Sat-Sat 10:00-12:00 UTC": '"Mon-Fri 07:00-19:00,Sat-Sat 10:00-12:00" and set',
        "sa 1am-5am (America/Port-au-Prince)": 'write "sa 1am-5am" and set timezone: America/Port-au-Prince',
        "Mon 07:00-19:00 UTC; Tue 07:00-19:00 CET": "several zones",
        "Mon 07:00-19:00 GMT+2": "Etc/GMT-2",
        "Mon 07:00-19:00 -05:00": "Etc/GMT+5",
        "Mon 07:00-19:00 SAST": "set timezone (write the Area/City",
        "never": "suspend: true",
        "2027-04-05T08:00:00+00:00-2027-04-06T08:00:00+00:00": "freezes",
        "--reboot-days=mon --start-time=9am": "has flags",
        "0,6 02:00-05:00": "Sun,Sat",
        "1,2,3": "Mon,Tue,Wed",
        "Fri 18:00-Mon 06:00": "a window for each day",
        "sun:05:00-sun:06:00": "a window for each day",
        "02:00:30-03:00": "whole minutes",
        "Mon 01:00-02:00, 03:00-04:00": "days first in each",
        "Sat/Sun": "write days, hours or both",
        "monthly": "write days, hours or both",
        "Wendesday": "did you mean wednesday",
    }.items(),
)
def test_windows_whose_form_is_named(typed, hint):
    assert hint in refusal(parse_windows, typed)


@pytest.mark.parametrize("form", ["GMT{:+}", "UTC{:+}", "utc {:+}", "{:+03}:00", "{:+03}00", "GMT{:+03}:00"])
def test_the_zone_that_is_named_for_an_offset_has_that_offset(form):
    for hours in (*range(-12, 0), *range(1, 15)):
        (named,) = re.findall(r"Etc/GMT[+-]\d+", refusal(parse_zone, form.format(hours)))
        assert datetime(2027, 1, 1, tzinfo=parse_zone(named)).utcoffset().total_seconds() == hours * HOUR


@pytest.mark.parametrize(
    "text",
    [
        *("Asia/Mumbai", "Asia/Beijing", "Europe/Munich", "America/San_Francisco", "Europe/Cordoba", "Austria"),
        *("IST", "CST", "BST", "AEST", "Local", "GMT+5:30", "GMT 2", "Etc/GMT+02", "Etc/UTC+2", "GMT+15"),
    ],
)
def test_no_zone_is_named_for_only_looking_alike(text):
    assert not re.search("did you mean|Etc/", refusal(parse_zone, text))


@pytest.mark.parametrize(
    ("text", "meant"),
    {
        "PST": "America/Los_Angeles", "EDT": "America/New_York", "cest": "Europe/Berlin", "Z": "UTC",
        "Eurpoe/Lodnon": "Europe/London", "New York": "America/New_York", "Pacific": "US/Pacific",
    }.items(),
)  # fmt: skip
def test_the_zone_that_was_meant(text, meant):
    assert re.search(f"did you mean .*{meant}", refusal(parse_zone, text))


def test_zones_that_are_valid_and_mislead():
    assert "2h behind UTC" in zone_caution(parse_zone("Etc/GMT+2"))
    assert "America/New_York" in zone_caution(parse_zone("EST"))
    assert not any(zone_caution(parse_zone(name)) for name in ("UTC", "CET", "Etc/GMT+0", "Asia/Tokyo"))


@pytest.mark.parametrize(
    ("typed", "hint"),
    {
        "CRON_TZ=Asia/Tokyo 0 3 * * *": 'write "0 3 * * *" and set timezone: Asia/Tokyo',
        "TZ=GMT+2 @daily": "Etc/GMT-2",
        "0 3 * * * Europe/Paris": 'write "0 3 * * *" and set timezone: Europe/Paris',
        "@every 1h30m": 'interval: "1h30m"', "12h": 'interval: "12h"', "@every day": "set interval to a duration",
        "03:30": '"30 3 * * *"', "0 0 3 ? * 2": "weekdays by name", "0 22-4 * * *": "write 0-4,22,23",
        "0 3 * * sat-sun": "write 0,6", "0 3 * nov-feb *": "write 1,2,11,12", "H 3 * * *": "jitter",
        "0 3 * * 2#2": "second Tuesday", "0 3 L * *": "no L or W", "0 3 15W * *": "no L or W",
        "@biweekly": "use one of", "@minutely": "use one of", "@weekdays": "use one of", "@nightly": "use one of",
    }.items(),
)  # fmt: skip
def test_crons_whose_form_is_named(typed, hint):
    assert hint in refusal(parse_cron, typed)


@pytest.mark.parametrize(
    ("typed", "caution"),
    {
        "0 13 22-28 * 6": 'for the fourth Saturday, write cron "0 13 22-28 * *" with windows "Sat"',
        "0 3 1-7 * MON": "the first Monday",
        "0 3 1,15 * mon-wed": 'the days that are both, write cron "0 3 1,15 * *" with windows "Mon,Tue,Wed"',
        "0 3 */2 * 1": "either day field", "*/90 * * * *": "use interval", "0 */36 * * *": "use interval",
        "* 3 * * *": "every minute",
    }.items(),
)  # fmt: skip
def test_crons_that_are_valid_and_mislead(typed, caution):
    (found,) = parse_cron(typed).cautions()
    assert caution in found


@pytest.mark.parametrize("text", ["0 3 * * 6", "0 3 1 * ?", "0 3 */1 * 1", "@weekly", "0 */24 * * *", "* * * * *"])
def test_plain_crons_have_no_caution(text):
    assert parse_cron(text).cautions() == []


@pytest.mark.parametrize(("text", "hint"), {"0 3 * * *": "set cron", "nightly": "set cron", "0": "more than"}.items())
def test_durations_whose_form_is_named(text, hint):
    assert hint in refusal(parse_or_never, text)


@pytest.mark.parametrize(
    ("key", "meant"),
    {
        "schedule": "cron", "startTime": "windows", "reboot-days": "windows", "downtime": "windows",
        "restartInterval": "interval", "startingDeadlineSeconds": "startingDeadline, with a unit",
    }.items(),
)  # fmt: skip
def test_another_tools_key_leads_to_the_one_that_means_the_same(key, meant):
    assert re.search(f"(set|mean) {meant}", refusal(load_config, f"defaults: {{{key}: x}}".encode()))
    assert f" ticker.io/{meant}" in read_own(((f"ticker.io/{key}", "x"),), Context()).problems[0]


@pytest.mark.parametrize("text", ["0 */6 * * *", "0 3 * * Sun", "@daily", "0 3 ? JAN-jun 7"])
def test_a_cron_is_shown_as_written_and_recorded_by_its_meaning(text):
    cron = parse_cron(text)
    assert schedule_text(Policy(cron=cron, timezone=parse_zone("Asia/Tokyo")), zone=True) == f"cron {text} (Asia/Tokyo)"
    assert KEYS["cron"].as_written(cron) == text != KEYS["cron"].show(cron)
    assert mark(Policy(cron=cron)) == mark(Policy(cron=parse_cron(cron.text)))


def test_windows_are_shown_as_written():
    windows = parse_windows(["weekends", "Fri-Mon  10pm-4am"])
    assert str(windows) == "weekends; Fri-Mon 10pm-4am"
    assert KEYS["windows"].as_written(windows) == ["weekends", "Fri-Mon 10pm-4am"]
    assert KEYS["windows"].show(windows) == ["Sat,Sun", "Mon,Fri,Sat,Sun 22:00-04:00"]
