"""Looks at a workload's pods: what a decision asks, and what comes back. Pods are never watched or cached."""

import functools
import operator
from enum import Enum, Flag, auto
from typing import NamedTuple

from msgspec import Struct

from ticker.core.objects.pods import PodState
from ticker.core.objects.quotas import ANY_POD, Cost
from ticker.core.objects.workload import Pods
from ticker.core.values.durations import NEVER


class Question(Flag):
    """What a look is to find out. One look can answer several."""

    OLD_PODS = auto()
    """When the pods of older revisions will be gone. Their metadata is enough for this one."""
    PODS = auto()
    """How each pod stands, and how old it is."""
    ROOM = auto()
    """Whether anything is in the way of a new pod."""
    CAUSE = auto()
    """Why a restart has failed."""
    EVICTION = auto()
    """Which pods are truly the workload's own, and whether evicting one would release a change to the template."""


def in_one(questions: list[Question]) -> Question | None:
    return functools.reduce(operator.or_, questions) if questions else None


class Again(Enum):
    """When a look is repeated, besides whenever the workload's counts of pods move."""

    NO = auto()
    EACH_POLL = auto()
    AT_ONCE = auto()
    """A slot waits for the answer."""


class Ask(NamedTuple):
    """One need for a look."""

    question: Question
    after: float = 0.0
    """A look from before this instant is no answer."""
    again: Again = Again.NO
    again_at: float = NEVER


class Sighting(Struct, frozen=True, gc=False):
    """What a look found. It holds for one generation of the workload."""

    question: Question
    generation: int
    at: float
    counts: Pods | None = None
    """The workload's own counts at that time."""
    pods: tuple[PodState, ...] | None = None
    """None once an eviction has been tried, since the pods that were seen are then out of date."""
    first_born: int = 0
    """The second in which its oldest pod was made, if that is known."""
    old_pods_end: float = 0.0
    """When its old pods must have stopped: zero if there is none, and NEVER if one is not stopping yet."""
    down: int = 0
    """For a DaemonSet with pods that its counts leave out: how many are not up."""
    cost: Cost = ANY_POD
    no_room: str = ""
    cause: str = ""
    obstacle: str = ""
    """Why no pod can be evicted."""
    by_budget: bool = False
    """The obstacle is a budget's refusal."""
    since: float = 0.0
    """When this process first asked about an eviction."""

    @property
    def staying(self) -> list[PodState]:
        return [pod for pod in self.pods or () if not pod.ends]
