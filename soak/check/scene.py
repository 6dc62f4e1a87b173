"""What the rules are given: all that the replay knows so far, and the restart in question."""

from dataclasses import dataclass, field

from soak.check.contents import Contents
from soak.check.life import Life
from soak.check.log import Json
from soak.check.pods import Pods
from soak.check.settings import Policy
from soak.check.surroundings import Surroundings
from soak.check.verdict import Verdict


@dataclass(frozen=True)
class Scene:
    surroundings: Surroundings
    verdict: Verdict = field(default_factory=Verdict)
    lives: dict[str, Life] = field(default_factory=dict)
    """By UID."""
    pods: Pods = field(default_factory=Pods)
    contents: Contents = field(default_factory=Contents)

    def managed(self) -> list[Life]:
        return [life for life in self.lives.values() if life.policy.opted_in and not life.deleted]

    def neighbours(self, life: Life) -> list[Life]:
        return [other for other in self.managed() if other.namespace == life.namespace and other is not life]

    def is_steady(self, life: Life, time: float) -> bool:
        """ticker must know of the last thing that its owner did to it."""
        return life.touched < self.surroundings.horizon_of(life.now, time)


@dataclass(frozen=True)
class Start:
    """A restart as it starts, or goes on after a stop. `life` is as it was just before."""

    life: Life
    time: float
    stamp: float
    """The second in which ticker says that it decided."""
    evicts: bool
    configs: list[Json]
    policies: list[Policy]
    repairs: bool
    """It may be for a repair: no stamp comes with it, and a pod is down that a repair may evict."""
