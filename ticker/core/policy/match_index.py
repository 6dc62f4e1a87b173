"""Finds the matches for a workload, in order, without trying each of hundreds."""

from collections import Counter
from collections.abc import Iterable
from typing import Generic, TypeVar

from msgspec import Struct

from ticker.core.values.labels import Labels
from ticker.core.values.match import WILDCARD, Match, is_glob

T = TypeVar("T")

_Rows = list[tuple[int, Match, T]]


class _Local(Struct, Generic[T]):
    """The matches that reach one namespace."""

    unnamed: _Rows[T]
    named: _Rows[T]
    """`unnamed` and `named` are the matches with no literal name or label to be found by. `named` have globs."""
    starts: tuple[str, ...]
    ends: tuple[str, ...]
    """A name that any of `named` takes has one of these starts or ends."""
    keyed: dict[str, _Rows[T]] = {}
    """The other matches, by their name or label. It is filled as workloads ask."""


class Index(Generic[T]):
    """Items with a Match each, found by a workload's namespace, name and labels."""

    def __init__(self, items: Iterable[tuple[Match, T]]) -> None:
        # By name or label, or "" for none; then by the one namespace that it names, or "".
        self._rows: dict[str, dict[str, _Rows[T]]] = {}
        self._local: dict[str, _Local[T]] = {}
        load: Counter[str] = Counter()
        for position, (match, item) in enumerate(items):
            namespace = match.namespaces[0] if len(match.namespaces) == 1 and not is_glob(match.namespaces[0]) else ""
            keys = set(min(match.keys(), key=lambda keys: sum(load[key] for key in keys), default=("",)))
            load.update(keys)
            for key in keys:
                self._rows.setdefault(key, {}).setdefault(namespace, []).append((position, match, item))

    def find(self, namespace: str, name: str, aliases: tuple[str, ...], labels: Labels) -> list[T]:
        if not self._rows:
            return []
        local = self._local.get(namespace) or self._localize(namespace)
        candidates = local.unnamed
        if local.named and (name.startswith(local.starts) or name.endswith(local.ends)):
            candidates = candidates + local.named
        for key in self._rows.keys() & (name, *labels):
            if key not in local.keyed:
                local.keyed[key] = self._reaching(key, namespace)
            candidates = candidates + local.keyed[key]
        if len(candidates) > 1:
            candidates = sorted(candidates)
        return [item for _, match, item in candidates if match.selects(name, aliases, labels)]

    def _reaching(self, key: str, namespace: str) -> _Rows[T]:
        rows = self._rows.get(key, {})
        return rows.get(namespace, []) + [row for row in rows.get("", ()) if row[1].reaches(namespace)]

    def _localize(self, namespace: str) -> _Local[T]:
        if len(self._local) > 10_000:
            self._local.clear()
        rows = self._reaching("", namespace)
        named = [row for row in rows if row[1].names]
        parts = [WILDCARD.split(name) for row in named for name in row[1].names]
        starts = tuple({part[0] for part in parts if len(part[0]) >= len(part[-1])})
        ends = tuple({part[-1] for part in parts if len(part[0]) < len(part[-1])})
        self._local[namespace] = local = _Local([row for row in rows if not row[1].names], named, starts, ends)
        return local
