"""Once things are calm and the data is good, every pod has it and every schedule runs, or a Warning says why not."""

from collections import Counter, defaultdict

from tests.sim.judge.facts import HARMLESS
from tests.sim.judge.promise import Promise
from tests.sim.judge.terms import GRACE
from tests.sim.model.data import LATE_CRASH_AFTER
from ticker.core.values.reasons import NEEDS_A_PERSON

MOST_REPAIRS = 3


class AfterTheStorm(Promise):
    """What excuses a workload that is left waiting."""

    def __init__(self, judge):
        super().__init__(judge)
        self._doubted = set()
        """Values whose canary may have failed for all that ticker can know, though the value is good."""

    def on_pod(self, workload, pod):
        if pod.troubled:
            self._doubted.update(pod.loaded.values())

    def on_person(self, workload, action):
        if action not in HARMLESS and workload.starts:
            self._doubted.update(self.values_of(workload))

    def values_of(self, workload):
        return [self.cluster.config_maps[workload.namespace, name] for name in workload.needs]

    def is_excused(self, life):
        workload = life.workload
        reason = self.sim.reason(workload)
        if reason == "WaitingForWave":
            lower = [other for other in self.facts.neighbours(workload.namespace) if other.policy.wave is not None]
            return any(self.is_excused(other) for other in lower if other.policy.wave < (life.policy.wave or 0))
        if reason == "WaitingForCanary":
            return any(map(self._may_have_failed, self.values_of(workload)))
        if reason == "DisruptionBudget":
            return any(self._cannot_fit(life, budget) for budget in self.cluster.budgets if budget.covers(workload))
        if reason == "RolloutInProgress":
            # Somebody else's rollout hangs. Its Warning is Overdue, which takes a day.
            began = life.restart.began if life.restart else 0
            return max(life.rolled, life.joined) > began and not all(pod.ready for pod in workload.pods)
        if reason in ("RolloutFailed", "Unhealthy") and life.is_healthy():
            return False
        return reason in NEEDS_A_PERSON and reason in workload.topics

    def _may_have_failed(self, value):
        sharers = [life.workload for life in self.facts.neighbours(value.namespace)]
        proved = any(each.pods and each.runs(value.data["value"], value.name) for each in sharers)
        return value.immutable or (value in self._doubted and not proved)

    def _cannot_fit(self, life, budget):
        takes = life.workload.may_lose if life.policy.method == "rollout" else 1
        return budget.status()["disruptionsAllowed"] < max(1, takes)


class Served(AfterTheStorm):
    name = "every pod gets the data, or a Warning says why not"

    def __init__(self, judge):
        super().__init__(judge)
        self._history = defaultdict(list)
        self._warned = {}

    def on_data(self, value):
        self._history[value.namespace, value.name].append(value)

    def on_notice(self, workload, notice):
        if notice.topic in NEEDS_A_PERSON:
            self._warned[workload] = self.now

    def on_calm(self):
        for workload, life in self.facts.lives.items():
            if workload.opted_in and life.policy.follows:
                for value in self.values_of(workload):
                    self._check(life, value)

    def _check(self, life, value):
        workload = life.workload
        if value.written < life.baseline or not workload.replicas:
            return
        self.tested()
        stale = [pod for pod in workload.pods if pod.loaded and pod.loaded[value.name].data != value.data]
        stale = [pod for pod in stale if self._can_know(life, pod.loaded[value.name], value)]
        if value.immutable and self._warned.get(workload, 0) >= value.written:
            return
        if stale and not self.is_excused(life):
            self.broken(workload, f"{stale} lack {value.data}, and its reason is {self.sim.reason(workload)}")

    def _can_know(self, life, loaded, value):
        """An edit that is taken back is no change, unless ticker itself restarted the workload into it."""
        history = self._history[value.namespace, value.name]
        if sum(each.data == value.data for each in history) == 1:
            return True
        replaced = history[history.index(loaded) + 1].written
        restarted = any(loaded.written + GRACE < start < replaced for start in life.workload.starts)
        return restarted and life.rewound < loaded.written


class Repaired(AfterTheStorm):
    name = "a pod that ticker broke is repaired"

    def __init__(self, judge):
        super().__init__(judge)
        self._made_by_ticker = set()
        self._repairs = Counter()

    def on_made(self, pod):
        life = self.facts[pod.workload]
        if life.restart and not life.restart.ended and life.disturbed < life.restart.began - GRACE:
            self._made_by_ticker.add(pod)

    def on_notice(self, workload, notice):
        self._repairs[workload] += notice.topic == "Restarted" and "to repair" in notice.message

    def on_calm(self):
        for pod in sorted(self._made_by_ticker, key=lambda pod: pod.uid):
            workload, life = pod.workload, self.facts[pod.workload]
            if not workload.opted_in or not life.policy.follows or life.disturbed >= pod.created:
                continue
            if workload.outcomes[-1:] == ["completed"] and self.terms.stable_time <= LATE_CRASH_AFTER:
                continue  # It went down only after ticker had stopped watching.
            broken_by = [value for value in pod.loaded.values() if value.fault and life.baseline <= value.written]
            if not broken_by or any(value.immutable for value in self.values_of(workload)):
                continue
            self.tested()
            if pod.deleted is None and not pod.ready and not self._may_wait(pod):
                self.broken(workload, f"{pod.name} is down with {broken_by[0].data}, which was mended long ago")

    def _may_wait(self, pod):
        workload = pod.workload
        held = any(map(self._may_have_failed, self.values_of(workload)))
        gave_up = self._repairs[workload] >= MOST_REPAIRS
        return held or gave_up or bool(self.cluster.refusal_to_evict(pod))


class Turns(AfterTheStorm):
    name = "every schedule gets its turn"

    def on_end(self, since):
        for workload, life in self.facts.lives.items():
            if not workload.opted_in or not (life.policy.interval or life.policy.cron) or not workload.replicas:
                continue
            self.tested()
            if not any(start >= since for start in workload.starts) and not self._was_told(life):
                self.broken(workload, f"it did not restart, and its reason is {self.sim.reason(workload)}")

    def _was_told(self, life):
        if life.policy.cron and life.workload.topics[-3:].count("Missed"):
            return True
        return self.is_excused(life)
