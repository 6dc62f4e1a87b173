"""The status page's account of the config in force, and of its freezes."""

from collections import Counter
from collections.abc import Iterable

from ticker.core.policy.keys import Freeze
from ticker.core.policy.settings import Settings
from ticker.core.values.durations import format_duration
from ticker.core.values.match import Expression, Match
from ticker.core.values.text import some_of
from ticker.core.views.status import instant_or_none
from ticker.report.page.data import MOST_LISTED, Json, View, free_text, text


def shown_config(view: View, now: float) -> Json:
    """Lists the fields one by one, so that no URL of a webhook or of Prometheus is shown: each is a password."""
    settings, config = view.settings, view.settings.config
    limits = config.limits
    freezes = not_over(config.freezes, now)
    covered = _covered(view)

    def counted(freeze: Freeze) -> Json:
        return shown_freeze(freeze, settings) | {"workloads": covered[freeze]}

    return {
        "source": text(view.config_source),
        # Until a config has loaded the engine holds blank settings, whose digest would claim the defaults are in force.
        "digest": config.digest if settings != Settings() else None,
        "problem": text(view.config_problem),
        "timezone": str(config.context.zone),
        "rules": len(config.rules),
        "flippers": len(settings.flippers),
        "invalidFlippers": sum(bool(flipper.problem) for flipper in settings.flippers),
        "alerts": config.alerts is not None,
        "notifications": len(config.notifications),
        "limits": {
            "maxConcurrentRollouts": limits.max_concurrent_rollouts,
            "maxConcurrentRolloutsPerNamespace": limits.max_concurrent_rollouts_per_namespace,
            "maxFailedRollouts": limits.max_failed_rollouts,
            "rolloutTimeout": format_duration(limits.rollout_timeout),
            "writesPerSecond": limits.writes_per_second,
            "minInterval": format_duration(limits.min_interval),
        },
        "stop": counted(settings.stop) if settings.stop and settings.stop.until > now else None,
        "freezes": [counted(freeze) for freeze in freezes[:MOST_LISTED]],
        "moreFreezes": max(0, len(freezes) - MOST_LISTED),
    }


def not_over(freezes: Iterable[Freeze], now: float) -> list[Freeze]:
    return sorted((freeze for freeze in freezes if freeze.until > now), key=lambda freeze: freeze.start)


def shown_freeze(freeze: Freeze, settings: Settings) -> Json:
    return {
        "from": instant_or_none(freeze.start),
        "until": instant_or_none(freeze.until),
        "reason": free_text(freeze.reason),
        "scope": text(_scope(freeze.match)),
        "stop": freeze == settings.stop,
    }


def _covered(view: View) -> Counter[Freeze]:
    """How many workloads each freeze covers. Counted by `id`, since thousands share one tuple that is slow to hash."""
    lists = {id(each.policy.freezes): each.policy.freezes for each in view.snapshot.tracked}
    covered = Counter[Freeze]()
    for key, workloads in Counter(id(each.policy.freezes) for each in view.snapshot.tracked).items():
        covered.update(dict.fromkeys(lists[key], workloads))
    return covered


def _scope(match: Match) -> str:
    """Describes a match in the words of the config."""
    parts = {
        "namespaces": match.namespaces,
        "namespace labels": match.namespace_labels,
        "kinds": match.kinds,
        "names": match.names,
        "labels": (*match.labels, *map(_expression, match.expressions)),
    }
    said = [f"{key} {some_of(values, MOST_LISTED)}" for key, values in parts.items() if values]
    return "; ".join(said) or "everything"


def _expression(expression: Expression) -> str:
    values = f" ({', '.join(expression.values)})" if expression.values else ""
    return f"{expression.key} {expression.operator}{values}"
