"""Keeps the engine's cache of opted-in workloads and disruption budgets in step with the cluster."""

import functools
import time
from collections.abc import Sequence
from typing import Any

from ticker.core.engine.engine import Engine
from ticker.core.objects import api_types, pod_types
from ticker.core.objects.budgets import BUDGETS
from ticker.core.objects.kinds import read_workload
from ticker.core.objects.quotas import QUOTAS
from ticker.core.objects.workload import Kind
from ticker.kube.informer import Informer
from ticker.kube.scope import Scope
from ticker.kube.supervisor import Watches


class Reconciler:
    """The informers whose objects go into the engine."""

    def __init__(self, watches: Watches, engine: Engine, scope: Scope, kinds: Sequence[Kind]) -> None:
        self._engine = engine
        self.informers: list[Informer[Any]] = []
        for namespace in scope.namespaces or [None]:
            for kind in kinds:
                shape = kind.shape_for(references=bool(scope.changes))
                put, only = functools.partial(self._put, kind), {"labelSelector": scope.selector}
                self.informers.append(Informer(watches, kind.resource, namespace, shape, put, engine.forget, only))
            if any(kind.inspect for kind in kinds):
                budgets = Informer(watches, BUDGETS, namespace, api_types.Budget, engine.set_budget, engine.set_budget)
                quotas = Informer(watches, QUOTAS, namespace, pod_types.Quota, engine.set_quota, engine.set_quota)
                quotas.effect = "they are not checked"
                self.informers += [budgets, quotas]
        for informer in self.informers:
            informer.essential = not scope.namespaces and informer.resource is not QUOTAS
            informer.primary = informer.resource not in (BUDGETS, QUOTAS)

    def check_rights(self) -> None:
        self._engine.set_forbidden(
            {(each.namespace or "", each.resource.kind) for each in self.informers if each.forbidden}
        )

    def _put(self, kind: Kind, body: api_types.Object) -> None:
        self._engine.observe(read_workload(kind, body), time.time())
