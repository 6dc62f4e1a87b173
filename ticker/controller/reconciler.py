"""Keeps the engine's cache of opted-in workloads and disruption budgets in step with the cluster."""

import functools
import time
from collections.abc import Callable, Sequence
from typing import Any

from ticker.core.engine.engine import Engine
from ticker.core.objects import api_types
from ticker.core.objects.budgets import BUDGETS
from ticker.core.objects.kinds import read_workload
from ticker.core.objects.workload import Kind
from ticker.kube.informer import Informer, Watches
from ticker.kube.scope import Scope


class Reconciler:
    def __init__(
        self, watches: Watches, engine: Engine, scope: Scope, kinds: Sequence[Kind], wake: Callable[[], None]
    ) -> None:
        self._engine, self._wake = engine, wake
        namespaces: Sequence[str | None] = scope.namespaces or [None]
        selectors = {"labelSelector": scope.selector}
        self.workloads: list[Informer[Any]] = [
            Informer(watches, kind.resource, ns, kind.shape, functools.partial(self._put, kind), self._drop, selectors)
            for kind in kinds
            for ns in namespaces
        ]
        self.budgets = [
            Informer(watches, BUDGETS, namespace, api_types.Budget, self._put_budget, self._drop_budget)
            for namespace in namespaces
            if any(kind.inspect for kind in kinds)
        ]

    def check_rights(self) -> None:
        self._engine.set_forbidden(
            {(informer.namespace or "", informer.resource.kind) for informer in self.workloads if informer.forbidden},
            {informer.namespace or "" for informer in self.budgets if informer.forbidden},
        )

    def _put(self, kind: Kind, body: api_types.Object) -> None:
        self._engine.observe(read_workload(kind, body), time.time())
        self._wake()

    def _drop(self, uid: str) -> None:
        self._engine.forget(uid)
        self._wake()

    def _put_budget(self, body: api_types.Budget) -> None:
        self._engine.set_budget(body.metadata.uid, body)
        self._wake()

    def _drop_budget(self, uid: str) -> None:
        self._engine.set_budget(uid, None)
        self._wake()
