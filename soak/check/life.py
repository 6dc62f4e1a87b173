"""What has happened to one workload, told from its stored versions and not from ticker's record.

The record shows that a restart began or gave its slot back. Beyond that it can only count against ticker: what it has
written down, it knows of.

Where the log leaves a time uncertain, the clock takes the earliest, so that no rightful restart seems early.
"""

import math
from dataclasses import dataclass

from soak.check.log import Write, instant
from soak.check.restart import Restart, restarted_at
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


@dataclass(frozen=True)
class Absence:
    """A time for which it was opted out."""

    left: float
    back: Write
    clock: float
    """What its record had when it came back."""


class Life:
    def __init__(self, first: Snapshot, write: Write, policy: Policy) -> None:
        self.now, self.policy = first, policy
        self.uid, self.namespace, self.name = (first.metadata[key] for key in ("uid", "namespace", "name"))
        self.deleted = False
        self.standing = Timeline(Standing(first.release, first.stamp, policy.opted_in, rolling=True))
        self.releases: dict[str, int] = {}
        """The highest revision number that each release has had."""
        self.restarts: list[Restart] = []
        self.repairs: list[float] = []
        """When ticker evicted a pod that was down."""
        self.tried: dict[float, float] = {}
        """By the time of a change: when ticker first began to give it pods with that value."""

        self.opted_in_at: float | None = None
        """The first time."""
        self.absence: Absence | None = None
        self._left: float | None = None
        self.clock_started: float | None = None
        self.cron_set: float | None = None
        self.had_cron = False
        self.baseline: float | None = None
        """Since when ticker has said that it knows the data that the pods have."""
        self.rolled = write.received
        """When someone else last started a rollout."""
        self.restarted = self.restarted_before = NEVER
        self.resynced = NEVER
        self.requested = NEVER
        """When the request that is on it was written."""
        self.spent_requests: set[str] = set()

        self.rolling = True
        self.followed = False
        """ticker's last restart has not failed, been superseded, or gone out of ticker's sight."""
        self.failed: float | None = None
        """When its restart passed its progress deadline or got a Warning, while nothing could have ended that."""
        self.settled = NEVER
        self.touched = write.answered
        """When its owner last changed it, or the settings of its namespace."""
        self.retuned = NEVER
        """The latter alone."""
        self.patched = NEVER
        """When ticker last changed it."""

        self._generation = first.metadata["generation"]
        self._see_policy(write)

    @property
    def label(self) -> str:
        return f"{self.now.resource}/{self.namespace}/{self.name}"

    @property
    def last(self) -> Restart | None:
        return self.restarts[-1] if self.restarts else None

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

    def is_restarted_in(self, new: Snapshot) -> bool:
        """An undo brings back the record of an earlier restart, which is no new one."""
        return restarted_at(new) > (self.last.started if self.last else NEVER)

    def advance(self, new: Snapshot, write: Write, policy: Policy) -> bool:
        """Take in the next version. Returns whether it shows a restart that the log lacks."""
        old, restarted = self.now, self.is_restarted_in(new)
        self.now, self.policy = new, policy
        if new.annotation(REQUEST) != old.annotation(REQUEST):
            self.requested = write.received
        if write.by_owner or new.metadata.get("labels") != old.metadata.get("labels"):
            self._touch(write)
        if restarted:
            self._see_restart(old, new)
        if new.spec["template"] != old.spec["template"]:
            self.rolling, self._generation = True, new.metadata["generation"]
            if write.by_owner and (not restarted or _writes_template(write)):
                self._see_deploy(write)
        if write.by_owner and new.annotation(STATE) != old.annotation(STATE):  # Rewound.
            self.resynced, self.baseline, self.followed = NEVER, None, False
        if write.replica:
            self._see_patch(old, new, write)
        if self.last:
            self.last.see(new, write)
        self._see_status(new, write)
        self._see_failure(old, new, write)
        self._see_policy(write)
        return restarted and not write.replica

    def retune(self, write: Write, policy: Policy) -> None:
        """Its Namespace's label or its namespace's Flipper has changed."""
        self.policy, self.retuned, self.followed, self.failed = policy, write.answered, False, None
        self._touch(write)
        self._see_policy(write)

    def delete(self, write: Write) -> None:
        self.deleted = True
        self._touch(write)
        self._lose_sight(write)

    def see_failure(self, time: float) -> None:
        """Kubernetes or an Event says that a rollout has failed. That counts if it is ticker's, and is still stuck."""
        restart = self.last
        if not restart or restart.started < self.rolled or self.failed is not None or self._has_recovered():
            return
        if restart.disturbed == restart.rescaled == math.inf:
            self.failed = time

    def serve_request(self) -> None:
        self.spent_requests.add(self.now.annotation(REQUEST))

    def _touch(self, write: Write) -> None:
        self.touched = write.answered
        if self.last:
            self.last.disturbed = min(self.last.disturbed, write.received)

    def _lose_sight(self, write: Write) -> None:
        self.followed, self.baseline = False, None
        if self.last:
            self.last.forgotten = min(self.last.forgotten, write.received)

    def _see_deploy(self, write: Write) -> None:
        self.rolled, self.followed = write.received, False
        if self.request is not None and self.request + ROUNDING < write.received:
            self.serve_request()

    def _see_restart(self, old: Snapshot, new: Snapshot) -> None:
        started = restarted_at(new)
        if self.last:
            self.last.forgotten = min(self.last.forgotten, started)
        self.restarts.append(Restart(started, new.record.get("method") == "evict", old))
        self.restarted_before, self.restarted, self.followed = self.restarted, math.floor(started), True
        if self.request is not None and self.request <= started and "repair" not in new.record:
            self.serve_request()

    def _see_patch(self, old: Snapshot, new: Snapshot, write: Write) -> None:
        """A schedule can come and go unseen. A conditional patch proves that ticker saw it gone."""
        self.patched = write.answered
        if self.policy.valid and not self.policy.scheduled:
            self.clock_started = None
        if self.policy.valid and not self.policy.cron:
            self.cron_set = None
        if new.annotation(RESYNCED) not in ("", old.annotation(RESYNCED)):
            self.resynced = instant(new.annotation(RESYNCED))
        if self.baseline is None and new.record.get("digests"):
            self.baseline = write.answered

    def _see_policy(self, write: Write) -> None:
        policy = self.policy
        self.standing.set(write.answered, Standing(self.now.release, self.now.stamp, policy.opted_in, self.rolling))
        self.had_cron |= policy.cron
        if not policy.opted_in:
            self._lose_sight(write)
            self._left = self._left or write.answered
            return
        if self._left and "clock" in self.now.record:
            self.absence = Absence(self._left, write, instant(self.now.record["clock"]))
        self._left = None
        if self.opted_in_at is None:
            self.opted_in_at = write.received
            self.serve_request()
        if policy.scheduled and self.clock_started is None:
            self.clock_started = write.received
        if policy.cron and self.cron_set is None:
            self.cron_set = write.received

    def _see_status(self, new: Snapshot, write: Write) -> None:
        own = self.last if self.last and self.last.started > self.rolled else None
        if own and own.evicts and (own.has_slot or own.ended == write.answered):
            self.settled = write.answered
        if not self.has_caught_up(new):
            return
        # Also once it seems done: beside a pod that was down, old pods can be taken for available new ones.
        if new.past_deadline and not new.rolled_out:
            self.followed = False
            if own:
                own.past_deadline = True
        if not self.rolling:
            return
        if own and new.updated > (own.updated[-1][1] if own.updated else 0):
            own.updated.append((write.received, new.updated))
        if new.rolled_out_but_for(own.before.down if own else 0):
            self.rolling, self.settled = False, write.answered
            if own:
                own.finished = True

    def _see_failure(self, old: Snapshot, new: Snapshot, write: Write) -> None:
        edited = not write.replica and new.without_status != old.without_status
        if edited or self._has_recovered():
            self.failed = None
        elif new.past_deadline and self.rolling and self.has_caught_up(new):
            self.see_failure(write.answered)

    def _has_recovered(self) -> bool:
        if self.last and self.last.evicts:
            return self.now.down <= self.last.before.down
        return not self.rolling or self.now.rolled_out


def _writes_template(write: Write) -> bool:
    if write.subresource or write.request is None:
        return False
    return isinstance(write.request, list) or "template" in write.request.get("spec", {})  # A list is a JSON patch.
