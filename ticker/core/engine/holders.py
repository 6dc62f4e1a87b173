"""Which workloads hold a slot, and which are reported as waiting for one.

A workload gets a slot in its turn, or from a new leader that finds its restart in flight. It keeps the slot while:
- the write that starts its restart has not been sent, or was sent and has no known result;
- that restart is in flight, or a repair takes its place;
- the outcome is being written, so that a new leader would not count more restarts than the caps allow.
"""

from collections.abc import Mapping

from msgspec.structs import replace

from ticker.core.decide.case import Attempt, Case, Surroundings
from ticker.core.decide.decision import Decision
from ticker.core.decide.methods import method_of, progress
from ticker.core.decide.slots import Slots
from ticker.core.engine.agenda import Agenda
from ticker.core.engine.entry import Entry
from ticker.core.engine.jobs import Write
from ticker.core.objects.record import NO_RECORD
from ticker.core.objects.restart import ROLLOUT, Restart
from ticker.core.objects.workload import Workload
from ticker.core.values.durations import NEVER
from ticker.core.values.reasons import Notice, Reason


class Holders:
    """The engine's account of slots. The caps are the admission's, and the shares of budgets the agenda's."""

    def __init__(self, agenda: Agenda[Entry], entries: Mapping[str, Entry]) -> None:
        self._agenda, self._entries = agenda, entries
        self._began: dict[str, tuple[float, ...]] = {}
        """When the restarts began that each slot is for. A record forged later neither takes a slot nor keeps one."""
        self._turns: set[str] = set()
        """The workloads that have a slot for a restart whose write has not gone out."""
        self._unannounced: dict[str, set[str]] = {}
        """By namespace: the workloads in line that have not been told WaitingForSlot."""

    @property
    def slots(self) -> Slots:
        return self._agenda.admission.slots

    def has_slot(self, workload: Workload) -> bool:
        return workload.uid in self._agenda.admission.slots.in_flight

    def has_turn(self, workload: Workload) -> bool:
        return workload.uid in self._turns

    def is_starting(self, entry: Entry) -> bool:
        return entry.workload.uid in self._turns or entry.retries.doubt is not None

    def give_turn(self, workload: Workload) -> None:
        self._turns.add(workload.uid)

    def end_turn(self, workload: Workload) -> None:
        self._turns.discard(workload.uid)

    def starts(self, write: Write) -> None:
        """Until that write has landed, the slot is also for the restart that it would replace."""
        uid = write.workload.uid
        self._turns.discard(uid)
        self._began[uid] = (write.record.restart.began, *self._began.get(uid, ())[:3])

    def new_term(self) -> None:
        self._began.clear()
        self._turns.clear()

    def forget(self, workload: Workload) -> None:
        self._began.pop(workload.uid, None)
        self._turns.discard(workload.uid)
        self.leave_line(workload)

    def count(self, entry: Entry, case: Case, *, leading: bool) -> None:
        """A new leader, a standby and a command know what is in flight from the records alone."""
        self._agenda.admission.remember(case.workload.namespace, case.restart.began)
        if case.restart.in_flight or (leading and entry.ledger.was_in_flight()):
            self._adopt(case)

    def _adopt(self, case: Case) -> None:
        # Only once: reserving again what was given back would wake the budget's readers, this one too, for ever.
        if not self.has_slot(case.workload):
            self._agenda.take(replace(case, attempt=Attempt()))
        self._began[case.workload.uid] = (case.restart.began,)

    def release(self, workload: Workload) -> None:
        self._began.pop(workload.uid, None)
        self._agenda.release(workload)

    def stop_if_adrift(self, entry: Entry, around: Surroundings, now: float) -> None:
        """Stop a restart by eviction that has no slot, or whose pods cannot be read at its deadline."""
        restart = (entry.ledger.record or NO_RECORD).restart
        if restart.in_flight and restart.method != ROLLOUT:
            blind = entry.retries.read.failures and now >= around.deadline(restart)
            if blind or not self.has_slot(entry.workload):
                entry.ledger = entry.ledger.changed(progress.stopped(entry.case(around, now)).record)

    def review(self, entry: Entry, decision: Decision, known: Restart, *, may_start: bool, leading: bool) -> None:
        """Let the workload keep its slot or give it back. `known` is its restart before this decision."""
        case, workload, restart = decision.case, entry.workload, decision.record.restart
        if not self.has_slot(workload):
            self._turns.discard(workload.uid)
            return
        own = self._began.get(workload.uid, ())
        if known.began in own and restart.began != known.began:
            own = self._began[workload.uid] = (restart.began,)  # The clock has stepped back, and moved that instant.
        running = restart.in_flight and restart.began in own
        if not may_start:
            self._turns.discard(workload.uid)
        elif running and leading and not entry.retries.doubt:
            self._turns.add(workload.uid)
        if self.is_starting(entry):
            return
        if running:
            method = method_of(decision.record)
            self._agenda.reserve(workload, 0 if method.done_replacing(case) else method.takes(case))
        elif restart.in_flight or not (leading and entry.writes_outcome(decision)):
            self.release(workload)
        else:
            self._agenda.reserve(workload, 0)

    def wait_undecided(self, case: Case, adopting: bool) -> float:
        """For a workload that cannot be decided: a restart in flight keeps its slot. Returns until when."""
        self._agenda.admission.leave(case.workload.uid)
        self._turns.discard(case.workload.uid)
        if adopting and case.restart.in_flight:
            self._adopt(case)
        if case.restart.in_flight and case.now < (ends := case.around.deadline(case.restart)):
            return ends
        self.release(case.workload)
        return NEVER

    def join_line(self, workload: Workload) -> None:
        self._unannounced.setdefault(workload.namespace, set()).add(workload.uid)

    def leave_line(self, workload: Workload) -> None:
        if waiting := self._unannounced.get(workload.namespace):
            waiting.discard(workload.uid)
            if not waiting:
                del self._unannounced[workload.namespace]

    def announce_waiting(self) -> list[Notice]:
        slots, notices = self.slots, []
        if not slots.all_taken() and len(slots.in_flight) < slots.each():
            return []
        for namespace in list(self._unannounced):
            if message := slots.why_waiting(namespace):
                for entry in map(self._entries.__getitem__, self._unannounced.pop(namespace)):
                    if entry.reason is Reason.DUE and entry.job is None and not entry.retries.write.failures:
                        entry.reason = reason = Reason.WAITING_FOR_SLOT
                        if entry.said.reason is not reason:
                            entry.said = entry.said.with_reason(reason)
                            notices.append(Notice(reason, message, entry.workload.subject))
        return notices
