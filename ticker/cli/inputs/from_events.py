"""An answer from a workload and its Events alone, for someone who may not read the config."""

import time
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from ticker.cli.inputs.session import Session
from ticker.cli.output.terminal import relative
from ticker.core.decide import triggers
from ticker.core.decide.case import Case, Surroundings
from ticker.core.decide.gates import STANDING_OF, first_hold
from ticker.core.decide.transitions import NO_RECORD
from ticker.core.decide.triggers import cron as cron_trigger
from ticker.core.objects import api_types
from ticker.core.objects.workload import Resource, Workload
from ticker.core.policy.annotations import read_own
from ticker.core.policy.keys import Context, lay
from ticker.core.values.instants import format_instant
from ticker.core.values.reasons import Happening, Reason
from ticker.kube.errors import ApiError
from ticker.report.events import CONTROLLER

UNKNOWN = "Unknown"
"""In place of a reason, where no controller has decided."""

# By the core API, since that is the one which the built-in view role allows.
_EVENTS = Resource("v1", "events", "Event")
_NO_HOLD = (Reason.NOT_DUE, Reason.NO_SCHEDULE, Happening.RESTARTED, Happening.MISSED)
_TELLING = frozenset[str]({*Reason, *_NO_HOLD})


class _Body(api_types.Shape):
    reason: str = ""
    message: str = ""
    event_time: datetime | None = None
    reporting_component: str = ""


class Event(Struct, frozen=True, order=True):
    """One of ticker's Events on a workload."""

    time: float
    reason: str
    message: str


class Inference(Struct, frozen=True):
    """The best answer that can be had without the config."""

    reason: str
    message: str
    notes: list[str] = []


async def load_events(session: Session, workload: Workload) -> list[Event]:
    """ticker's own, oldest first."""
    path = _EVENTS.path(workload.namespace)
    try:
        found = await session.api.list(path, _Body, fieldSelector=f"involvedObject.uid={workload.uid}")
    except ApiError as error:
        session.warn(f"cannot read its Events: {error}")
        return []
    own = (body for body in found if body.reporting_component == CONTROLLER)
    return sorted(Event(body.event_time.timestamp(), body.reason, body.message) for body in own if body.event_time)


def infer(workload: Workload, events: list[Event]) -> Inference:
    """What the workload itself shows comes first, then the last that the controller said, then its own schedule."""
    record, now = workload.record, time.time()
    own = read_own(workload.settings, Context(min_interval=0))
    policy = replace(lay([own.annotations, own.label]), problem="; ".join(own.problems))
    case = Case(workload, policy, record or NO_RECORD, Surroundings(), now)
    if hold := first_hold(STANDING_OF[case.method], case):
        return Inference(hold.gate.reason, hold.message)
    if record is None:
        return Inference(UNKNOWN, "No controller has seen it. Ask whoever runs ticker whether it is up and watches it.")
    # A recovery has no Event, but a failure that stands shows on the workload.
    telling = _TELLING if workload.pods.stalled else _TELLING - {Reason.ROLLOUT_FAILED}
    last = next((event for event in reversed(events) if event.reason in telling), None)
    if last and last.reason not in _NO_HOLD and last.time >= record.clock - 1:
        return Inference(last.reason, last.message, [f"The controller said so {relative(last.time, now)}."])
    if not record.clock:
        return Inference(Reason.NO_SCHEDULE, "No interval or cron applies to it. Set one as ticker.io/interval.")
    notes = ["Events lapse after about an hour, so a hold that began earlier may not show."]
    return Inference(*_by_own_schedule(case), notes)


def _by_own_schedule(case: Case) -> tuple[str, str]:
    record, policy = case.record, case.policy
    # A record that does not fit the cron means that a layer out of sight sets the zone, or is locked.
    fits = record.cron == cron_trigger.mark(policy)
    due = next((due for due in triggers.dues(case) if due.trigger.scheduled), None)
    if due is None or not fits:
        return Reason.NOT_DUE, f"Its clock has run since {format_instant(record.clock)}, and no Event tells of a hold."
    when = f"{format_instant(due.at)}, by {due.trigger.describe(case)}"
    if due.at > case.now:
        return Reason.NOT_DUE, f"Due at {when}, unless the config adds a jitter or is locked."
    return Reason.DUE, f"Due since {when}, and no Event tells of a hold. Ask whoever runs ticker whether it is up."
