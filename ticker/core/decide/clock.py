"""Every way in which a workload's Clock moves."""

import math

from msgspec.structs import replace

from ticker.core.objects.record import Clock
from ticker.core.values.durations import DAY

FORGOTTEN = Clock()


def started(clock: Clock, now: float) -> Clock:
    return replace(clock, started_at=now)


def stopped(clock: Clock) -> Clock:
    return replace(clock, started_at=0.0, jitter=0)


def reset(clock: Clock, now: float, jitter: int = 0) -> Clock:
    """The schedule counts from `now`, if one applies."""
    return replace(clock, started_at=now if clock.started_at else 0.0, jitter=jitter)


def not_before(clock: Clock, instant: float) -> Clock:
    """Someone else's rollout has served the schedule up to `instant`."""
    return reset(clock, max(clock.started_at, instant))


def with_cron(clock: Clock, mark: str, now: float) -> Clock:
    return replace(clock, cron=mark, cron_since=now if mark else 0.0, missed_until=0.0)


def after_step_back(clock: Clock, now: float) -> Clock:
    """For a clock that is dated in the future. It starts again, but no cron time is served twice."""
    served = max(clock.missed_until, clock.started_at) if clock.cron else 0.0
    return Clock(
        cron=clock.cron,
        cron_since=min(clock.cron_since, now),
        missed_until=served if served <= now + DAY else 0.0,
        waits_for_wave=clock.waits_for_wave,
        waited_at=min(clock.waited_at, now),
    )


def missed(clock: Clock, until: float) -> Clock:
    return replace(not_waiting(clock), missed_until=_whole(until))


def passed_over(clock: Clock, until: float) -> Clock:
    """Cron times up to `until` were never owed."""
    return replace(not_waiting(clock), cron_since=_whole(until))


def looking_from(clock: Clock, missed_until: float) -> Clock:
    """For working out the first cron time after `missed_until`."""
    return replace(clock, missed_until=missed_until)


def waiting(clock: Clock, now: float, *, waits: bool) -> Clock:
    return replace(clock, waits_for_wave=waits, waited_at=now)


def not_waiting(clock: Clock) -> Clock:
    return replace(clock, waits_for_wave=False, waited_at=0.0) if clock.waited_at or clock.waits_for_wave else clock


def _whole(instant: float) -> float:
    """Round down to a second. The margin is for floating point, which can fall just short of a cron time."""
    return float(math.floor(instant + 0.001))
