"""A whole config, checked and turned into the core's values. All of it loads, or none."""

import hashlib
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from ticker.config import model
from ticker.config.documents import read_documents
from ticker.config.problems import Path, Problem, Refused
from ticker.config.validation import Validation
from ticker.config.values import TOPICS
from ticker.core.policy.cron_in_windows import unreachable_cron
from ticker.core.policy.keys import KEYS, Context, Freeze, Layer, lay
from ticker.core.policy.settings import AlertQuery, Config, Endpoint, Limits, Periods
from ticker.core.values import names
from ticker.core.values.durations import parse_positive
from ticker.core.values.instants import parse_zone
from ticker.core.values.labels import pack_labels
from ticker.core.values.match import Expression, Match
from ticker.core.values.text import Invalid, quote

_ATTRIBUTES = {key.attribute: name for name, key in KEYS.items()}


def load_config(data: bytes) -> Config:
    return check_config(only_document(data))[0]


def only_document(data: bytes) -> Any:
    documents = read_documents(data)
    if not documents:
        raise Refused([Problem("is empty; write {} for a config with only the defaults")])
    if len(documents) > 1:
        raise Refused([Problem("has a second document; a config is one", getattr(documents[1], "line", 0))])
    return documents[0]


def config_text(config_map: dict[str, str]) -> bytes:
    if names.CONFIG_KEY not in config_map:
        raise Refused([Problem(f"has no key {names.CONFIG_KEY}; put the config under data.{names.CONFIG_KEY}")])
    return config_map[names.CONFIG_KEY].encode()


def check_config(document: Any) -> tuple[Config, dict[str, Any]]:
    """The config, and its normal form as JSON."""
    check = Validation()
    tree = check.respell(document, model.Config)
    context = _context(tree)
    parsed = check.validate(tree, model.Config, context)
    # Rules that span keys are checked in each part that is valid, so that one typo does not hide other problems.
    defaults = to_layer(
        "defaults", parsed.defaults if parsed else _part(tree, context, model.Defaults, "defaults"), check
    )
    check_reachable(check, ("defaults",), [defaults])
    rules: list[Layer] = []
    seen: set[str] = set()
    for index, rule in enumerate(parsed.rules if parsed else _parts(tree, context, model.Rule, "rules")):
        if rule is not None:
            source = f"rule {rule.name}" if rule.name else f"rules[{index}]"
            if source in seen:
                check.complain(("rules", index, "name"), f"{quote(rule.name)}: is an earlier rule's name; rename one")
            seen.add(source)
            rules.append(to_layer(source, rule, check, ("rules", index)))
            if rules[-1].values.keys() & {"cron", "windows", "startingDeadline", "jitter"}:
                check_reachable(check, ("rules", index), [defaults, rules[-1]])
    freezes = []
    for index, freeze in enumerate(parsed.freezes if parsed else _parts(tree, context, model.Freeze, "freezes")):
        if freeze is not None:
            if freeze.until <= freeze.start:
                check.complain(("freezes", index, "until"), "is not after from; swap them, or check the year")
            match = _match(freeze.match, check, ("freezes", index, "match"))
            freezes.append(Freeze(freeze.start, freeze.until, freeze.reason, match))
    hooks = parsed.notifications if parsed else _parts(tree, context, model.Notification, "notifications")
    endpoints = []
    for index, hook in enumerate(hooks):
        if hook is not None and not (hook.url or hook.url_from_env):
            check.complain(("notifications", index), "needs url or urlFromEnv")
        elif hook is not None:
            only = (
                _match(hook.match, check, ("notifications", index, "match"))
                if "match" in hook.model_fields_set
                else None
            )
            events, headers = frozenset(TOPICS[name] for name in hook.events), tuple(hook.headers_from_env.items())
            endpoints.append(Endpoint(hook.url, hook.url_from_env, hook.format, events, only, headers))
    if parsed is None or check.problems:
        raise Refused(check.problems)

    normal = parsed.model_dump(mode="json", by_alias=True, exclude_unset=True)
    filled = parsed.model_dump(mode="json", by_alias=True, exclude_none=True, include={"limits", "periods"})
    normal = {"defaults": {}, "rules": [], "freezes": [], **normal, **filled}
    config = Config(
        defaults,
        tuple(rules),
        tuple(freezes),
        Limits(**dict(parsed.limits)),
        Periods(**dict(parsed.periods)),
        _alerts(parsed.alerts) if parsed.alerts else None,
        tuple(endpoints),
        context,
        hashlib.sha256(msgspec.json.encode(normal, order="sorted")).hexdigest()[:12],
        parsed.cluster_name,
        parsed.history.keep,
    )
    return config, normal


def _alerts(parsed: model.Alerts) -> AlertQuery:
    return AlertQuery(parsed.url, parsed.query, parsed.namespace_label, tuple(parsed.headers_from_env.items()))


def _context(tree: Any) -> Context:
    """The time zone and minInterval, which other keys are read by. A wrong one is reported by its own validation."""
    context = Context()
    with suppress(Invalid, KeyError, TypeError):
        context = replace(context, zone=parse_zone(tree["defaults"]["timezone"]))
    with suppress(Invalid, KeyError, TypeError):
        context = replace(context, min_interval=parse_positive(tree["limits"]["minInterval"]))
    return context


def _part(tree: Any, context: Context, kind: type[model.Model], key: str) -> Any:
    return Validation().validate(tree.get(key, {}) if isinstance(tree, dict) else {}, kind, context)


def _parts(tree: Any, context: Context, kind: type[model.Model], key: str) -> list[Any]:
    items = tree.get(key) if isinstance(tree, dict) else None
    return [Validation().validate(item, kind, context) for item in items] if isinstance(items, list) else []


def check_reachable(check: Validation, path: Path, layers: list[Layer]) -> None:
    if problem := unreachable_cron(lay(layers)):
        check.complain((*path, "cron" if "cron" in layers[-1].values else "windows"), problem)


def to_layer(source: str, parsed: model.Model | None, check: Validation, path: Path = ()) -> Layer:
    if parsed is None:
        return Layer(source)
    values = {name: getattr(parsed, key) for key, name in _ATTRIBUTES.items() if key in parsed.model_fields_set}
    if isinstance(parsed, model.Rule | model.FlipperSpec):
        return Layer(source, values, _match(parsed.match, check, (*path, "match")), parsed.locked, parsed.opt_in)
    return Layer(source, values)


def _match(parsed: model.Match, check: Validation, path: Path) -> Match:
    for index, expression in enumerate(parsed.expressions):
        if bool(expression.values) != expression.operator.endswith("In"):
            message = "In and NotIn need values; Exists and DoesNotExist take none"
            check.complain((*path, "expressions", index, "operator"), message)
    return Match(
        tuple(parsed.namespace or parsed.namespaces),
        tuple(parsed.names),
        tuple(parsed.kinds),
        pack_labels(parsed.labels),
        tuple(Expression(e.key, e.operator, tuple(e.values)) for e in parsed.expressions),
        pack_labels(parsed.namespace_labels),
    )
