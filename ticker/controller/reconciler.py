"""Keeps the engine's cache of opted-in workloads, disruption budgets and quotas in step with the cluster.

While only labels opt workloads in, the server filters them. Otherwise it sends all, and the others are dropped here.
"""

import asyncio
import functools
import logging
import time
from collections.abc import Sequence

from ticker.core.engine.engine import Engine
from ticker.core.objects import api_types, pod_types
from ticker.core.objects.budgets import BUDGETS
from ticker.core.objects.kinds import read_workload
from ticker.core.objects.quotas import QUOTAS
from ticker.core.objects.workload import Kind, Workload
from ticker.core.policy.opt_in import differing, opt_in, reaches_unlabelled
from ticker.core.policy.resolver import Resolver
from ticker.core.policy.settings import Settings
from ticker.kube.errors import ApiError
from ticker.kube.informer import Informer
from ticker.kube.scope import Scope
from ticker.kube.supervisor import Supervisor, Watches

log = logging.getLogger(__name__)
MOST_ONE_BY_ONE = 20
"""For more namespaces than this, one list of the whole cluster is quicker."""
RETRY = 2.0


class Reconciler:
    """The informers whose objects go into the engine."""

    def __init__(
        self, watches: Watches, engine: Engine, scope: Scope, kinds: Sequence[Kind], labelled: Sequence[str]
    ) -> None:
        """`labelled` names the Namespaces that are opted in. The first list goes by them until the settings arrive."""
        self._watches, self._engine, self._scope = watches, engine, scope
        guess = Settings(opt_in=scope.opt_in, namespaces=dict.fromkeys(labelled, (scope.opt_in,)))
        self._resolver, self._unlabelled, self._tuned = Resolver(guess), bool(labelled), False
        self._workloads: list[Informer[api_types.Object]] = []
        self.informers: list[Supervisor] = []
        for namespace in scope.namespaces or [None]:
            for kind in kinds:
                shape = kind.shape_for(references=bool(scope.changes))
                put = functools.partial(self._put, kind, len(self._workloads))
                self._workloads.append(
                    Informer(watches, kind.resource, namespace, shape, put, self._drop, self._only())
                )
                self.informers.append(self._workloads[-1])
            if any(kind.inspect for kind in kinds):
                budgets = Informer(watches, BUDGETS, namespace, api_types.Budget, engine.set_budget, engine.set_budget)
                quotas = Informer(watches, QUOTAS, namespace, pod_types.Quota, engine.set_quota, engine.set_quota)
                quotas.effect = "they are not checked"
                self.informers += [budgets, quotas]
        for informer in self.informers:
            informer.essential = not scope.namespaces and informer.resource is not QUOTAS
            informer.primary = informer.resource not in (BUDGETS, QUOTAS)
        self._unlisted: set[str | None] = set()
        """Namespaces that may have opted-in workloads which the cache lacks. An entry of None means all."""
        self._asked = asyncio.Event()

    def check_rights(self) -> None:
        self._engine.set_forbidden(
            {(each.namespace or "", each.resource.kind) for each in self.informers if each.forbidden}
        )

    def selects(self, workload: Workload) -> bool:
        return workload.shard == self._scope.shard and bool(opt_in(self._resolver, workload).by)

    def retune(self, settings: Settings) -> None:
        """Drops at once the workloads that are no longer opted in, and asks for a list of those that now are."""
        before, self._resolver = self._resolver.settings, Resolver(settings)
        first, self._tuned = not self._tuned, True
        if not self._unlabelled:
            self._filter(unlabelled=reaches_unlabelled(settings))
        elif (places := differing(before, settings)) != set():
            for workload in self._engine.workloads():
                if (places is None or workload.namespace in places) and not self.selects(workload):
                    for informer in self._workloads:
                        informer.remove(workload.uid)
            if first:
                # Reopening holds all restarts until the new list is in, so that every restart in flight is counted.
                for informer in self._workloads:
                    informer.reopen()
            else:
                self._unlisted |= places or {None}
                self._asked.set()

    async def narrow(self) -> None:
        """Lets the server filter again. Only periodically: reopening holds all restarts, and tenants can cause it."""
        self._filter(unlabelled=reaches_unlabelled(self._resolver.settings))

    async def run(self) -> None:
        while await self._asked.wait():
            self._asked.clear()
            began, places, self._unlisted = time.monotonic(), self._unlisted, set()
            try:
                for informer in (each for each in self._workloads if not each.forbidden and not each.absent):
                    everywhere = None in places or len(places) > MOST_ONE_BY_ONE
                    for place in [informer.namespace] if everywhere else places:
                        if informer.namespace in (None, place):
                            await informer.look_again(place)
            except ApiError as error:
                log.warning("Could not list the workloads that are newly opted in, and keeps trying: %s", error)
                self._unlisted |= places
                await asyncio.sleep(RETRY)
                self._asked.set()
            await asyncio.sleep(time.monotonic() - began)

    def _only(self) -> dict[str, str]:
        return {"labelSelector": self._scope.selector(unlabelled=self._unlabelled)}

    def _filter(self, *, unlabelled: bool) -> None:
        self._unlabelled = unlabelled
        for informer in self._workloads:
            informer.select(self._only())

    def _drop(self, uid: str) -> None:
        self._engine.forget(uid, time.time())

    def _put(self, kind: Kind, informer: int, body: api_types.Object) -> bool:
        workload = read_workload(kind, body)
        if selected := bool(opt_in(self._resolver, workload).by):
            self._engine.observe(workload, time.time(), first_list=not self._workloads[informer].listed_at)
        return selected
