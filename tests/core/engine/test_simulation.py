"""The engine through simulated weeks, against a model of the API server and the Deployment controller.

The model keeps its own account of when each workload may restart, and checks every stamp that lands against it.
"""

import heapq
import itertools
import random
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from tests.support.states import DAY, HOUR, NOON, ConfigMaps, answer, env_from, settings, workload
from ticker.core.engine.engine import Engine
from ticker.core.engine.jobs import Conflict, Done, Failed, Look, Write
from ticker.core.values.instants import format_instant

STATE, REQUEST = "ticker.io/state", "ticker.io/restart-requested-at"
CAP, NAMESPACE_CAP, TIMEOUT = 3, 2, 1800
CHAOS_ENDS, END = NOON + 14 * DAY, NOON + 18 * DAY


@dataclass
class Deployment:
    name: str
    namespace: str
    cron: bool
    follows: bool = False
    """It restarts for its namespace's ConfigMap, and has no schedule."""
    version: int = 1
    revision: int = 1
    stamp: str | None = None
    annotations: dict = field(default_factory=dict)
    history: list = field(default_factory=list)
    replicas: int = 4
    paused: bool = False
    suspended: bool = False
    rolling: bool = False
    progressed: float = NOON - 365 * DAY
    rolled: float = NOON
    """The latest of opting in and anyone's rollout."""
    slot_until: float = 0
    asked: float | None = None
    loaded: int = 0
    """The value that its pods started with."""
    baseline: bool = False
    """ticker has stored which value that is, so it has no excuse for missing the next."""
    owed: bool = False

    def read(self):
        reason = "ReplicaSetUpdated" if self.rolling else "NewReplicaSetAvailable"
        condition = {"type": "Progressing", "reason": reason, "lastUpdateTime": format_instant(self.progressed)}
        return workload(
            self.name,
            self.namespace,
            labels={
                "ticker.io/suspend": str(self.suspended),
                "cron": str(self.cron).lower(),
                "follows": str(self.follows).lower(),
            },
            annotations=self.annotations,
            revision=self.revision,
            stamp=self.stamp,
            replicas=self.replicas,
            spec={"paused": self.paused},
            status={"conditions": [condition], "replicas": self.replicas + self.rolling},
            version=self.version,
            pod=env_from("app") if self.follows else None,
        )


