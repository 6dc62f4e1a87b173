"""The PodDisruptionBudgets that allow no disruption at present. The others hold nothing and are not kept."""

from ticker.core.objects import api_types
from ticker.core.objects.workload import Resource, Workload
from ticker.core.values.labels import pack_labels
from ticker.core.values.match import Expression, Match

BUDGETS = Resource("policy/v1", "poddisruptionbudgets", "PodDisruptionBudget")


class Budgets:
    def __init__(self) -> None:
        self._by_uid: dict[str, tuple[str, str, Match]] = {}
        self._by_label: dict[tuple[str, str], dict[str, tuple[str, Match]]] = {}
        self.unreadable: set[str] = set()
        """Namespaces in which ticker may not list budgets, and so must assume the worst."""

    def put(self, body: api_types.Budget) -> None:
        meta, selector = body.metadata, body.spec.selector
        self.drop(meta.uid)
        # A status from an earlier generation says nothing of this one, and the eviction API refuses then too.
        allows = body.status.disruptions_allowed > 0 and body.status.observed_generation >= meta.generation
        if selector is None or allows:
            return
        expressions = tuple(Expression(r.key, r.operator, tuple(r.values)) for r in selector.match_expressions)
        match = Match(labels=pack_labels(selector.match_labels), expressions=expressions)
        label = min(match.labels, key=lambda label: len(self._by_label.get((meta.namespace, label), ())), default="")
        self._by_uid[meta.uid] = (meta.namespace, label, match)
        self._by_label.setdefault((meta.namespace, label), {})[meta.uid] = (meta.name, match)

    def get(self, uid: str) -> tuple[str, Match] | None:
        found = self._by_uid.get(uid)
        return (found[0], found[2]) if found else None

    def drop(self, uid: str) -> None:
        if found := self._by_uid.pop(uid, None):
            key = found[:2]
            del self._by_label[key][uid]
            if not self._by_label[key]:
                del self._by_label[key]

    def exhausted(self, workload: Workload) -> str:
        """The name of a budget that covers the workload's pods and allows no disruption."""
        if self._by_label:
            for label in ("", *workload.pod_labels):
                for name, match in self._by_label.get((workload.namespace, label), {}).values():
                    if match.selects("", (), workload.pod_labels):
                        return name
        return ""

    def copy(self) -> "Budgets":
        other = Budgets()
        other.unreadable = set(self.unreadable)
        other._by_uid = dict(self._by_uid)
        other._by_label = {key: dict(found) for key, found in self._by_label.items()}
        return other
