"""What triggers, gates and methods are given, and what they give back."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from ticker.core.decide.changes.canaries import Canaries
from ticker.core.decide.wave_board import WaveBoard
from ticker.core.objects.budgets import Budgets
from ticker.core.objects.contents import Contents
from ticker.core.objects.history import account_of, passed_over
from ticker.core.objects.pods import PodState
from ticker.core.objects.quotas import ANY_POD, Cost, Quotas
from ticker.core.objects.record import Outcome, Record
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import EVICT, ROLLOUT, Policy
from ticker.core.policy.settings import Limits
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_instant, round_up
from ticker.core.values.reasons import Happening, Notice, Topic

Shares = dict[str, dict[str, tuple[Workload, int]]]
"""By namespace and uid: a workload, and how many pods its restart takes from its budgets."""


class Question(Enum):
    """What a look at a workload's pods is to find out. Pods are never watched or cached."""

    ROOM = auto()
    """Before a restart: what a new pod costs, whether anything is in its way, how many are down, and how old."""
    OLD_PODS = auto()
    CAUSE = auto()
    EVICTION = auto()
    """Before and during an eviction: how each pod stands, and whether evicting one would release a change."""


class Sighting(Struct, frozen=True, gc=False):
    """The answer to a Question, which holds for one generation of the workload."""

    question: Question
    generation: int
    at: float
    text: str = ""
    """What is in the way of a new pod, or why the restart failed."""
    cost: Cost = ANY_POD
    down: int = 0
    until: float = 0.0
    """When its old pods must have stopped."""
    pods: tuple[PodState, ...] | None = None
    """None once an eviction has been tried, since they are then out of date."""
    budget: bool = False
    """The `text` is a budget's refusal."""
    since: float = 0.0
    """When this process first asked the question."""
    first_born: int = 0
    """The second in which its oldest pod was made, if that is known."""


class Surroundings(Struct, frozen=True):
    """What a decision depends on beyond the workload and its policy."""

    limits: Limits = Limits()
    budgets: Budgets = field(default_factory=Budgets)
    quotas: Quotas = field(default_factory=Quotas)
    sightings: dict[str, Sighting] = {}
    """By uid, for workloads that are due or restarting."""
    taking: Shares = {}
    """The restarts of ticker's that may still take pods down."""
    claims: Shares = {}
    """Those that wait for several of a budget's disruptions, in their order. Smaller ones would never leave enough."""
    alert: str = ""
    """Why the alert query holds restarts, if it does."""
    alerts: Mapping[str, str] = {}
    """The same for single namespaces."""
    halted: frozenset[str] = frozenset()
    """Namespaces with too many standing failures."""
    all_halted: bool = False
    failed: tuple[str, ...] = ()
    """The workloads whose failures stand, as namespace/name."""
    forbidden: frozenset[tuple[str, str]] = frozenset()
    """Where ticker may not list, by namespace and kind."""
    stepped: float = 0.0
    """When the wall clock last jumped."""
    contents: Contents | None = None
    """Only a controller has them. A copy goes by what the records say."""
    canaries: Canaries = field(default_factory=Canaries)
    waves: WaveBoard = field(default_factory=WaveBoard)

    def copy(self) -> "Surroundings":
        taking, claims = ({name: dict(found) for name, found in each.items()} for each in (self.taking, self.claims))
        copies = {"budgets": self.budgets.copy(), "quotas": self.quotas.copy(), "sightings": dict(self.sightings)}
        return replace(
            self,
            taking=taking,
            claims=claims,
            contents=None,
            canaries=self.canaries.copy(),
            waves=self.waves.copy(),
            **copies,
        )

    def deadline(self, record: Record) -> float:
        """When a restart fails. Time that the clock jumped over does not count, or a jump would free every slot."""
        return max(record.restarted, record.advanced, self.stepped) + self.limits.rollout_timeout


class Change(Struct, frozen=True, gc=False):
    """A record that has moved on, and what a person would want to hear of that."""

    record: Record
    notices: tuple[Notice, ...] = ()


class Case(Struct, frozen=True, gc=False):
    """One workload at one instant."""

    workload: Workload
    policy: Policy
    record: Record
    around: Surroundings
    now: float
    any_time: bool = False
    """The restart in question may start outside the windows."""
    cure: bool = False
    """It is for a change that came after a failure, and may mend that."""

    @property
    def noted(self) -> float:
        """The present, as the record keeps it."""
        return round_up(self.now)

    @property
    def method(self) -> str:
        """That of the restart that is under way, else that of the next."""
        if self.record.outcome is not Outcome.ROLLING:
            return self.policy.method
        return EVICT if self.record.method == EVICT else ROLLOUT

    @property
    def redeployed(self) -> bool:
        """The workload's template is no longer the one that the record refers to."""
        workload, record = self.workload, self.record
        # An undo or a replace rewinds the revision annotation for a moment, so it counts only once it is observed.
        return workload.stamp != record.stamp or (workload.pods.observed and workload.revision != record.revision)

    def pod_cost(self, question: Question) -> Cost:
        """What a new pod takes from a quota, as far as that look has shown."""
        return seen.cost if (seen := self.sighting(question)) else ANY_POD

    def sighting(self, question: Question) -> Sighting | None:
        seen = self.around.sightings.get(self.workload.uid)
        return seen if seen and seen.question is question and seen.generation == self.workload.generation else None

    def changed(self, **fields: Any) -> Change:
        return Change(replace(self.record, **fields))

    def told(self, topic: Topic, message: str, ending: Outcome | None = None, **fields: Any) -> Change:
        """A change with a notice. `ending` is the outcome, if it ends a restart of ticker's."""
        record = replace(self.record, **fields)
        account = account_of(self.workload, replace(record, outcome=ending)) if ending else None
        return Change(record, (Notice(topic, message, self.workload.subject, outcome=ending, account=account),))

    def left_out(self, due: float, trigger: str, why: str, *, on_purpose: bool = True) -> Change:
        """The record is already past a scheduled restart that does not take place."""
        topic, what = (Happening.SKIPPED, "skipped") if on_purpose else (Happening.MISSED, "missed")
        account = passed_over(self.workload, due, trigger, self.policy.method, on_purpose=on_purpose, why=why)
        message = f"The restart due at {format_instant(due)} is {what}: {why}."
        return Change(self.record, (Notice(topic, message, self.workload.subject, account=account),))


class Why(NamedTuple):
    """A gate's answer, where there is more to it than the message."""

    message: str
    until: float = NEVER
    """When time alone ends the hold."""
    discreet: str = ""
    """The message for those who may see only this namespace, if it tells of others."""


def until_text(instant: float) -> str:
    return "" if instant == NEVER else f" until {format_instant(instant)}"
