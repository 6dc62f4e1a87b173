"""A ticker process: the real engine, with the watches and the writer played against the model."""

import asyncio
import functools
import random
from dataclasses import dataclass, field

import msgspec

from tests.sim.api import FakeApi
from tests.sim.model.clock import NEVER
from tests.sim.model.cluster import WEBHOOK_REFUSES
from ticker.controller import revisions
from ticker.core.engine.engine import Engine
from ticker.core.engine.jobs import Conflict, Denied, Done, Evict, Failed, Look, Prune, Write
from ticker.core.objects import api_types, pod_types
from ticker.core.objects.kinds import known_kind, read_workload
from ticker.core.objects.reference_types import Body, Head
from ticker.kube.errors import ApiError
from ticker.kube.looking import Looker

MOST_JOBS_AT_ONCE = 20
"""For each workload. An engine that asks for more in one instant would never let time go on."""

_event_loop = functools.cache(asyncio.new_event_loop)
_kind = functools.cache(known_kind)


@dataclass
class Network:
    """What lies between ticker and the API server. By default it is instant and loses nothing."""

    rng: random.Random = field(default_factory=random.Random)
    watch_lag: float = 0.0
    latency: float = 0.0
    """With `watch_lag`: the most that it can be."""
    loss: float = 0.0
    """The share of writes and evictions that get no reply. Most of them land all the same."""


def read(workload):
    kind = _kind(workload.kind)
    return read_workload(kind, msgspec.convert(workload.body(), kind.shape_for(references=True)))


def _decoded(body, shape):
    return msgspec.json.decode(msgspec.json.encode(body), type=shape)


