"""What each Flipper's status should say. Each shard owns one entry; the rest is derived from all the entries."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import msgspec
from msgspec import Struct

from ticker.core.engine.snapshots import Snapshot, Tracked
from ticker.core.policy.settings import Flipper
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_instant
from ticker.core.values.text import count
from ticker.core.views.status import instant_or_none, row_of

UNSHARDED = "_default"


class ShardStatus(Struct, rename="camel"):
    """What one shard says of a Flipper."""

    observed_generation: int = 0
    workloads: int = 0
    shadowed: int = 0
    locked: int = 0
    next_restart: str | None = None
    problem: str = ""
    lease: str | None = None
    """The name of the shard's Lease, if that is not the usual one."""


class Condition(Struct, rename="camel"):
    """The Ready condition."""

    type: str
    status: str
    reason: str
    message: str
    observed_generation: int
    last_transition_time: str


class Status(Struct, rename="camel"):
    """A Flipper's status."""

    observed_generation: int = 0
    conditions: list[Condition] = []
    workloads: int = 0
    shadowed: int = 0
    locked: int = 0
    next_restart: str | None = None
    shards: dict[str, ShardStatus] = {}


def read_status(raw: object) -> Status:
    try:
        return msgspec.convert(raw, Status)
    except msgspec.ValidationError:
        return Status()


def without(status: Status, shards: Collection[str]) -> Status:
    return msgspec.structs.replace(status, shards={k: v for k, v in status.shards.items() if k not in shards})


def tally(snapshot: Snapshot, now: float) -> Mapping[str, ShardStatus]:
    """By Flipper key. A Flipper that matches nothing gets an empty entry."""
    tallies: defaultdict[str, ShardStatus] = defaultdict(ShardStatus)
    governed: defaultdict[str, list[Tracked]] = defaultdict(list)
    for tracked in snapshot.tracked:
        for key in tracked.policy.governors:
            governed[key].append(tracked)
        for key in tracked.policy.shadowed:
            tallies[key].shadowed += 1
        for key in tracked.policy.locked_out:
            tallies[key].locked += 1
    for key, members in governed.items():
        soonest = NEVER
        for tracked in sorted(members, key=lambda tracked: tracked.due):
            if tracked.due >= soonest:
                break
            start = row_of(snapshot, tracked, now).next_restart
            # A restart that could start now counts from when it fell due, so that the status stays the same.
            soonest = min(soonest, start if start > now else tracked.due)
        tallies[key].workloads, tallies[key].next_restart = len(members), instant_or_none(soonest)
    return tallies


def wanted(flipper: Flipper, generation: int, old: Status, shard: str, own: ShardStatus, now: float) -> Status:
    own = msgspec.structs.replace(own, observed_generation=generation, problem=flipper.problem)
    shards = {**old.shards, shard or UNSHARDED: own}
    current = [entry for _, entry in sorted(shards.items()) if entry.observed_generation == generation]
    workloads, locked = sum(entry.workloads for entry in current), sum(entry.locked for entry in current)
    problem = next((entry.problem for entry in current if entry.problem), "")
    if problem:
        ready = ("False", "InvalidSetting", f"It holds the workloads that it matches until this is fixed: {problem}")
    elif flipper.overreach:
        ready = ("False", "OutsideNamespace", flipper.overreach)
    elif locked and not workloads and flipper.layer.values.get("suspend"):
        ready = (
            "True",
            "Applied",
            f"It suspends {count(locked, 'workload')} under a locked rule. Nothing else of it applies.",
        )
    elif locked and not workloads:
        ready = ("False", "Locked", f"It matches only {count(locked, 'workload')} under a locked rule.")
    elif not workloads:
        ready = ("True", "Applied", "It applies to no opted-in workload. optIn: true opts in what it matches.")
    else:
        kept_from = f" A locked rule keeps it from {locked} more." if locked else ""
        ready = ("True", "Applied", f"It applies to {count(workloads, 'workload')}.{kept_from}")
    since = next((c.last_transition_time for c in old.conditions if c.status == ready[0]), format_instant(now))
    return Status(
        generation,
        [Condition("Ready", *ready, generation, since)],
        workloads,
        sum(entry.shadowed for entry in current),
        locked,
        min((entry.next_restart for entry in current if entry.next_restart), default=None),
        shards,
    )
