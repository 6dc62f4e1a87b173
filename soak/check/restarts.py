"""Judges each restart as it starts: was it due, was it free to, and did it fit?"""

import math
from collections import Counter

from soak.check import changes, due, holds, repairs, room, slots, trials, waves
from soak.check.life import Life
from soak.check.restart import restarted_at
from soak.check.scene import Scene, Start
from soak.check.settings import limit
from soak.check.snapshot import INJECTED, Snapshot
from soak.check.tolerances import ROUNDING


def judge(life: Life, new: Snapshot, time: float, scene: Scene) -> tuple[set[str], float | None]:
    """`life` is as it was just before. Returns the triggers that were due, and the time of the change that it tries."""
    verdict, surroundings = scene.verdict, scene.surroundings
    start = _start(life, new, time, math.floor(restarted_at(new)), scene)
    verdict.checked["restarts"] += 1
    verdict.checked[f"restarts of {life.now.resource}"] += 1
    verdict.checked["restarts by eviction"] += start.evicts
    verdict.checked["restarts under a broken config"] += surroundings.broken_since is not None
    verdict.checked["restarts under a Flipper"] += bool(surroundings.flipper(life.namespace))
    verdict.checked["restarts without a label"] += "ticker.io/enabled" not in life.now.metadata.get("labels", {})
    verdict.checked["restarts that a webhook added to"] += _injected(new) != _injected(life.now)
    verdict.checked["restarts with a pod down"] += life.now.down > 0
    if not -ROUNDING <= time - start.stamp <= ROUNDING + surroundings.grace:
        verdict.breach("true stamp", time, life.label, f"the stamp is {time - start.stamp:.1f} s old on arrival")
    if not start.repairs and not any(policy.evicts == start.evicts for policy in start.policies):
        verdict.breach("method", time, life.label, f"restarted {'without' if start.evicts else 'with'} a stamp")

    if "repair" in new.record and not start.repairs:
        verdict.breach("repair", time, life.label, "a repair began with no pod that it may evict")

    causes = due.causes(life, start.policies, time, start.stamp)
    # New data brings a repair also to a workload that does not follow the object.
    causes |= {"change"} if start.repairs and "request" not in causes else set()
    causes |= {"change"} if changes.is_due(life, scene, time) else set()
    verdict.checked.update(f"restarts due by {cause}" for cause in causes)
    if not causes:
        verdict.breach("due", time, life.label, due.explain(life, start.policies[0], time))
    if causes == {"interval"} and due.fell_due_while_out(life, start.policies, time, surroundings):
        verdict.breach("due", time, life.label, "restarted for opting in again")
    if causes == {"request"} and "repair" not in new.record:  # A repair leaves the request open for the ready pods.
        life.serve_request()
    if "request" not in causes:
        trials.judge(life, scene, time)
    if change := changes.surely_tried(start, causes, scene):
        changes.judge_rate(start, scene)
        life.tried.setdefault(change.received, time)
    if not start.repairs:
        waves.judge(start, scene)
    _judge_gates(start, scene)
    return causes, change and change.received


def judge_resumption(life: Life, new: Snapshot, time: float, stamp: float, scene: Scene) -> None:
    """One that stopped between two evictions goes on through the same gates and caps, but waits for no wave."""
    scene.verdict.checked["evictions that stopped and went on"] += 1
    causes = life.last and life.last.causes
    if causes and "request" not in causes and life.request is None:
        trials.judge(life, scene, time)
    if change := trials.newest_known(life, scene, time):
        life.tried.setdefault(change.received, time)
    _judge_gates(_start(life, new, time, stamp, scene), scene)


def _start(life: Life, new: Snapshot, time: float, stamp: float, scene: Scene) -> Start:
    configs, policies = scene.surroundings.configs(time), scene.surroundings.policies(life.now, time)
    evicts = new.stamp == life.now.stamp
    return Start(life, time, stamp, evicts, configs, policies, evicts and repairs.is_possible(life, scene, time))


def _injected(workload: Snapshot) -> str | None:
    return workload.spec["template"]["metadata"]["labels"].get(INJECTED)


def _judge_gates(start: Start, scene: Scene) -> None:
    life, time = start.life, start.time
    own = set.intersection(*(set(holds.on_workload(life, policy, time)) for policy in start.policies))
    held = [(hold, f"status {life.now.status}") for hold in sorted(own)]
    held += [(hold, "a freeze") for hold in holds.around(life.now, scene.surroundings, time, start.stamp)]
    for hold, detail in [*held, *room.obstacles(life, scene, time, evicts=start.evicts)]:
        if not (start.repairs and hold in holds.PASSED_BY_A_REPAIR):
            scene.verdict.breach(f"hold: {hold}", time, life.label, f"restarted despite {detail}")
    if not start.repairs:
        _judge_windows(start, scene)
        _judge_failures(start, scene)
        slots.judge_budget(start, scene)
    slots.judge_caps(start, scene)


def _judge_windows(start: Start, scene: Scene) -> None:
    life, policies, last_minute = start.life, start.policies, start.time // 60 * 60 - ROUNDING
    if holds.outside_windows(policies, start.time, start.stamp):
        scene.verdict.breach("hold: outside its windows", start.time, life.label, "every window was closed")
    elif not policies[0].is_open(last_minute) and due.causes(life, policies, last_minute, last_minute):
        scene.verdict.checked["restarts that waited for a window"] += 1


def _judge_failures(start: Start, scene: Scene) -> None:
    """A failure after a change halts only its own namespace."""
    life, failed = start.life, holds.standing_failures(scene, start.time)
    most = limit(start.configs, "maxFailedRollouts", 3)
    here = Counter(other.namespace for other in failed)[life.namespace]
    namespaces = {other.namespace for other in failed if not scene.contents.used_by(other)}
    scene.verdict.checked["restarts beside a standing failure"] += bool(failed)
    if max(here, len(namespaces)) >= most:
        detail = f"restarted at a limit of {most:g}, after {', '.join(other.label for other in failed)}"
        scene.verdict.breach("hold: too many failures", start.time, life.label, detail)
