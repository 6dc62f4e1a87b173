"""An engine whose cluster is a script: a test sets each workload's state, and every write lands."""

from msgspec.structs import replace

from tests.support.states import NOON, answer, settings, workload
from ticker.core.engine.engine import Engine
from ticker.core.engine.jobs import Done, Evict, Look, Write


class Scripted:
    def __init__(self, **defaults):
        limits = {"rolloutTimeout": "600s", "maxConcurrentRollouts": defaults.pop("cap", 4)}
        self.engine, self.now, self.version = Engine(), NOON, 0
        self.engine.retune(settings({"defaults": {"interval": "1h", **defaults}, "limits": limits}))
        self.engine.lead(True)
        self.states, self.records, self.seen = {}, {}, {}
        self.failure = None
        self.starts, self.topics, self.messages = [], [], []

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
