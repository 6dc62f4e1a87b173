"""A command's session: the settings in force, and the workloads that its flags select."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

import click
from msgspec import Raw

from ticker.cli.cluster.access import Access
from ticker.cli.cluster.leaders import Leaders, find_leaders
from ticker.cli.flags import Where, parse_name
from ticker.cli.output.terminal import note
from ticker.core.objects.kinds import DEFAULT_KIND, KINDS, read_workload
from ticker.core.objects.workload import Kind, Workload
from ticker.core.policy.opt_in import Verdict, opt_in, reaches_unlabelled
from ticker.core.policy.resolver import Resolver
from ticker.core.policy.settings import Settings
from ticker.core.values.text import Invalid, quote
from ticker.kube.api import Api
from ticker.kube.connection.credentials import Credentials
from ticker.kube.decoding import shaped
from ticker.kube.discovery import find_home, find_kinds
from ticker.kube.errors import ApiError, NoSettings, Trouble

T = TypeVar("T")


def short_name(workload: Workload) -> str:
    return f"{workload.kind.aliases[0]}/{workload.name}"


def connect(where: Where, work: Callable[["Session"], Awaitable[T]], *, writes: bool = False) -> T:
    """A command that `writes` says first which cluster that is to, and as whom."""

    async def main() -> T:
        async with Api(Credentials(where.kubeconfig, where.context, where.as_user, where.as_groups)) as api:
            if writes:
                note(f"Using {api.credentials}.")
            home = await find_home(api, where.home, visitor=True)
            session = Session(api, where, await find_leaders(api, home))
            await session.learn_scope()
            session.resolver = Resolver(Settings(opt_in=session.opt_in))
            return await work(session)

    return asyncio.run(main())


class Session(Access):
    """What a command knows once it has connected."""

    def __init__(self, api: Api, where: Where, leaders: Leaders) -> None:
        super().__init__(api, where, leaders)
        self.resolver = Resolver(Settings(opt_in=self.opt_in))
        """Resolves by the settings that were last loaded. Before any are, only labels opt workloads in."""
        self._no_settings: Trouble | None = None
        self._loaded = False

    @property
    def place(self) -> str:
        return f"in {self.namespace}" if self.namespace else "in any namespace"

    def name(self, workload: Workload) -> str:
        return short_name(workload) if self.namespace else f"{workload.namespace} {short_name(workload)}"

    def nothing_selected(self) -> str:
        matching = f" with {self.where.selector}" if self.where.selector else ""
        return (
            f"no workload{matching} {self.place} has opted in; the label {self.opt_in} on it or its Namespace does that"
        )

    async def kinds(self) -> tuple[Kind, ...]:
        noted = [kind for scope in self.scopes for kind in scope.kinds]
        return await find_kinds(self.api, dict.fromkeys(self.where.kinds or noted or DEFAULT_KIND.aliases[:1]))

    async def load_settings(self) -> None:
        from ticker.cli.cluster.settings import load_settings  # pydantic is slow to import.

        if self._loaded:
            self._views.clear()
        self._loaded = True
        try:
            self.resolver, self._no_settings = Resolver(await load_settings(self)), None
        except NoSettings as error:
            self._no_settings = error

    def settings(self) -> Settings:
        if self._no_settings:
            raise self._no_settings
        return self.resolver.settings

    @property
    def server_filter(self) -> str:
        """A label selector that lets through all that are opted in."""
        return "" if reaches_unlabelled(self.resolver.settings) else self.opt_in

    def verdict(self, workload: Workload) -> Verdict:
        return opt_in(self.resolver, workload)

    def opted_in(self, workload: Workload) -> bool:
        return bool(self.verdict(workload).by)

    async def select(
        self, *, opted_in: bool | None = True, every_kind: bool = False, settings: bool = True
    ) -> list[Workload]:
        """The workloads that are named, opted in or not. With no names, all that match the flags and `opted_in`.

        With `every_kind` and no --kind, it also lists the restartable kinds that no controller watches.
        With `settings` it loads the settings first, since they say what is opted in.
        """
        if settings:
            await self.load_settings()
        if self.where.targets:
            return list(await asyncio.gather(*(self._named(*target) for target in _pairs(self.where.targets))))
        label = {True: self.server_filter, False: self.opt_in.replace("=", "!=", 1), None: None}[opted_in]
        selector = ",".join(filter(None, (label, self.where.selector)))
        wanted, found = await self.kinds(), []
        for kind in dict.fromkeys((*wanted, *KINDS)) if every_kind and not self.where.kinds else wanted:
            try:
                found += await self.listed(kind, self.namespace, selector)
            except ApiError as error:
                if error.status != 403 or kind in wanted:
                    raise
                self.warn(f"{kind.resource.plural} are left out, since you may not list them")
        found = [workload for workload in found if opted_in is None or opted_in == self.opted_in(workload)]
        return sorted(found, key=lambda workload: (workload.namespace, workload.kind.name, workload.name))

    async def select_some(self, *, settings: bool = False) -> list[Workload]:
        if not (workloads := await self.select(settings=settings or len(self.where.targets) != 1)):
            raise Trouble(self.nothing_selected())
        if self._no_settings and not self.where.targets:
            self.warn(f"only workloads with the label {self.opt_in} are selected: {self._no_settings}")
        return workloads

    async def listed(self, kind: Kind, namespace: str | None, selector: str) -> list[Workload]:
        pages = self.api.pages(kind.resource.path(namespace), self._shape(kind), {"labelSelector": selector})
        return [
            read_workload(kind, body)
            async for page in pages
            for body in page.items or ()
            if not body.metadata.deletion_timestamp
        ]

    async def _named(self, word: str, name: str) -> Workload:
        if self.namespace is None:
            raise click.UsageError("a workload cannot be found by name across all namespaces; give -n")
        (kind,) = await find_kinds(self.api, [word])
        body = await self.api.get(kind.resource.path(self.namespace, name), Raw)
        if body is None:
            raise Trouble(f"there is no {kind.name} {name} in the namespace {self.namespace}; is -n right?")
        return read_workload(kind, shaped(body, self._shape(kind)))

    def _shape(self, kind: Kind) -> Any:
        return kind.shape_for(references=any(scope.changes for scope in self.scopes))


def _pairs(targets: Sequence[str]) -> list[tuple[str, str]]:
    """kubectl's spellings, `deploy/a deploy/b` and `deploy a b`; and a lone name for a Deployment."""
    if len(targets) > 1 and not any("/" in target for target in targets):
        pairs = [(targets[0], name) for name in targets[1:]]
    else:
        pairs = [(kind or "deploy", name) for kind, _, name in (target.rpartition("/") for target in targets)]
    for _, name in pairs:
        try:
            parse_name(name)
        except Invalid as error:
            raise click.UsageError(f"{quote(name)} {error}") from None
    return list(dict.fromkeys(pairs))
