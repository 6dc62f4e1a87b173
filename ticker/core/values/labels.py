"""Kubernetes labels: their syntax, and how ticker keeps them.

A set is a tuple of `key=value` strings, which is a third of a dict's size and what the index is keyed by.
"""

import re
from collections.abc import Mapping

from ticker.core.values.text import Invalid, shared, tidy

Labels = tuple[str, ...]

_NAME = r"[A-Za-z0-9](?:[A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?"
_KEY = re.compile(rf"(?:([a-z0-9](?:[a-z0-9.-]{{0,251}}[a-z0-9])?)/)?{_NAME}")


def pack_labels(labels: Mapping[str, str] | None) -> Labels:
    return tuple([shared(f"{key}={value}") for key, value in labels.items()]) if labels else ()


def label_value(labels: Labels, key: str) -> str | None:
    prefix = key + "="
    for label in labels:
        if label.startswith(prefix):
            return label[len(prefix) :]
    return None


def parse_label_key(value: object) -> str:
    if not _KEY.fullmatch(key := tidy(value)):
        raise Invalid("is not a Kubernetes key; write one such as app or example.com/name")
    return key


def parse_label_value(value: object) -> str:
    if (text := tidy(value)) and not re.fullmatch(_NAME, text):
        raise Invalid("is not a label value; use up to 63 letters, digits, dashes, dots and underscores")
    return text
