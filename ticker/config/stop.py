"""The emergency stop, read from its ConfigMap. It needs none of the models that a config does."""

from contextlib import suppress

from ticker.core.policy.keys import Freeze
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import parse_instant
from ticker.core.values.text import Invalid


def load_stop(data: dict[str, str]) -> Freeze:
    """An end that cannot be read leaves it in force."""
    until = NEVER
    with suppress(Invalid, KeyError):
        until = parse_instant(data["until"], end=True)
    return Freeze(0.0, until, data.get("reason", "no reason given")[:200])
