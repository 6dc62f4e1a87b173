"""A config, the Flippers, Namespaces and the emergency stop, put together, for the controller and commands alike."""

from collections.abc import Iterable, Sequence

from ticker.config.flippers import load_flipper, unreadable_flippers, within_limit
from ticker.config.stop import load_stop
from ticker.core.objects import api_types
from ticker.core.policy.settings import Config, Flipper, Settings
from ticker.core.values import names
from ticker.core.values.labels import Labels


class Assembly:
    """All settings but the config. A Flipper is validated again only when its spec or the config's defaults change."""

    def __init__(
        self,
        home: str,
        flippers: Iterable[api_types.Custom] = (),
        stop: api_types.ConfigMap | None = None,
        opt_in: str = names.DEFAULT_OPT_IN,
    ) -> None:
        self._home, self.stop, self._opt_in = home, stop, opt_in
        self.flippers = {body.metadata.uid: body for body in flippers}
        self.forbidden: list[str] = []
        """Namespaces in which Flippers may not be listed."""
        self.published: tuple[Flipper, ...] = ()
        """The Flippers of the controller's namespace as a TeamView gives them, for a team that may not read them."""
        self.namespaces: dict[str, Labels] = {}
        self.namespaces_hidden = False
        self._loaded: dict[str, tuple[object, Flipper]] = {}

    def settings(self, config: Config) -> Settings:
        before, self._loaded, home = self._loaded, {}, self._home
        for uid, body in self.flippers.items():
            basis, known = (body.spec, config.context, config.defaults), before.get(uid)
            self._loaded[uid] = known if known and known[0] == basis else (basis, load_flipper(body, config, home))
        flippers = within_limit((flipper for _, flipper in self._loaded.values()), home)
        flippers += self.published
        flippers += tuple(unreadable_flippers(namespace, namespace == home) for namespace in self.forbidden)
        stop = load_stop(self.stop) if self.stop else None
        version = int(self.stop.metadata.resource_version) if self.stop else 0
        namespaces = self._labels_in_use(config, flippers)
        return Settings(config, flippers, home, stop, version, self._opt_in, namespaces, self.namespaces_hidden)

    def _labels_in_use(self, config: Config, flippers: Sequence[Flipper]) -> dict[str, Labels]:
        """The Namespace labels that some match uses. Other labels' changes would have all workloads decided again."""
        matches = [layer.match for layer in (*config.rules, *(flipper.layer for flipper in flippers))]
        matches += [freeze.match for freeze in config.freezes]
        matches += [endpoint.match for endpoint in config.notifications if endpoint.match]
        asked = {self._opt_in, f"{self._opt_in.partition('=')[0]}=false"}.union(*(m.namespace_labels for m in matches))
        found = ((name, tuple(sorted(asked.intersection(labels)))) for name, labels in self.namespaces.items())
        return {name: labels for name, labels in found if labels}


def flipper_scopes(namespaces: Sequence[str], home: str) -> list[str | None]:
    """The namespaces whose Flippers can apply to workloads in `namespaces`. None stands for all."""
    return [*dict.fromkeys([*namespaces, home])] if namespaces else [None]
