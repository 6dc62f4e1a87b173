"""What has happened to one workload, told from its stored versions and not from ticker's record.

The record can only count against ticker: a failure that it has written down is one that it knows of.

Where the log leaves a time uncertain, the clock takes the earliest, so that no rightful restart seems early.
"""

import math
from dataclasses import dataclass

from soak.check.log import Write, instant
from soak.check.settings import Policy
from soak.check.snapshot import REQUEST, RESYNCED, STATE, Snapshot
from soak.check.timeline import Timeline
from soak.check.tolerances import ROUNDING

NEVER = -math.inf


@dataclass(frozen=True)
class Standing:
    """What decides which of a workload's revisions may be deleted."""

    release: str
    stamp: str
    opted_in: bool
    rolling: bool


class Life:
    def __init__(self, first: Snapshot, write: Write, policy: Policy) -> None:
        self.now = first
        self.deleted = False
        self.standing = Timeline(Standing(first.release, first.stamp, first.opted_in, rolling=True))
        self.releases: dict[str, int] = {}
        """The highest revision number that each release has had."""

        self.clock_started: float | None = None
        self.cron_set: float | None = None
        self.rolled = write.received
        """When someone else last started a rollout."""
        self.restarted = self.restarted_before = NEVER
        self.resynced = NEVER
        self.requested = NEVER
        """When the request that is on it was written."""
        self.spent_requests: set[str] = set()

        self.rolling = True
        self.in_flight = False
        """Rolling by ticker's doing, and not yet failed, superseded or out of ticker's sight."""
        self.failed: float | None = None
        """When ticker recorded its rollout as failed, while nothing has happened that could end that failure."""
        self.settled = NEVER
        self.touched = write.answered
        """When its owner last changed it."""
        self.patched = NEVER
        """When ticker last changed it."""

        self._generation = first.metadata["generation"]
        self._ever_opted_in = False
        self._see_opt_in(first, write, policy)

    @property
    def namespace(self) -> str:
        return self.now.metadata["namespace"]

    @property
    def label(self) -> str:
        return f"{self.now.resource}/{self.namespace}/{self.now.metadata['name']}"

    @property
    def request(self) -> float | None:
        """The time of a request that has been neither served nor voided."""
        text = self.now.annotation(REQUEST)
        return instant(text) if text and text not in self.spent_requests else None

    def leads_to(self, write: Write) -> bool:
        """False if the write was conditional on a version that the log lacks."""
        return write.condition in (None, self.now.metadata["resourceVersion"])

    def has_caught_up(self, new: Snapshot) -> bool:
        """Whether the status of `new` is about the latest rollout, and not left over from the one before."""
        return new.observed >= self._generation

    def advance(self, new: Snapshot, write: Write, policy: Policy) -> bool:
        """Take in the next version. Returns whether it shows a restart that the log lacks."""
        old, self.now = self.now, new
        rolled, stamped = new.spec["template"] != old.spec["template"], _writes_template(write)
        if new.annotation(REQUEST) != old.annotation(REQUEST):
            self.requested = write.received
        if rolled:
            self.rolling, self._generation = True, new.metadata["generation"]
            if write.by_owner and stamped:
                self._see_deploy(write)
            else:
                self._see_restart(new)
        if write.by_owner:
            self.touched = write.answered
            if new.annotation(STATE) != old.annotation(STATE):  # Rewound, so the next resync is a first one.
                self.resynced = NEVER
        if write.replica:
            self._see_patch(old, new, write, policy)
        self._see_opt_in(new, write, policy)
        self._see_status(new, write)
        self._see_failure(old, new, write)
        self.standing.set(write.answered, Standing(new.release, new.stamp, new.opted_in, self.rolling))
        return rolled and not stamped

    def serve_request(self) -> None:
        self.spent_requests.add(self.now.annotation(REQUEST))

    def _see_deploy(self, write: Write) -> None:
        self.rolled, self.in_flight = write.received, False
        if self.request is not None and self.request + ROUNDING < write.received:
            self.serve_request()

    def _see_restart(self, new: Snapshot) -> None:
        self.restarted_before, self.restarted, self.in_flight = self.restarted, instant(new.stamp), True
        if self.request is not None and self.request <= self.restarted:
            self.serve_request()

    def _see_patch(self, old: Snapshot, new: Snapshot, write: Write, policy: Policy) -> None:
        """A schedule can come and go unseen. A conditional patch proves that ticker saw it gone."""
        self.patched = write.answered
        if policy.valid and not policy.scheduled:
            self.clock_started = None
        if policy.valid and not policy.cron:
            self.cron_set = None
        if new.annotation(RESYNCED) not in ("", old.annotation(RESYNCED)):
            self.resynced = instant(new.annotation(RESYNCED))

    def _see_opt_in(self, new: Snapshot, write: Write, policy: Policy) -> None:
        if not new.opted_in:
            self.in_flight = False
            return
        if not self._ever_opted_in:
            self._ever_opted_in = True
            self.serve_request()
        if policy.scheduled and self.clock_started is None:
            self.clock_started = write.received
        if policy.cron and self.cron_set is None:
            self.cron_set = write.received

    def _see_status(self, new: Snapshot, write: Write) -> None:
        if self.rolling and self.has_caught_up(new):
            if new.rolled_out:
                self.rolling, self.in_flight, self.settled = False, False, write.answered
            elif new.past_deadline:
                self.in_flight = False

    def _see_failure(self, old: Snapshot, new: Snapshot, write: Write) -> None:
        edited = not write.replica and new.without_status != old.without_status
        if edited or new.rolled_out or new.record.get("outcome") != "failed":
            self.failed = None
        elif write.replica and old.record.get("outcome") == "rolling":
            # Until its controller has caught up, a new revision can still turn the failure into a superseded rollout.
            current = write.condition == old.metadata["resourceVersion"] and old.observed >= old.metadata["generation"]
            self.failed = write.answered if current else None


def _writes_template(write: Write) -> bool:
    if write.subresource or write.request is None:
        return False
    return isinstance(write.request, list) or "template" in write.request.get("spec", {})  # A list is a JSON patch.
