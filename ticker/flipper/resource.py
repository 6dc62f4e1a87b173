"""Flippers as a source. The CRD may be absent, and may come or go while ticker runs."""

from collections.abc import Sequence

from ticker.config.flippers import FLIPPERS
from ticker.core.objects import api_types
from ticker.flipper.assembly import flipper_scopes
from ticker.flipper.operator import KopfInformer
from ticker.flipper.source import Source
from ticker.flipper.stream import Stream
from ticker.kube.supervisor import Watches


class FlipperSource(Source):
    """Keeps the assembly's Flippers current."""

    def __init__(self, watches: Watches, stream: Stream, namespaces: Sequence[str], home: str) -> None:
        self._stream, self._assembly, self._home = stream, stream.assembly, home
        scopes = flipper_scopes(namespaces, home)
        self.informers = [
            KopfInformer(watches, FLIPPERS, each, api_types.Custom, self._put, self._drop) for each in scopes
        ]
        for informer in self.informers:
            informer.essential = False

    def check(self) -> None:
        forbidden = [informer.namespace or self._home for informer in self.informers if informer.forbidden]
        if forbidden != self._assembly.forbidden:
            self._assembly.forbidden = forbidden
            self._stream.refresh()

    def _put(self, body: api_types.Custom) -> None:
        body.metadata.annotations = {}
        known, self._assembly.flippers[body.metadata.uid] = self._assembly.flippers.get(body.metadata.uid), body
        if known is None or known.spec != body.spec:
            self._stream.refresh()
        else:
            body.spec = known.spec  # The same object, so that the assembly compares it at no cost.

    def _drop(self, uid: str) -> None:
        del self._assembly.flippers[uid]
        self._stream.refresh()
