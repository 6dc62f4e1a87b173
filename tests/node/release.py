"""ticker as `helm install` puts it on the node."""

import json

from tests.node.images import REPOSITORY
from tests.node.patience import SECONDS, eventually
from tests.sandbox.corner import is_ready, is_terminating, name_of
from ticker.sandbox import samples
from tools.manifests import CHART, NAMESPACE, helm

VALUES = {
    "image": {"repository": REPOSITORY},
    "kinds": ["deployments", "statefulsets"],
    "watchChanges": ["secrets"],
    "config": {"defaults": {"interval": "24h", "settleTime": "1s", "stableTime": "1s"}},
    # A stall of the guest must not cost the leader its Lease.
    "extraArgs": ["--lease-duration=3m", "--renew-deadline=2m"],
}


class Release:
    def __init__(self, cluster):
        self._cluster = cluster

    def install(self):
        flags = ["-n", NAMESPACE, "--create-namespace", "--wait", f"--timeout={SECONDS}s"]
        helm("install", "ticker", str(CHART), *flags, values=VALUES, kubeconfig=self._cluster.kubeconfig)

    def kubectl(self, *args, **options):
        return self._cluster.kubectl("-n", NAMESPACE, *args, **options)

    def pods(self):
        return self._cluster.api.get(samples.path("Pod", NAMESPACE))["items"]

    def holder(self):
        """The name of the pod that has the Lease, or an empty text."""
        leases = self._cluster.api.get(samples.path("Lease", NAMESPACE))["items"]
        return "".join(lease["spec"].get("holderIdentity", "") for lease in leases).partition("_")[0]

    def wait_replicas(self):
        """The names of the leader and the standby, once both are ready."""

        def replicas():
            ready = {name_of(pod) for pod in self.pods() if is_ready(pod) and not is_terminating(pod)}
            leader = self.holder()
            return len(ready) == 2 and leader in ready and (leader, *(ready - {leader}))

        return eventually(replicas, "a leader and a standby")

    def logs(self, pod):
        return log_lines(self.kubectl("logs", pod).stdout)


def log_lines(text):
    """It fails at a line that is not JSON, such as one of a traceback."""
    return [json.loads(line) for line in text.splitlines()]
