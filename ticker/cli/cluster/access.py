"""A command's connection to a cluster, and what it knows of the controllers there before it has their settings."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec

from ticker.cli.cluster.leaders import Leaders
from ticker.cli.flags import Where
from ticker.cli.output.terminal import warn
from ticker.core.objects.workload import Workload
from ticker.core.values.names import DEFAULT_OPT_IN
from ticker.core.views.team import TEAM_VIEWS, TeamView
from ticker.kube.api import Api
from ticker.kube.errors import ApiError
from ticker.kube.scope import Scope


class Access:
    """An admin learns of the controllers from their Leases, and a team from the TeamViews in its namespace."""

    def __init__(self, api: Api, where: Where, leaders: Leaders) -> None:
        self.api, self.where, self.leaders, self.home = api, where, leaders, leaders.home
        self.namespace = None if where.all_namespaces else where.namespace or api.credentials.namespace
        self.quiet = False
        self.as_team = False
        """The settings come from a TeamView, so nothing is known of other namespaces."""
        self._warned: set[str] = set()
        self._scopes: list[Scope] = []
        self._views: dict[str | None, list[TeamView]] = {}

    @property
    def opt_in(self) -> str:
        return self.where.opt_in or next((scope.opt_in for scope in self.scopes), DEFAULT_OPT_IN)

    @property
    def scopes(self) -> list[Scope]:
        """What the controllers look after, as far as that is known."""
        return [note.scope for note in self.leaders.notes] or self._scopes

    async def learn_scope(self) -> None:
        """Takes the scope from TeamViews if the Leases are unreadable. It never fails, so ticker freeze can try."""
        if not self.leaders.readable and self.namespace:
            with suppress(ApiError):
                views = await self.team_views()
                self._scopes = [msgspec.convert(view.spec.scope, Scope) for view in views if view.spec.scope]

    async def team_views(self, namespace: str | None = None) -> list[TeamView]:
        """The TeamViews of `namespace`, or of the command's own. They are kept until the settings are loaded again."""
        if (place := namespace or self.namespace) not in self._views:
            try:
                found = await self.api.list(TEAM_VIEWS.path(place), TeamView)
            except ApiError as error:
                if error.status not in (403, 404):
                    raise
                found = []
            # Several installations may share the namespace.
            self._views[place] = [view for view in found if view.spec.controller == self.home] or found
        return self._views[place]

    def warn(self, text: str) -> None:
        if text not in self._warned and not self.quiet:
            self._warned.add(text)
            warn(text)

    def unattended(self, workload: Workload) -> str:
        kind = workload.kind.resource.full_name
        if self._scopes and not any(scope.covers(workload.namespace, kind, workload.shard) for scope in self._scopes):
            return self.leaders.absent() or f"no controller watches {kind} like it in {workload.namespace}"
        return self.leaders.unattended(workload, self.opt_in)

    def warn_unattended(self, workloads: Iterable[Workload]) -> None:
        unlike = {(w.namespace, w.kind.name, w.shard): w for w in workloads}.values()
        for why in filter(None, (self.leaders.absent(), *map(self.unattended, unlike))):
            self.warn(why)
