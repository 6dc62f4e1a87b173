"""The life of a pod that loads data: it starts, does what its values say, and after a crash starts again.

All of a pod's containers act as one. No I/O and no locks.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from ticker.sandbox import pod_data, pod_status
from ticker.sandbox.client import Json
from ticker.sandbox.pod_data import Source, Values
from ticker.sandbox.pod_settings import CRASH, NEVER, UNREADY

Reader = Callable[[Source], Json | None]

_CRASH_AFTER = re.compile(CRASH + r"-after-(\d+(?:\.\d+)?)")
_BACKOFFS = (0, 1, 2, 4, 8)  # A kubelet's are 0, 10, 20 and so on, which no test could wait for.
_LOOK_AGAIN_SECONDS = 0.25


class Step(Enum):
    """What a pod's containers do next."""

    START = auto()
    PASS_PROBE = auto()
    EXIT = auto()
    BACK_OFF = auto()


@dataclass(frozen=True)
class Run:
    """Where a pod's containers stand. `due` is when their next step comes, on the monotonic clock."""

    next_step: Step = Step.START
    due: float = NEVER
    starts: int = 0
    started_at: str = ""
    last_crash: Json | None = None
    values: Values = field(default_factory=dict)
    immutables: Mapping[Source, Json] = field(default_factory=dict)


def step(run: Run, pod: Json, read: Reader, now: float) -> tuple[Run, Json]:
    """What comes next, and the status that shows it."""
    match run.next_step:
        case Step.START:
            return _start(run, pod, read, now)
        case Step.PASS_PROBE:
            return replace(run, due=NEVER), _running(run, pod, ready=True)
        case Step.EXIT:
            return _exit(run, pod, now)
        case Step.BACK_OFF:
            return _then(run, Step.START, now + _backoff(run) / 2), pod_status.backing_off(pod, _past(run))


def _start(run: Run, pod: Json, read: Reader, now: float) -> tuple[Run, Json]:
    try:
        run = _load(run, pod, read)
    except pod_data.MissingError as error:
        return _then(run, Step.START, now + _LOOK_AGAIN_SECONDS), _lacking(run, pod, error)
    run = replace(run, starts=run.starts + 1, started_at=pod_status.now())
    text = "\n".join(run.values.values())
    if late_crash := _CRASH_AFTER.search(text):
        return _then(run, Step.EXIT, now + float(late_crash[1])), _running(run, pod, ready=UNREADY not in text)
    if CRASH in text:
        return _then(run, Step.EXIT, now), _running(run, pod, ready=False)
    if UNREADY in text:
        return replace(run, due=NEVER), _running(run, pod, ready=False)
    if delays := _probe_delays(pod):
        return _then(run, Step.PASS_PROBE, now + max(delays)), _running(run, pod, ready=False)
    return replace(run, due=NEVER), _running(run, pod, ready=True)


def _exit(run: Run, pod: Json, now: float) -> tuple[Run, Json]:
    """A kubelet shows the exit itself for a part of the back-off, and `lastState` is then the crash before it."""
    crash = {"exitCode": 1, "reason": "Error", "startedAt": run.started_at, "finishedAt": pod_status.now()}
    status = pod_status.exited(pod, crash, _past(run))
    next_step = Step.BACK_OFF if _backoff(run) else Step.START
    return _then(replace(run, last_crash=crash), next_step, now + _backoff(run) / 2), status


def _load(run: Run, pod: Json, read: Reader) -> Run:
    immutables: dict[Source, Json] = {}

    def read_and_keep(source: Source) -> Json | None:
        body = read(source)
        if body and body.get("immutable"):
            immutables[source] = body
        return body

    return replace(run, values=pod_data.load(pod, read_and_keep), immutables=immutables)


def _lacking(run: Run, pod: Json, error: pod_data.MissingError) -> Json:
    # Only an Event tells of a volume that cannot be mounted.
    if error.in_volume and not run.starts:
        return pod_status.waiting(pod, {"reason": "ContainerCreating"}, _past(run))
    return pod_status.waiting(pod, {"reason": "CreateContainerConfigError", "message": str(error)}, _past(run))


def _running(run: Run, pod: Json, *, ready: bool) -> Json:
    return pod_status.started(pod, {**_past(run), "state": {"running": {"startedAt": run.started_at}}}, ready=ready)


def _then(run: Run, next_step: Step, due: float) -> Run:
    return replace(run, next_step=next_step, due=due)


def _probe_delays(pod: Json) -> list[int]:
    probes = [each["readinessProbe"] for each in pod["spec"]["containers"] if "readinessProbe" in each]
    return [probe.get("initialDelaySeconds", 0) for probe in probes]


def _backoff(run: Run) -> int:
    return _BACKOFFS[min(run.starts, len(_BACKOFFS)) - 1]


def _past(run: Run) -> Json:
    last_state = {"terminated": run.last_crash} if run.last_crash else {}
    return {"restartCount": max(run.starts - 1, 0), "lastState": last_state}
