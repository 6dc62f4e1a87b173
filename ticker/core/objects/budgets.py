"""PodDisruptionBudgets, and what restarts in flight may take from them."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ticker.core.objects import api_types
from ticker.core.objects.pods import match_of
from ticker.core.objects.workload import Resource, Workload
from ticker.core.values.match import Match
from ticker.core.values.text import shared

BUDGETS = Resource("policy/v1", "poddisruptionbudgets", "PodDisruptionBudget")


class Budget(Struct, frozen=True, gc=False):
    """A PodDisruptionBudget."""

    namespace: str
    name: str
    match: Match
    allowed: int
    wanted: int = 0
    expected: int = 0
    """`wanted` is how many healthy pods the budget wants, of `expected`. Both are zero while its status is stale."""

    def covers(self, workload: Workload) -> bool:
        return self.match.selects("", (), workload.pod_labels)


class Budgets:
    """The budgets, found by the labels of a workload's pods."""

    def __init__(self, by_label: dict[tuple[str, str], dict[str, Budget]] | None = None) -> None:
        self._places: dict[str, tuple[str, str]] = {}
        self._by_label = by_label or {}

    def put(self, uid: str, body: api_types.Budget | None) -> list[Budget]:
        """Store a budget, or remove it if `body` is None. If that changed it, returns its old and its new version."""
        before = after = None
        if place := self._places.pop(uid, None):
            before = self._by_label[place].pop(uid)
            if not self._by_label[place]:
                del self._by_label[place]
        if body and (after := _read(body)):
            places = [(after.namespace, label) for label in after.match.labels or ("",)]
            self._places[uid] = place = min(places, key=lambda place: len(self._by_label.get(place, ())))
            self._by_label.setdefault(place, {})[uid] = after
        return [budget for budget in (before, after) if budget and before != after]

    def of(self, workload: Workload) -> Sequence[Budget]:
        """The budgets that cover the workload's pods."""
        if not self._by_label:
            return ()
        found = (self._by_label.get((workload.namespace, label)) for label in ("", *workload.pod_labels))
        return [budget for budgets in found if budgets for budget in budgets.values() if budget.covers(workload)]

    def after(self, recovering: Iterable[Workload]) -> "Budgets":
        """A copy of the budgets as they will be once the `recovering` workloads have all their pods up."""
        back: Counter[tuple[str, str]] = Counter()
        for workload in recovering:
            back.update({(budget.namespace, budget.name): workload.pods.down for budget in self.of(workload)})
        return Budgets(
            {
                place: {uid: replace(b, allowed=b.allowed + back[b.namespace, b.name]) for uid, b in found.items()}
                for place, found in self._by_label.items()
            }
        )

    def copy(self) -> "Budgets":
        return Budgets({place: dict(found) for place, found in self._by_label.items()})


def _read(body: api_types.Budget) -> Budget | None:
    meta, status = body.metadata, body.status
    if body.spec.selector is None:
        return None
    # A status from an earlier generation says nothing of this one, and the eviction API refuses then too.
    status = status if status.observed_generation >= meta.generation else api_types.BudgetStatus()
    counts = status.disruptions_allowed, status.desired_healthy, status.expected_pods
    return Budget(shared(meta.namespace), meta.name, match_of(body.spec.selector), *counts)
