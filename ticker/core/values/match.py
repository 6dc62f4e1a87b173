"""Which workloads a rule, a freeze, a Flipper or a budget applies to."""

import fnmatch
import functools
import re
from collections.abc import Callable

from msgspec import Struct

from ticker.core.values.labels import Labels, label_value

WILDCARD = re.compile(r"[*?\[\]]")
OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")


class Expression(Struct, frozen=True):
    """One of a label selector's matchExpressions."""

    key: str
    operator: str
    values: tuple[str, ...] = ()

    def holds(self, labels: Labels) -> bool:
        value = label_value(labels, self.key)
        if self.operator in ("Gt", "Lt"):  # Only in a node affinity.
            numbers = [int(text) for text in (value, *self.values) if text and re.fullmatch(r"-?\d{1,19}", text)]
            return len(numbers) == 2 and (numbers[0] > numbers[1] if self.operator == "Gt" else numbers[0] < numbers[1])
        found = value in self.values if self.operator.endswith("In") else value is not None
        return found == (self.operator in ("In", "Exists"))


class Match(Struct, frozen=True):
    """All that is given must hold, so the empty match takes everything."""

    namespaces: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    """In lower case."""
    labels: Labels = ()
    expressions: tuple[Expression, ...] = ()
    namespace_labels: Labels = ()
    """Left to the resolver, which knows the Namespaces."""

    def reaches(self, namespace: str) -> bool:
        return not self.namespaces or bool(matcher(self.namespaces)(namespace))

    def selects(self, name: str, aliases: tuple[str, ...], labels: Labels) -> bool:
        """Whether a workload matches, given that `reaches` takes its namespace. `aliases` are the names of its kind."""
        for label in self.labels:
            if label not in labels:
                return False
        if self.names and not matcher(self.names)(name):
            return False
        if self.kinds and not any(kind in aliases for kind in self.kinds):
            return False
        return not self.expressions or all(expression.holds(labels) for expression in self.expressions)

    def keys(self) -> list[tuple[str, ...]]:
        """Groups of names or labels; a selected workload has one from each group."""
        groups = [(label,) for label in self.labels]
        choices = [tuple(f"{e.key}={value}" for value in e.values) for e in self.expressions if e.operator == "In"]
        names = [self.names] if self.names and not any(map(is_glob, self.names)) else []
        return [*names, *groups, *choices]


def is_glob(pattern: str) -> bool:
    return WILDCARD.search(pattern) is not None


@functools.lru_cache(maxsize=1024)
def matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    literals = frozenset(patterns)
    globs = re.compile("|".join(map(fnmatch.translate, filter(is_glob, patterns))) or "(?!)").match
    return (lambda name: name in literals or globs(name)) if not all(map(is_glob, patterns)) else globs
