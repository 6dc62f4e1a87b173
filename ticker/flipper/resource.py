"""Flippers as a source. The CRD may be absent, and may come or go while ticker runs."""

from collections.abc import Sequence

from msgspec.structs import replace

from ticker.config.flippers import FLIPPERS, load_flipper, unreadable_flippers, within_limit
from ticker.core.objects import api_types
from ticker.core.policy.settings import Flipper, Settings
from ticker.flipper.source import Source
from ticker.flipper.stream import Stream
from ticker.kube.informer import Informer, Watches


class FlipperSource(Source):
    essential = False

    def __init__(self, watches: Watches, stream: Stream, namespaces: Sequence[str], home: str) -> None:
        self._stream, self._home = stream, home
        self.bodies: dict[str, api_types.Custom] = {}
        self._loaded: dict[str, Flipper] = {}
        self._basis: object = None
        self._forbidden: list[str] = []
        scopes: list[str | None] = [*dict.fromkeys([*namespaces, home])] if namespaces else [None]
        self.informers = [
            Informer(watches, FLIPPERS, scope, api_types.Custom, self._put, self._drop) for scope in scopes
        ]

    def check(self) -> None:
        forbidden = [informer.namespace or self._home for informer in self.informers if informer.forbidden]
        if forbidden != self._forbidden:
            self._forbidden = forbidden
            self._stream.refresh()

    def amend(self, settings: Settings) -> Settings:
        config = settings.config
        if self._basis != (basis := (config.context, config.defaults)):
            self._basis = basis
            self._loaded.clear()
        for uid in self.bodies.keys() - self._loaded.keys():
            self._loaded[uid] = load_flipper(self.bodies[uid], config, self._home)
        stand_ins = [unreadable_flippers(namespace, namespace == self._home) for namespace in self._forbidden]
        return replace(settings, flippers=(*within_limit(self._loaded.values(), self._home), *stand_ins))

    def _put(self, body: api_types.Custom) -> None:
        uid = body.metadata.uid
        body.metadata.annotations = {}
        known, self.bodies[uid] = self.bodies.get(uid), body
        if known is None or known.spec != body.spec:
            self._loaded.pop(uid, None)
            self._stream.refresh()

    def _drop(self, uid: str) -> None:
        self._loaded.pop(uid, None)
        del self.bodies[uid]
        self._stream.refresh()
