"""Workloads whose pods load one shared value, and what a user could see of them: pods, Events and the audit log."""

import time

from harness.waiting import wait_for
from tests.controller.scenes import POLL, container, start
from tests.sandbox.corner import is_ready, is_terminating
from tests.support.world import instant
from ticker.sandbox import samples
from ticker.sandbox.pod_settings import UNREADY

BAD = UNREADY
EVICT = {"method": "evict"}
SETTLE = 0.5
STABLE = 1
WATCH = ("--watch-changes=configmaps", "--watch-changes=secrets")

_REFERENCES = {"ConfigMap": "configMapKeyRef", "Secret": "secretKeyRef"}


def using(*keys, source="ConfigMap"):
    """A pod that takes these keys from the object named `shared`."""
    references = {key: {_REFERENCES[source]: {"name": "shared", "key": key}} for key in keys}
    return container(env=[{"name": key.upper(), "valueFrom": references[key]} for key in keys])


def uid_of(pod):
    return pod["metadata"]["uid"]


def next_second():
    """Pods and edits are dated in whole seconds, so within one their order is unknown."""
    second = int(time.time())
    wait_for(lambda: time.time() >= second + 1)


def closed_window():
    opens, closes = (time.strftime("%H:%M", time.gmtime(time.time() + hours * 3600)) for hours in (2, 3))
    return f"{opens}-{closes}"


class Night:
    """One namespace. Its ConfigMap or Secret `shared` has the key `value`, which begins as `first`."""

    def __init__(self, world, source="ConfigMap", namespace=None, immutable=False):
        self.world, self.source, self.ns = world, source, namespace or world.ns
        self.controller = None
        self.post("first", immutable=immutable)

    def start(self, **settings):
        self.configure(**settings)
        self.controller = start(self.world, *WATCH)

    def configure(self, timeout="30m", max_failed=10, **defaults):
        """Returns once the controller has applied it. A low `max_failed` would halt what the canary is to hold."""
        applied = len(self.controller.logs("ConfigApplied")) if self.controller else 0
        usual = {"restartOn": ["configmaps", "secrets"], "settleTime": f"{SETTLE * 1000:g}ms"}
        usual["stableTime"] = f"{STABLE}s"
        limits = {"rolloutTimeout": timeout, "maxFailedRollouts": max_failed}
        self.world.configure(defaults=usual | defaults, limits=limits, periods=POLL)
        if self.controller:
            wait_for(lambda: len(self.controller.logs("ConfigApplied")) > applied, what="the config to apply")

    def create(self, *names, kind="Deployment", follows=True, settings=None, **options):
        """Workloads that load the value, once ticker knows what their pods have."""
        settings = (settings or {}) | ({} if follows else {"restart-on": "none"})
        where = {"namespace": self.ns, "kind": kind}
        pod = using("value", source=self.source)
        self.world.create(*names, pod=pod, loads=True, settings=settings, **where, **options)
        self.world.wait_known(*names, **where)
        if follows:
            wait_for(lambda: all(self.world.record(name, **where).get("digests") for name in names), what="baselines")

    def post(self, value, immutable=False):
        body = {"metadata": {"name": "shared"}, "immutable": immutable, **self._data(value=value)}
        self.world.api.post(samples.path(self.source, self.ns), body)

    def change(self, value):
        """Returns a time just before the edit, which is in a later second than the start of any pod so far."""
        next_second()
        began = time.time()
        self.edit(value=value)
        return began

    def edit(self, **data):
        self.world.patch("shared", self._data(**data), namespace=self.ns, kind=self.source)

    def suspend(self, *names):
        for name in names:
            self.world.label(name, "ticker.io/suspend", "true")

    def resume(self, *names):
        for name in names:
            self.world.label(name, "ticker.io/suspend", None)

    def take_down(self, name, pods):
        """Fail the readiness of these pods of a Deployment."""
        for pod in pods:
            self.world.cluster.pods.make_unready(self.ns, pod["metadata"]["name"])
        wait_for(lambda: self.world.get(name)["status"].get("unavailableReplicas") == len(pods))

    def let_pass(self):
        """Long enough for a change to settle and for a value to be proved, so that a wrong restart had its chance."""
        self.world.let_pass(SETTLE + STABLE + 1)

    def pods(self, name=None):
        found = self.world.api.get(samples.path("Pod", self.ns), labelSelector=f"app={name}" if name else "app")
        return [pod for pod in found["items"] if not is_terminating(pod)]

    def value_of(self, pod):
        return self.world.cluster.pods.loaded(pod).get(f"{self.source.lower()}/shared/value")

    def pods_with(self, value):
        return [pod for pod in self.pods() if self.value_of(pod) == value]

    def workloads_with(self, value):
        return {pod["metadata"]["labels"]["app"] for pod in self.pods_with(value)}

    def wait_canary(self, value=BAD):
        """The name of the workload that is first to load the value."""
        [name] = wait_for(lambda: self.workloads_with(value), what=f"a pod with {value}")
        return name

    def all_have(self, value, name, replicas=1):
        return [(self.value_of(pod), is_ready(pod)) for pod in self.pods(name)] == [(value, True)] * replicas

    def wait_all_have(self, value, *names, replicas=1):
        for name in names:
            wait_for(lambda name=name: self.all_have(value, name, replicas), what=f"{name} to be ready with {value}")

    def warnings(self, name):
        return [event for event in self.world.events(name, namespace=self.ns) if event["type"] == "Warning"]

    def eviction_calls(self):
        """Each that ticker made, with its time, whether or not it was allowed."""
        return [
            (instant(call["requestReceivedTimestamp"]), call)
            for call in self.world.calls()
            if call["objectRef"].get("subresource") == "eviction" and "dryRun" not in call["requestURI"]
        ]

    def evicted(self):
        """The uid of each pod that ticker evicted, in order, and when."""
        return {
            call["requestObject"]["deleteOptions"]["preconditions"]["uid"]: when
            for when, call in self.eviction_calls()
            if call["responseStatus"]["code"] == 201
        }

    def _data(self, **data):
        return {"stringData" if self.source == "Secret" else "data": data}
