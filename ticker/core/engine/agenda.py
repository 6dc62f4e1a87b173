"""The loop that the controller and `plan` share: wake each workload on time, line it up, and start it in its turn."""

import heapq
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Generic, Protocol, TypeVar

from ticker.core.decide.admission import Admission
from ticker.core.decide.case import Case, Shares, Surroundings
from ticker.core.decide.changes.board import Stage, Stance
from ticker.core.decide.changes.stances import Intent, failed_at, stances_of
from ticker.core.decide.decision import Decision
from ticker.core.decide.gates import BUDGET, PROOFS, VALUES, WAVE
from ticker.core.decide.methods import METHODS
from ticker.core.objects.budgets import Budget
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import Policy
from ticker.core.values.durations import NEVER
from ticker.core.values.multimap import Multimap


class Item(Protocol):
    """A workload on the agenda."""

    workload: Workload
    wake: float
    inputs: tuple[str, ...]


T = TypeVar("T", bound=Item)


class Agenda(Generic[T]):
    """A heap of timers, and the admission. A timer that was moved stays in the heap, and is skipped later."""

    def __init__(
        self, items: Mapping[str, T], decide: Callable[[T, float], Decision | None], around: Surroundings
    ) -> None:
        """`decide` must pass each decision to `line_up` and `set_timer`."""
        self._items, self._decide = items, decide
        self._heap: list[tuple[float, str]] = []
        self._budgets, self._taking, self._claims = around.budgets, around.taking, around.claims
        self._values, self._waves = around.values, around.waves
        self.admission = Admission(around.limits)
        self.dependencies = Multimap()
        """The workloads to decide again when an outside input changes, such as a namespace's budgets or a Secret."""
        self.changed: dict[str, None] = {}
        """The uids of the workloads that are to be decided again."""

    def touch(self, uids: Iterable[str]) -> None:
        self.changed.update(dict.fromkeys(uids))

    def touch_under(self, budgets: Iterable[Budget]) -> None:
        for budget in budgets:
            readers = self.dependencies.of(BUDGET, budget.namespace)
            self.touch(uid for uid in readers if budget.covers(self._items[uid].workload))

    def depend(self, item: T, inputs: tuple[str, ...]) -> Sequence[str]:
        """Set the inputs that a workload reads. Returns those that nobody in its namespace reads any more."""
        if inputs == item.inputs:
            return ()
        before, item.inputs = item.inputs, inputs
        return self.dependencies.move(item.workload.namespace, item.workload.uid, before, inputs)

    def remove(self, workload: Workload) -> None:
        self.admission.leave(workload.uid)
        self.release(workload)
        self._tell_sharers(workload, self._values.put(workload, ()))
        self._set_wave(workload, None)

    def hold_up_waves(self, workload: Workload, policy: Policy) -> None:
        """Make higher waves wait for a workload that is starting, or that cannot be decided now and may be due."""
        if policy.wave is not None and not self._waves.is_owed(workload):
            self._set_wave(workload, policy.wave, owed=True, moving=True)

    def _set_wave(self, workload: Workload, wave: int | None, *, owed: bool = False, moving: bool = False) -> None:
        if self._waves.put(workload, wave, owed=owed, moving=moving):
            self.touch(self.dependencies.of(WAVE, workload.namespace))

    def take_stance(self, case: Case, intent: Intent) -> None:
        stances = stances_of(case, intent)
        if stances or case.workload.namespace in self._values:
            self._tell_sharers(case.workload, self._values.put(case.workload, stances, failed_at(case)))

    def _tell_sharers(self, workload: Workload, news: Iterable[Stance]) -> None:
        """Wake only the workloads that a stance concerns. Sharers that use different keys have different stances."""
        namespace, board = workload.namespace, self._values
        for stance in news:
            name, stage = stance.reference.name, stance.stage
            few_unproved = sum(each.stage is not Stage.PROVED for each in board.groups(namespace, stance.tag)) <= 2
            if stage is not Stage.WAITING or few_unproved:
                self.touch(self.dependencies.of(VALUES + stance.tag, namespace))
            if stage is not Stage.PROVED and few_unproved:
                self.touch(self.dependencies.of(PROOFS + stance.tag, namespace))
            if stage is Stage.FAILED or (stage is Stage.PROVED and board.failures(name, stance.whole)):
                self.touch(self.dependencies.of(name))
            elif stage is Stage.TRYING:
                self.touch(self.dependencies.of(name, namespace))

    def take(self, case: Case) -> None:
        self.admission.take(case.workload)
        if takes := METHODS[case.method].takes(case):
            self.reserve(case.workload, takes)
        self._set_share(self._claims, case.workload, 0)
        self.hold_up_waves(case.workload, case.policy)
        if case.attempt.trigger:
            self.take_stance(case, Intent.STARTING)

    def release(self, workload: Workload) -> None:
        self.admission.release(workload.uid)
        self._set_share(self._taking, workload, 0)
        self._set_share(self._claims, workload, 0)

    def reserve(self, workload: Workload, takes: int) -> None:
        """Set how many pods the workload's restart may still take from its budgets."""
        self._set_share(self._taking, workload, takes)

    def _set_share(self, shares: Shares, workload: Workload, takes: int) -> None:
        if takes:
            shares.setdefault(workload.namespace, {})[workload.uid] = workload, takes
        elif (others := shares.get(workload.namespace)) and others.pop(workload.uid, None):
            self.touch_under(self._budgets.of(workload))
            if not others:
                del shares[workload.namespace]

    def line_up(self, decision: Decision, ready: bool, *, starting: bool = False, failing: bool = False) -> None:
        """Tell the other workloads how this one stands, and put it in line if it is `ready`.

        `starting`: it has its turn already. `failing`: its writes or reads do not succeed.
        """
        case, hold = decision.case, decision.hold
        if self._waves or case.policy.wave is not None:
            moving = decision.is_moving() and not failing
            self._set_wave(case.workload, case.policy.wave, owed=decision.holds_up_waves(), moving=moving)
        if starting:
            self.take_stance(case, Intent.STARTING)
        else:
            self.take_stance(case, decision.intent(failing=failing) if case.record.trial.unproved else Intent.NOTHING)
        if ready:
            self.admission.join(case.workload, case.restart.began, decision.due.trigger.rank)
            return
        self.admission.leave(case.workload.uid)
        takes = METHODS[case.method].takes(case) if hold and hold.claims_budget else 0
        if takes or self._claims:
            self._set_share(self._claims, case.workload, takes if takes > 1 else 0)

    def set_timer(self, item: T, wake: float) -> None:
        if wake == item.wake:
            return
        item.wake = wake
        if len(self._heap) > len(self._items) * 1.25 + 100:
            self._heap = [(each.wake, uid) for uid, each in self._items.items() if each.wake != NEVER]
            heapq.heapify(self._heap)
        elif wake != NEVER:
            heapq.heappush(self._heap, (wake, item.workload.uid))

    def next_wake(self) -> float:
        while self._heap:
            wake, uid = self._heap[0]
            if (item := self._items.get(uid)) and item.wake == wake:
                return wake
            heapq.heappop(self._heap)
        return NEVER

    def wake_one(self, now: float) -> bool:
        """Decide one workload whose time has come, or that was touched. False if there is none."""
        if self.next_wake() <= now:
            item = self._items[heapq.heappop(self._heap)[1]]
            item.wake = NEVER
            self._decide(item, now)
        elif not self.changed:
            return False
        elif touched := self._items.get(self.changed.popitem()[0]):
            self._decide(touched, now)
        return True

    def start_next(self, now: float, has_room: Callable[[str], bool]) -> Decision | None:
        """Give a slot to the workload whose turn it is. It is decided again first, so that no answer is stale."""
        while (uid := self.admission.next()) and has_room((item := self._items[uid]).workload.namespace):
            if (decision := self._decide(item, now)) and uid in self.admission:
                self.take(decision.case)
                return decision
        return None
