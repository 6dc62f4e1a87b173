"""ticker's last restart of a workload, as a state machine.

The rules:
- A restart is in exactly one State, and only `transition` moves it. A pair that TRANSITIONS lacks is a bug.
- Only a RUNNING restart has a slot.
- What a restart knows while it is under way is its Progress, which is dropped when it ends.
- A repair is a restart too. It evicts only pods that are down, so it may take the place of one in any state.

The diagram in docs/architecture.md is drawn from TRANSITIONS.
"""

from enum import StrEnum
from typing import Annotated, Any

from msgspec import Meta, Struct, field
from msgspec.structs import replace

ROLLOUT, EVICT, REPAIR = "rollout", "evict", "repair"
REQUEST, CHANGE = "request", "change"
"""The names of the two triggers that other rules ask about."""

Count = Annotated[int, Meta(ge=0, le=2**53)]


class State(StrEnum):
    """Where a restart stands."""

    NONE = "none"
    RUNNING = "running"
    STOPPED = "stopped"
    """The restart waits between two evictions, with no slot."""
    COMPLETED = "completed"
    FAILING = "failing"
    """The restart has failed, and its pods have yet to be looked at for the cause."""
    FAILED = "failed"
    DISMISSED = "dismissed"
    """The restart failed, and a suspension took it out of the count of standing failures."""
    SUPERSEDED = "superseded"


class Event(StrEnum):
    """What can happen to a restart."""

    BEGIN = "begin"
    REPAIR = "repair"
    ADVANCE = "advance"
    STOP = "stop"
    RESUME = "resume"
    COMPLETE = "complete"
    FAIL = "fail"
    EXPLAIN = "explain"
    RELAPSE = "relapse"
    """The restart's pods did not last through `stableTime`."""
    DISMISS = "dismiss"
    RECOVER = "recover"
    SUPERSEDE = "supersede"


class Outcome(StrEnum):
    """The states as users see them."""

    ROLLING = "rolling"
    COMPLETED = "completed"
    FAILED = "failed"
    SUPERSEDED = "superseded"


_AT_REST = (State.NONE, State.COMPLETED, State.SUPERSEDED)
_UNDER_WAY = (State.RUNNING, State.STOPPED)
_FAILED = (State.FAILING, State.FAILED, State.DISMISSED)

TRANSITIONS: dict[Event, dict[State, State]] = {
    Event.BEGIN: dict.fromkeys(_AT_REST, State.RUNNING),
    Event.REPAIR: dict.fromkeys(State, State.RUNNING),
    Event.ADVANCE: {state: state for state in _UNDER_WAY},
    Event.STOP: {State.RUNNING: State.STOPPED},
    Event.RESUME: {State.STOPPED: State.RUNNING},
    Event.COMPLETE: dict.fromkeys(_UNDER_WAY, State.COMPLETED),
    Event.FAIL: {State.RUNNING: State.FAILING},
    Event.EXPLAIN: {State.FAILING: State.FAILED},
    Event.RELAPSE: {State.COMPLETED: State.FAILED},
    Event.DISMISS: {State.FAILED: State.DISMISSED},
    Event.RECOVER: dict.fromkeys((State.FAILED, State.DISMISSED), State.COMPLETED),
    Event.SUPERSEDE: dict.fromkeys((*_UNDER_WAY, *_FAILED), State.SUPERSEDED),
}

_OUTCOMES = {
    **dict.fromkeys(_UNDER_WAY, Outcome.ROLLING),
    **dict.fromkeys(_FAILED, Outcome.FAILED),
    State.COMPLETED: Outcome.COMPLETED,
    State.SUPERSEDED: Outcome.SUPERSEDED,
}


class Part(Struct, frozen=True, gc=False, omit_defaults=True):
    """A part of the record. A field's `name` is its key in the annotation."""


class Marks(Part, frozen=True):
    """How far a restart has come. Only a new high is an advance, or a new low in old pods."""

    updated: Count = 0
    renewed: Count = 0
    """The most pods that have been both updated and available."""
    fewest_old: Count = field(default=0, name="left")
    advanced_at: float = field(default=0.0, name="advanced")


