"""The PodDisruptionBudgets that allow no disruption at present. The others hold nothing and are not kept."""

from msgspec import Struct

from ticker.core.objects import api_types
from ticker.core.objects.workload import Resource, Workload
from ticker.core.values.labels import pack_labels
from ticker.core.values.match import Expression, Match

BUDGETS = Resource("policy/v1", "poddisruptionbudgets", "PodDisruptionBudget")


class Budget(Struct, frozen=True, gc=False):
    """A PodDisruptionBudget."""

    uid: str
    namespace: str
    name: str
    match: Match


class Budgets:
    """The exhausted budgets, found by the labels of a workload's pods."""

    def __init__(self, by_label: dict[tuple[str, str], dict[str, Budget]] | None = None) -> None:
        self._places: dict[str, tuple[str, str]] = {}
        self._by_label = by_label or {}

    def put(self, uid: str, body: api_types.Budget | None) -> bool:
        """True if that has changed anything."""
        before = after = None
        if place := self._places.pop(uid, None):
            before = self._by_label[place].pop(uid)
            if not self._by_label[place]:
                del self._by_label[place]
        if body and (after := _exhausted(body)):
            places = [(after.namespace, label) for label in after.match.labels or ("",)]
            self._places[uid] = place = min(places, key=lambda place: len(self._by_label.get(place, ())))
            self._by_label.setdefault(place, {})[uid] = after
        return before != after

    def exhausted(self, workload: Workload) -> Budget | None:
        """One that covers the workload's pods."""
        for label in ("", *workload.pod_labels) if self._by_label else ():
            for budget in self._by_label.get((workload.namespace, label), {}).values():
                if budget.match.selects("", (), workload.pod_labels):
                    return budget
        return None

    def copy(self) -> "Budgets":
        return Budgets({place: dict(found) for place, found in self._by_label.items()})


def _exhausted(body: api_types.Budget) -> Budget | None:
    meta, selector = body.metadata, body.spec.selector
    # A status from an earlier generation says nothing of this one, and the eviction API refuses then too.
    if selector is None or (body.status.disruptions_allowed > 0 and body.status.observed_generation >= meta.generation):
        return None
    expressions = tuple(Expression(r.key, r.operator, tuple(r.values)) for r in selector.match_expressions)
    match = Match(labels=pack_labels(selector.match_labels), expressions=expressions)
    return Budget(meta.uid, meta.namespace, meta.name, match)
