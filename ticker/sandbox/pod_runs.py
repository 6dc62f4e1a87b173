"""The life of a pod that loads data: it starts, does what its values say, and after a crash starts again.

All of a pod's containers act as one. No I/O and no locks.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from ticker.sandbox import pod_data, pod_status
from ticker.sandbox.client import Json
from ticker.sandbox.pod_data import Source, Values
from ticker.sandbox.pod_settings import CRASH, NEVER, UNREADY

_CRASH_AFTER = re.compile(CRASH + r"-after-(\d+(?:\.\d+)?)")
_BACKOFFS = (0, 1, 2, 4, 8)  # A kubelet's are 0, 10, 20 and so on, which no test could wait for.
_LOOK_AGAIN_SECONDS = 0.25


@dataclass(frozen=True)
class Run:
    """Where a pod's containers stand. `next_step` is on the monotonic clock."""

    next_step: float = NEVER
    starts: int = 0
    running_since: str | None = None
    last_crash: Json | None = None
    values: Values = field(default_factory=dict)
    immutables: Mapping[Source, Json] = field(default_factory=dict)


def step(run: Run, pod: Json, read: Callable[[Source], Json | None], now: float) -> tuple[Run, Json]:
    """What comes next, and the status that shows it."""
    if run.running_since:
        return _crash(run, pod, now)
    try:
        run = _load(run, pod, read)
    except pod_data.MissingError as error:
        status = pod_status.lacking_data(pod, str(error), _past(run))
        return replace(run, next_step=now + _LOOK_AGAIN_SECONDS), status
    run = replace(run, starts=run.starts + 1, running_since=pod_status.now())
    text = "\n".join(run.values.values())
    late_crash = _CRASH_AFTER.search(text)
    if CRASH in text and not late_crash:
        return _crash(run, pod, now)
    run = replace(run, next_step=now + float(late_crash[1]) if late_crash else NEVER)
    container = {**_past(run), "state": {"running": {"startedAt": run.running_since}}}
    return run, pod_status.started(pod, container, ready=UNREADY not in text)


def _load(run: Run, pod: Json, read: Callable[[Source], Json | None]) -> Run:
    immutables: dict[Source, Json] = {}

    def read_and_keep(source: Source) -> Json | None:
        body = read(source)
        if body and body.get("immutable"):
            immutables[source] = body
        return body

    return replace(run, values=pod_data.load(pod, read_and_keep), immutables=immutables)


def _crash(run: Run, pod: Json, now: float) -> tuple[Run, Json]:
    crash = {"exitCode": 1, "reason": "Error", "startedAt": run.running_since, "finishedAt": pod_status.now()}
    backoff = _BACKOFFS[min(run.starts, len(_BACKOFFS)) - 1]
    run = replace(run, next_step=now + backoff, running_since=None, last_crash=crash)
    return run, pod_status.crashed(pod, _past(run))


def _past(run: Run) -> Json:
    last_state = {"terminated": run.last_crash} if run.last_crash else {}
    return {"restartCount": max(run.starts - 1, 0), "lastState": last_state}