class Progress(Part, frozen=True):
    """What a restart knows while it is under way."""

    generation: Count = 0
    """Of a rollout: the generation that ticker's patch made, whatever a webhook added to that patch."""
    cutoff: Count = 0
    """Of an eviction: pods made up to this second are old. The server's clock gives it, so no leader's can be off."""
    replicas: Count = 0
    """How many pods the restart began with. Pods that are added meanwhile cannot fail it."""
    any_time: bool = False
    """The restart was asked to skip the windows."""
    stopped_at: float = field(default=0.0, name="stopped")
    resumed_at: float = field(default=0.0, name="resumed")
    stalls: Count = 0
    """How many times in a row the restart has resumed, and stopped again with no advance."""


class Repair(Part, frozen=True):
    """What a repair knows. Unlike Progress it is kept afterwards, since another repair may follow."""

    cutoff: Count = field(default=0, name="repair")
    """Pods made up to this second lack the new data, or are from before the request."""
    takes_any: bool = field(default=False, name="any")
    """No pod was ready when the repair began, so it evicts the pods that are down, whoever made them."""
    fruitless: Count = field(default=0, name="repairs")
    """How many repairs in a row, with this one, have had no pod turn ready."""


class Restart(Part, frozen=True):
    """One restart."""

    state: State = State.NONE
    began: float = field(default=0.0, name="restarted")
    ended: float = 0.0
    trigger: str = ""
    method: str = ROLLOUT
    down_before: Count = field(default=0, name="down")
    """How many pods were down already when the restart began."""
    first_pod: Count = field(default=0, name="first")
    """For an eviction or a repair: pods made from this second on, by the server's clock, are ticker's doing."""
    cause: str = ""
    """Why the restart failed, or why its last eviction was refused."""
    failed_late: bool = field(default=False, name="late")
    may_be_stale: bool = field(default=False, name="stale")
    """The restart loads an immutable object that was made again, of which a kubelet may have kept the old data."""
    marks: Marks = Marks()
    progress: Progress = Progress()
    repair: Repair = Repair()

    @property
    def outcome(self) -> Outcome | None:
        return _OUTCOMES.get(self.state)

    @property
    def in_flight(self) -> bool:
        return self.state is State.RUNNING

    @property
    def stopped(self) -> bool:
        return self.state is State.STOPPED

    @property
    def under_way(self) -> bool:
        return self.state in _UNDER_WAY

    @property
    def failed(self) -> bool:
        return self.state in _FAILED

    @property
    def unfinished(self) -> bool:
        return self.state not in _AT_REST

    @property
    def last_advance(self) -> float:
        return max(self.began, self.marks.advanced_at)


def transition(restart: Restart, event: Event, now: float, **facts: Any) -> Restart:
    """`facts` are the fields that the event brings, such as the cause of a failure."""
    state, progress = TRANSITIONS[event][restart.state], restart.progress
    match event:
        case Event.BEGIN | Event.REPAIR:
            return Restart(state, now, **facts)
        case Event.ADVANCE:
            marks = replace(facts.pop("marks", restart.marks), advanced_at=now)
            return replace(restart, marks=marks, progress=replace(progress, stalls=0), **facts)
        case Event.STOP:
            stalls = progress.stalls + 1 if progress.resumed_at > restart.marks.advanced_at else 0
            return replace(restart, state=state, progress=replace(progress, stopped_at=now, stalls=stalls), **facts)
        case Event.RESUME:
            progress = replace(progress, stopped_at=0.0, resumed_at=now, **facts)
            return replace(restart, state=state, progress=progress, cause="")
        case Event.EXPLAIN | Event.DISMISS:
            return replace(restart, state=state, **facts)
    # Every other event ends the restart. A failed restart that is superseded keeps the time of its failure.
    ended = restart.ended if event is Event.SUPERSEDE and restart.failed else now
    facts = {"cause": "", "failed_late": event is Event.RELAPSE, **facts}
    return replace(restart, state=state, ended=ended, marks=_BLANK.marks, progress=_BLANK.progress, **facts)


def with_marks(restart: Restart, marks: Marks) -> Restart:
    return replace(restart, marks=marks)


def timed_as(restart: Restart, own: Restart) -> Restart:
    """A restart that someone else has stored, with the instants from which this process counts its deadline."""
    resumed_at = own.progress.resumed_at if own.in_flight else restart.progress.resumed_at
    return replace(restart, marks=own.marks, progress=replace(restart.progress, resumed_at=resumed_at))


_BLANK = Restart()
