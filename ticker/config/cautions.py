"""Settings that are valid and seldom what their writer meant. Only `check` and `plan -f` tell of them."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import tzinfo
from typing import Any

from msgspec.structs import replace

from ticker.config.documents import Map, inside
from ticker.config.problems import Path, Problem
from ticker.config.written import Written
from ticker.core.policy.keys import Freeze, Layer
from ticker.core.policy.settings import Flipper
from ticker.core.values.cron import Cron
from ticker.core.values.instants import parse_instant
from ticker.core.values.labels import label_value
from ticker.core.values.match import WILDCARD, Match, is_glob, matcher
from ticker.core.values.text import fold
from ticker.core.values.zone_names import zone_caution

_MOST_COMPARED = 100
"""How many matches are compared with one freeze. Any more are assumed to overlap it, which bounds the time."""

_of_cron = functools.lru_cache(maxsize=1024)(Cron.cautions)


def of_layer(layer: Layer) -> Iterator[tuple[str, str]]:
    """The cautions about one layer, each with the key that it is about."""
    if cron := layer.values.get("cron"):
        yield from (("cron", caution) for caution in _of_cron(cron))
    if (zone := layer.values.get("timezone")) and (caution := zone_caution(zone)):
        yield "timezone", caution


def _find(tree: Any, path: Path) -> tuple[Any, int]:
    """The value at a path and its line, however its keys were spelt."""
    line = 0
    for step in path:
        if isinstance(step, int):
            tree = tree[step]
            line = tree.line if isinstance(tree, Map) else line
        else:
            key = next((key for key in inside(tree) if fold(key) == fold(step)), "")
            tree, line = inside(tree).get(key), inside(tree).lines.get(key, line)
    return tree, line


def warning_at(tree: Any, path: Path, message: str, offset: int = 0) -> Problem:
    return Problem(message, _find(tree, path)[1] + offset, path, warning=True)


def of_config(written: Written) -> Iterator[Problem]:
    config = written.config
    layers: list[tuple[Path, Layer]] = [(("rules", index), rule) for index, rule in enumerate(config.rules)]
    for path, layer in [(("defaults",), config.defaults), *layers]:
        for key, caution in of_layer(layer):
            yield warning_at(written.tree, (*path, key), caution, written.offset)


def of_freezes(
    written: Written, flippers: Sequence[Flipper] = (), reached: Mapping[Freeze, Mapping[tzinfo, str]] = {}
) -> Iterator[Problem]:
    """Cautions about freezes with no zone of their own. `reached` has the zones of the workloads that each covers."""
    config = written.config
    layers = [*config.rules, *(replace(each.layer, match=each.reach) for each in flippers if each.reach)]
    zoned = [layer for layer in layers if layer.values.get("timezone") not in (None, config.context.zone)]
    by_namespace: defaultdict[str, list[Layer]] = defaultdict(list)
    for layer in zoned:
        for namespace in layer.match.namespaces or ("*",):
            by_namespace["*" if is_glob(namespace) else namespace].append(layer)
    for index, freeze in enumerate(config.freezes):
        own, start, until = (_find(written.tree, ("freezes", index, key))[0] for key in ("timezone", "from", "until"))
        if own:
            continue
        scope = freeze.match.namespaces
        near = zoned if not scope or any(map(is_glob, scope)) else (x for n in (*scope, "*") for x in by_namespace[n])
        maybe = (
            (each.values["timezone"], each.source)
            for tried, each in enumerate(itertools.islice(near, _MOST_COMPARED + 1))
            if tried == _MOST_COMPARED or _may_overlap(freeze.match, each.match)
        )
        for zone, source in itertools.chain(maybe, reached.get(freeze, {}).items()):
            if _moves(freeze, start, until, zone):
                message = (
                    f"has no timezone, so its times are in {config.context.zone}, but it may reach workloads in "
                    f"{zone} ({source}); set timezone on it to the one that you mean"
                )
                yield warning_at(written.tree, ("freezes", index), message, written.offset)
                break


@functools.lru_cache(maxsize=1024)
def _moves(freeze: Freeze, start: str, until: str, zone: tzinfo) -> bool:
    """Whether the freeze is at other instants in `zone`. It is not if its times carry an offset or the zones agree."""
    return (parse_instant(start, zone), parse_instant(until, zone, end=True)) != (freeze.start, freeze.until)


def _may_overlap(one: Match, other: Match) -> bool:
    if not (_globs_meet(one.namespaces, other.namespaces) and _globs_meet(one.names, other.names)):
        return False
    if one.kinds and other.kinds and not {*one.kinds} & {*other.kinds}:
        return False
    pairs = ((one.labels, other.labels), (one.namespace_labels, other.namespace_labels))
    return all(
        label_value(theirs, key) in (None, value)
        for ours, theirs in pairs
        for key, _, value in (label.partition("=") for label in ours)
    )


def _globs_meet(these: tuple[str, ...], those: tuple[str, ...]) -> bool:
    if not these or not those or any(map(matcher(these), those)) or any(map(matcher(those), these)):
        return True
    starts = [[WILDCARD.split(glob)[0] for glob in filter(is_glob, globs)] for globs in (these, those)]
    return any(a.startswith(b) or b.startswith(a) for a in starts[0] for b in starts[1])
