"""Who held the Lease when, and whether each of ticker's writes came from its holder."""

import math

from soak.check.log import HOME, Json, Write
from soak.check.timeline import Timeline
from soak.check.verdict import Verdict

LEASE = ("leases", HOME, "ticker")


class Leadership:
    def __init__(self, grace: float, verdict: Verdict) -> None:
        self._grace, self._verdict = grace, verdict
        self._last_holder = ""  # Each process has an identity of its own.
        self._lease = Timeline(("", -math.inf))
        self._stops: list[Json] = []

    def see(self, write: Write, spec: Json) -> None:
        identity, before = spec.get("holderIdentity"), self._last_holder
        holder = write.replica if identity else ""
        self._lease.set(write.answered, (holder, write.answered + spec.get("leaseDurationSeconds", 0)))
        self._last_holder = identity or before
        self._verdict.checked["takeovers"] += before not in ("", self._last_holder)

    def see_note(self, note: Json) -> None:
        if note.get("kind") == "stop_leader":
            self._stops.append(note)

    def judge(self, write: Write, subject: str, decided: float | None) -> float:
        """Returns the time by which the other rules are to judge the write."""
        time = self._sent_at(write, decided)
        self._verdict.checked["writes held up by a SIGSTOP"] += time != write.received
        since = time - self._grace
        if not any(holder == write.replica and since <= expiry for holder, expiry in self._lease.since(since)):
            self._verdict.breach("lease", write.received, subject, f"{write.replica} wrote without holding the Lease")
        return time

    def _sent_at(self, write: Write, decided: float | None) -> float:
        """When a write was sent, as far as its replica can know.

        That is when it arrived, unless the replica was stopped between deciding and sending: nothing can call back
        such a write. A deletion does not say when it was decided.
        """
        for stop in self._stops:
            thawing = stop["replica"] == write.replica and 0 <= write.received - stop["until"] <= self._grace
            if thawing and (decided is None or decided <= stop["since"]):
                return stop["since"]
        return write.received