class Ticker:
    """It can be stopped and started again, and then knows only what is in the cluster."""

    def __init__(self, cluster, settings, network):
        self._cluster, self._clock, self._journal = cluster, cluster.clock, cluster.journal
        self.settings, self.network, self.api = settings, network, FakeApi(cluster)
        self.engine = None
        self.leading = False
        self.jobs_out = 0
        self.notices, self.starts, self.reads = [], [], []
        self.answers_reads = self.hears_of_data = True
        self._alert = ""
        self._delivered, self._last_bodies = {}, {}
        self._stirred = False
        self._jobs_this_instant = self._instant = 0
        self._journal.listen("stored", self._workload_stored)
        self._journal.listen("removed", lambda workload: self._watch("workloads", self._forget, workload.uid))
        self._journal.listen("data", self._config_map_moved)
        self._journal.listen("no data", functools.partial(self._config_map_moved, deleted=True))
        self._journal.listen("budget", self._budget_moved)
        self._journal.listen("quota", self._quota_moved)
        self._journal.listen("no quota", self._quota_gone)

    # The process.

    def start(self):
        self.engine = Engine(watched=["configmap"])
        self.jobs_out, self._delivered, self._last_bodies = 0, {}, {}
        self.engine.reads.set_key(b"key")
        self.engine.retune(self.settings)
        self.engine.set_alert(self._alert)
        for budget in self._cluster.budgets:
            self.engine.set_budget(msgspec.convert(budget.body(), api_types.Budget))
        for quota in self._cluster.quotas.values():
            self.engine.set_quota(msgspec.convert(quota.body(), pod_types.Quota))
        for workload in self._cluster.workloads.values():
            if workload.opted_in:
                self.engine.observe(read(workload), self._clock.now, first_list=True)
        self.lead(True)

    def stop(self):
        self.engine, self.leading = None, False
        self._journal.note("ticker", None, "stops", False)

    def lead(self, leading):
        self.leading = self._stirred = leading
        self.engine.lead(leading)
        self._journal.note("ticker", None, "leads" if leading else "stands by", leading)

    def retune(self, settings):
        self.settings = settings
        if self.engine:
            self.engine.retune(settings)
            self._stirred = True

    def set_alert(self, alert):
        self._alert = alert
        self._journal.note("alert", None, alert or "is over", alert)
        if self.engine:
            self.engine.set_alert(alert)

    # The watches.

    def _watch(self, stream, deliver, *event):
        """Each watch may be late, and keeps its own order."""
        if self.engine is None:
            return
        if not self.network.watch_lag:
            self._deliver(self.engine, deliver, event)
            return
        arrives = self._clock.now + self.network.rng.random() * self.network.watch_lag
        self._delivered[stream] = max(arrives, self._delivered.get(stream, 0))
        self._clock.at(self._delivered[stream], self._deliver, self.engine, deliver, event)

    def _deliver(self, engine, deliver, event):
        if engine is self.engine:
            deliver(*event)
            self._stirred = True

    def _workload_stored(self, workload):
        if self.engine and workload.opted_in:
            self._watch("workloads", self._observe, read(workload))
        else:
            self._watch("workloads", self._forget, workload.uid)

    def _observe(self, workload):
        self.engine.observe(workload, self._clock.now)

    def _forget(self, uid):
        self.engine.forget(uid, self._clock.now)

    def _config_map_moved(self, config_map, *, deleted=False):
        head = _decoded({"metadata": config_map.body()["metadata"]}, Head)
        if self.hears_of_data:
            self._watch("data", lambda: self.engine.reads.moved("configmap", head, deleted=deleted))

    def _is_news(self, uid, body):
        before, self._last_bodies[uid] = self._last_bodies.get(uid), body
        return body != before

    def _budget_moved(self, budget):
        if self._is_news(budget.uid, body := budget.body()):
            self._watch("budgets", lambda: self.engine.set_budget(msgspec.convert(body, api_types.Budget)))

    def _quota_moved(self, quota):
        if self._is_news(quota.uid, body := quota.body()):
            self._watch("quotas", lambda: self.engine.set_quota(msgspec.convert(body, pod_types.Quota)))

    def _quota_gone(self, quota):
        self._last_bodies.pop(quota.uid, None)
        self._watch("quotas", lambda: self.engine.set_quota(quota.uid))

    # The TimeTicker.

    def next_wake(self):
        if self.engine is None:
            return NEVER
        return self._clock.now if self._stirred else self.engine.next_wake()

    def turn(self):
        if self.engine is None:
            return
        while job := self.next_job():
            self._send(job)
        self._stirred = False
        self.engine.announce_waiting()
        self.report()

    def next_job(self):
        engine, now = self.engine, self._clock.now
        engine.advance(now)
        while self.answers_reads and engine.reads.waiting:
            self._answer_reads()
            engine.advance(now)
        return engine.next_job(now, lambda _: True) if self.leading else None

    def report(self):
        for notice in self.engine.take_notices():
            self.notices.append(notice)
            subject = notice.subject
            workload = subject and self._cluster.workloads.get(subject.uid)
            text = f"{notice.topic}: {notice.message}"
            if workload:
                workload.notices.append(notice)
                self._journal.note("notice", workload, text, notice)
            else:
                self._journal.note("remark", subject, text)

    def _answer_reads(self):
        while wanted := self.engine.reads.next():
            self.reads.append(wanted)
            name, config_maps = wanted.name.partition("/")[2], self._cluster.config_maps
            if "*" in name:
                found = [each for each in config_maps.values() if each.namespace == wanted.namespace]
            else:
                found = filter(None, [config_maps.get((wanted.namespace, name))])
            bodies = [_decoded(each.body(), Body if wanted.data else Head) for each in found]
            self.engine.reads.conclude(wanted, bodies, self._clock.now)

    # The writer.

    def _send(self, job):
        if self._instant != self._clock.now:
            self._instant, self._jobs_this_instant = self._clock.now, 0
        self._jobs_this_instant += 1
        most = MOST_JOBS_AT_ONCE * (len(self._cluster.workloads) + 1)
        assert self._jobs_this_instant <= most, f"the engine asks for {type(job).__name__} without end"
        if self.network.latency:
            self.jobs_out += 1
            self._clock.after(self._one_way(), self._arrive, self.engine, job, self._clock.now)
        else:
            self.carry_out(job)

    def carry_out(self, job):
        self.engine.conclude(job, self._result_of(job, self._clock.now), self._clock.now)

    def _one_way(self):
        return self.network.rng.random() * self.network.latency / 2

    def _arrive(self, engine, job, sent):
        """A job lands even if the process that sent it has died since."""
        self._clock.after(self._one_way(), self._deliver, engine, self._conclude, (job, self._result_of(job, sent)))

    def _conclude(self, job, result):
        self.jobs_out -= 1
        self.engine.conclude(job, result, self._clock.now)

    def _result_of(self, job, sent):
        if not isinstance(job, Write | Evict):
            return _event_loop().run_until_complete(self._read_for(job))
        send = self._write if isinstance(job, Write) else self._evict
        if self.network.loss and self.network.rng.random() < self.network.loss:
            if self.network.rng.random() < 0.7:
                send(job, sent)
            self._journal.note("lost", job.workload, f"no reply to a {type(job).__name__}")
            return Failed("no reply", uncertain=True)
        return send(job, sent)

    async def _read_for(self, job):
        looker = Looker(self.api, lambda resource: None)
        try:
            if isinstance(job, Look):
                return await looker.look(job.workload, job.question)
            if isinstance(job, Prune):
                finished = await revisions.prune(self.api, looker, job.workload, self.api.delete)
                return Done() if finished else Failed("")
            return await revisions.review(self.api, job.workload)
        except ApiError as error:
            return Failed(str(error))

    def _write(self, job, sent):
        workload, patch = self._cluster.workloads.get(job.workload.uid), job.patch()
        if workload is None:
            return Conflict(None)
        if patch["metadata"]["resourceVersion"] != str(workload.version):
            return Conflict(read(workload) if workload.opted_in else None)
        workload.writes.append(self._clock.now)
        if job.cause:
            workload.starts.append(self._clock.now)
            self.starts.append((workload.name, self._clock.now))
            stamps = "spec" in patch
            text = f"{'with a stamp' if stamps else 'without a stamp'}, by {job.cause}"
            self._journal.note("restart", workload, text, job.cause, stamps, sent)
        else:
            self._journal.note("write", workload, "the record")
        workload.patch(patch)
        written = read(workload)
        assert written.record == job.record, "the record does not read back as it was written"
        return Done(written)

    def _evict(self, job, sent):
        workload = self._cluster.workloads.get(job.workload.uid)
        for wanted in job.pods if workload else ():
            pod = next((pod for pod in workload.all_pods if pod.uid == wanted.uid), None)
            if pod is None:
                break
            if refusal := self._cluster.refusal_to_evict(pod):
                self._journal.note("refused", workload, f"{pod.name}: {refusal}")
                message = f"The eviction of {pod.name} is refused, and is tried again: {refusal}."
                return Denied(message, refusal != WEBHOOK_REFUSES)
            if pod.deleted is None:
                workload.evictions.append(pod)
                self._journal.note("evict", workload, f"{pod.name}, {'ready' if pod.ready else 'not ready'}", pod, sent)
                pod.delete("ticker")
        return Done()