class Simulation:
    def __init__(self, seed):
        self.rng, self.now, self.agenda, self.order = random.Random(seed), NOON, [], itertools.count()
        self.all = {f"n{n % 3}/w{n}": Deployment(f"w{n}", f"n{n % 3}", n % 4 == 0) for n in range(12)}
        self.all |= {f"n{n % 2}/c{n}": Deployment(f"c{n}", f"n{n % 2}", False, follows=True) for n in range(6)}
        self.maps, self.values, self.proven = ConfigMaps(), {"n0": 0, "n1": 0}, set()
        for namespace in self.values:
            self.maps.put(None, "app", {"value": "0"}, NOON - DAY, 0, namespace)
        self.engine, self.seen, self.edited = None, Counter(), {}
        self.restarts = {uid: [] for uid in self.all}
        self.retune()
        self.start()
        self.later(1, self.chaos)
        self.later(CHAOS_ENDS - NOON, self.calm)

    def later(self, delay, action):
        heapq.heappush(self.agenda, (self.now + delay, next(self.order), action))

    def run(self):
        while self.now < END:
            wake = self.engine.next_wake() if self.engine else END
            self.now = max(self.now, min(wake, self.agenda[0][0] if self.agenda else END, END))
            while self.agenda and self.agenda[0][0] <= self.now:
                heapq.heappop(self.agenda)[2]()
            if engine := self.engine:
                engine.advance(self.now)
                while self.maps.answer(engine, self.now):
                    engine.advance(self.now)
                while job := engine.next_job(self.now, lambda _: True):
                    self.send(engine, job)
                engine.announce_waiting()
                self.seen.update(notice.topic for notice in engine.take_notices())

    def start(self):
        self.engine = Engine(watched=["configmap"])
        self.engine.reads.set_key(b"key")
        self.engine.retune(self.settings)
        for deployment in self.all.values():
            self.engine.observe(deployment.read(), self.now)
        self.engine.lead(True)

    def retune(self):
        self.interval, self.weekdays = (
            self.rng.choice([2, 6, 12]) * HOUR,
            self.now < CHAOS_ENDS and self.rng.random() < 0.3,
        )
        start = self.now // 1 + self.rng.randint(0, DAY)
        self.freeze = (start, start + self.rng.randint(1, 5) * HOUR * (self.now < CHAOS_ENDS) + 1)
        config = {
            "defaults": {"interval": f"{self.interval}s", "windows": "Mon-Fri" if self.weekdays else "always"},
            "rules": [
                {"match": {"labels": {"cron": "true"}}, "cron": "0 */6 * * *"},
                {"match": {"labels": {"follows": "true"}}, "interval": "never", "restartOn": "configmaps"},
            ],
            "freezes": [{"from": format_instant(self.freeze[0]), "until": format_instant(self.freeze[1])}],
            "limits": {"maxConcurrentRollouts": CAP, "maxConcurrentRolloutsPerNamespace": NAMESPACE_CAP},
        }
        self.settings = settings(config)
        if self.engine:
            self.engine.retune(self.settings)

    def changed(self, deployment):
        """The watch is late by up to two seconds, so the engine often acts on an old version."""
        deployment.version += 1
        engine, body = self.engine, deployment.read()
        self.later(self.rng.random() * 2, lambda: engine and engine.observe(body, self.now))

    def roll(self, deployment, stamp, annotations=None):
        deployment.history.append((deployment.stamp, dict(deployment.annotations)))
        deployment.stamp, deployment.rolling, deployment.slot_until = stamp, True, 0
        deployment.annotations = deployment.annotations if annotations is None else annotations
        deployment.rolled = deployment.progressed = self.now
        deployment.loaded, deployment.owed = self.values.get(deployment.namespace), False
        deployment.baseline &= annotations is None
        deployment.revision = revision = deployment.revision + 1
        deployment.asked = None if annotations is not None or (deployment.asked or 0) <= self.now else deployment.asked

        def finish():
            if deployment.revision == revision:
                deployment.rolling, deployment.progressed, deployment.slot_until = False, self.now, 0
                self.proven.add((deployment.namespace, deployment.loaded, deployment.follows))
                self.changed(deployment)

        fails = self.now < CHAOS_ENDS and self.rng.random() < 0.04
        self.later(self.rng.uniform(1, 20) * HOUR if fails else self.rng.uniform(5, 900), finish)

    def send(self, engine, job):
        luck = self.rng.random() if self.now < CHAOS_ENDS else 1

        def arrive():
            result = answer(job) if not isinstance(job, Write) else None
            if isinstance(job, Look):
                deployment = self.all[job.workload.uid]
                result = replace(result, first_born=0 if deployment.rolling else int(deployment.rolled))
            if isinstance(job, Write) and luck > 0.03:
                result = self.apply(job)
            reply = Failed("lost", uncertain=True) if luck < 0.1 else result
            self.later(self.rng.random(), lambda: engine.conclude(job, reply, self.now))

        if isinstance(job, Write) and job.cause:
            self.check_calendar(self.all[job.workload.uid])
        self.later(0.01, arrive)

    def apply(self, write):
        deployment, patch = self.all[write.workload.uid], write.patch()
        if patch["metadata"]["resourceVersion"] != str(deployment.version):
            self.seen["conflict"] += 1
            return Conflict(deployment.read())
        if "spec" in patch:
            self.check_restart(deployment)
            self.restarts[write.workload.uid].append(self.now)
            self.roll(deployment, next(iter(patch["spec"]["template"]["metadata"]["annotations"].values())))
            deployment.slot_until = self.now + TIMEOUT - 1
        deployment.annotations = {**deployment.annotations, **patch["metadata"]["annotations"]}
        current = deployment.loaded == self.values.get(deployment.namespace)
        deployment.baseline |= bool(write.record.digests) and current
        self.changed(deployment)
        return Done(deployment.read())

    def check_calendar(self, deployment):
        assert not self.freeze[0] <= self.now < self.freeze[1], "in a freeze"
        assert not self.weekdays or datetime.fromtimestamp(self.now, UTC).weekday() < 5, "outside the windows"
        deployment.interval = self.interval

    def check_restart(self, deployment):
        stuck = deployment.follows and self.now >= deployment.rolled + TIMEOUT
        assert not (deployment.paused or deployment.suspended or (deployment.rolling and not stuck)), (
            "a gate was ignored"
        )
        assert deployment.replicas, "at zero"
        flying = [other for other in self.all.values() if other.slot_until > self.now]
        assert len(flying) < CAP, "the cap was passed"
        assert sum(other.namespace == deployment.namespace for other in flying) < NAMESPACE_CAP
        self.seen["cap reached"] += len(flying) == CAP - 1
        if deployment.asked is not None and deployment.asked <= self.now:
            self.seen["request"] += 1
        elif deployment.follows:
            value = self.values[deployment.namespace]
            # Within one second the order of a change and a rollout cannot be known.
            unsure = int(deployment.rolled) == self.edited[deployment.namespace]
            assert deployment.loaded != value or unsure, "for no change, or for one that its pods have"
            trying = [o for o in flying if o.follows and (o.namespace, o.loaded) == (deployment.namespace, value)]
            assert not trying or (deployment.namespace, value, True) in self.proven, "beside the canary"
            self.seen["change"] += 1
        elif deployment.cron:
            slot = self.now // (6 * HOUR) * 6 * HOUR
            assert deployment.rolled < slot + 0.011 and self.now < slot + HOUR + 0.011, "no slot, or one served already"
        else:
            assert self.now >= deployment.rolled + deployment.interval - 0.011, "early or doubled"

    def chaos(self):
        if self.now >= CHAOS_ENDS:
            return
        rng, deployment = self.rng, self.rng.choice(list(self.all.values()))
        action = rng.choice(
            ["deploy", "undo", "replace", "scale", "pause", "suspend", "request", "retune", "crash", "garble", "edit"]
        )
        ours = deployment.slot_until > self.now
        if action == "deploy":
            self.roll(deployment, deployment.stamp)
        elif action == "undo" and deployment.history:
            self.roll(deployment, *deployment.history[-1])
        elif action == "replace":
            self.roll(deployment, None, {})
        elif action == "scale":
            deployment.replicas = rng.choice([0, 2, 4, 8, 8])
            deployment.owed &= bool(deployment.replicas)
        elif action == "pause" and not deployment.rolling:
            deployment.paused = not deployment.paused and rng.random() < 0.5
        elif action == "suspend":
            deployment.suspended = not deployment.suspended and rng.random() < 0.5
        elif action == "request":
            deployment.asked = self.now // 1 + rng.choice([1, HOUR])
            deployment.annotations = {**deployment.annotations, REQUEST: format_instant(deployment.asked)}
        elif action == "garble" and not ours:
            deployment.annotations = {**deployment.annotations, STATE: "{"}
            deployment.baseline = deployment.owed = False
        elif action == "edit":
            self.edit(rng.choice(list(self.values)))
        elif action == "retune":
            self.retune()
        elif action == "crash" and self.engine:
            self.engine = None
            self.later(rng.choice([15, 15, 600, 5 * HOUR]), self.start)
        self.changed(deployment)
        # Half the time just as cron times fall due, and in bursts, where the races are.
        self.later(
            rng.choice([rng.random() * 3, rng.uniform(1, 4 * HOUR), -self.now % (6 * HOUR) + rng.random()]), self.chaos
        )

    def edit(self, namespace):
        self.values[namespace] += 1
        self.edited[namespace] = int(self.now)
        self.maps.put(
            self.engine, "app", {"value": str(self.values[namespace])}, self.now, next(self.order) + 10**9, namespace
        )
        for deployment in self.all.values():
            deployment.owed |= deployment.namespace == namespace and deployment.baseline and bool(deployment.replicas)

    def calm(self):
        self.retune()
        for deployment in self.all.values():
            deployment.paused = deployment.suspended = False
            deployment.replicas = 4
            self.changed(deployment)


@pytest.mark.parametrize("seed", range(30))
def test_weeks_of_chaos_break_no_promise(seed):
    simulation = Simulation(seed)
    simulation.run()
    for uid, times in simulation.restarts.items():
        assert not simulation.all[uid].owed, f"{uid} lost a change"
        assert simulation.all[uid].follows or sum(time > END - 2 * DAY for time in times) >= 3, (
            f"{uid} did not get its turn"
        )
    assert all(
        simulation.seen[what] for what in ("cap reached", "change", "WriteFailed", "ClockRestarted", "RolloutFailed")
    )
