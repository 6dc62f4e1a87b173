"""The labels of Namespaces as a source: they opt workloads in, and `match.namespaceLabels` goes by them."""

from collections.abc import Sequence

from ticker.core.objects import api_types
from ticker.core.values.labels import pack_labels
from ticker.flipper.source import Source
from ticker.flipper.stream import Stream
from ticker.kube.discovery import NAMESPACES
from ticker.kube.informer import Informer
from ticker.kube.supervisor import Watches


class NamespaceSource(Source):
    """Keeps the assembly's Namespaces current."""

    def __init__(self, watches: Watches, stream: Stream, only: Sequence[str]) -> None:
        self._stream, self._assembly, self._only = stream, stream.assembly, only
        self._names: dict[str, str] = {}
        self._informer = informer = Informer(watches, NAMESPACES, None, api_types.Object, self._put, self._drop)
        # With Roles only, Namespaces are out of reach by design, so a 403 gets no warning.
        informer.essential, informer.effect = False, "" if only else "their labels opt nothing in"
        self.informers = [informer]

    def check(self) -> None:
        if self._informer.forbidden != self._assembly.namespaces_hidden:
            self._assembly.namespaces_hidden = self._informer.forbidden
            self._stream.refresh()

    def _put(self, body: api_types.Object) -> None:
        name, labels = body.metadata.name, pack_labels(body.metadata.labels)
        if not self._only or name in self._only:
            self._names[body.metadata.uid] = name
            if self._assembly.namespaces.get(name) != labels:
                self._assembly.namespaces[name] = labels
                self._stream.refresh()

    def _drop(self, uid: str) -> None:
        # A list can show a re-created Namespace before it shows that the old one of that name is gone.
        if (name := self._names.pop(uid, None)) and name not in self._names.values():
            del self._assembly.namespaces[name]
            self._stream.refresh()
