"""The engine: changes and the results of jobs go in, and jobs, notices and snapshots come out.

The TimeTicker drives it in real time, the commands load it once, and the tests drive it through simulated weeks.
"""

import copy
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from msgspec.structs import replace

from ticker.core.decide import following, stability, triggers
from ticker.core.decide.admission import Admission
from ticker.core.decide.case import Surroundings
from ticker.core.decide.changes.stances import Intent
from ticker.core.decide.decision import Decision, broken, decide
from ticker.core.decide.gates import ALERT, FAILURES, QUOTA
from ticker.core.decide.methods import progress
from ticker.core.decide.sightings import Ask, Sighting
from ticker.core.engine import looks
from ticker.core.engine.agenda import Agenda
from ticker.core.engine.backlog import Backlog, Urgency
from ticker.core.engine.entry import UNWITNESSED, Entry
from ticker.core.engine.failures import Failures
from ticker.core.engine.holders import Holders
from ticker.core.engine.jobs import Conflict, Done, Evict, Failed, Job, Look, Prune, Result, Review, Write
from ticker.core.engine.ledger import Ledger
from ticker.core.engine.reads import Reads
from ticker.core.engine.results import apply_result
from ticker.core.engine.retries import NO_RETRIES
from ticker.core.engine.returns import Returns
from ticker.core.engine.said import said
from ticker.core.engine.snapshots import Pulse, Snapshot
from ticker.core.objects import api_types, pod_types
from ticker.core.objects.contents import Contents
from ticker.core.objects.record import NO_RECORD
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import Policy
from ticker.core.policy.resolver import Resolver
from ticker.core.policy.settings import Settings
from ticker.core.values.durations import NEVER
from ticker.core.values.reasons import Notice, Reason

_UNRESOLVED = Policy()


