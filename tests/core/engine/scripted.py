"""An engine whose cluster is a script: a test sets each workload's state, and every write lands."""

from msgspec.structs import replace

from tests.support.states import NOON, ConfigMaps, answer, settings, workload
from ticker.core.engine.engine import Engine
from ticker.core.engine.jobs import Done, Evict, Look, Write


class Scripted:
    def __init__(self, **defaults):
        limits = {"rolloutTimeout": "600s", "maxConcurrentRollouts": defaults.pop("cap", 4)}
        self.config, self.now, self.version = (
            {"defaults": defaults if "cron" in defaults else {"interval": "1h", **defaults}, "limits": limits},
            NOON,
            0,
        )
        self.states, self.records, self.seen = {}, {}, {}
        self.failure = None
        self.starts, self.topics, self.messages = [], [], []
        self.maps = ConfigMaps()
        self.take_over()

    def take_over(self, key=b"key"):
        """A new process, which knows only what is in the cluster."""
        self.engine = Engine(watched=["configmap"])
        self.engine.reads.set_key(key)
        self.engine.retune(settings(self.config))
        for name in self.states:
            self.put(name)
        self.engine.lead(True)

    def edit(self, name, data, namespace="shop", *, seen=True):
        self.version += 1
        self.maps.put(self.engine if seen else None, name, data, self.now, self.version, namespace)

    def finish(self, name):
        """Its rollout ends well."""
        self.put(name, status={})

    def reason(self, name):
        return next(each.reason for each in self.engine.snapshot().tracked if each.workload.name == name)

    def put(self, name, **state):
        self.states.setdefault(name, {}).update(state)
        self.version += 1
        subject = workload(name, version=self.version, **self.states[name])
        subject = replace(subject, record=self.records.get(name))
        self.engine.observe(subject, self.now)
        return subject

    def do(self, job):
        name = job.workload.name
        if isinstance(job, Write):
            self.records[name], state = job.record, self.states[name]
            if job.spec:
                self.starts.append((name, self.now))
                status = {**state.get("status", {}), "updatedReplicas": 0}
                state.update(stamp=job.record.stamp, revision=state.get("revision", 1) + 1, status=status)
            result = Done(self.put(name))
        elif isinstance(job, Look):
            result = self.failure or replace(answer(job), **self.seen)
        else:
            result = Done() if isinstance(job, Evict) else answer(job)
        self.engine.conclude(job, result, self.now)

    def next_job(self):
        self.engine.advance(self.now)
        while self.maps.answer(self.engine, self.now):
            self.engine.advance(self.now)
        return self.engine.next_job(self.now, lambda _: True)

    def run(self, seconds):
        end = self.now + seconds
        while True:
            while job := self.next_job():
                self.do(job)
            for notice in self.engine.take_notices():
                self.topics.append(notice.topic)
                self.messages.append(notice.message)
            if self.now >= end:
                return
            self.now = min(end, max(self.now + 0.001, self.engine.next_wake()))
