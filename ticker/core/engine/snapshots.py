"""What the engine shows of itself. These are copies, and safe to read from another thread."""

from msgspec import Struct

from ticker.core.decide.case import Surroundings
from ticker.core.decide.slots import Slots
from ticker.core.objects.record import Record
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import Policy
from ticker.core.policy.settings import Settings
from ticker.core.values.durations import NEVER
from ticker.core.values.reasons import Reason


class Pulse(Struct, frozen=True, gc=False):
    """What can be told at no cost, however many workloads there are."""

    settings: Settings
    around: Surroundings
    in_flight: int
    adopting: bool
    """The engine has begun to lead, and has not yet counted what is in flight."""
    decided: bool
    """Every workload has been decided under the settings in force."""
    caught_up: bool
    """`decided` is true, and this replica is the leader."""
    idle: bool
    """Nothing waits for a decision, a worker or a slot."""
    changes: int
    """A counter that rises whenever a snapshot might differ."""
    stop: int
    """The version of the emergency stop, once no restart that was decided before it can still land. Else zero."""
    shared: bool
    """More than one namespace has workloads."""


class Tracked(Struct, frozen=True, gc=False):
    """A workload as it was last decided."""

    workload: Workload
    policy: Policy
    record: Record | None
    reason: Reason | None = None
    due: float = NEVER
    overdue: bool = False
    """The workload has been reported as overdue."""
    failures: int = 0
    """How many writes in a row did not succeed, or else how many reads."""
    retrying: bool = False
    """The workload waits for its next try."""


class Snapshot(Struct, frozen=True):
    """Every workload of one controller."""

    tracked: list[Tracked]
    around: Surroundings
    slots: Slots