class Engine:
    """The state of one controller."""

    def __init__(self, horizon: float = NEVER, watched: Iterable[str] | None = None) -> None:
        """Nothing that falls due after `horizon` is started.

        `watched` are the kinds of `--watch-changes`. With None, changes are known only from the records.
        """
        self._horizon = horizon
        self._settings, contents = Settings(), Contents(frozenset(watched or ()))
        self._around = Surroundings(contents=None if watched is None else contents)
        self._resolver, self._epoch = Resolver(self._settings), 0
        self._entries: dict[str, Entry] = {}
        self._namespaces: Counter[str] = Counter()
        self._agenda = Agenda(self._entries, self._decide, self._around)
        self._backlog = Backlog()
        self.reads = Reads(contents, self._agenda, self._entries)
        self._unretuned: list[str] = []
        self._sets_waves = False
        """The settings use waves, so no restart starts until all are decided anew, or a higher wave could go first."""
        self._holders = Holders(self._agenda, self._entries)
        self._failures = Failures()
        self._unconfirmed: dict[str, int] = {}
        """For each restart that was sent and may yet land, the version of the emergency stop at that time."""
        self._returns = Returns()
        self._leading = self._adopting = self._has_decided = self._finish_only = False
        self._notices: list[Notice] = []
        self._changes = 0

    # What goes in.

    def observe(self, workload: Workload, now: float, *, first_list: bool = False) -> None:
        """A workload that is new to the engine has just opted in, unless it comes with a watch's `first_list`."""
        if entry := self._entries.get(workload.uid):
            before = entry.workload
            entry.update(workload)
            if entry.job is None:
                self._notices += entry.reconcile(before, self._around, now)
        else:
            entry = self._entries[workload.uid] = self._new_entry(workload, now, first_list=first_list)
            self._namespaces[workload.namespace] += 1
            self._set_caps()
        self._agenda.changed[entry.workload.uid] = None

    def forget(self, uid: str, now: float) -> None:
        if entry := self._entries.pop(uid, None):
            admission, namespace = self._agenda.admission, entry.workload.namespace
            self.reads.drop(namespace, self._agenda.depend(entry, ()))
            self._agenda.remove(entry.workload)
            if (record := entry.ledger.record) and record.restart.under_way:
                gone = "It was deleted or opted out, so ticker no longer follows its restart."
                self._notices += progress.superseded(entry.case(self._around, now), gone).notices
            elif record:
                self._notices += progress.unreported(entry.case(self._around, now))
            self._around.sightings.pop(uid, None)
            if self._failures.put(entry.workload, failed=False):
                self._count_failures()
            self._holders.forget(entry.workload)
            self._unconfirmed.pop(uid, None)
            self._returns.clocks.pop(uid, None)
            self._changes += 1
            self._namespaces[namespace] -= 1
            if not self._namespaces[namespace]:
                del self._namespaces[namespace]
                admission.forget_namespace(namespace)
                self._set_caps()

    def workloads(self) -> list[Workload]:
        return [entry.workload for entry in self._entries.values()]

    def retune(self, settings: Settings) -> None:
        self._settings, self._resolver, self._epoch = settings, Resolver(settings), self._epoch + 1
        self._unretuned, self._changes = list(self._entries), self._changes + 1
        layers = (settings.config.defaults, *settings.config.rules, *(each.layer for each in settings.flippers))
        self._sets_waves = any("wave" in layer.values for layer in layers)
        if (limits := settings.config.limits) != self._around.limits:
            self._around = replace(self._around, limits=limits)
            self._count_failures()
            self._set_caps()
            self._agenda.touch(self._agenda.admission.slots.in_flight)

    def set_alert(self, alert: str, by_namespace: Mapping[str, str] = {}) -> None:
        if (alert, by_namespace) != (self._around.alert, self._around.alerts):
            self._around = replace(self._around, alert=alert, alerts=by_namespace)
            self._agenda.touch(self._agenda.dependencies.of(ALERT))

    def set_budget(self, budget: api_types.Budget | str) -> None:
        """A budget as it is now, or the uid of one that is gone."""
        uid, body = (budget, None) if isinstance(budget, str) else (budget.metadata.uid, budget)
        self._agenda.touch_under(self._around.budgets.put(uid, body))

    def set_quota(self, quota: pod_types.Quota | str) -> None:
        """A quota as it is now, or the uid of one that is gone."""
        uid, body = (quota, None) if isinstance(quota, str) else (quota.metadata.uid, quota)
        self._agenda.touch(self._agenda.dependencies.of(QUOTA, self._around.quotas.put(uid, body)))

    def set_forbidden(self, forbidden: set[tuple[str, str]]) -> None:
        """Where a watch is refused, by namespace and kind."""
        if forbidden != self._around.forbidden:
            self._around = replace(self._around, forbidden=frozenset(forbidden))
            self._agenda.touch(self._entries)

    def step_clock(self, now: float) -> None:
        """The wall clock has jumped."""
        self._around = replace(self._around, stepped=now)
        for entry in self._entries.values():
            if entry.retries is not NO_RETRIES:
                entry.retries = entry.retries.after_step(now)
        self._agenda.touch(self._entries)

    def set_finish_only(self, finish_only: bool) -> None:
        """While the time cannot be trusted, only workloads with a restart under way are decided."""
        if finish_only != self._finish_only:
            self._finish_only = finish_only
            self._agenda.touch(self._entries)

    def lead(self, leading: bool) -> None:
        """A new leader counts what is in flight from the records alone, before it starts anything."""
        self._leading = self._adopting = leading
        self._agenda.admission = Admission(self._around.limits)
        self._set_caps()
        self._holders.new_term()
        self._around.taking.clear()
        self._around.claims.clear()
        self._around.sightings.clear()
        for entry in self._entries.values():
            entry.ledger, entry.retries, entry.said = entry.ledger.taken_over(entry.workload.record), NO_RETRIES, said()
            entry.reason = Reason.DUE if entry.reason is Reason.WAITING_FOR_SLOT else entry.reason
        self._agenda.touch(self._entries)

    def conclude(self, job: Job, result: Result, now: float) -> None:
        entry = self._entries.get(job.workload.uid)
        if entry is None or entry.job is not job:
            return
        retry = self._settings.config.periods.retry
        self._notices += apply_result(entry, job, result, entry.case(self._around, now), retry)
        if isinstance(job, Write) and (isinstance(result, Done) or (isinstance(result, Failed) and result.message)):
            self._agenda.admission.narrow(job.workload.namespace, isinstance(result, Failed))
        if isinstance(job, Look | Review) and isinstance(result, Failed):
            self._holders.end_turn(job.workload)
        if isinstance(result, Done | Conflict) and result.workload:
            entry.update(result.workload)
        if seen := looks.remembered(self._around.sightings.get(job.workload.uid), job, result, now):
            self._around.sightings[job.workload.uid] = seen
        entry.job = None
        self._notices += entry.reconcile(job.workload, self._around, now)
        self._agenda.changed[job.workload.uid] = None

    def advance(self, now: float, go_on: Callable[[], bool] = lambda: True) -> bool:
        """Decide the workloads that have changed or whose time has come. True if `go_on` cut that short."""
        while go_on():
            if self._agenda.wake_one(now):
                continue
            if self._unretuned:
                if (entry := self._entries.get(self._unretuned.pop())) and self._resolve(entry):
                    self._decide(entry, now)
            else:
                self._adopting, self._has_decided = False, True
                return False
        return True

    # What comes out.

    def next_wake(self) -> float:
        return 0.0 if self._agenda.changed else self._agenda.next_wake()

    def next_job(self, now: float, has_room: Callable[[str], bool], *, spare: bool = True) -> Job | None:
        """Restarts first, then the backlog. `has_room` is asked about a namespace; `spare` allows bookkeeping."""
        # Restarts due at one instant must all be in line before the first is picked, so that none wins by chance.
        if self._adopting or self.next_wake() <= now or (self._unretuned and (self._sets_waves or self._around.waves)):
            return None
        if self._backlog.outcomes_pile_up() and (job := self._from_backlog(now, has_room, spare=False)):
            return job
        while decision := self._agenda.start_next(now, has_room):
            self._holders.give_turn(decision.case.workload)
            if job := self._job(self._entries[decision.case.workload.uid], decision, self._first_job):
                return job
        return self._from_backlog(now, has_room, spare=spare)

    def _from_backlog(self, now: float, has_room: Callable[[str], bool], *, spare: bool) -> Job | None:
        while waiting := self._backlog.pop(has_room, spare=spare):
            entry = self._entries.get(waiting[1])
            decision = entry and self._decide(entry, now, queue=False)
            if entry and decision and (job := self._job(entry, decision, self._later_job)):
                return job
        return None

    def announce_waiting(self) -> None:
        """Call once every restart that can start has started. Those still in line are told WaitingForSlot."""
        if not self._adopting:
            self._notices += self._holders.announce_waiting()

    def take_notices(self) -> list[Notice]:
        """The notices since the last call. A standby has none to give, since only the leader reports."""
        notices, self._notices = self._notices, []
        return notices if self._leading else []

    def pulse(self) -> Pulse:
        decided, admission = not (self._adopting or self._agenda.changed or self._unretuned), self._agenda.admission
        idle, version = decided and not self._backlog and not len(admission), self._settings.stop_version
        stop = version if version and {*self._unconfirmed.values()} <= {version} else 0
        states = self._adopting, decided, decided and self._leading, idle
        return Pulse(
            self._settings,
            self._around,
            len(admission.slots.in_flight),
            *states,
            self._changes,
            stop,
            admission.slots.shared,
        )

    def census(self) -> tuple[Counter[Reason | None], list[Reason | None]]:
        """How many workloads have each reason, and the reasons of those that are overdue. A snapshot costs far more."""
        entries = self._entries.values()
        return Counter([entry.reason for entry in entries]), [entry.reason for entry in entries if entry.said.overdue]

    def namespaces(self) -> dict[str, bool]:
        """The namespaces that have workloads, and for each whether a workload there waits for a slot."""
        waiting = {e.workload.namespace for e in self._entries.values() if e.reason is Reason.WAITING_FOR_SLOT}
        return {namespace: namespace in waiting for namespace in self._namespaces}

    def obstacles(self) -> list[tuple[Workload, Sighting]]:
        """What looks at pods and nodes have found in the way of restarts."""
        found = self._around.sightings.items()
        return [(self._entries[uid].workload, seen) for uid, seen in found if seen.no_room or seen.obstacle]

    def snapshot(self) -> Snapshot:
        self._agenda.touch([uid for uid, entry in self._entries.items() if self._resolve(entry)])
        around = self._around.copy()
        return Snapshot(
            [entry.tracked() for entry in self._entries.values()], around, copy.deepcopy(self._agenda.admission.slots)
        )

    # Deciding.

    def _new_entry(self, workload: Workload, now: float, *, first_list: bool) -> Entry:
        record = workload.record
        entry = Entry(workload, _UNRESOLVED, Ledger(record, record))
        if workload.kind.rewinds and workload.revision not in ("", record.rollout.revision if record else "1"):
            entry.reviewed = UNWITNESSED
        if record and (record.trial.unproved or record.owed.waiting):
            # Otherwise a sharer that is decided first would think that this workload is gone.
            self._agenda.take_stance(entry.case(self._around, now), Intent.NOTHING)
        if record is None or first_list or not self._has_decided or self._is_unwatched(workload):
            return entry
        self._returns.note(record)
        if self._leading and not self._adopting:
            update = triggers.void(entry.case(self._around, now), NEVER, "it was there at opt-in")
            self._notices += update.notices
            entry.ledger = entry.ledger.changed(update.record) if update.record is not record else entry.ledger
        return entry

    def _set_caps(self) -> None:
        self._agenda.admission.retune(self._around.limits, shared=len(self._namespaces) > 1)

    def _is_unwatched(self, workload: Workload) -> bool:
        return (workload.namespace, workload.kind.name) in self._around.forbidden

    def _resolve(self, entry: Entry) -> bool:
        """Bring the policy up to date. True if it changed."""
        if entry.epoch == self._epoch:
            return False
        before, entry.policy, entry.epoch = entry.policy, self._resolver.policy(entry.workload), self._epoch
        if entry.said.reason is Reason.INVALID_SETTING and entry.policy.problem not in ("", before.problem):
            entry.said = entry.said.with_reason(None)
        return before != entry.policy

    def _decide(self, entry: Entry, now: float, *, queue: bool = True) -> Decision | None:
        """None if the workload cannot be decided now. With `queue`, any job that it needs goes into the backlog."""
        if not self._can_decide(entry, now):
            return None
        self._resolve(entry)
        self._changes += 1
        try:
            decision = self._decision(entry, now)
            if not decision.broken:
                self._act_on(entry, decision, queue=queue)
                return decision
        except Exception as error:
            decision = broken(entry.case(self._around, now), error)
        self._hold_broken(entry, decision)
        return None

    def _can_decide(self, entry: Entry, now: float) -> bool:
        workload = entry.workload
        if entry.job is not None:
            self._agenda.hold_up_waves(workload, entry.policy)
            return False
        if self._around.forbidden and self._is_unwatched(workload):
            self._agenda.set_timer(entry, self._holders.wait_undecided(entry.case(self._around, now), self._adopting))
            return False
        under_way = self._holders.has_slot(workload) or (entry.ledger.record or NO_RECORD).restart.in_flight
        if self._finish_only and not under_way:
            self._agenda.admission.leave(workload.uid)
            return False
        return True

    def _decision(self, entry: Entry, now: float) -> Decision:
        if entry.workload.uid in self._returns.clocks:
            self._returns.settle(entry, entry.case(self._around, now))
        if self._leading and not self._adopting:
            self._holders.stop_if_adrift(entry, self._around, now)
        found_stable = entry.found_stable if self._leading else NEVER
        return decide(entry.workload, entry.policy, entry.ledger.record, self._around, now, found_stable)

    def _hold_broken(self, entry: Entry, decision: Decision) -> None:
        """A fault in deciding one workload holds that one alone. It is tried again at each change, and each minute."""
        self._notices += entry.decided(decision)
        entry.reason = decision.reason
        self._holders.leave_line(entry.workload)
        slot_ends = self._holders.wait_undecided(decision.case, self._adopting)
        self._agenda.set_timer(entry, min(decision.wake, slot_ends))

    def _act_on(self, entry: Entry, decision: Decision, *, queue: bool) -> None:
        case, workload, now = decision.case, entry.workload, decision.case.now
        known = entry.ledger.record or NO_RECORD
        asks = self._asks(entry, decision)
        look_at = self._next_look(decision, asks)
        self._notices += entry.decided(decision, looking=look_at <= now and not entry.retries.read.failures)
        if self._unconfirmed and now >= entry.retries.doubt_ends:
            self._unconfirmed.pop(workload.uid, None)
        in_time = decision.due.at <= self._horizon or decision.due.trigger.resumes
        may_start = decision.reason is Reason.DUE and in_time and entry.backoff_ends() <= now
        if self._adopting or not self._leading:
            self._holders.count(entry, case, leading=self._leading)
        self._holders.review(entry, decision, known.restart, may_start=may_start, leading=self._leading)
        self._share(entry, decision)

        awaits_a_read = look_at <= now or (self._leading and entry.unreviewed(decision))
        self._line_up(entry, decision, ready=may_start and not awaits_a_read and not self._holders.has_slot(workload))

        wake = min(decision.wake, entry.next_try(now))
        if self._leading:
            if queue and (kind := self._needs(entry, decision, asks)):
                self._backlog.add(workload.namespace, workload.uid, self._urgency(decision, kind))
            wake = min([wake, *(instant for instant in (look_at, entry.save_at(decision)) if instant > now)])
        self._agenda.set_timer(entry, wake)

    def _share(self, entry: Entry, decision: Decision) -> None:
        """Note the workload's failure, which can halt others, and the outside inputs that its decision read."""
        case, workload = decision.case, entry.workload
        failed = following.failure_stands(case)
        if self._failures.put(workload, failed=failed, alone=failed and following.fails_alone(case)):
            self._count_failures()
        if unused := self._agenda.depend(entry, decision.inputs):
            self.reads.drop(workload.namespace, unused)
        if workload.references or entry.policy.restart_on:
            self.reads.ask(decision)

    def _asks(self, entry: Entry, decision: Decision) -> list[Ask]:
        """Only a leader looks at pods. A look is forgotten once nothing asks for it."""
        case, sightings = decision.case, self._around.sightings
        if entry.workload.uid in sightings and stability.answer(case, following.watch(case)):
            entry.found_stable = case.restart.ended
            self._agenda.touch([entry.workload.uid])
        asks = decision.asks() if self._leading else []
        if sightings and all(ask.after > case.now for ask in asks):
            sightings.pop(entry.workload.uid, None)
        return asks

    def _next_look(self, decision: Decision, asks: list[Ask]) -> float:
        poll, in_flight = self._settings.config.periods.poll, len(self._holders.slots.in_flight)
        return looks.next_look(decision.case, asks, poll, in_flight) if asks else NEVER

    def _line_up(self, entry: Entry, decision: Decision, *, ready: bool) -> None:
        failing = bool(entry.retries.write.failures or entry.retries.read.failures)
        self._agenda.line_up(decision, ready, starting=self._holders.is_starting(entry), failing=failing)
        if not ready:
            self._holders.leave_line(entry.workload)
            entry.reason = decision.reason
        elif entry.reason is not Reason.WAITING_FOR_SLOT:
            self._holders.join_line(entry.workload)
            entry.reason = decision.reason

    # Jobs.

    def _needs(self, entry: Entry, decision: Decision, asks: list[Ask]) -> type[Job] | None:
        looks_now = self._next_look(decision, asks) <= decision.case.now
        has_turn = self._holders.has_turn(entry.workload)
        return entry.needs(decision, asks, self._horizon, looks_now=looks_now, has_turn=has_turn)

    def _urgency(self, decision: Decision, kind: type[Job]) -> Urgency:
        workload, record = decision.case.workload, decision.record
        if self._holders.has_slot(workload):
            return Urgency.FREES_A_SLOT
        # Two jobs are urgent: a look that a restart waits for, and the write of a returning workload's new clock.
        awaited = kind in (Look, Review) and (decision.is_due or record.restart.unfinished or record.trial.unproved)
        if awaited or workload.uid in self._returns.clocks:
            return Urgency.DUE
        if decision.resync <= decision.case.now:
            return Urgency.DUE if record.resynced else Urgency.FIRST_RESYNC
        return Urgency.UPKEEP

    def _job(self, entry: Entry, decision: Decision, make: Callable[[Entry, Decision], Job | None]) -> Job | None:
        try:
            entry.job = job = make(entry, decision)
        except Exception as error:
            self._hold_broken(entry, broken(entry.case(self._around, decision.case.now), error))
            return None
        if job:
            self._agenda.admission.leave(job.workload.uid)
        if isinstance(job, Write) and job.cause:
            self._holders.starts(job)
        if isinstance(job, Evict) or (isinstance(job, Write) and job.cause):
            self._unconfirmed.setdefault(job.workload.uid, self._settings.stop_version)
        return job

    def _first_job(self, entry: Entry, decision: Decision) -> Job | None:
        """For a workload that has just been given a slot."""
        if looks.stale(decision.case, asks := decision.asks()):
            return looks.look(decision.case, asks)
        return entry.write(decision, self._horizon, restart=True)

    def _later_job(self, entry: Entry, decision: Decision) -> Job | None:
        asks, workload = decision.asks(), entry.workload
        kind = self._needs(entry, decision, asks)
        if kind is Write:
            return entry.write(decision, self._horizon, restart=self._holders.is_starting(entry))
        if kind is Evict:
            return Evict(workload, tuple(decision.evictions()))
        if kind is Look:
            return looks.look(decision.case, asks)
        if kind is Prune:
            return Prune(workload)
        return Review(workload) if kind else None

    def _count_failures(self) -> None:
        before, self._around = self._around, self._failures.counted(self._around)
        if (before.halted, before.all_halted) != (self._around.halted, self._around.all_halted):
            self._agenda.touch(self._agenda.dependencies.of(FAILURES))
