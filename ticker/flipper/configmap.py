"""The config as a ConfigMap, and the emergency stop, both through a watch: a mounted volume lags by minutes."""

from collections.abc import Callable

from ticker.config.loading import config_text, load_config
from ticker.core.objects import api_types
from ticker.core.policy.settings import Config
from ticker.core.values import names
from ticker.core.values.reasons import Subject
from ticker.flipper.source import Source
from ticker.flipper.stream import Stream
from ticker.kube.discovery import CONFIG_MAPS
from ticker.kube.informer import Informer, named
from ticker.kube.supervisor import Watches


class ConfigMapSource(Source):
    """Offers the config in a ConfigMap each time that it changes."""

    def __init__(
        self, watches: Watches, stream: Stream, namespace: str, name: str, required: Callable[[], bool]
    ) -> None:
        self._stream, self._required = stream, required
        self._subject = Subject("v1", "ConfigMap", namespace, name)
        self._uid: str | None = None
        self.informers = [
            Informer(watches, CONFIG_MAPS, namespace, api_types.ConfigMap, self._put, self._drop, named(name))
        ]

    def check(self) -> None:
        """Handles a ConfigMap that is absent from the first list. A later deletion does not mean the defaults."""
        if self._uid is None and self.informers[0].current:
            self._uid = ""
            if self._required():
                self._stream.refuse(
                    "does not exist; create it, with {} as the config if you want only the defaults", str(self._subject)
                )
            else:
                self._stream.offer(Config, f"the defaults (there is no {self._subject})")

    def _put(self, body: api_types.ConfigMap) -> None:
        self._uid = body.metadata.uid
        subject = Subject("v1", "ConfigMap", body.metadata.namespace, body.metadata.name, self._uid)
        self._stream.offer(lambda: load_config(config_text(body.data)), str(subject), subject)

    def _drop(self, uid: str) -> None:
        if uid == self._uid:
            self._stream.refuse("was deleted", str(self._subject), self._subject)


class StopSource(Source):
    """Keeps the assembly's emergency stop current."""

    def __init__(self, watches: Watches, stream: Stream, home: str) -> None:
        self._stream, only = stream, named(names.FREEZE_MAP)
        self.informers = [Informer(watches, CONFIG_MAPS, home, api_types.ConfigMap, self._put, self._drop, only)]

    def _put(self, body: api_types.ConfigMap | None) -> None:
        self._stream.assembly.stop = body
        self._stream.refresh()

    def _drop(self, uid: str) -> None:
        if (stop := self._stream.assembly.stop) and stop.metadata.uid == uid:
            self._put(None)
