"""Cron and windows against a minute-by-minute reading of the wall clock, around each clock change of every zone."""

import importlib.resources
import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.support.states import DAY, HOUR, at
from ticker.core.values.cron import parse_cron
from ticker.core.values.instants import parse_zone
from ticker.core.values.windows import parse_windows

ZONES = [z for z in importlib.resources.files("tzdata").joinpath("zones").read_text().split() if z != "Factory"]
BERLIN = ZoneInfo("Europe/Berlin")
STEP = 900


def wall(instant, zone):
    return datetime.fromtimestamp(instant, zone).replace(tzinfo=None, fold=0)


def stretches():
    """For every zone, two days around each clock change of 2027, or around one ordinary day."""
    for name in ZONES:
        zone, days = parse_zone(name), [at("2027-01-01T00:00") + day * DAY for day in range(366)]
        offsets = [datetime.fromtimestamp(day, zone).utcoffset() for day in days]
        changes = [days[n] for n in range(365) if offsets[n] != offsets[n + 1]]
        for day in changes or [days[100]]:
            instants = [day + n * STEP for n in range(-48, 145)]
            yield zone, instants, [wall(instant, zone) for instant in instants]


@pytest.fixture(scope="module")
def every_zone():
    return list(stretches())


def test_cron_in_every_zone(every_zone):
    rng = random.Random(1)
    assert len({str(zone) for zone, _, _ in every_zone}) > 500
    for zone, instants, walls in every_zone:
        for hourly in (False, False, True):
            minutes = rng.sample([0, 15, 30, 45], rng.randint(1, 2))
            hours = list(range(24)) if hourly else rng.sample([0, 1, 2, 3, 4, 22, 23], rng.randint(1, 3))
            cron = parse_cron(f"{','.join(map(str, minutes))} {','.join(map(str, hours))} * * *")
            expected, latest = [], walls[0]
            for instant, shown in zip(instants[1:], walls[1:], strict=True):
                # A fixed time fires when the wall first reaches or passes it; an hourly one whenever it shows.
                newly = range(int((shown - latest).total_seconds()) // STEP)
                passed = [shown] if hourly else [shown - timedelta(seconds=n * STEP) for n in newly]
                latest = max(latest, shown)
                if any(time.minute in minutes and time.hour in hours for time in passed):
                    expected.append(instant)
            for start in rng.sample(instants[:-1], 6) + expected[:30]:
                following = next((slot for slot in expected if slot > start + 1), None)
                if following:
                    assert cron.next_after(start + 1, zone) == following, (zone, cron, wall(start, zone))


def test_windows_in_every_zone(every_zone):
    rng = random.Random(2)
    for zone, instants, walls in every_zone:
        opens, closes = rng.sample([0, 60, 90, 120, 150, 180, 240, 1320, 1410], 2)
        days = rng.sample(range(7), rng.randint(4, 7))
        names = ",".join(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"][day] for day in days)
        windows = parse_windows(f"{names} {opens // 60}:{opens % 60:02}-{closes // 60}:{closes % 60:02}")
        inside = []
        for instant, shown in zip(instants, walls, strict=True):
            opened = shown - timedelta(minutes=opens)
            if opened.weekday() in days and opened.hour * 60 + opened.minute < (closes - opens) % 1440:
                inside.append(instant)
        for start in instants[::3]:
            if following := next((instant for instant in inside if instant >= start), None):
                assert windows.next_open(start, zone) == following, (zone, windows, wall(start, zone))
        drawn = windows.between(instants[0], instants[-1] + STEP, zone)
        assert [i for i in instants if any(low <= i < high for low, high in drawn)] == inside


@pytest.mark.parametrize(
    ("day", "slot", "following"),
    [("2027-03-27", "2027-03-28T01:00", "2027-03-29T00:30"), ("2027-10-30", "2027-10-31T00:30", "2027-11-01T01:30")],
)
def test_half_past_two_in_berlin_fires_once(day, slot, following):
    cron = parse_cron("30 2 * * *")
    assert cron.next_after(at(f"{day}T12:00"), BERLIN) == at(slot)
    for later in (0, 1, 1800, 2700, HOUR, 2 * HOUR):
        assert cron.next_after(at(slot) + later, BERLIN) == at(following)


@pytest.mark.parametrize(
    ("now", "opens"),
    [
        ("01-09T03:00", "01-09T03:00"),
        ("01-09T04:00", "01-15T22:00"),
        ("01-09T05:00", "01-15T22:00"),
        ("01-08T03:00", "01-08T22:00"),
    ],
)
def test_an_overnight_window_belongs_to_the_day_that_it_opens(now, opens):
    assert parse_windows("Fri 22:00-04:00").next_open(at(f"2027-{now}"), parse_zone("UTC")) == at(f"2027-{opens}")


def test_jitter_delays_a_real_opening_only_and_never_past_the_middle():
    utc, weekend = parse_zone("UTC"), parse_windows(["Sat,Sun", "Mon 00:00-06:00"])
    assert weekend.next_open(at("2027-01-08T12:00"), utc, HOUR, 0.5) == at("2027-01-09T00:30")
    for midnight in ("2027-01-10T00:00", "2027-01-11T00:00"):
        assert weekend.next_open(at(midnight), utc, HOUR, 0.5) == at(midnight)
    assert parse_windows("03:00-04:00").next_open(at("2027-01-08T00:00"), utc, DAY, 0.999) < at("2027-01-08T03:30")
