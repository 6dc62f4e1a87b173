"""The model against the real control plane: the same script on both, compared wherever they come to rest."""

import time
from collections import Counter
from contextlib import suppress

import pytest

from tests.sandbox.corner import condition, image_of, is_ready, is_terminating, name_of
from tests.sim.model.data import NEVER_READY
from tests.sim.model.deployments import REVISION
from tests.sim.script import KINDS, Simulator
from ticker.sandbox import samples
from ticker.sandbox.client import ApiError
from ticker.sandbox.pod_settings import READY_ANNOTATION

REPLICAS = 4
HANGS = f"{NEVER_READY}:1"
NOTE = "example.com/note"
COUNTS = {
    "Deployment": ("replicas", "updatedReplicas", "availableReplicas"),
    "StatefulSet": ("replicas", "updatedReplicas", "availableReplicas"),
    "DaemonSet": ("desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable", "numberMisscheduled"),
}
STILL_FOR = 0.5
"""A state that the real cluster only passes through must not count as agreement."""


def summary(kind, body, pods, revisions):
    """What ticker could tell apart, without the names and times that differ by chance."""
    status, annotations = body.get("status", {}), body["metadata"].get("annotations", {})
    return {
        "counts": {count: status.get(count, 0) for count in COUNTS[kind]},
        "observed": status.get("observedGeneration") == body["metadata"]["generation"],
        "behind": status.get("currentRevision") != status.get("updateRevision"),
        "progress": condition(body, "Progressing").get("reason"),
        "revision": annotations.get(REVISION) or annotations.get("deprecated.daemonset.template.generation"),
        "note": annotations.get(NOTE),
        "revisions": sorted(
            int(each.get("revision") or each["metadata"]["annotations"][REVISION]) for each in revisions
        ),
        "pods": Counter(
            (name_of(pod) if kind == "StatefulSet" else "", image_of(pod), is_ready(pod), is_terminating(pod))
            for pod in pods
        ),
    }


class Twins:
    """One workload in the sandbox and in the model."""

    def __init__(self, corner, shape, **spec):
        self.corner, self.world = corner, corner.world
        self.sim = Simulator()
        self.sim.ticker.stop()
        self.model = self.sim.add("app", shape, replicas=REPLICAS, spec=spec)
        self.kind = self.model.kind
        if shape == "ParallelSet":
            spec["podManagementPolicy"] = "Parallel"
        corner.add_nodes(REPLICAS)
        self.world.create("app", kind=self.kind, replicas=REPLICAS, pool=corner.ns, **spec)
        self.agree()

    def agree(self, seconds=60):
        self.sim.run(seconds)
        revisions = map(self.model.revision_body, self.model.revisions)
        expected = summary(self.kind, self.model.body(), [pod.body() for pod in self.model.all_pods], revisions)
        deadline, since = time.monotonic() + 60, time.monotonic()
        while time.monotonic() < since + STILL_FOR:
            if (found := self._real()) != expected:
                assert time.monotonic() < deadline, f"the cluster has {found}, and the model {expected}"
                since = time.monotonic()
            time.sleep(0.1)

    def _real(self):
        history = "ReplicaSet" if self.kind == "Deployment" else "ControllerRevision"
        revisions = self.world.api.get(samples.path(history, self.world.ns))["items"]
        return summary(self.kind, self.world.get("app", kind=self.kind), self.corner.pods(), revisions)

    def deploy(self, image):
        self.model.deploy(image)
        metadata = {"annotations": {READY_ANNOTATION: "never" if image == HANGS else None}}
        containers = self.world.get("app", kind=self.kind)["spec"]["template"]["spec"]["containers"]
        template = {"metadata": metadata, "spec": {"containers": [{**containers[0], "image": image}]}}
        self.world.patch("app", {"spec": {"template": template}}, kind=self.kind)

    def note(self, text):
        self.model.edit("annotate", {"metadata": {"annotations": {NOTE: text}}})
        self.world.annotate("app", NOTE, text, kind=self.kind)

    def undo(self):
        self.model.undo()
        self.world.kubectl("rollout", "undo", f"{self.kind}/app")

    def scale(self, replicas):
        self.model.scale(replicas)
        self.world.patch("app", {"spec": {"replicas": replicas}}, kind=self.kind)

    def add_budget(self, max_unavailable):
        self.sim.cluster.add_budget("shop", max_unavailable)
        spec = {"maxUnavailable": max_unavailable, "selector": {"matchLabels": {"app": "app"}}}
        self.corner.post("PodDisruptionBudget", "guard", spec)

    def agree_on_budget(self):
        (budget,), deadline = self.sim.cluster.budgets, time.monotonic() + 60
        path = samples.path("PodDisruptionBudget", self.world.ns, "guard")
        while not budget.status().items() <= (found := self.world.api.get(path)["status"]).items():
            assert time.monotonic() < deadline, f"the cluster has {found}, and the model {budget.status()}"
            time.sleep(0.1)

    def _pair(self, *, ready):
        """One such pod of each. Of a StatefulSet it is the lowest."""
        modelled = min((pod for pod in self.model.pods if pod.ready == ready), key=lambda pod: pod.name)
        return modelled, min(map(name_of, self.corner.pods(lambda pod: is_ready(pod) == ready)))

    def fall_ill(self):
        modelled, real = self._pair(ready=True)
        modelled.fall_ill()
        self.world.cluster.pods.make_unready(self.world.ns, real)

    def evict(self, *, ready):
        """True if both allow it."""
        modelled, real = self._pair(ready=ready)
        allowed = False
        with suppress(ApiError):
            body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": real}}
            self.world.api.post(samples.path("Pod", self.world.ns, real) + "/eviction", body)
            allowed = True
        assert allowed == (not self.sim.cluster.refusal_to_evict(modelled))
        if allowed:
            modelled.delete("an eviction")
        return allowed


