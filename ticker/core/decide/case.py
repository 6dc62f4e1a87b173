"""What triggers, gates and methods are given, and what they give back."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from ticker.core.decide.changes.board import Board
from ticker.core.decide.changes.objects import Objects, objects_of
from ticker.core.decide.sightings import Question, Sighting
from ticker.core.decide.wave_board import WaveBoard
from ticker.core.objects.budgets import Budgets
from ticker.core.objects.contents import Contents
from ticker.core.objects.history import passed_over
from ticker.core.objects.quotas import ANY_POD, Cost, Quotas
from ticker.core.objects.record import NO_RECORD, Record
from ticker.core.objects.restart import REPAIR, Restart
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import Policy
from ticker.core.policy.settings import Limits
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_instant, round_up
from ticker.core.values.reasons import Happening, Notice, Topic

Shares = dict[str, dict[str, tuple[Workload, int]]]
"""By namespace and uid: a workload, and how many pods its restart takes from its budgets."""


class Surroundings(Struct, frozen=True):
    """What a decision depends on beyond the workload and its policy."""

    limits: Limits = Limits()
    budgets: Budgets = field(default_factory=Budgets)
    quotas: Quotas = field(default_factory=Quotas)
    sightings: dict[str, Sighting] = {}
    """By uid, for the workloads whose decisions ask for one."""
    taking: Shares = {}
    """The restarts of ticker's that may still take pods down."""
    claims: Shares = {}
    """The restarts that wait for several of a budget's disruptions, in order. Smaller restarts would starve them."""
    alert: str = ""
    """Why the alert query holds restarts, if it does."""
    alerts: Mapping[str, str] = {}
    """By namespace: why the alert query holds restarts there."""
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
    """What is known of ConfigMaps and Secrets. None outside the controller, where the records alone count."""
    values: Board = field(default_factory=Board)
    waves: WaveBoard = field(default_factory=WaveBoard)

    def copy(self) -> "Surroundings":
        taking, claims = ({name: dict(found) for name, found in each.items()} for each in (self.taking, self.claims))
        return replace(
            self,
            budgets=self.budgets.copy(),
            quotas=self.quotas.copy(),
            sightings=dict(self.sightings),
            taking=taking,
            claims=claims,
            contents=None,
            values=self.values.copy(),
            waves=self.waves.copy(),
        )

    def deadline(self, restart: Restart) -> float:
        """When a restart fails. Time that the clock jumped over does not count, so that a jump frees no slot."""
        return max(restart.last_advance, restart.progress.resumed_at, self.stepped) + self.limits.rollout_timeout


class RecordUpdate(Struct, frozen=True, gc=False):
    """A record that has moved on, and what a person would want to hear of that."""

    record: Record
    notices: tuple[Notice, ...] = ()


class Attempt(Struct, frozen=True, gc=False):
    """The restart that the gates are asked about."""

    trigger: str = ""
    """The name of the trigger that makes the restart due. Empty if none does."""
    any_time: bool = False
    """The restart may start outside the windows."""
    repairs: bool = False


class Case(Struct, frozen=True, gc=False):
    """One workload at one instant."""

    workload: Workload
    policy: Policy
    record: Record
    around: Surroundings
    now: float
    objects: Objects
    found_stable: float = NEVER
    """Restarts that ended up to this instant need no look after `stableTime`. Only a leader has any that do."""
    attempt: Attempt = Attempt()

    @property
    def noted(self) -> float:
        """The present, as the record keeps it."""
        return round_up(self.now)

    @property
    def restart(self) -> Restart:
        return self.record.restart

    @property
    def method(self) -> str:
        """The method of the restart that is under way, or of the one that the gates are asked about."""
        if self.attempt.repairs:
            return REPAIR
        restart = self.record.restart
        return restart.method if restart.under_way and restart.method != REPAIR else self.policy.method

    @property
    def redeployed(self) -> bool:
        """The workload's template is no longer the one that the record refers to."""
        workload, last = self.workload, self.record.rollout
        # An undo or a replace rewinds the revision annotation for a moment, so it counts only once it is observed.
        return workload.stamp != last.stamp or (workload.pods.observed and workload.revision != last.revision)

    @property
    def pod_cost(self) -> Cost:
        """What a new pod takes from a quota, as far as a look has shown."""
        return seen.cost if (seen := self.sighting(Question.PODS)) else ANY_POD

    def sighting(self, question: Question) -> Sighting | None:
        seen = self.around.sightings.get(self.workload.uid)
        return seen if seen and question in seen.question and seen.generation == self.workload.generation else None

    def with_parts(self, **parts: Any) -> "Case":
        """The same case with those parts of its record replaced."""
        return replace(self, record=replace(self.record, **parts))

    def updated(self, *notices: Notice, **parts: Any) -> RecordUpdate:
        return RecordUpdate(replace(self.record, **parts), notices)

    def notice(self, topic: Topic, message: str) -> Notice:
        return Notice(topic, message, self.workload.subject)

    def left_out(self, due: float, trigger: str, why: str, *, on_purpose: bool = True) -> RecordUpdate:
        """The notice of a scheduled restart that is skipped or missed. The record must be past that restart already."""
        topic, what = (Happening.SKIPPED, "skipped") if on_purpose else (Happening.MISSED, "missed")
        account = passed_over(self.workload, due, trigger, self.policy.method, on_purpose=on_purpose, why=why)
        message = f"The restart due at {format_instant(due)} is {what}: {why}."
        return RecordUpdate(self.record, (Notice(topic, message, self.workload.subject, account=account),))


def case_of(
    workload: Workload,
    policy: Policy,
    record: Record | None,
    around: Surroundings,
    now: float,
    found_stable: float = NEVER,
) -> Case:
    record = record or NO_RECORD
    return Case(
        workload, policy, record, around, now, objects_of(workload, policy, record, around.contents), found_stable
    )


class Why(NamedTuple):
    """A gate's answer, where there is more to it than the message."""

    message: str
    until: float = NEVER
    """When time alone ends the hold."""
    discreet: str = ""
    """The message for those who may see only this namespace, if `message` tells of other namespaces."""


def until_text(instant: float) -> str:
    return "" if instant == NEVER else f" until {format_instant(instant)}"
