"""ticker's Events on a workload."""

from datetime import datetime

from msgspec import Struct

from ticker.cli.cluster.session import Session
from ticker.core.objects import api_types
from ticker.core.objects.workload import Resource, Workload
from ticker.kube.errors import ApiError
from ticker.report.events import CONTROLLER

# By the core API, since that is the one which the built-in view role allows.
_EVENTS = Resource("v1", "events", "Event")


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


async def load_events(session: Session, workload: Workload) -> list[Event]:
    """The Events that ticker posted on the workload, oldest first."""
    path = _EVENTS.path(workload.namespace)
    try:
        found = await session.api.list(path, _Body, fieldSelector=f"involvedObject.uid={workload.uid}")
    except ApiError as error:
        session.warn(f"cannot read its Events: {error}")
        return []
    own = (body for body in found if body.reporting_component == CONTROLLER)
    return sorted(Event(body.event_time.timestamp(), body.reason, body.message) for body in own if body.event_time)