@pytest.mark.parametrize("shape", KINDS)
def test_a_good_rollout_one_that_hangs_and_its_undo(corner, shape):
    twins = Twins(corner, shape)
    twins.note("before")
    twins.deploy("app:2")
    twins.agree()
    twins.deploy(HANGS)
    twins.agree()
    twins.note("after")
    twins.agree()
    twins.undo()
    twins.agree()


@pytest.mark.slow
def test_recreate_and_the_progress_deadline(corner):
    twins = Twins(corner, "Deployment", strategy={"type": "Recreate"}, progressDeadlineSeconds=4)
    twins.deploy(HANGS)
    twins.agree()
    assert twins.model.status["conditions"][0]["reason"] == "ProgressDeadlineExceeded"
    twins.deploy("app:2")
    twins.agree()


@pytest.mark.slow
def test_a_rollout_that_hangs_is_scaled(corner):
    twins = Twins(corner, "Deployment")
    twins.deploy(HANGS)
    twins.agree()
    for replicas in (8, 2):
        twins.scale(replicas)
        twins.agree()


@pytest.mark.slow
@pytest.mark.parametrize("shape", KINDS)
def test_a_rollout_with_an_old_pod_down_and_the_eviction_that_frees_it(corner, shape):
    twins = Twins(corner, shape)
    twins.fall_ill()
    twins.agree()
    twins.deploy("app:2")
    twins.agree()
    if shape == "StatefulSet":
        assert twins.model.status["updatedReplicas"] == 0
        assert twins.evict(ready=False)
        twins.agree()
    assert twins.model.ready == twins.model.status[COUNTS[twins.kind][1]] == REPLICAS


def test_evictions_under_a_budget(corner):
    twins = Twins(corner, "ParallelSet")
    twins.add_budget(1)
    twins.agree_on_budget()
    for down, ready, allowed in ((0, True, True), (1, True, False), (1, False, True), (2, False, False)):
        while REPLICAS - twins.model.ready < down:
            twins.fall_ill()
            twins.agree()
        twins.agree_on_budget()
        assert twins.evict(ready=ready) == allowed
        twins.agree()
