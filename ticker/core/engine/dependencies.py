"""Which workloads to decide again when an outside input, such as a namespace's budgets, changes."""

import itertools
from collections import defaultdict
from collections.abc import Iterable

from ticker.core.objects.workload import Workload


class Dependencies:
    """The workloads whose last decision read each input, by namespace."""

    def __init__(self) -> None:
        self._readers: defaultdict[str, dict[str, dict[str, None]]] = defaultdict(dict)

    def move(self, workload: Workload, before: tuple[str, ...], after: tuple[str, ...]) -> None:
        """The workload now depends on the inputs `after`, in place of `before`."""
        for readers in (self._readers[name] for name in before if name not in after):
            del readers[workload.namespace][workload.uid]
            if not readers[workload.namespace]:
                del readers[workload.namespace]
        for name in after:
            self._readers[name].setdefault(workload.namespace, {})[workload.uid] = None

    def of(self, name: str, namespace: str | None = None) -> Iterable[str]:
        readers = self._readers[name]
        return itertools.chain(*readers.values()) if namespace is None else readers.get(namespace, ())
