"""The engine through simulated days of a crowded cluster: shared budgets, quotas, slow, flapping and lingering pods.

The model moves pods one step at a time, keeps its own account, and checks every write that lands against it.
"""

import heapq
import itertools
import random
from collections import Counter
from dataclasses import dataclass

import pytest
from msgspec.structs import replace

from tests.support.states import DAY, HOUR, NOON, answer, budget, quota, settings, workload
from ticker.core.decide.case import Question, Sighting
from ticker.core.engine.engine import Engine
from ticker.core.engine.jobs import Conflict, Done, Failed, Look, Prune, Write
from ticker.core.objects.record import Outcome, decode_record, encode_record

CAP, TIMEOUT, REPLICAS, BUDGET, GRACE = 4, 600, 6, 2, 20
CHAOS_ENDS, END = NOON + DAY, NOON + 1.5 * DAY


@dataclass
class App:
    name: str
    namespace: str
    takes: int
    version: int = 1
    generation: int = 1
    revision: int = 1
    stamp: str | None = None
    record: object = None
    updated: int = REPLICAS
    down: int = 0
    rolling: bool = False
    stuck: bool = False
    advanced: float = 0
    old_pods_go: float = 0
    grace_ends: float = 0
    has_slot: bool = False

    def read(self):
        counts = {"updatedReplicas": self.updated, "availableReplicas": REPLICAS - self.down}
        surge = self.rolling and not self.takes
        body = workload(
            self.name,
            self.namespace,
            revision=self.revision,
            stamp=self.stamp,
            replicas=REPLICAS,
            spec={"strategy": {"rollingUpdate": {"maxUnavailable": self.takes}}},
            status={**counts, "replicas": REPLICAS + surge},
            version=self.version,
        )
        pods = replace(body.pods, rolling=self.rolling, complete=not self.rolling)
        return replace(body, record=self.record, generation=self.generation, pods=pods)


