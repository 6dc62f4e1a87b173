"""Telling ticker's config, and the values of its chart, from other programs' files by their keys.

Misspelt keys count, or the file with the most mistakes would be the one that is passed over.
"""

import functools
from contextlib import suppress
from typing import Any

from ticker.config import model
from ticker.config.documents import Map, inside
from ticker.config.loading import only_document
from ticker.config.problems import Refused
from ticker.config.validation import fields_of
from ticker.core.policy.borrowed import borrowed_hint
from ticker.core.values.text import closest

_VALUES = """
    enabled global image config watchChanges namespaces kinds shards crd renderNamespace replicas resources extraArgs
    env envFrom podAnnotations podLabels nodeSelector tolerations affinity priorityClassName podMonitor prometheusRule
    commonLabels serviceAccount podSecurityContext securityContext topologySpreadConstraints extraVolumes
    extraVolumeMounts networkPolicy
"""
CHART_VALUES = frozenset(_VALUES.split())
_ONLY_IN_OUR_CHART = {"watchChanges", "renderNamespace"}
_IN_ANY_CONFIG = {"name", "match"}
_SAMPLED = 30


@functools.lru_cache(maxsize=4096)
def _field(key: str, part: type[model.Model]) -> str:
    return closest(key, fields_of(part), cutoff=0.8)


def _sections(tree: Any) -> dict[str, str]:
    keys = list(tree)[:_SAMPLED] if isinstance(tree, Map) else []
    return {key: section for key in keys if (section := _field(key, model.Config))}


def has_section(tree: Any) -> bool:
    return bool(_sections(tree))


def is_config(tree: Any) -> bool:
    """Whether most sections, and most keys in them, are a config's. A string is parsed as YAML first."""
    if isinstance(tree, str):
        with suppress(Refused):
            return isinstance(document := only_document(tree.encode()), Map) and is_config(document)
    sections, found = _sections(tree), []
    for key, section in sections.items():
        part = fields_of(model.Config)[section][1]
        for item in tree[key][:_SAMPLED] if isinstance(tree[key], list) else [tree[key]]:
            found += [_field(word, part) or borrowed_hint(word) for word in list(inside(item))[:_SAMPLED] if part]
    known = [word for word in found if word]
    return bool({*known} - _IN_ANY_CONFIG) and 2 * len(sections) > len(tree) and 2 * len(known) > len(found)


def may_be_config(text: str) -> bool:
    """A laxer test, for text whose name suggests a config: true unless it is clearly something else."""
    try:
        tree = only_document(text.encode())
    except Refused:
        return True
    return not tree or has_section(tree)


def chart_values(tree: Map, *, expected: bool = False) -> Map | None:
    """The chart's values, also from under `ticker` in a parent chart's. If `expected`, fewer known keys are enough."""
    for values, likely in ((inside(tree, "ticker"), True), (tree, expected)):
        if is_config(values.get("config")) or values.keys() & _ONLY_IN_OUR_CHART:
            return values
        if likely and 2 * len(values.keys() & CHART_VALUES) > len(values) and not has_section(values):
            return values
    return None
