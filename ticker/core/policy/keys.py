"""A workload's policy, and the one table of its keys that the config, Flippers, annotations and docs all use."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, tzinfo
from typing import Any

from msgspec import Struct

from ticker.core.objects.restart import EVICT, ROLLOUT
from ticker.core.values import names
from ticker.core.values.cron import Cron, parse_cron
from ticker.core.values.durations import HOUR, MINUTE, NEVER, format_duration, parse_duration, parse_or_never
from ticker.core.values.instants import format_instant, parse_instant, parse_zone
from ticker.core.values.labels import parse_label_key
from ticker.core.values.match import Match
from ticker.core.values.selections import Selection, parse_selection
from ticker.core.values.text import Invalid, parse_bool, some_of, suggest, tidy
from ticker.core.values.windows import Windows, parse_windows


class Context(Struct, frozen=True):
    """What reading a value depends on."""

    zone: tzinfo = UTC
    min_interval: float = MINUTE


class Freeze(Struct, frozen=True):
    """A time in which no restart starts."""

    start: float
    until: float
    reason: str
    match: Match = Match()
    since: float = 0.0
    by: str = ""
    """`since` and `by` say when and by whom the emergency stop was set. The stop holds even if `since` lies ahead."""


class Layer(Struct, frozen=True):
    """The policy keys that one source sets, such as a rule or a Flipper."""

    source: str
    values: Mapping[str, Any] = {}
    """Parsed values by their key in KEYS."""
    match: Match = Match()
    locked: bool = False
    opt_in: bool = False


class Policy(Struct, frozen=True):
    """All that the layers say of one workload."""

    interval: float = NEVER
    cron: Cron | None = None
    starting_deadline: float = HOUR
    resync_interval: float = NEVER
    resync_annotation: str = names.RESYNCED
    timezone: tzinfo = UTC
    windows: Windows = Windows()
    jitter: float = 0.0
    suspend: float = 0.0
    """Suspended until this instant."""
    require_healthy: bool = True
    require_room: bool = True
    allow_downtime: bool = False
    prune_restart_revisions: bool = True
    method: str = ROLLOUT
    restart_on: Selection = Selection()
    restart_on_except: Selection = Selection()
    settle_time: float = 10.0
    stable_time: float = MINUTE
    changes_ignore_windows: bool = False
    wave: int | None = None

    sources: Mapping[str, str] = {}
    """The layer that each key came from."""
    problem: str = ""
    freezes: tuple[Freeze, ...] = ()
    requested: float = NEVER
    request_ignores_windows: bool = False
    locked_by: str = ""
    ignored: tuple[str, ...] = ()
    """The workload's own annotations that the lock overrides."""
    governors: tuple[str, ...] = ()
    shadowed: tuple[str, ...] = ()
    locked_out: tuple[str, ...] = ()
    """`governors`, `shadowed` and `locked_out` are the Flippers that match the workload, by what became of them."""

    @property
    def scheduled(self) -> bool:
        return self.cron is not None or self.interval != NEVER

    def follows(self, name: str) -> bool:
        """Whether a change to this object counts, if the pod uses it or `restartOn` names it."""
        return name in self.restart_on and name not in self.restart_on_except


def _period(value: object, context: Context) -> float:
    seconds = parse_or_never(value)
    if seconds < context.min_interval:
        raise Invalid(_too_often(context))
    return seconds


def _cron(value: object, context: Context) -> Cron:
    cron = parse_cron(value)
    if context.min_interval > MINUTE and cron.shortest_gap() < context.min_interval:
        raise Invalid(_too_often(context))
    return cron


def _show_cron(cron: Cron | None) -> str:
    return cron.text if cron else "none"


def _too_often(context: Context) -> str:
    return f"is more often than limits.minInterval allows; use {format_duration(context.min_interval)} or more"


def _suspend(value: object, context: Context) -> float:
    try:
        return NEVER if parse_bool(value) else 0.0
    except Invalid:
        try:
            return parse_instant(value, context.zone, end=True)
        except Invalid:
            raise Invalid("expected true, false, or a time such as 20270102T150000Z") from None


def _method(value: object, _: Context) -> str:
    if (word := tidy(value).lower()) not in (ROLLOUT, EVICT):
        raise Invalid(f"is not a method; {suggest(word, (ROLLOUT, EVICT), 'use rollout or evict')}")
    return word


def _wave(value: object, _: Context) -> int | None:
    if (text := tidy(value).lower()) != "none" and not re.fullmatch(r"[+-]?[0-9]{1,9}", text):
        raise Invalid("expected a whole number, such as 1, or none")
    return None if text == "none" else int(text)


def _show_suspend(until: float) -> bool | str:
    return until == NEVER if until in (0, NEVER) else format_instant(until)


