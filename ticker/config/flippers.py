"""A Flipper, checked and cut down to what it may reach."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from ticker.config import model
from ticker.config.loading import check_reachable, to_layer
from ticker.config.problems import Problem, Refused
from ticker.config.validation import Validation
from ticker.core.objects import api_types
from ticker.core.objects.workload import Resource
from ticker.core.policy.keys import Layer
from ticker.core.policy.settings import Config, Flipper
from ticker.core.values.durations import NEVER
from ticker.core.values.match import Match
from ticker.core.values.text import quote, suggest

FLIPPERS = Resource("ticker.io/v1alpha1", "flippers", "Flipper")

MAX_SPEC_BYTES = 4096
MOST_IN_A_NAMESPACE = 50
"""With the limit on a Flipper's size, this bounds the work that one tenant's globs can cause."""

_MATCH_WORDS = ("match", "selector", "namespaces", "labels", "names", "namespaceLabels")


def check_flipper(spec: Any, config: Config, source: str = "") -> tuple[Layer, dict[str, Any]]:
    """The Flipper's layer, and its normal form as JSON."""
    check, path = Validation(), ("spec",)
    if len(msgspec.json.encode(spec, enc_hook=str)) > MAX_SPEC_BYTES:
        raise Refused([Problem(f"is larger than {MAX_SPEC_BYTES} bytes; match by a label, not by lists", path=path)])
    parsed = check.validate(check.respell(spec, model.FlipperSpec, path), model.FlipperSpec, config.context, path)
    layer = to_layer(source, parsed, check, path)
    if {"cron", "windows"} <= layer.values.keys():
        check_reachable(check, path, [config.defaults, layer])
    if parsed is None or check.problems:
        raise Refused(check.problems)
    return layer, parsed.model_dump(mode="json", by_alias=True, exclude_unset=True)


def load_flipper(body: api_types.Custom, config: Config, home: str) -> Flipper:
    """Never fails. A Flipper that cannot be read holds the workloads that it may have been meant for."""
    meta, problem = body.metadata, ""
    source = f"Flipper {meta.namespace}/{meta.name}"
    try:
        layer, _ = check_flipper({} if body.spec is None else body.spec, config, source)
    except Refused as refused:
        layer, problem = replace(_readable_reach(body.spec, meta.namespace), source=source), str(refused)[:900]
    reach: Match | None = layer.match
    overreach = ""
    if meta.namespace != home:
        reach = replace(layer.match, namespaces=(meta.namespace,)) if layer.match.reaches(meta.namespace) else None
        if others := [pattern for pattern in layer.match.namespaces if pattern != meta.namespace]:
            overreach = f"It reaches only its own namespace, {meta.namespace}; remove {quote(others[0])} from match."
    created = meta.creation_timestamp.timestamp() if meta.creation_timestamp else 0.0
    return Flipper(
        meta.namespace,
        meta.name,
        created,
        layer,
        problem,
        overreach,
        reach,
        bool(problem) and _mentions_suspend(body.spec),
    )


def _mentions_suspend(spec: Any) -> bool:
    return isinstance(spec, dict) and any(suggest(key, ["suspend"], "") for key in list(spec)[:50])


def _readable_reach(spec: Any, namespace: str) -> Layer:
    """The match and `optIn` of a Flipper that has problems, so that it holds its workloads and does not drop them.

    If those two keys are themselves wrong or misspelt, the Flipper holds its own namespace and opts nothing in.
    """
    with suppress(Refused):
        if isinstance(spec, dict):
            parts = {key: value for key, value in list(spec.items())[:50] if suggest(key, (*_MATCH_WORDS, "optIn"), "")}
            return check_flipper(parts, Config())[0]
    return Layer("", match=Match(namespaces=(namespace,)))


def within_limit(flippers: Iterable[Flipper], home: str) -> tuple[Flipper, ...]:
    """Flippers past a namespace's limit hold that namespace, since one of them could be a suspension."""
    counts: Counter[str] = Counter()
    result = []
    for flipper in sorted(flippers, key=lambda flipper: (flipper.created, flipper.name)):
        counts[flipper.namespace] += 1
        if counts[flipper.namespace] > MOST_IN_A_NAMESPACE and flipper.namespace != home:
            problem = f"a namespace may have {MOST_IN_A_NAMESPACE} Flippers; delete some, and use annotations"
            flipper = replace(flipper, problem=problem, reach=Match(namespaces=(flipper.namespace,)))
        result.append(flipper)
    return tuple(result)


def unreadable_flippers(namespace: str, everywhere: bool) -> Flipper:
    """A Flipper that holds a namespace in which ticker may not list Flippers, since one could be a suspension."""
    match = Match() if everywhere else Match(namespaces=(namespace,))
    layer = Layer(f"Flippers in {namespace}", match=match)
    problem = "ticker may not list them; add flippers to its Role"
    return Flipper(namespace, "", NEVER, layer, problem, reach=match, may_suspend=True)
