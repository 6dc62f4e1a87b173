"""The statuses that a pod shows from its start to its end. The kubelet and its stand-in are both held to this table."""

import json
import threading
from contextlib import suppress
from typing import NamedTuple

import msgspec

from tests.node.apps import container_of, pod_spec
from tests.sandbox.corner import is_ready, is_terminating, name_of
from ticker.core.objects.pod_types import Pod
from ticker.core.objects.pods import Health, state_of
from ticker.sandbox import samples
from ticker.sandbox.pod_settings import CRASH, LOAD_ANNOTATION, READY_ANNOTATION, UNREADY, crash_after


class Shown(NamedTuple):
    """What ticker could care about in one version of a pod, and what it makes of that."""

    phase: str
    state: str  # For a container that waits, the reason.
    health: Health
    ready: bool = False
    restarted: bool = False  # By `restartCount`, by `lastState`, and as ticker sees it.
    stopping: bool = False


CREATING = Shown("Pending", "ContainerCreating", Health.STARTING)
LACKING_DATA = Shown("Pending", "CreateContainerConfigError", Health.STARTING)
LACKING_IMAGE = Shown("Pending", "ImagePullBackOff", Health.STRANDED)
NOT_READY = Shown("Running", "running", Health.DOWN)
READY = Shown("Running", "running", Health.UP, ready=True)
EXITED = Shown("Running", "terminated", Health.DOWN)
NOT_READY_AGAIN = NOT_READY._replace(restarted=True)
READY_AGAIN = READY._replace(restarted=True)
EXITED_AGAIN = EXITED._replace(restarted=True)
BACKING_OFF = Shown("Running", "CrashLoopBackOff", Health.DOWN, restarted=True)
READY_AND_STOPPING = READY._replace(stopping=True)
SUCCEEDED = Shown("Succeeded", "terminated", Health.DOWN, stopping=True)
FAILED = Shown("Failed", "terminated", Health.DOWN, stopping=True)


class Life(NamedTuple):
    """A pod, with the statuses that it shows in their order, and those that it shows once it is deleted."""

    value: str | None  # None if its Secret is missing.
    shows: list[Shown]
    ends: list[Shown]
    brief: tuple[Shown, ...] = ()  # A busy kubelet can skip these.
    probe: bool = True
    by: str = "env"
    has_image: bool = True


LIVES = {
    "no-probe": Life("one", [READY], [READY_AND_STOPPING, SUCCEEDED], probe=False),
    "probe": Life("one", [NOT_READY, READY], [READY_AND_STOPPING, SUCCEEDED], brief=(NOT_READY,)),
    "unready": Life(UNREADY, [NOT_READY], [SUCCEEDED]),
    "crash": Life(
        CRASH,
        [NOT_READY, EXITED, NOT_READY_AGAIN, EXITED_AGAIN, BACKING_OFF],
        [],
        brief=(NOT_READY, EXITED, NOT_READY_AGAIN),
    ),
    "late-crash": Life(
        crash_after(3),
        [READY, EXITED, READY_AGAIN, EXITED_AGAIN, BACKING_OFF],
        [],
        brief=(READY, EXITED),
        probe=False,
    ),
    "no-variable": Life(None, [LACKING_DATA], [FAILED]),
    "no-volume": Life(None, [CREATING], [FAILED], by="subPath"),
    "no-image": Life("one", [LACKING_IMAGE], [FAILED], has_image=False),
}


def shown_by(pod):
    container = container_of(pod)
    ((state, details),) = container["state"].items()
    read = state_of(msgspec.json.decode(json.dumps(pod), type=Pod))
    restarted = all([container["restartCount"], container.get("lastState"), read.crashed_at])
    state = details["reason"] if state == "waiting" else state
    return Shown(pod["status"]["phase"], state, read.health, is_ready(pod), restarted, is_terminating(pod))


class Lives:
    """Starts a pod for each of LIVES in the world's namespace, and watches what they show until they are gone."""

    def __init__(self, world, witness):
        self._world = world
        self._versions = []
        self._gone = set()
        version = world.api.get(samples.path("Pod", world.ns))["metadata"]["resourceVersion"]
        threading.Thread(target=self._watch, args=[version], daemon=True).start()
        for name, life in LIVES.items():
            self._start(name, life, witness)

    def shown(self, name):
        """Each status once, in the order in which they first came."""
        versions = [pod for pod in self._versions if name_of(pod) == name and container_of(pod)]
        return list(dict.fromkeys(map(shown_by, versions)))

    def end(self):
        self._world.api.delete(samples.path("Pod", self._world.ns))

    def have_ended(self):
        return self._gone == LIVES.keys()

    def _start(self, name, life, witness):
        api, namespace = self._world.api, self._world.ns
        if life.value:
            api.post(
                samples.path("Secret", namespace), {"metadata": {"name": name}, "stringData": {"value": life.value}}
            )
        spec = pod_spec(witness, by=life.by, probe=life.probe, secret=name)
        for_stand_in = {LOAD_ANNOTATION: "true"}
        if not life.has_image:
            spec["containers"][0]["image"] = "localhost/absent:1"
            for_stand_in[READY_ANNOTATION] = "bad-image"
        api.post(
            samples.path("Pod", namespace), {"metadata": {"name": name, "annotations": for_stand_in}, "spec": spec}
        )

    def _watch(self, version):
        with suppress(OSError):  # The test has failed, and its cluster is gone.
            while not self.have_ended():
                for event in self._world.api.watch(samples.path("Pod", self._world.ns), resourceVersion=version):
                    pod = event["object"]
                    version = pod["metadata"]["resourceVersion"]
                    self._versions.append(pod)
                    if event["type"] == "DELETED":
                        self._gone.add(name_of(pod))
