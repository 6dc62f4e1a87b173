"""What the three kinds share: the object at the API server, its revisions, and what a person can do to it."""

import math
from dataclasses import dataclass, field

from tests.sim.model.clock import timestamp
from tests.sim.model.data import container_using, references
from tests.sim.model.pods import GRACE_PERIOD, Pod
from ticker.core.values import names
from ticker.core.values.instants import format_exact


def merged(base, patch):
    """A JSON merge patch. It changes neither argument, so a body that was handed out stays as it was."""
    result = dict(base)
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict):
            result[key] = merged(result.get(key) or {}, value)
        else:
            result[key] = value
    return result


def amount(value, total, rounding=math.floor):
    return rounding(int(value[:-1]) * total / 100) if isinstance(value, str) else value


@dataclass(eq=False)
class Revision:
    """A ReplicaSet or a ControllerRevision."""

    name: str
    uid: str
    template: dict
    hash_label: dict
    pod_labels: dict
    created: float
    number: int = 0
    version: int = 0
    promoted: float = 0.0
    replicas: int = 0
    annotations: dict = field(default_factory=dict)


class Workload:
    kind = ""
    revisions_are = "controllerrevisions"

    def __init__(self, cluster, namespace, name, spec, labels, annotations):
        self.cluster, self.namespace, self.name = cluster, namespace, name
        self.spec, self.labels, self.annotations = spec, labels, annotations
        self.uid, self.created = cluster.new_uid(f"{namespace}/{name}"), cluster.now
        self.generation, self.version, self.status = 1, 0, {}
        self.exists = True
        self.revisions, self.all_pods = [], []
        self.refused = False
        """The quota has refused its last pod."""

        # How its new pods behave.
        self.starts_after, self.ready_after, self.stops_after = 0.0, 2.0, 0.0
        self.grace_period = GRACE_PERIOD
        self.fault = None
        """What is wrong with each container that starts, whatever it loads."""
        self.schedulable = True

        # What ticker did to it.
        self.starts, self.writes, self.evictions, self.notices = [], [], [], []
        self._sync_planned = False
        self._pods_made = 0

    def __repr__(self):
        return f"{self.namespace}/{self.name}"

    # What a test can see.

    @property
    def pods(self):
        """Those that are not stopping."""
        return [pod for pod in self.all_pods if pod.deleted is None]

    @property
    def ready(self):
        return sum(pod.serving for pod in self.all_pods)

    @property
    def replicas(self):
        return self.spec["replicas"]

    @property
    def template(self):
        return self.spec["template"]

    @property
    def needs(self):
        return references(self.template["spec"])

    @property
    def opted_in(self):
        return self.exists and self.labels.get(names.ENABLED) == "true"

    @property
    def suspended(self):
        return names.SUSPEND in self.labels

    @property
    def image(self):
        return self.template["spec"]["containers"][0]["image"]

    @property
    def record_text(self):
        """To put back or to measure. No test reads what it says."""
        return self.annotations.get(names.STATE)

    @property
    def topics(self):
        return [notice.topic for notice in self.notices]

    @property
    def outcomes(self):
        return [notice.outcome for notice in self.notices if notice.outcome]

    def values(self, name="app", key="value"):
        return {pod.value(name, key) for pod in self.pods}

    def runs(self, value, name="app"):
        """All its pods are ready, and have that value."""
        return self.ready == self.replicas == len(self.pods) and self.values(name) == {value}

    # What a person can do.

    def deploy(self, image=None):
        pod_spec = self.template["spec"]
        container = {**pod_spec["containers"][0], "image": image or f"app:{self.cluster.version}"}
        self.edit(f"deploy {container['image']}", {"spec": {"template": {"spec": {"containers": [container]}}}})

    def use(self, *uses):
        """A deploy after which it uses these ConfigMaps."""
        self.edit(f"deploy using {uses}", {"spec": {"template": {"spec": {"containers": [container_using(uses)]}}}})

    def rollout_restart(self):
        stamp = {"annotations": {names.STAMP: timestamp(self.cluster.now)}}
        self.edit("rollout-restart", {"spec": {"template": {"metadata": stamp}}})

    def revert_stamp(self):
        """As a GitOps tool does."""
        self.edit("revert-stamp", {"spec": {"template": {"metadata": {"annotations": {names.STAMP: None}}}}})

    def undo(self):
        earlier = sorted(self.revisions, key=lambda revision: revision.number)[:-1]
        if earlier and earlier[-1].template != self.template:
            spec = {**self.spec, "template": earlier[-1].template}
            self.replace("undo", spec, self.labels, self._annotations_after_undo(earlier[-1]))

    def scale(self, replicas):
        self.edit(f"scale {replicas}", {"spec": {"replicas": replicas}})

    def annotate(self, **settings):
        """Its own `ticker.io/` settings, with underscores for dashes. None removes one."""
        annotations = {names.PREFIX + key.replace("_", "-"): value for key, value in settings.items()}
        self.edit(f"annotate {settings}", {"metadata": {"annotations": annotations}})

    def label(self, key, value):
        self.edit(f"label {key}={value}", {"metadata": {"labels": {key: value}}})

    def request(self, at=None):
        annotations = {names.REQUEST: format_exact(at or self.cluster.now)}
        self.edit("request", {"metadata": {"annotations": annotations}})

    def suspend(self, suspended=True):
        self.label(names.SUSPEND, "true" if suspended else None)

    def opt_in(self, opted_in=True):
        labels = {names.ENABLED: "true" if opted_in else None}
        self.edit("opt-in" if opted_in else "opt-out", {"metadata": {"labels": labels}})

    def set_record(self, text):
        """None removes it."""
        self.edit("spoil-record", {"metadata": {"annotations": {names.STATE: text}}})

    def mend(self):
        """Whatever kept its pods from turning ready is put right."""
        self.fault = None
        for pod in self.pods:
            if not pod.ready:
                pod.recover()

    def delete(self):
        self.exists = False
        self.cluster.journal.note("person", self, "delete", "delete")
        self.cluster.remove(self)
        for pod in self.pods:
            pod.delete("the garbage collector")

    def edit(self, text, patch):
        self.replace(text, *self._patched(patch))

    def replace(self, text, spec, labels, annotations):
        if (spec, labels, annotations) != (self.spec, self.labels, self.annotations):
            self._update(spec, labels, annotations)
            self.cluster.journal.note("person", self, text, text.split()[0])

    # The API server.

    def patch(self, patch):
        """One of ticker's. Without a spec it goes through the status subresource, which leaves the generation."""
        spec, labels, annotations = self._patched(patch)
        if "spec" in patch:
            self._update(spec, labels, annotations)
        else:
            self.annotations = annotations
            self.store()
            self.nudge()

    def _patched(self, patch):
        metadata = patch.get("metadata", {})
        return (
            merged(self.spec, patch.get("spec", {})),
            merged(self.labels, metadata.get("labels", {})),
            merged(self.annotations, metadata.get("annotations", {})),
        )

    def _update(self, spec, labels, annotations):
        self.generation += self._is_new_generation(spec, annotations)
        self.spec, self.labels, self.annotations = spec, labels, annotations
        self.store()
        self.nudge()

    def _is_new_generation(self, spec, annotations):
        return spec != self.spec

    def _annotations_after_undo(self, revision):
        return self.annotations

    def store(self):
        self.version = self.cluster.new_version()
        self.cluster.journal.tell("stored", self)

    def body(self):
        metadata = {
            "name": self.name,
            "namespace": self.namespace,
            "uid": self.uid,
            "resourceVersion": str(self.version),
            "generation": self.generation,
            "creationTimestamp": timestamp(self.created),
            "labels": self.labels,
            "annotations": self.annotations,
        }
        return {"metadata": metadata, "spec": self.spec, "status": self.status}

    def as_owner(self):
        return {"kind": self.kind, "name": self.name, "uid": self.uid, "controller": True}

    def owner_of(self, pod):
        return self.as_owner()

    def revision_body(self, revision):
        data = {"spec": {"template": revision.template}}
        return {"metadata": self._revision_metadata(revision), "data": data, "revision": revision.number}

    def _revision_metadata(self, revision):
        return {
            "name": revision.name,
            "namespace": self.namespace,
            "uid": revision.uid,
            "resourceVersion": str(revision.version),
            "creationTimestamp": timestamp(revision.created),
            "labels": revision.pod_labels,
            "annotations": revision.annotations,
            "ownerReferences": [self.as_owner()],
            "managedFields": [{"time": timestamp(revision.promoted)}],
        }

    # Its controller.

    def nudge(self):
        if not self._sync_planned:
            self._sync_planned = True
            self.cluster.clock.after(self.cluster.controller_delay, self._sync)

    def _sync(self):
        self._sync_planned = False
        if not self.exists:
            return
        before = self.status, self.annotations
        self.refused = False
        self.status = {"observedGeneration": self.generation, **self.reconcile()}
        if (self.status, self.annotations) != before:
            self.store()

    def reconcile(self):
        """Take one step towards the spec, and return the status."""
        raise NotImplementedError

    def hash_label(self, digest):
        return {"controller-revision-hash": digest}

    def find_revision(self):
        return next((each for each in reversed(self.revisions) if each.template == self.template), None)

    def newest_revision(self):
        """That of the template. It is made if there is none, and takes the highest number if it is an old one."""
        highest = max((each.number for each in self.revisions), default=0)
        revision = self.find_revision()
        if revision is None:
            digest = f"r{self.cluster.new_version()}"
            label = self.hash_label(digest)
            pod_labels = self.template["metadata"]["labels"] | label
            name, uid = f"{self.name}-{digest}", self.cluster.new_uid()
            revision = Revision(name, uid, self.template, label, pod_labels, self.cluster.now)
            self.revisions.append(revision)
        if not revision.number or revision.number < highest:
            revision.number, revision.promoted = highest + 1, self.cluster.now
            revision.version = self.cluster.new_version()
        return revision

    def make_pod(self, revision, name=None, node=None):
        """False if the quota refuses it."""
        if not self.cluster.has_room(self.namespace):
            self.refused = True
            self.cluster.journal.tell("no room", self)
            return False
        self._pods_made += 1
        node = (node or self.cluster.pick_node()) if self.schedulable else None
        pod = Pod(self, revision, name or f"{self.name}-{self._pods_made}", node)
        self.all_pods.append(pod)
        self.cluster.journal.tell("made", pod)
        self.cluster.pod_changed(pod)
        return True
