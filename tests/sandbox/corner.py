"""What the sandbox's own tests ask of a namespace on the shared cluster."""

import secrets

from harness.waiting import wait_for
from ticker.sandbox import samples


def condition(body, kind):
    return next((each for each in body["status"].get("conditions", []) if each["type"] == kind), {})


def is_ready(pod):
    return condition(pod, "Ready").get("status") == "True"


def is_terminating(pod):
    return "deletionTimestamp" in pod["metadata"]


def name_of(body):
    return body["metadata"]["name"]


def image_of(pod):
    return pod["spec"]["containers"][0]["image"]


class Corner:
    """A world's namespace, with a pool of nodes named after it."""

    def __init__(self, world):
        self.world, self.cluster, self.api, self.ns = world, world.cluster, world.api, world.ns
        self.nodes = []

    def add_nodes(self, count, **options):
        names = self.cluster.add_nodes(count, **samples.node_pool(self.ns), **options)
        self.nodes += names
        return names

    def post(self, kind, name, spec):
        self.api.post(samples.path(kind, self.ns), {"metadata": {"name": name}, "spec": spec})

    def pods(self, test=bool, app="app"):
        found = self.api.get(samples.path("Pod", self.ns), labelSelector=f"app={app}")["items"]
        return [pod for pod in found if test(pod)]

    def wait_pods(self, test=bool, count=1, app="app"):
        return wait_for(lambda: len(found := self.pods(test, app)) == count and found, what=f"{count} such pods")

    def wait_unschedulable(self, app="app"):
        """The scheduler's message."""
        [pod] = self.wait_pods(lambda pod: condition(pod, "PodScheduled").get("status") == "False", app=app)
        assert (pod["status"]["phase"], pod["spec"].get("nodeName")) == ("Pending", None)
        return condition(pod, "PodScheduled")["message"]

    def release(self, kind="Deployment"):
        """Start a rollout to the image app:2, with the containers otherwise as they are."""
        self.world.kubectl("set", "image", f"{kind}/app", "app=app:2")

    def delete(self, pod):
        self.api.delete(samples.path("Pod", self.ns, name_of(pod)))

    def let_pass(self, kind="Deployment"):
        """Show that the kind's controller, the scheduler and the stand-in have had their chance."""
        self.world.create(f"witness-{secrets.token_hex(3)}", kind=kind, ready=0.2)
