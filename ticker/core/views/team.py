"""What a team may know of the settings and of the controller: all that bears on its namespace, and nothing else.

The leader publishes this as a TeamView. Values are in the words of the config, and are read again by the same parsers.
"""

from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from ticker.core.decide.gates.of_cluster import discreet_alert
from ticker.core.decide.sightings import Question, Sighting
from ticker.core.objects.api_types import Object
from ticker.core.objects.workload import Resource
from ticker.core.policy.keys import KEYS, Context, Freeze, Layer
from ticker.core.policy.settings import Config, Flipper, Limits, Settings
from ticker.core.values import names
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_exact, parse_instant, parse_zone
from ticker.core.values.labels import Labels
from ticker.core.values.match import Match
from ticker.core.values.text import hide_urls

TEAM_VIEWS = Resource("ticker.io/v1alpha1", "teamviews", "TeamView")


class _Part(Struct, frozen=True, rename="camel", omit_defaults=True):
    """A part of a TeamView."""


class _Layer(_Part, frozen=True):
    source: str
    values: dict[str, Any] = {}
    match: Match = Match()
    locked: bool = False
    opt_in: bool = False


class _Freeze(_Part, frozen=True):
    reason: str
    start: str = ""
    until: str = ""
    match: Match = Match()


class _Flipper(_Part, frozen=True):
    name: str
    layer: _Layer
    invalid: bool = False
    may_suspend: bool = False


class Obstacle(_Part, frozen=True):
    """What the controller has found in the way of one workload's restart."""

    uid: str
    generation: int
    question: str
    text: str
    budget: bool = False

    def laid_over(self, seen: Sighting) -> Sighting:
        question = Question.ROOM if self.question == "ROOM" else Question.EVICTION
        if question not in seen.question or self.generation != seen.generation:
            return seen
        if question is Question.ROOM:
            return replace(seen, no_room=self.text)
        return replace(seen, obstacle=self.text, by_budget=self.budget)


class Holds(_Part, frozen=True):
    """What a team cannot work out for itself."""

    alert: str = ""
    all_halted: bool = False
    no_slot: bool = False
    shared: bool = False
    obstacles: tuple[Obstacle, ...] = ()


class Rules(_Part, frozen=True):
    """The admin's settings, as far as this team may see them."""

    defaults: _Layer = _Layer("defaults")
    rules: tuple[_Layer, ...] = ()
    freezes: tuple[_Freeze, ...] = ()
    flippers: tuple[_Flipper, ...] = ()
    """The Flippers of the controller's namespace, oldest first."""
    stop: _Freeze | None = None
    limits: Limits = Limits()
    namespace_labels: Labels = ()
    namespaces_hidden: bool = False


class TeamSpec(_Part, frozen=True):
    """All that is published in one namespace."""

    controller: str = names.SYSTEM_NAMESPACE
    scope: Any = None
    settings: Rules = Rules()
    holds: Holds = Holds()


class TeamView(Object):
    """A TeamView, as the API server holds it."""

    spec: TeamSpec = field(default_factory=TeamSpec)


def obstacle_of(uid: str, seen: Sighting) -> Obstacle:
    if seen.obstacle:
        return Obstacle(uid, seen.generation, "EVICTION", seen.obstacle, seen.by_budget)
    return Obstacle(uid, seen.generation, "ROOM", seen.no_room)


def alert_for(everywhere: str, own: str) -> str:
    return discreet_alert(everywhere) if everywhere else own


def rules_for(settings: Settings, namespace: str) -> Rules:
    """The controller's own namespace gets the whole config, which stands in there while the newest is invalid."""
    config, labels = settings.config, settings.namespaces.get(namespace, ())
    whole = namespace == settings.home

    def applies(match: Match) -> bool:
        labelled = settings.namespaces_hidden or {*match.namespace_labels} <= {*labels}
        return whole or (match.reaches(namespace) and labelled)

    def cut(match: Match) -> Match:
        own = (namespace,) if namespace in match.namespaces else ()
        return match if whole else replace(match, namespaces=own)

    def layer(each: Layer) -> _Layer:
        values = {name: KEYS[name].as_written(value) for name, value in each.values.items()}
        return _Layer(each.source, values, cut(each.match), each.locked, each.opt_in)

    def freeze(each: Freeze) -> _Freeze:
        start, until = (format_exact(instant) if 0 < instant < NEVER else "" for instant in (each.start, each.until))
        return _Freeze(hide_urls(each.reason), start, until, cut(each.match))

    at_home = (
        f for f in settings.flippers if f.namespace == settings.home and f.reach is not None and applies(f.reach)
    )
    return Rules(
        layer(config.defaults),
        tuple(layer(rule) for rule in config.rules if applies(rule.match)),
        tuple(freeze(each) for each in config.freezes if applies(each.match)),
        tuple(
            _Flipper(f.name, layer(f.layer), bool(f.problem), f.may_suspend)
            for f in sorted(at_home, key=lambda f: (f.created, f.name))
        ),
        freeze(settings.stop) if settings.stop else None,
        config.limits,
        labels,
        settings.namespaces_hidden,
    )


def config_of(rules: Rules) -> Config:
    zone = parse_zone(rules.defaults.values.get("timezone", "UTC"))
    layers, freezes = tuple(map(_read_layer, rules.rules)), tuple(map(read_freeze, rules.freezes))
    return Config(
        _read_layer(rules.defaults), layers, freezes, rules.limits, context=Context(zone, rules.limits.min_interval)
    )


def flippers_of(rules: Rules, home: str) -> tuple[Flipper, ...]:
    problem = "it cannot be read; ask whoever runs ticker"
    return tuple(
        Flipper(home, f.name, age, _read_layer(f.layer), problem if f.invalid else "", "", f.layer.match, f.may_suspend)
        for age, f in enumerate(rules.flippers)
    )


def read_freeze(freeze: _Freeze) -> Freeze:
    start, until = (
        parse_instant(freeze.start) if freeze.start else 0.0,
        parse_instant(freeze.until) if freeze.until else NEVER,
    )
    return Freeze(start, until, freeze.reason, freeze.match)


def _read_layer(layer: _Layer) -> Layer:
    """A key that only a later ticker knows is left out."""
    values = {
        name: KEYS[name].parse(value, Context(min_interval=0)) for name, value in layer.values.items() if name in KEYS
    }
    return Layer(layer.source, values, layer.match, layer.locked, layer.opt_in)
