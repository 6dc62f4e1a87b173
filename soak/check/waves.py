"""Whether a restart waited for the lower waves of its namespace."""

from soak.check import holds, slots
from soak.check.life import Life
from soak.check.log import instant
from soak.check.scene import Scene, Start
from soak.check.settings import CRON_PERIOD
from soak.check.snapshot import REQUEST
from soak.check.tolerances import ROUNDING


def lower_than(life: Life, scene: Scene) -> list[Life]:
    wave = life.policy.wave or 0
    return [other for other in scene.neighbours(life) if other.policy.wave is not None and other.policy.wave < wave]


def judge(start: Start, scene: Scene) -> None:
    life, time = start.life, start.time
    lower = [
        other
        for other in lower_than(life, scene)
        if other.policy.valid and other.now.wanted and not other.now.suspended(start.stamp - ROUNDING)
    ]
    scene.verdict.checked["restarts after a lower wave"] += any(time - other.restarted < CRON_PERIOD for other in lower)
    for other in lower:
        if scene.is_steady(other, time) and (why := _why_first(other, start, scene)):
            scene.verdict.breach("wave", time, life.label, f"restarted while {other.label} {why}")


def _why_first(other: Life, start: Start, scene: Scene) -> str | None:
    record, time = other.now.record, start.time
    if slots.is_replacing(other, scene, time) or slots.is_draining(other, scene, time):
        return "was restarting"
    if other in holds.standing_failures(scene, time):
        return "had failed"
    # Whether it was due goes by its record, once that has taken in every rollout. A kill can lose its restart.
    deployed = max(other.rolled, other.settled) if other.rolled > other.restarted else other.rolled
    if other.rolling or other.patched < deployed or scene.surroundings.awaiting_census:
        return None
    asked = other.request is not None and other.request < start.stamp and other.requested > other.settled
    if asked and other.touched < other.patched and record.get("request") != other.now.annotation(REQUEST):
        return "had an open request"
    cron_time = start.stamp // CRON_PERIOD * CRON_PERIOD
    if other.policy.cron and "cron" in record and "clock" in record and scene.is_steady(other, cron_time):
        served = max(other.settled, *(instant(record[key]) for key in ("clock", "since", "missed") if key in record))
        if served + ROUNDING < cron_time and time < cron_time + other.policy.deadline:
            return "was due for the same cron time"
    return None
