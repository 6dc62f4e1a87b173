"""From the layers to one policy for each workload. Workloads with the same layers share one Policy object."""

import functools

from msgspec.structs import replace

from ticker.core.objects.workload import Workload
from ticker.core.policy.annotations import read_own
from ticker.core.policy.cron_in_windows import unreachable_cron
from ticker.core.policy.keys import KEYS, Layer, Policy, lay
from ticker.core.policy.match_index import Index
from ticker.core.policy.settings import Settings
from ticker.core.values import names

_RULE, _FREEZE, _FLIPPER = range(3)
_Found = tuple[tuple[int, int], ...]
"""The rules, freezes and Flippers that match, each as its sort and its index."""
MAY_NOT_LIST = "ticker may not list Namespaces"


class Resolver:
    """Gives the policies under one set of settings."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        config = settings.config
        self._flippers = sorted(settings.flippers, key=lambda f: (f.namespace != settings.home, f.created, f.name))
        matches = [
            *((rule.match, (_RULE, n)) for n, rule in enumerate(config.rules)),
            *((freeze.match, (_FREEZE, n)) for n, freeze in enumerate(config.freezes)),
            *((f.reach, (_FLIPPER, n)) for n, f in enumerate(self._flippers) if f.reach is not None),
        ]
        self._index = Index(matches)
        self._by_namespace = {place: {*match.namespace_labels} for match, place in matches if match.namespace_labels}
        self._policy = functools.lru_cache(maxsize=4096)(self._build)

    def policy(self, workload: Workload) -> Policy:
        settings = self.settings
        # The Namespace's label may have opted the workload in, and its removal would now go unseen.
        unsure = settings.namespaces_hidden and settings.opt_in not in workload.labels
        unsure = unsure and settings.opt_in in settings.namespaces.get(workload.namespace, ())
        return self._policy(self._find(workload), workload.settings, unsure)

    def layers(self, workload: Workload) -> list[Layer]:
        """All rules and Flippers that match, even those that an earlier one keeps from applying."""
        return [self._layer(place) for place in self._find(workload) if place[0] != _FREEZE]

    def _layer(self, place: tuple[int, int]) -> Layer:
        return self.settings.config.rules[place[1]] if place[0] == _RULE else self._flippers[place[1]].layer

    def _find(self, workload: Workload) -> _Found:
        """What matches the workload. While Namespaces cannot be read, that includes all that might match."""
        found = self._index.find(workload.namespace, workload.name, workload.kind.aliases, workload.labels)
        if self._by_namespace and not self.settings.namespaces_hidden:
            labels = self.settings.namespaces.get(workload.namespace, ())
            return tuple([place for place in found if self._by_namespace.get(place, set()).issubset(labels)])
        return tuple(found)

    def _build(self, found: _Found, own_settings: tuple[tuple[str, str], ...], unsure: bool) -> Policy:
        config, stop = self.settings.config, self.settings.stop
        layers = [config.defaults, *[config.rules[n] for what, n in found if what == _RULE][:1]]
        own = read_own(own_settings, config.context)
        problems = list(own.problems)
        governors: dict[str, str] = {}
        shadowed, locked_out, stops = [], [], [own.label]
        for flipper in (self._flippers[n] for what, n in found if what == _FLIPPER):
            # Whoever adds a Flipper to stop restarts must not be overruled by a lock, or by one that is older.
            if "suspend" in flipper.layer.values:
                stops.append(replace(flipper.layer, values={"suspend": flipper.layer.values["suspend"]}))
            locked = layers[-1].locked and flipper.namespace not in governors
            if flipper.problem and (flipper.may_suspend or not locked):
                problems.append(f"{flipper.layer.source}: {flipper.problem}")
            if locked:
                locked_out.append(flipper.key)
            elif flipper.namespace in governors:
                shadowed.append(flipper.key)
            else:
                governors[flipper.namespace] = flipper.key
                layers.append(flipper.layer)
        locked_by = layers[-1].source if layers[-1].locked else ""
        policy = lay([*layers, *stops] if locked_by else [*layers, own.annotations, *stops])
        if self.settings.namespaces_hidden:
            doubtful = [layer.source for layer in layers if layer.match.namespace_labels]
            doubtful += [each.source for each in stops if each.match.namespace_labels and each.source not in doubtful]
            problems += [
                f"{MAY_NOT_LIST}, so it cannot tell whether {source} applies; grant that, or drop namespaceLabels"
                for source in doubtful
            ]
            if unsure:
                problems.append(
                    f"{MAY_NOT_LIST}, so it cannot tell whether its Namespace is still opted in; grant that"
                )
        return replace(
            policy,
            problem="; ".join(problems[:20]) or unreachable_cron(policy),
            freezes=(*([stop] if stop else []), *(config.freezes[n] for what, n in found if what == _FREEZE)),
            requested=own.requested,
            request_ignores_windows=own.ignores_windows,
            locked_by=locked_by,
            ignored=tuple(names.PREFIX + KEYS[key].kebab for key in own.annotations.values) if locked_by else (),
            governors=tuple(governors.values()),
            shadowed=tuple(shadowed),
            locked_out=tuple(locked_out),
        )
