"""How a pod is told to start and to stop: its annotations, and the words in the data that it loads."""

import logging
import math
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from ticker.sandbox.client import Json
from ticker.sandbox.pod_status import Fault

READY_ANNOTATION = "sandbox.ticker.io/ready"
STOP_ANNOTATION = "sandbox.ticker.io/stop"
LOAD_ANNOTATION = "sandbox.ticker.io/load"
NEVER = math.inf

# What a loaded value may contain, with any other text around it.
UNREADY = "sandbox:unready"
CRASH = "sandbox:crash"

Readiness = float | Fault

_FAULTS = {"bad-image": Fault.BAD_IMAGE, "crash": Fault.CRASH}
_T = TypeVar("_T")

log = logging.getLogger(__name__)


def crash_after(seconds: float) -> str:
    """A value with which a container turns ready, and exits that much later."""
    return f"{CRASH}-after-{seconds:g}"


def loads_data(pod: Json) -> bool:
    return bool(pod["metadata"].get("annotations", {}).get(LOAD_ANNOTATION) == "true")


def parse_readiness(value: str | float) -> Readiness:
    if isinstance(value, str) and value in _FAULTS:
        return _FAULTS[value]
    return _seconds(value, "readiness must be a number of seconds, 'never', 'bad-image' or 'crash'")


def parse_stopping(value: str | float) -> float:
    return _seconds(value, "stopping must be a number of seconds or 'never'")


def readiness_of(pod: Json) -> Readiness:
    return _annotated(pod, READY_ANNOTATION, parse_readiness)


def stopping_of(pod: Json) -> float:
    return _annotated(pod, STOP_ANNOTATION, parse_stopping)


def _annotated(pod: Json, key: str, parse: Callable[[str], _T]) -> _T | float:
    meta = pod["metadata"]
    try:
        return parse(meta.get("annotations", {}).get(key, "0"))
    except ValueError as error:
        log.warning("pod %s/%s takes %s as 'never': %s", meta["namespace"], meta["name"], key, error)
        return NEVER


def _seconds(value: str | float, expected: str) -> float:
    if value == "never":
        return NEVER
    with suppress(ValueError):
        if (seconds := float(value)) >= 0:
            return seconds
    raise ValueError(f"{expected}, not {value!r}")
