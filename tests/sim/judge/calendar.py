"""Nothing starts early, twice, past its deadline or against a hold."""

import bisect

from tests.sim.judge.promise import Promise
from tests.sim.judge.terms import GRACE
from tests.sim.model.clock import NEVER, timestamp

LATENCY = 1.0
LONGEST_FAILOVER = 300
"""A wait for a wave that is advancing outlasts an outage of up to this long."""


class Holds(Promise):
    name = "windows, freezes and holds are respected"
    _alert_since = NEVER

    def on_alert(self, _, alert):
        self._alert_since = min(self._alert_since, self.now) if alert else NEVER

    def on_restart(self, workload, cause, stamps, sent):
        life = self.facts[workload]
        self._check(life, sent, may_repair=not stamps and life.had_a_pod_down())
        if workload.suspended:
            self.broken(workload, "it is suspended")
        if stamps and (workload.spec.get("paused") or workload.spec.get("replicas") == 0):
            self.broken(workload, "it is paused, or has no replicas")

    def on_evict(self, workload, pod, sent):
        life = self.facts[workload]
        self._check(life, sent, may_repair=not pod.ready or pod.ready_changed >= self.now - GRACE)
        if life.suspended_since < sent - GRACE:
            self.broken(workload, "it is suspended")

    def _check(self, life, sent, *, may_repair):
        self.tested()
        if any(start <= sent < end for start, end in self.terms.freezes):
            self.broken(life.workload, "it is in a freeze")
        if self._alert_since < sent:
            self.broken(life.workload, "an alert fires")
        windows = life.policy.windows
        if windows and not may_repair and not any(start <= sent < end for start, end in windows):
            self.broken(life.workload, "it is outside its windows")


class Once(Promise):
    name = "no restart is early or doubled"

    def on_restart(self, workload, cause, stamps, sent):
        life = self.facts[workload]
        if not stamps and (life.would_resume() or life.had_a_pod_down()):
            return
        self.tested()
        if not (life.has_request() or self._is_scheduled(life) or self._lacks_a_change(life)):
            self.broken(workload, f"nothing is due since its rollout at {timestamp(life.rolled)}")

    def _is_scheduled(self, life):
        policy = life.policy
        if policy.cron:
            return self.now // policy.cron * policy.cron > life.rolled - GRACE
        return policy.interval is not None and self.now >= life.rolled + policy.interval - GRACE

    def _lacks_a_change(self, life):
        """Within a second, the order of an edit and a pod cannot be known."""
        workload = life.workload
        edits = [self.cluster.config_maps[workload.namespace, name].written for name in workload.needs]
        if not life.policy.follows or not edits:
            return False
        return any(pod.created < max(edits) + GRACE for pod in workload.all_pods)


class Deadlines(Promise):
    name = "no cron starts past its deadline"

    def __init__(self, judge):
        super().__init__(judge)
        self._advances = []
        """When any restart moved. A lower wave that waits for its slot or its canary advances with those."""
        self._outages = []

    def on_evict(self, workload, pod, sent):
        self._advances.append(self.now)

    def on_data(self, value):
        """A lower wave may wait for a change to settle, and a new leader lets it settle again."""
        self._advances.append(self.now)

    def on_ticker(self, _, leading):
        self._advances.append(self.now)
        if not leading:
            self._outages.append(self.now)

    def on_made(self, pod):
        self._advances.append(self.now)

    def on_restart(self, workload, cause, stamps, sent):
        life = self.facts[workload]
        if life.policy.cron and cause.startswith("cron"):
            self.tested()
            cron_time = sent // life.policy.cron * life.policy.cron
            if sent > self._expiry(life, cron_time) + LATENCY:
                self.broken(workload, f"the cron time {timestamp(cron_time)} had lapsed")
        self._advances.append(self.now)

    def _expiry(self, life, cron_time):
        deadline, wave = life.policy.starting_deadline, life.policy.wave or 0
        expiry = cron_time + deadline
        near = [other for each, other in self.facts.lives.items() if each.namespace == life.workload.namespace]
        if not any(other.policy.wave is not None and other.policy.wave < wave for other in near):
            return expiry
        # A restart counts as advancing until it has stood still for the timeout, and then as long as it is watched.
        lasts = self.terms.timeout + self.terms.stable_time + GRACE
        moves = [(each, lasts) for each in self._advances[bisect.bisect(self._advances, cron_time - lasts) :]]
        outages = [(each, LONGEST_FAILOVER + lasts) for each in self._outages if each >= cron_time]
        for began, length in sorted(moves + outages):
            if began <= expiry:
                expiry = max(expiry, began + length + deadline)
        return expiry
