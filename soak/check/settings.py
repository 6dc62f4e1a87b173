"""The checker's own reading of the settings, and of the policy that they give a workload."""

import re
from dataclasses import dataclass, replace

import yaml

from soak.check.log import Json

CRON_PERIOD = 60
FIRST_WAVE = 1
ENABLED = "ticker.io/enabled"

_DAY = 86400
_SECTIONS = {"defaults", "rules", "freezes", "limits"}
_ANNOTATIONS = {
    "ticker.io/interval": "interval",
    "ticker.io/cron": "cron",
    "ticker.io/resync-interval": "resyncInterval",
    "ticker.io/allow-downtime": "allowDowntime",
    "ticker.io/method": "method",
    "ticker.io/wave": "wave",
    "ticker.io/restart-on": "restartOn",
    "ticker.io/settle-time": "settleTime",
    "ticker.io/stable-time": "stableTime",
}


@dataclass(frozen=True)
class Settings:
    """All that bears on the workloads of one namespace from outside them."""

    config: Json
    flipper: Json
    """The spec of its one Flipper, if it has one."""
    label: str | None
    """The opt-in label of the Namespace."""


@dataclass(frozen=True)
class Policy:
    valid: bool = True
    opted_in: bool = False
    suspended: bool = False
    evicts: bool = False
    wave: int | None = None
    follows: tuple[str, ...] = ()
    """`configmaps`, `secrets` or both."""
    settle: float = 10
    stable: float = 60
    interval: float | None = None
    cron: bool = False
    """Every minute."""
    deadline: float = 3600
    jitter: float = 0
    resync: float | None = None
    allow_downtime: bool = False
    windows: tuple[str, ...] = ()
    """Each as `22:00-04:00`, daily and in UTC."""

    @property
    def scheduled(self) -> bool:
        return self.cron or self.interval is not None

    def is_open(self, time: float) -> bool:
        spans = map(_span, self.windows)
        return not self.windows or any((time - start) % _DAY < (end - start) % _DAY for start, end in spans)


def seconds(text: str) -> float:
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?)([smh])", text)):
        raise ValueError(f"{text!r} is not a duration such as 90s or 15m")
    return float(match[1]) * {"s": 1, "m": 60, "h": 3600}[match[2]]


def read_config(text: str) -> Json | None:
    """None if it is broken."""
    try:
        config = yaml.safe_load(text)
        if not isinstance(config, dict) or not config or config.keys() - _SECTIONS:
            return None
        for layer in [config.get("defaults", {}), *config.get("rules", [])]:
            _policy(layer)
    except (yaml.YAMLError, ValueError):
        return None
    return config


def matches(match: Json, metadata: Json) -> bool:
    in_namespace = match.get("namespace", metadata["namespace"]) == metadata["namespace"]
    return in_namespace and match.get("labels", {}).items() <= metadata.get("labels", {}).items()


def governs(flipper: Json, metadata: Json) -> bool:
    return bool(flipper) and matches(flipper.get("match", {}), metadata)


def policy_of(settings: Settings, metadata: Json) -> Policy:
    flipper = settings.flipper if governs(settings.flipper, metadata) else {}
    label = metadata.get("labels", {}).get(ENABLED, settings.label)
    opted_in = flipper.get("optIn", False) if label is None else label == "true"
    return replace(_layered(settings.config, flipper, metadata), opted_in=opted_in)


def limit(configs: list[Json], key: str, default: float) -> float:
    """The most lenient of them."""
    return max(config.get("limits", {}).get(key, default) for config in configs)


def rollout_timeout(configs: list[Json]) -> float:
    return min(seconds(config.get("limits", {}).get("rolloutTimeout", "30m")) for config in configs)


def _layered(config: Json, flipper: Json, metadata: Json) -> Policy:
    rule: Json = next((rule for rule in config.get("rules", []) if matches(rule.get("match", {}), metadata)), {})
    own = {_ANNOTATIONS[key]: text for key, text in metadata.get("annotations", {}).items() if key in _ANNOTATIONS}
    merged: Json = {}
    for layer in (config.get("defaults", {}), rule, flipper, own):
        if "interval" in layer and "cron" in layer:
            return Policy(valid=False)
        if "interval" in layer or "cron" in layer:
            merged |= {"interval": "never", "cron": None}
        merged |= layer
    try:
        return _policy(merged)
    except ValueError:
        return Policy(valid=False)


def _policy(keys: Json) -> Policy:
    def period(key: str) -> float | None:
        return None if keys.get(key, "never") == "never" else seconds(keys[key])

    if keys.get("cron") not in (None, "* * * * *"):
        raise NotImplementedError(f"the checker cannot read the cron {keys['cron']!r}")
    return Policy(
        suspended=keys.get("suspend", False),
        evicts=keys.get("method") == "evict",
        wave=int(keys["wave"]) if "wave" in keys else None,
        follows=tuple(filter(None, keys.get("restartOn", "").split(","))),
        settle=seconds(keys.get("settleTime", "10s")),
        stable=seconds(keys.get("stableTime", "1m")),
        interval=period("interval"),
        cron=bool(keys.get("cron")),
        deadline=seconds(keys.get("startingDeadline", "1h")),
        jitter=seconds(keys.get("jitter", "0s")),
        resync=period("resyncInterval"),
        allow_downtime=keys.get("allowDowntime") in (True, "true"),
        windows=tuple(keys.get("windows", ())),
    )


def _span(window: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d\d):(\d\d)-(\d\d):(\d\d)", window)):
        raise NotImplementedError(f"the checker cannot read the window {window!r}")
    return int(match[1]) * 3600 + int(match[2]) * 60, int(match[3]) * 3600 + int(match[4]) * 60
