"""A config, the Flippers and the emergency stop, put together. The controller and the commands both do that here."""

from collections.abc import Iterable, Sequence

from ticker.config.flippers import load_flipper, unreadable_flippers, within_limit
from ticker.config.stop import load_stop
from ticker.core.objects import api_types
from ticker.core.policy.settings import Config, Flipper, Settings


class Assembly:
    """What is known besides the config. A Flipper is checked again only when it, or what it is read by, changes."""

    def __init__(
        self, home: str, flippers: Iterable[api_types.Custom] = (), stop: api_types.ConfigMap | None = None
    ) -> None:
        self._home, self.stop = home, stop
        self.flippers = {body.metadata.uid: body for body in flippers}
        self.forbidden: list[str] = []
        """Namespaces in which Flippers may not be listed."""
        self._loaded: dict[str, tuple[object, Flipper]] = {}

    def settings(self, config: Config) -> Settings:
        before, self._loaded, home = self._loaded, {}, self._home
        for uid, body in self.flippers.items():
            basis, known = (body.spec, config.context, config.defaults), before.get(uid)
            self._loaded[uid] = known if known and known[0] == basis else (basis, load_flipper(body, config, home))
        flippers = within_limit((flipper for _, flipper in self._loaded.values()), home)
        flippers += tuple(unreadable_flippers(namespace, namespace == home) for namespace in self.forbidden)
        if self.stop is None:
            return Settings(config, flippers, home)
        return Settings(config, flippers, home, load_stop(self.stop.data), int(self.stop.metadata.resource_version))


def flipper_scopes(namespaces: Sequence[str], home: str) -> list[str | None]:
    """Where the Flippers are that can reach these namespaces. None stands for all."""
    return [*dict.fromkeys([*namespaces, home])] if namespaces else [None]
