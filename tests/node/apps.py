"""Real apps in one test's namespace, and what their processes reported."""

import json
from pathlib import Path

from harness.running import ticker
from tests.node.images import BUSYBOX
from tests.node.patience import SECONDS, eventually
from tests.sandbox.corner import is_ready, is_terminating, name_of
from ticker.sandbox import samples

PORT = 8080
SECRET = "db"
DRAINS = "drains"  # With this value, a process goes on serving after SIGTERM until `let_stop`.
FRAGILE = "fragile"  # With this one, it runs well until `crash_the_fragile`, and from then on for three seconds.

_SCRIPT = Path(__file__).with_name("app.sh").read_text()
_PROBE = {
    "httpGet": {"path": "/ready", "port": PORT},
    "periodSeconds": 3,
    # A stall of the guest must not turn a pod unready.
    "timeoutSeconds": 60,
    "failureThreshold": 1000,
}


def pod_spec(witness, *, by="env", probe=True, secret=SECRET):
    """app.sh, with the Secret's key `value` by "env" or by "subPath"."""
    variables = [{"name": "WITNESS", "value": witness}]
    container = {"name": "app", "image": BUSYBOX, "command": ["sh", "-c", _SCRIPT], "env": variables}
    spec = {"containers": [container], "automountServiceAccountToken": False, "terminationGracePeriodSeconds": SECONDS}
    if by == "env":
        variables.append({"name": "VALUE", "valueFrom": {"secretKeyRef": {"name": secret, "key": "value"}}})
    else:
        container["volumeMounts"] = [{"name": "data", "mountPath": "/etc/value", "subPath": "value"}]
        spec["volumes"] = [{"name": "data", "secret": {"secretName": secret}}]
    if probe:
        container["readinessProbe"] = _PROBE
    return spec


def container_of(pod):
    """The status of its only container, or an empty one."""
    return next(iter(pod["status"].get("containerStatuses", [])), {})


class Apps:
    """`witness` is the URL that the processes post to, and `reports` has what they posted.

    The witness refuses their posts once the event `refusing` is set.
    """

    def __init__(self, world, witness, reports, refusing):
        self.world, self.witness, self._reports, self._refusing = world, witness, reports, refusing

    def create_secret(self, value, **fields):
        body = {"metadata": {"name": SECRET}, "stringData": {"value": value}, **fields}
        self.world.api.post(samples.path("Secret", self.world.ns), body)

    def edit_secret(self, **data):
        self.world.patch(SECRET, {"stringData": data}, kind="Secret")

    def create(self, name, *, kind="Deployment", replicas=1, settings=None, labels=None, opted_in=True, **pod):
        spec = pod_spec(self.witness, **pod)
        options = {"replicas": replicas, "settings": settings, "labels": labels, "opted_in": opted_in}
        self.world.create(name, kind=kind, pod=spec, wait=False, **options)

    def wait_running(self, name, value, *, replicas=1):
        """Until its only pods are that many, and each is ready with a process that has `value`. Returns their names."""

        def running():
            pods = self.pods(name)
            latest = {report["pod"]: report["value"] for report in self.reports(name, "started")}
            good = [pod for pod in pods if is_ready(pod) and latest.get(name_of(pod)) == value]
            settled = len(good) == len(pods) == replicas and not any(map(is_terminating, pods))
            return settled and {name_of(pod) for pod in pods}

        return eventually(running, f"{name} to run with {value}")

    def wait_followed(self, *names, kind="Deployment"):
        """ticker takes the data that it first sees for that of the pods, so an earlier edit would be no change."""
        for name in names:
            eventually(lambda name=name: self.world.record(name, kind=kind).get("digests"), f"ticker to follow {name}")

    def wait_known(self, name):
        """A first rollout that ticker sees after a request can count as serving it."""
        eventually(lambda: self.world.record(name).get("revision"), f"ticker to know {name}")

    def wait_reason(self, name, reason):
        eventually(lambda: self.reasons().get(name) == reason, f"the status of {name} to be {reason}")

    def outcome(self, name, kind="Deployment"):
        return self.world.record(name, kind=kind).get("outcome")

    def wait_outcome(self, name, outcome, kind="Deployment"):
        eventually(lambda: self.outcome(name, kind) == outcome, f"the restart of {name} to be {outcome}")

    def wait_event(self, name, reason):
        return eventually(lambda: self.world.events(name, reason), f"a {reason} Event on {name}")[-1]

    def pods(self, name):
        return self.world.api.get(samples.path("Pod", self.world.ns), labelSelector=f"app={name}")["items"]

    def reports(self, name, event):
        """Those of one app or one pod, oldest first."""
        found = [report for report in self._reports if report["event"] == event]
        return [report for report in found if report["pod"] == name or report["pod"].startswith(f"{name}-")]

    def reporters(self, name, event):
        return {report["pod"] for report in self.reports(name, event)}

    def started_with(self, name, value):
        """The pods in which a process has started with this value."""
        return {report["pod"] for report in self.reports(name, "started") if report["value"] == value}

    def let_stop(self, pod):
        # Unchecked, since the container may end before the command's exit code is read.
        def stopped():
            self.world.kubectl("exec", pod, "--", "rm", "-f", "/tmp/draining", check=False)
            return self.reports(pod, "stopped")

        eventually(stopped, f"{pod} to stop")

    def crash_the_fragile(self):
        self._refusing.set()

    def let_turn_ready(self, pod):
        # A process can report before the kubelet knows of its container, and `exec` fails until then.
        def touched():
            return self.world.kubectl("exec", pod, "--", "touch", "/tmp/ready", check=False).returncode == 0

        eventually(touched, f"a command to run in {pod}")

    def ticker(self, *args):
        """The command, which finds the installed controller by itself. Returns its output."""
        return ticker(*args, f"--kubeconfig={self.world.cluster.kubeconfig}", "-n", self.world.ns).stdout

    def reasons(self):
        return {row["name"]: row["reason"] for row in json.loads(self.ticker("status", "-ojson"))}

    def evictions(self):
        """The name of each evicted pod, and that of the pod of ticker's which evicted it."""
        return [
            (call["objectRef"]["name"], call["user"]["extra"]["authentication.kubernetes.io/pod-name"][0])
            for call in self.world.calls()
            if call["objectRef"].get("subresource") == "eviction" and call["responseStatus"]["code"] == 201
            if "dryRun" not in call["requestURI"]
        ]
