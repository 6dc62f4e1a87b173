"""One test's corner of a real cluster: its namespaces, its controllers, and the audit log as the witness."""

import itertools
import json
import secrets
import subprocess
import time
from datetime import datetime
from typing import NamedTuple

import yaml

from harness.running import Controller, ticker
from harness.waiting import wait_for
from ticker.sandbox import samples
from ticker.sandbox.client import ApiError

STAMP = "kubectl.kubernetes.io/restartedAt"
STATE = "ticker.io/state"
REQUEST = "ticker.io/restart-requested-at"
SHORT_LEASE = ("--lease-duration=4s", "--renew-deadline=3s", "--retry-period=500ms")
KINDS = ("deployments", "statefulsets", "daemonsets")


class Write(NamedTuple):
    """A patch of ticker's that the API server took."""

    time: float
    namespace: str
    name: str
    body: dict

    @property
    def is_stamp(self):
        return "spec" in self.body

    @property
    def record(self):
        return json.loads(self.body["metadata"].get("annotations", {}).get(STATE) or "{}")


def instant(text):
    return datetime.fromisoformat(text).timestamp()


def rfc3339(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def config_text(config):
    """Schedules of seconds are allowed, and failed writes retried soon, unless the config says otherwise."""
    if isinstance(config, str):
        return config
    limits = {"minInterval": "1s", **config.get("limits", {})}
    periods = {"retry": "200ms", "status": "200ms", **config.get("periods", {})}
    return yaml.safe_dump({**config, "limits": limits, "periods": periods})


class World:
    def __init__(self, cluster, folder):
        self.cluster, self.api, self.folder = cluster, cluster.api, folder
        self.namespaces, self.controllers = [], []
        self.ns = self.add_namespace()

    def add_namespace(self, name=None):
        name = name or f"t{len(self.namespaces)}-{secrets.token_hex(4)}"
        self.api.post("/api/v1/namespaces", {"metadata": {"name": name}})
        self.namespaces.append(name)
        return name

    def close(self):
        for controller in self.controllers:
            controller.close()
        for controller in self.controllers:
            print(controller.output()[-6000:])
            assert "Traceback" not in controller.output()

    def configure(self, config=None, **sections):
        body = {
            "metadata": {"name": "ticker"},
            "data": {"config.yaml": config_text(sections if config is None else config)},
        }
        try:
            self.api.put(samples.path("ConfigMap", self.ns, "ticker"), body)
        except ApiError:
            self.api.post(samples.path("ConfigMap", self.ns), body)

    def flags(self, kubeconfig=None):
        watched = [f"--namespace={namespace}" for namespace in self.namespaces]
        return [f"--kubeconfig={kubeconfig or self.cluster.kubeconfig}", f"--controller-namespace={self.ns}", *watched]

    def launch(self, *args, **options):
        self.controllers.append(Controller(self.folder / f"ticker-{len(self.controllers)}.log", *args, **options))
        return self.controllers[-1]

    def start(self, *args, kubeconfig=None, env=None, lead=True):
        """A controller for this world's namespaces, once it is ready and, with `lead`, leading."""
        controller = self.launch(*self.flags(kubeconfig), *args, env=env)
        return controller.wait_leading() if lead else controller.wait_ready()

    def once(self, *args, **options):
        return ticker("run", "--once", *self.flags(), *args, **options)

    def command(self, *args, namespace=None, kubeconfig=None):
        where = [f"--kubeconfig={kubeconfig or self.cluster.kubeconfig}", f"--controller-namespace={self.ns}"]
        return [*args, *where, *([] if "-A" in args else ["-n", namespace or self.ns])]

    def cli(self, *args, namespace=None, kubeconfig=None, **options):
        return ticker(*self.command(*args, namespace=namespace, kubeconfig=kubeconfig), **options)

    def json(self, *args, **options):
        return json.loads(self.cli(*args, "-o", "json", **options).stdout)

    def kubectl(self, *args, namespace=None, **options):
        """Again after a conflict, as a person would: `replace` reads and then writes, and others write between."""
        for tries_left in reversed(range(10)):
            try:
                return self.cluster.kubectl("-n", namespace or self.ns, *args, **options)
            except subprocess.CalledProcessError as error:
                if not tries_left or "the object has been modified" not in error.stderr:
                    raise

    def create(self, *names, namespace=None, kind="Deployment", settings=None, wait=True, **options):
        """Workloads, once they are available. `settings` are `ticker.io/` annotations without the prefix."""
        namespace = namespace or self.ns
        annotations = {f"ticker.io/{key}": value for key, value in (settings or {}).items()} | options.pop(
            "annotations", {}
        )
        for name in names:
            body = samples.workload(name, namespace, kind=kind, annotations=annotations, **options)
            self.api.post(samples.path(kind, namespace), body)
        for name in names if wait else ():
            self.wait_settled(name, namespace, kind)

    def get(self, name, namespace=None, kind="Deployment"):
        return self.api.get(samples.path(kind, namespace or self.ns, name))

    def patch(self, name, body, namespace=None, kind="Deployment"):
        return self.api.patch(samples.path(kind, namespace or self.ns, name), body)

    def annotate(self, name, key, value, **where):
        return self.patch(name, {"metadata": {"annotations": {key: value}}}, **where)

    def label(self, name, key, value, **where):
        return self.patch(name, {"metadata": {"labels": {key: value}}}, **where)

    def request(self, name, namespace=None, seconds=1):
        """Ask for a restart within `seconds`, once ticker knows the workload. Returns when it is due."""
        self.wait_known(name, namespace=namespace)
        due = int(time.time() + seconds)
        self.annotate(name, REQUEST, rfc3339(due), namespace=namespace)
        return due

    def deploy(self, name, image, **where):
        self.patch(name, {"spec": {"template": {"spec": {"containers": [{"name": "app", "image": image}]}}}}, **where)
        self.wait_settled(name, **where)

    def wait_settled(self, name, namespace=None, kind="Deployment"):
        def settled():
            body = self.get(name, namespace, kind)
            status = body["status"]
            if kind == "DaemonSet":
                counts = ("desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable")
            else:
                counts = ("replicas", "updatedReplicas", "availableReplicas")
            wanted = body["spec"].get("replicas", status.get(counts[0]))
            observed = status.get("observedGeneration", 0) >= body["metadata"]["generation"]
            current = status.get("currentRevision") == status.get("updateRevision")
            return observed and current and all(status.get(count, 0) == wanted for count in counts)

        wait_for(settled, what=f"{name} to settle")

    def record(self, name, **where):
        return json.loads(self.get(name, **where)["metadata"].get("annotations", {}).get(STATE, "{}"))

    def wait_known(self, *names, **where):
        """Until ticker has seen their first rollouts. One that it sees after a request can count as serving it."""
        for name in names:
            wait_for(lambda name=name: self.record(name, **where).get("revision"), what=f"the record of {name}")

    def wait_pruned(self, *names, **where):
        """A revision that still has a pod, or whose status is late, is deleted after the outcome is written."""

        def pruned(name):
            record = self.record(name, **where)
            return record.get("outcome") == "completed" and not record.get("unpruned")

        wait_for(lambda: all(map(pruned, names)), what="old revisions to be deleted")

    def wait_clock(self, name, after=0, **where):
        """The instant of its clock, once that is on the object and later than `after`."""

        def clock():
            text = self.record(name, **where).get("clock")
            return text and instant(text) > after and instant(text)

        return wait_for(clock, what=f"the clock of {name}")

    def backdate(self, name, seconds, **where):
        """Stands for time passing while no controller runs."""
        record = self.record(name, **where)
        for key in {"written", "rolled", "clock", "since", "missed", "restarted", "ended", "resynced"} & record.keys():
            record[key] = rfc3339(instant(record[key]) - seconds)
        self.annotate(name, STATE, json.dumps(record), **where)
        self.wait_settled(name, **where)

    def calls(self):
        """Every finished request of ticker's in this world's namespaces."""
        return [
            event
            for event in self.cluster.audit()
            if event.get("userAgent", "").startswith("ticker/")
            and event.get("objectRef", {}).get("namespace") in self.namespaces
        ]

    def writes(self, name=None, namespace=None, resources=KINDS):
        found = [
            Write(instant(event["requestReceivedTimestamp"]), ref["namespace"], ref["name"], event["requestObject"])
            for event in self.calls()
            if event["verb"] == "patch" and event["responseStatus"]["code"] == 200
            if "dryRun" not in event["requestURI"]
            if (ref := event["objectRef"])["resource"] in resources
        ]
        found.sort(key=lambda write: write.time)
        return [write for write in found if name in (None, write.name) and namespace in (None, write.namespace)]

    def stamps(self, name=None, namespace=None):
        return [write for write in self.writes(name, namespace) if write.is_stamp]

    def wait_stamps(self, name=None, count=1, namespace=None, timeout=60):
        def enough():
            stamps = self.stamps(name, namespace)
            return len(stamps) >= count and stamps

        return wait_for(enough, timeout, f"{count} restarts of {name or 'any'}")

    def assert_spaced(self, name, interval):
        """No restart came before a whole interval had passed on the clock that the one before it set."""
        for earlier, later in itertools.pairwise(self.stamps(name)):
            assert later.time >= instant(earlier.record["clock"]) + interval

    def wait_outcome(self, name, outcome="completed", **where):
        wait_for(lambda: self.record(name, **where).get("outcome") == outcome, what=f"{name} to be {outcome}")

    def most_in_flight(self, namespace=None):
        """From each stamp until the next write of ticker's that gives it an outcome."""
        rolling, most = set(), 0
        for write in self.writes(namespace=namespace):
            if write.record:
                key = (write.namespace, write.name)
                rolling = rolling | {key} if write.record.get("outcome") == "rolling" else rolling - {key}
                most = max(most, len(rolling))
        return most

    def events(self, name=None, reason=None, namespace=None):
        """Oldest first. The server lists them by name, which is random."""
        found = [
            event
            for event in self.api.get(samples.path("Event", namespace or self.ns))["items"]
            if event.get("reportingComponent") == "ticker.io/ticker"
            and name in (None, event["involvedObject"]["name"])
            and reason in (None, event["reason"])
        ]
        return sorted(found, key=lambda event: event["eventTime"])

    def wait_event(self, name, reason, namespace=None):
        return wait_for(lambda: self.events(name, reason, namespace), what=f"a {reason} Event on {name}")[-1]

    def let_pass(self, seconds=0, namespace=None):
        """Show that a controller is at work, by a workload whose one restart is requested `seconds` from now.

        It is how a test knows that a restart which did not happen had its chance.
        """
        name = f"witness-{secrets.token_hex(3)}"
        self.create(name, namespace=namespace, settings={"interval": "never", "windows": "always"})
        self.request(name, namespace, seconds + 1)
        self.wait_stamps(name, timeout=60 + seconds)
        self.api.delete(samples.path("Deployment", namespace or self.ns, name))
