"""What triggers, gates and methods are given, and what they give back."""

from typing import Any, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from ticker.core.objects.budgets import Budgets
from ticker.core.objects.record import Outcome, Record
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import Policy
from ticker.core.policy.settings import Limits
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_instant, round_up
from ticker.core.values.reasons import Notice, Topic


class Surroundings(Struct, frozen=True):
    """What a decision depends on beyond the workload and its policy."""

    limits: Limits = Limits()
    budgets: Budgets = field(default_factory=Budgets)
    alert: str = ""
    """Why the alert query holds restarts, if it does."""
    halted: frozenset[str] = frozenset()
    """Namespaces with too many standing failures."""
    all_halted: bool = False
    forbidden: frozenset[tuple[str, str]] = frozenset()
    """Where ticker may not list, by namespace and kind."""
    stepped: float = 0.0
    """When the wall clock last jumped."""

    def deadline(self, restarted: float) -> float:
        """When a restart fails. Time that the clock jumped over does not count, or a jump would free every slot."""
        return max(restarted, self.stepped) + self.limits.rollout_timeout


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

    @property
    def noted(self) -> float:
        """The present, as the record keeps it."""
        return round_up(self.now)

    def changed(self, **fields: Any) -> Change:
        return Change(replace(self.record, **fields))

    def told(self, topic: Topic, message: str, ending: Outcome | None = None, **fields: Any) -> Change:
        """A change with a notice. `ending` is the outcome, if it ends a restart of ticker's."""
        return Change(replace(self.record, **fields), (Notice(topic, message, self.workload.subject, outcome=ending),))


class Why(NamedTuple):
    """A gate's answer, where there is more to it than the message."""

    message: str
    until: float = NEVER
    """When time alone ends the hold."""
    inputs: tuple[str, ...] = ()
    """The objects whose change could end it, as keys for the engine's dependencies."""


def until_text(instant: float) -> str:
    return "" if instant == NEVER else f" until {format_instant(instant)}"
