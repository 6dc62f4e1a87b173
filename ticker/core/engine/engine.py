"""The state of a controller, with no I/O: changes go in, jobs and notices come out.

The TimeTicker drives it in real time, the commands load it once, and the tests drive it through simulated weeks.
A workload is always decided again at the moment that its job is handed out, so nothing acts on a stale answer.
"""

from collections import Counter
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from ticker.core.decide import transitions
from ticker.core.decide.admission import Admission
from ticker.core.decide.decision import Decision, decide
from ticker.core.decide.gates import Surroundings
from ticker.core.decide.timing import Trigger
from ticker.core.engine.circumstances import Circumstances
from ticker.core.engine.entry import DOUBT_LASTS, UNWITNESSED, Entry
from ticker.core.engine.jobs import Backlog, Job, Prune, Review, Write
from ticker.core.engine.timers import Timers
from ticker.core.objects.record import Outcome
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import Policy
from ticker.core.policy.resolver import Resolver
from ticker.core.policy.settings import Settings
from ticker.core.values.durations import NEVER
from ticker.core.values.reasons import Notice, Reason
from ticker.core.views.status import Snapshot, waiting_message

_UNRESOLVED = Policy()


class Engine:
    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}
        self.notices: list[Notice] = []
        self.settings = Settings()
        self.circumstances = Circumstances(self.entries, self.touch)
        self.admission = Admission(self.around.limits)
        self.leading = False
        self.horizon = NEVER
        """Nothing that falls due after this is started."""
        self.decisions = 0
        self._resolver = Resolver(self.settings)
        self._epoch = 0
        self._timers = Timers(self.entries)
        self._changed: dict[str, None] = {}
        self._unretuned: list[str] = []
        self.adopting = False
        """It has begun to lead, and has not yet counted what is in flight."""
        self._backlogs = self._outcomes, self._due, self._first_resyncs, self._upkeep = [Backlog() for _ in range(4)]
        self._namespaces: Counter[str] = Counter()
        self._unannounced: dict[str, set[str]] = {}

    @property
    def around(self) -> Surroundings:
        return self.circumstances.around

    def observe(self, workload: Workload, now: float) -> None:
        entry = self.entries.get(workload.uid)
        if entry is None:
            entry = self.entries[workload.uid] = Entry(workload, _UNRESOLVED, workload.record, workload.record)
            self._namespaces[workload.namespace] += 1
            if workload.kind.rewinds and workload.revision not in ("", entry.record.revision if entry.record else "1"):
                entry.reviewed = UNWITNESSED
            if entry.record and self.leading and not self.adopting and not self.circumstances.unwatched(workload):
                entry.record = transitions.ignore_request(
                    workload, entry.record, "it was there at opt-in", self.notices
                )
                entry.dirty = entry.record is not entry.stored
        else:
            entry.see(workload, now, self.notices)
        self._changed[workload.uid] = None

    def forget(self, uid: str) -> None:
        if entry := self.entries.pop(uid, None):
            self.admission.leave(uid)
            self.admission.release(uid)
            self.circumstances.forget(entry.workload)
            namespace = entry.workload.namespace
            self._unannounced.get(namespace, set()).discard(uid)
            self._namespaces[namespace] -= 1
            if not self._namespaces[namespace]:
                del self._namespaces[namespace]
                self._unannounced.pop(namespace, None)
                self.admission.forget_namespace(namespace)
                self.circumstances.forget_namespace(namespace)

    def step_clock(self, now: float) -> None:
        """The wall clock has jumped, so waits that were timed by it begin again."""
        self.circumstances.set_stepped(now)
        for entry in self.entries.values():
            entry.doubt_ends = now + DOUBT_LASTS
            entry.retry_at, entry.prune_at = min(entry.retry_at, now), min(entry.prune_at, now)
        self.touch(self.entries)

    def touch(self, uids: Iterable[str]) -> None:
        """Have these decided again."""
        for uid in uids:
            self._changed[uid] = None

    def retune(self, settings: Settings) -> None:
        limits = settings.config.limits
        self.settings, self._resolver, self._epoch = settings, Resolver(settings), self._epoch + 1
        self._unretuned = list(self.entries)
        if limits != self.around.limits:
            self.circumstances.set_limits(limits)
            self.admission.retune(limits)
            self.touch(self.admission.in_flight)

    def lead(self, leading: bool) -> None:
        """A new leader counts what is in flight from the records alone, before it starts anything."""
        self.leading = self.adopting = leading
        self.admission = Admission(self.around.limits)
        for entry in self.entries.values():
            entry.start_over()
        self.touch(self.entries)

    def advance(self, now: float, go_on: Callable[[], bool] = lambda: True) -> bool:
        """Decide the workloads that have changed or whose time has come. True if `go_on` cut that short."""
        while go_on():
            if entry := self._timers.pop(now):
                self._decide(entry, now)
            elif self._changed:
                if entry := self.entries.get(self._changed.popitem()[0]):
                    self._decide(entry, now)
            elif self._unretuned:
                if (entry := self.entries.get(self._unretuned.pop())) and self._resolve(entry):
                    self._decide(entry, now)
            else:
                self.adopting = False
                return False
        return True

    def next_wake(self) -> float:
        return 0.0 if self._changed else self._timers.next()

    def next_job(self, now: float, has_room: Callable[[str], bool], *, spare: bool = True) -> Job | None:
        """Restarts first, then what frees a slot, then what else is due, and with `spare` the bookkeeping.

        `has_room` is asked about a namespace.
        """
        # Those due at one instant must all be in line before the first is picked, or the order would be chance.
        if not self.leading or self.adopting or self._changed or self._timers.next() <= now:
            return None
        while (uid := self.admission.next()) and has_room((entry := self.entries[uid]).workload.namespace):
            decision = self._decide(entry, now)
            if decision and self.admission.next() == uid:
                self.admission.take(entry.workload)
                return self._hand_out(entry, decision, now, restart=True)
        for backlog in self._backlogs if spare else (self._outcomes, self._due):
            while uid := backlog.pop(has_room):
                if (found := self.entries.get(uid)) and (decision := self._decide(found, now, queue=False)):
                    if (prune := found.needs_prune(now)) or found.needs_review(decision, now):
                        found.busy = True
                        self.admission.leave(uid)
                        return (Prune if prune else Review)(found.workload)
                    if found.needs_write(decision, now, self.horizon):
                        return self._hand_out(found, decision, now, restart=found.doubt is not None)
        return None

    def announce_waiting(self) -> None:
        """Call once all that can start has: what is still in line behind a cap is now waiting for a slot."""
        if self.adopting or not (self.admission.full() or self.around.limits.max_concurrent_rollouts_per_namespace):
            return
        for namespace in [namespace for namespace in self._unannounced if self.admission.full(namespace)]:
            for entry in filter(None, map(self.entries.get, self._unannounced.pop(namespace))):
                if entry.reason is Reason.DUE and not entry.busy and not entry.failures:
                    entry.reason = Reason.WAITING_FOR_SLOT
                    entry.say(entry.reason, waiting_message(self.around.limits), self.notices)

    def idle(self) -> bool:
        return not (self._changed or self._unretuned or any(self._backlogs) or len(self.admission))

    def snapshot(self) -> Snapshot:
        for entry in self.entries.values():
            if self._resolve(entry):
                self._changed[entry.workload.uid] = None
        tracked = [(entry.workload, entry.policy, entry.record) for entry in self.entries.values()]
        around = replace(self.around, budgets=self.around.budgets.copy())
        return Snapshot(tracked, around, Counter(self.admission.in_flight.values()))

    def _resolve(self, entry: Entry) -> bool:
        """Bring the policy up to date. True if it changed."""
        if entry.epoch == self._epoch:
            return False
        before, entry.policy, entry.epoch = entry.policy, self._resolver.policy(entry.workload), self._epoch
        if entry.told is Reason.INVALID_SETTING and entry.policy.problem not in ("", before.problem):
            entry.told = None
        return before != entry.policy

    def _decide(self, entry: Entry, now: float, *, queue: bool = True) -> Decision | None:
        if entry.busy:
            return None
        if self.circumstances.unwatched(entry.workload):
            self._wait_unwatched(entry, now)
            return None
        self._resolve(entry)
        self.decisions += 1
        workload = entry.workload
        decision = decide(workload, entry.policy, entry.record, self.around, now)
        if decision.record is not entry.record:
            if entry.record and entry.record.restarted == entry.started:
                entry.started = decision.record.restarted  # It moves when the clock has stepped back.
            entry.record, entry.dirty = decision.record, True
        entry.tell(decision, now, self.notices)
        entry.outlast_doubt(now)
        self._track_slot(entry, decision, now)
        self.circumstances.track(entry, decision, now)

        backoff = entry.backoff_ends()
        ready = decision.reason is Reason.DUE and decision.due.at <= self.horizon and backoff <= now
        review = self.leading and entry.needs_review(decision, now)
        if ready and not review and workload.uid not in self.admission.in_flight:
            self.admission.join(workload, decision.record.restarted, decision.due.trigger is Trigger.CRON)
            if entry.reason is not Reason.WAITING_FOR_SLOT:
                entry.reason = Reason.DUE
                self._unannounced.setdefault(workload.namespace, set()).add(workload.uid)
        else:
            self.admission.leave(workload.uid)
            self._unannounced.get(workload.namespace, set()).discard(workload.uid)
            entry.reason = decision.reason
        if (
            queue
            and self.leading
            and (review or entry.needs_write(decision, now, self.horizon) or entry.needs_prune(now))
        ):
            self._backlog(workload, decision, now, review=review and ready).add(workload)
        entry.due = decision.due.at
        self._timers.set(entry, min(decision.wake, entry.next_try(now)))
        return decision

    def _backlog(self, workload: Workload, decision: Decision, now: float, *, review: bool) -> Backlog:
        if workload.uid in self.admission.in_flight:
            return self._outcomes
        if review or (decision.resync <= now and decision.record.resynced):
            return self._due
        return self._first_resyncs if decision.resync <= now else self._upkeep

    def _wait_unwatched(self, entry: Entry, now: float) -> None:
        """What is cached of it is stale, so nothing is decided; but its rollout may well be going on."""
        self.admission.leave(entry.workload.uid)
        if self.adopting and entry.record and entry.record.outcome is Outcome.ROLLING:
            self.admission.take(entry.workload)
            entry.started = entry.record.restarted
        ends = self.around.patience.ends(entry.started)
        if now >= ends:
            self.admission.release(entry.workload.uid)
        self._timers.set(entry, ends if now < ends else NEVER)

    def _track_slot(self, entry: Entry, decision: Decision, now: float) -> None:
        record, uid = decision.record, entry.workload.uid
        rolling = record.outcome is Outcome.ROLLING
        unrecorded = entry.dirty and entry.stored is not None and entry.stored.outcome is Outcome.ROLLING
        if self.adopting or not self.leading:
            self.admission.remember(entry.workload.namespace, record.restarted)
            if rolling or (unrecorded and self.leading):
                self.admission.take(entry.workload)
                entry.started = record.restarted
        if uid not in self.admission.in_flight or entry.doubt:
            return
        # An outcome that cannot be written must not keep its slot: that would let one namespace stop the rest.
        writable = self.leading and max(entry.backoff_ends(), entry.unrecordable_until) <= now and not entry.failures
        recording = unrecorded and not rolling and writable
        if not recording and not (rolling and record.restarted == entry.started):
            self.admission.release(uid)

    def _hand_out(self, entry: Entry, decision: Decision, now: float, *, restart: bool) -> Write:
        entry.busy = True
        self.admission.leave(entry.workload.uid)
        return entry.write(decision, now, restart=restart, resync=decision.resync_due(now, self.horizon))
