"""Holds what `ticker history` lists against the restarts in the audit log."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

from soak.check.life import Life
from soak.check.log import Json, instant
from soak.check.restart import Restart
from soak.check.scene import Scene
from soak.check.settings import rollout_timeout
from soak.check.tolerances import ROUNDING, UNSAVED

_Line = tuple[str, str, float]
"""A workload's label, whether it was restarted or passed over, and the second."""


def judge(rows: list[Json], time: float, scene: Scene) -> None:
    """`time` is when the replicas were told to stop."""
    listed: dict[_Line, list[Json]] = defaultdict(list)
    for row in (row for row in rows if row["kind"] != "EmergencyStop"):
        what = "passed over" if row["outcome"] in ("missed", "skipped") else "restarted"
        listed[f"{row['kind'].lower()}s/{row['namespace']}/{row['name']}", what, instant(row["time"])].append(row)
    for life in scene.lives.values():
        for restart in life.restarts:
            found = listed[life.label, "restarted", math.floor(restart.started)]
            for detail in _faults(life, restart, found.pop(0) if found else None, time, scene):
                scene.verdict.breach("history", restart.started, life.label, detail)
    for (label, what, second), found in listed.items():
        if found and (detail := _why_not_listed(label, what, second, len(found), scene)):
            scene.verdict.breach("history", second, label, detail)
    stops = Counter(row["kind"] for row in rows)["EmergencyStop"]
    if stops > scene.surroundings.stops:
        scene.verdict.breach("history", time, "ticker", f"{stops} emergency stops, of {scene.surroundings.stops}")


def _faults(life: Life, restart: Restart, row: Json | None, time: float, scene: Scene) -> Iterator[str]:
    if row is None:
        if _may_be_lost(restart, restart.started, time, scene):
            scene.verdict.checked["history: lost with a leader"] += 1
        else:
            yield "the restart is not listed"
        return
    scene.verdict.checked["history: restarts listed"] += 1
    if restart.causes and row["trigger"] not in restart.causes:
        yield f"listed as by {row['trigger']}, and due by {' or '.join(sorted(restart.causes))}"
    if row["method"] != ("evict" if restart.evicts else "rollout"):
        yield f"listed with the method {row['method']}"
    if row["outcome"] not in (outcomes := _outcomes(life, restart, time, scene)):
        yield f"listed as {row['outcome']}, and not {' or '.join(sorted(outcomes))}"


def _outcomes(life: Life, restart: Restart, time: float, scene: Scene) -> set[str]:
    """The recorded one. Another is possible only where ticker may have come to an end that it could not write."""
    surroundings = scene.surroundings
    until = min(restart.ended, time + UNSAVED)
    disturbed = restart.disturbed <= until or life.retuned > restart.horizon > life.retuned - UNSAVED
    upset = surroundings.upset(restart.started - ROUNDING, until + UNSAVED) or time <= until + UNSAVED
    timed_out = until - restart.started >= rollout_timeout([surroundings.config]) - ROUNDING
    may_have_failed = restart.past_deadline or timed_out or _may_have_failed_late(life, restart, scene)
    if restart.outcome and not disturbed and not upset:
        # A failure stays one in the history, though the pods may recover before it is in the record.
        return {restart.outcome, "failed"} if may_have_failed else {restart.outcome}
    lost = _may_be_lost(restart, min(until, restart.forgotten), time, scene)
    possible = {
        "completed": restart.finished or restart.evicts or surroundings.blind(restart.started, until),
        "failed": may_have_failed,
        "superseded": disturbed or lost,
        "rolling": lost,
    }
    return {outcome for outcome in possible if possible[outcome]} | ({restart.outcome} - {""})


def _may_have_failed_late(life: Life, restart: Restart, scene: Scene) -> bool:
    """A pod of the workload crashed or stopped being ready, before ticker can have finished watching the restart."""
    until = restart.ended + life.policy.stable + UNSAVED
    for start, end in sorted(scene.surroundings.upsets):  # A new leader makes the look that the old one owed.
        until = max(until, end + UNSAVED) if start <= until else until
    pods = [pod for pod in scene.pods.ever_of(life) if pod.ending > restart.started and pod.born < until]
    return any(pod.was_down(max(pod.up, restart.started), min(pod.ending, until)) for pod in pods if pod.starts)


def _may_be_lost(restart: Restart, news: float, stopped: float, scene: Scene) -> bool:
    """A leader ended around the time of the `news`, and its successor came too late for the record, or never."""
    safe, upset = news + UNSAVED, False
    for start, end in sorted(scene.surroundings.upsets):
        if start <= safe and news - UNSAVED <= end:  # The successor too can end before it has written.
            safe, upset = max(safe, end + UNSAVED), True
    return stopped <= news + UNSAVED or (upset and restart.forgotten <= safe)


def _why_not_listed(label: str, what: str, second: float, count: int, scene: Scene) -> str | None:
    if what == "restarted":
        return "a restart is listed that did not happen, or is listed twice"
    scene.verdict.checked["history: cron times passed over"] += 1
    lives = [life for life in scene.lives.values() if life.label == label and life.had_cron]
    if not lives or count > 1:
        return "a cron time is listed as passed over twice, or without a cron"
    for life in lives:
        on_time = (each for each in life.restarts if second <= each.started < second + life.policy.deadline - ROUNDING)
        if any(each.causes == {"cron"} for each in on_time):
            return "a cron time that was served is listed as passed over"
    return None