class Crowd:
    def __init__(self, seed):
        self.rng, self.now, self.agenda, self.order = random.Random(seed), NOON, [], itertools.count()
        shapes = [("shared", takes) for takes in (1, 1, 1, 2, 3)] + [("tight", 0)] * 2 + [("large", 1)] * 6
        self.apps = {f"{ns}/w{n}": App(f"w{n}", ns, takes) for n, (ns, takes) in enumerate(shapes)}
        self.full, self.seen, self.last = False, Counter(), {}
        self.take_over()
        self.later(1, self.chaos)

    def later(self, delay, action):
        heapq.heappush(self.agenda, (self.now + delay, next(self.order), action))

    def take_over(self):
        self.engine = Engine()
        limits = {"maxConcurrentRollouts": CAP, "rolloutTimeout": f"{TIMEOUT}s", "maxFailedRollouts": 99}
        self.engine.retune(settings({"defaults": {"interval": "2h"}, "limits": limits}))
        for app in self.apps.values():
            self.engine.observe(app.read(), self.now)
        self.publish()
        self.engine.lead(True)

    def publish(self):
        shared = [app for app in self.apps.values() if app.namespace == "shared"]
        counts = {"expectedPods": REPLICAS * len(shared), "desiredHealthy": REPLICAS * len(shared) - BUDGET}
        self.engine.set_budget(budget({}, max(0, BUDGET - sum(app.down for app in shared)), "shared", **counts))
        self.engine.set_quota(quota({"pods": "20"}, {"pods": "20" if self.full else "12"}, "tight"))

    def changed(self, app):
        app.version += 1
        self.engine.observe(app.read(), self.now)
        self.later(self.rng.random() * 2, self.publish)  # A budget's status follows its pods.

    def run(self):
        while self.now < END:
            self.now = max(self.now, min(self.engine.next_wake(), self.agenda[0][0] if self.agenda else END, END))
            while self.agenda and self.agenda[0][0] <= self.now:
                heapq.heappop(self.agenda)[2]()
            while not self.engine.advance(self.now) and (job := self.engine.next_job(self.now, lambda _: True)):
                self.engine.conclude(job, self.carry_out(job, self.apps[job.workload.uid]), self.now)
            self.seen.update(notice.topic for notice in self.engine.take_notices())

    def carry_out(self, job, app):
        if isinstance(job, Look) and job.question is Question.OLD_PODS:
            return Sighting(job.question, app.generation, 0, until=app.grace_ends * (self.now < app.old_pods_go))
        if isinstance(job, Prune) and self.now < app.old_pods_go:
            return Failed("")
        if not isinstance(job, Write):
            return answer(job)
        if job.workload.version != app.version:
            return Conflict(app.read())
        if job.cause:
            self.start(app, job.record.stamp)
        elif app.has_slot and job.record.outcome is not Outcome.ROLLING:
            self.check_end(app, job.record.outcome)
        app.record = decode_record(encode_record(job.record), job.record.uid)
        self.changed(app)
        return Done(app.read())

    def start(self, app, stamp):
        flying = [other for other in self.apps.values() if other.has_slot]
        near = [other for other in flying if other.namespace == app.namespace]
        assert len(flying) < CAP and len(near) < CAP - 1, "no slot, or one namespace takes them all"
        assert app.namespace != "tight" or not self.full, "no room to surge"
        if app.namespace == "shared":
            taken = sum(
                o.takes if o.rolling and o.has_slot else o.down for o in self.apps.values() if o.namespace == "shared"
            )
            assert taken + app.takes <= BUDGET, "over the budget"
            self.seen["beside another"] += bool(taken)
        app.stamp, app.revision, app.generation = stamp, app.revision + 1, app.generation + 1
        app.rolling, app.has_slot, app.updated, app.advanced = True, True, 0, self.now
        self.last[app.name] = self.now
        self.step(app)

    def step(self, app):
        """A batch goes down, and is replaced after a while, which may be most of the timeout."""
        app.down, app.updated, app.advanced = app.takes, min(REPLICAS, app.updated + max(1, app.takes)), self.now
        app.stuck = self.now < CHAOS_ENDS - 2 * HOUR and self.rng.random() < 0.02
        self.changed(app)

        def up():
            app.down, app.stuck = 0, False
            if app.updated < REPLICAS:
                return self.step(app)
            app.rolling, app.advanced = False, self.now
            app.old_pods_go, app.grace_ends = self.now + self.rng.choice([0, 9, 999]), self.now + GRACE
            self.changed(app)

        self.later(3 * TIMEOUT if app.stuck else self.rng.choice([5, 20, 0.9 * TIMEOUT]), up)

    def check_end(self, app, outcome):
        app.has_slot = False
        if outcome is Outcome.FAILED:
            assert app.stuck and self.now >= app.advanced + TIMEOUT - 0.01, "it was only slow"
            # A new leader counts from when it took over, but only if the advance was too recent to be written.
            assert self.now <= app.advanced + 1.1 * TIMEOUT + 1, "failed late"
        else:
            ends = min(app.old_pods_go, app.grace_ends)
            assert not app.rolling and ends <= self.now <= ends + 1, "freed early, or late"
            self.seen["slow"] += self.now > self.last[app.name] + 2 * TIMEOUT

    def chaos(self):
        action = self.rng.choice(["quota", "take over", "flap", "flap"]) if self.now < CHAOS_ENDS else "calm"
        if action == "take over":
            self.take_over()
        elif action == "flap":
            for app in (app for app in self.apps.values() if app.stuck):
                for down in (app.takes + 1, app.takes):
                    app.down = down
                    self.changed(app)
                    self.engine.advance(self.now)
        else:
            self.full = action == "quota" and not self.full
            self.publish()
        self.later(self.rng.uniform(TIMEOUT / 9, 1500), self.chaos)


@pytest.mark.parametrize("seed", range(12))
def test_a_crowded_cluster_breaks_no_promise(seed):
    crowd = Crowd(seed)
    crowd.run()
    starved = [app.name for app in crowd.apps.values() if crowd.last.get(app.name, 0) < CHAOS_ENDS]
    assert starved == [app.name for app in crowd.apps.values() if app.takes > BUDGET]
    wanted = ("beside another", "slow", "RolloutFailed", "CannotSurge", "DisruptionBudget")
    assert all(crowd.seen[what] for what in wanted), crowd.seen
