"""What the engine asks the writer to do, and what can become of that. Failures are sorted by who can fix them."""

from typing import Any

from msgspec import Struct

from ticker.core.decide.methods import method_of
from ticker.core.decide.sightings import Question, Sighting
from ticker.core.objects.pods import PodState
from ticker.core.objects.record import Record
from ticker.core.objects.record_format import encode_record
from ticker.core.objects.workload import Workload
from ticker.core.values import names
from ticker.core.values.instants import format_instant

LONGEST_WRITE = 34.0
"""The API server's own limit on a write."""


class Write(Struct, frozen=True, gc=False):
    """The one patch that ticker sends to a workload: its record, and perhaps a restart or a resync."""

    workload: Workload
    record: Record
    cause: str = ""
    """Why the workload restarts. Empty for a write that restarts nothing."""
    resumes: bool = False
    """The write goes on with a restart that had stopped."""
    due: float = 0.0
    resync_key: str = ""
    resync_due: float = 0.0
    replaces: Record | None = None
    """The earlier record, if this write takes the place of a restart that is under way."""

    def patch(self) -> dict[str, Any]:
        """The version makes it conditional: sent twice, or by two leaders, it lands once."""
        annotations = {names.STATE: encode_record(self.record)}
        if self.resync_key:
            annotations[self.resync_key] = format_instant(self.record.resynced)
        patch = {"metadata": {"resourceVersion": str(self.workload.version), "annotations": annotations}}
        return patch | {"spec": self.spec} if self.spec else patch

    @property
    def spec(self) -> dict[str, Any]:
        return method_of(self.record).spec(self.record) if self.cause else {}


class Prune(Struct, frozen=True, gc=False):
    """Delete the revisions that a restart has made redundant."""

    workload: Workload


class Review(Struct, frozen=True, gc=False):
    """Read a workload's revisions for what an undo hid while ticker was not watching."""

    workload: Workload


class Look(Struct, frozen=True, gc=False):
    """Read a workload's pods, and whatever else it takes to answer a question. The result is a Sighting."""

    workload: Workload
    question: Question


class Evict(Struct, frozen=True, gc=False):
    """Evict pods in turn, each on condition of its uid, and stop at the first that is refused."""

    workload: Workload
    pods: tuple[PodState, ...]


Job = Write | Prune | Review | Look | Evict


class Done(Struct, frozen=True):
    """The server accepted the job."""

    workload: Workload | None = None
    """The server's reply to a patch."""


class Rehearsed(Struct, frozen=True):
    """A dry run: nothing was sent."""


class Conflict(Struct, frozen=True):
    """The workload has changed since the job was decided."""

    workload: Workload | None
    """The workload as it is now, or None if it seems to be gone or to have opted out."""


class Reviewed(Struct, frozen=True):
    """What a workload's revisions show that the object does not."""

    rolled: float = 0.0
    """When the workload last rolled out."""
    taken: str = ""
    """The settings that an undo or a replace took away."""
    later: Record | None = None
    """The record that the undo or replace took away."""


class WouldRoll(Struct, frozen=True):
    """The write was not sent, because a webhook would have made an unwanted change to the pod template."""

    message: str


class Denied(Struct, frozen=True):
    """An eviction was refused, by a `budget` or otherwise."""

    message: str
    budget: bool
    pod: str = ""


class Failed(Struct, frozen=True):
    """The server refused the job, or did not answer."""

    message: str
    """Empty for a failure that is not worth a notice."""
    uncertain: bool = False
    """The job may have taken effect all the same."""


Result = Done | Rehearsed | Conflict | Reviewed | Sighting | WouldRoll | Denied | Failed