def _resync_annotation(value: object, _: Context) -> str:
    key = parse_label_key(value)
    domain = "." + key.rpartition("/")[0]
    reserved = domain.endswith((".kubernetes.io", ".k8s.io", ".ticker.io")) or key.startswith("deprecated.")
    if reserved and key != names.RESYNCED:
        raise Invalid("belongs to Kubernetes or to ticker; use a key such as reconcile.fluxcd.io/requestedAt")
    return key


class Key(Struct, frozen=True):
    """One policy key: how its value is read and shown."""

    name: str
    parse: Callable[[object, Context], Any]
    show: Callable[[Any], object]
    meaning: str
    types: tuple[str, ...] = ("string",)
    config_only: bool = False

    def as_written(self, value: Any) -> object:
        """For people. `show` gives the normal form, of which a config's digest is made."""
        if isinstance(value, Cron):
            return value.written
        return list(value.written) if isinstance(value, Windows) else self.show(value)

    @property
    def kebab(self) -> str:
        return re.sub("[A-Z]", lambda letter: "-" + letter[0].lower(), self.name)

    @property
    def attribute(self) -> str:
        return self.kebab.replace("-", "_")


def _plain(parse: Callable[[object], Any]) -> Callable[[object, Context], Any]:
    return lambda value, _: parse(value)


def _switch(name: str, meaning: str) -> Key:
    return Key(name, _plain(parse_bool), bool, meaning, ("boolean",))


def _objects(name: str, meaning: str) -> Key:
    return Key(name, _plain(parse_selection), lambda found: list(found.words), meaning, ("array", "string"))


KEYS = {
    key.name: key
    for key in (
        Key("interval", _period, format_duration, "Restart this long after the last rollout, or never."),
        Key("cron", _cron, _show_cron, "Restart at these times: a CronJob's five fields or a macro."),
        Key("startingDeadline", _plain(parse_or_never), format_duration, "How late a cron may start, or never."),
        _objects("restartOn", "Restart when these change: configmaps, secrets, configmap/NAME or secret/NAME."),
        _objects("restartOnExcept", "Objects that restartOn leaves out, in the same forms."),
        Key("settleTime", _plain(parse_duration), format_duration, "How long changed objects must be quiet first."),
        _switch("changesIgnoreWindows", "A restart for a change may start outside the windows, never in a freeze."),
        Key(
            "stableTime",
            _plain(parse_duration),
            format_duration,
            "How long new pods must run well before they count as sound; 0s switches that off.",
        ),
        Key("resyncInterval", _period, format_duration, "Set an annotation on the object itself this often, or never."),
        Key("resyncAnnotation", _resync_annotation, str, "The annotation that a resync sets.", config_only=True),
        Key("timezone", _plain(parse_zone), str, "The IANA zone for cron and windows."),
        Key(
            "windows",
            _plain(parse_windows),
            lambda windows: list(windows.texts),
            "When a restart may start: days, hours or both, as in Mon-Fri 22:00-04:00.",
            ("array", "string"),
        ),
        Key("jitter", _plain(parse_duration), format_duration, "A delay of up to this much, stable for a workload."),
        Key("suspend", _suspend, _show_suspend, "true, or a time until which nothing happens.", ("boolean", "string")),
        Key("method", _method, str, "How pods are replaced: rollout, or evict, which leaves the template alone."),
        Key(
            "wave",
            _wave,
            lambda wave: "none" if wave is None else wave,
            "Lower waves of a namespace go first.",
            ("integer", "string"),
        ),
        _switch("requireHealthy", "Hold a restart while too many replicas are down for its strategy."),
        _switch(
            "requireRoom", "Hold a rollout that has no room to surge, or may take down more than its budgets allow."
        ),
        _switch("allowDowntime", "Restart even where that takes every replica down at once."),
        _switch(
            "pruneRestartRevisions", "Delete empty revisions that differ from the current one only in restartedAt."
        ),
    )
}
_ATTRIBUTES = {name: key.attribute for name, key in KEYS.items()}
BOTH_SCHEDULES = "interval and cron are one setting; keep one of them"


def lay(layers: Sequence[Layer]) -> Policy:
    """Build a policy key by key, each layer over the ones before it."""
    values: dict[str, Any] = {}
    sources: dict[str, str] = {}
    for layer in layers:
        if "interval" in layer.values or "cron" in layer.values:
            for name in ("interval", "cron"):
                values.pop(name, None)
                sources.pop(name, None)
        for name, value in layer.values.items():
            if name != "suspend" or value > values.get(name, 0):
                values[name], sources[name] = value, layer.source
    return Policy(**{_ATTRIBUTES[name]: value for name, value in values.items()}, sources=sources)


def describe_ignored(policy: Policy) -> str:
    if not (count := len(policy.ignored)):
        return ""
    what = f"annotation {policy.ignored[0]} is" if count == 1 else f"annotations {some_of(policy.ignored)} are"
    return f"Its {what} ignored, because {policy.locked_by} is locked."
