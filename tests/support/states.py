"""Workloads, settings and instants for tests of the pure core."""

from datetime import datetime

import msgspec
import yaml
from msgspec.structs import replace

from ticker.config.loading import load_config
from ticker.core.decide.case import Surroundings
from ticker.core.decide.decision import decide
from ticker.core.decide.sightings import Question, Sighting
from ticker.core.engine.jobs import Done, Look, Prune, Reviewed
from ticker.core.objects import api_types, pod_types
from ticker.core.objects.kinds import known_kind, read_workload
from ticker.core.objects.pods import guessed
from ticker.core.objects.record_format import decode_record
from ticker.core.objects.reference_types import Body, Head
from ticker.core.policy.resolver import Resolver
from ticker.core.values.instants import format_exact, format_instant
from ticker.flipper.assembly import Assembly

HOUR, DAY = 3600, 86400


def at(text):
    """An instant, in UTC unless it has an offset."""
    return datetime.fromisoformat(text if text.endswith("Z") or "+" in text else text + "Z").timestamp()


NOON = at("2027-01-04T12:00")
"""A Monday."""


def workload(
    name="web",
    namespace="shop",
    *,
    kind="Deployment",
    labels=None,
    annotations=None,
    settings=None,
    revision=1,
    stamp=None,
    replicas=4,
    status=None,
    spec=None,
    version=1,
    pod=None,
    generation=1,
):
    """Healthy and at rest unless `status` says otherwise."""
    own = {f"ticker.io/{key}": value for key, value in (settings or {}).items()}
    counts = ("replicas", "updatedReplicas", "availableReplicas")
    nodes = ("desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable")
    body = {
        "metadata": {
            "name": name,
            "namespace": namespace,
            "uid": f"{namespace}/{name}",
            "resourceVersion": str(version),
            "generation": generation,
            "labels": labels or {},
            "annotations": {"deployment.kubernetes.io/revision": str(revision), **own, **(annotations or {})},
        },
        "spec": {
            "replicas": replicas,
            "template": {
                "metadata": {
                    "labels": {"app": name},
                    "annotations": {"kubectl.kubernetes.io/restartedAt": stamp} if stamp else {},
                },
                "spec": pod or {},
            },
            **(spec or {}),
        },
        "status": {"observedGeneration": generation, **dict.fromkeys(counts + nodes, replicas), **(status or {})},
    }
    return read_workload(
        known_kind(kind), msgspec.convert(body, known_kind(kind).shape_for(references=pod is not None))
    )


def stored(uid, **fields):
    """A record, by the keys of its annotation. Instants are floats."""
    flat = {key: format_exact(value) if isinstance(value, float) else value for key, value in fields.items()}
    return decode_record(msgspec.json.encode({"v": 1, "uid": uid, **flat}).decode(), uid)


def progressing(reason, when):
    return {"conditions": [{"type": "Progressing", "reason": reason, "lastUpdateTime": when + "Z"}]}


def settings(config=None, flippers=(), stop=None, namespaces=None, hidden=False):
    """`flippers` are (namespace, name, spec), oldest first."""
    loaded = load_config((config if isinstance(config, str) else yaml.safe_dump(config or {})).encode())
    bodies = [
        api_types.Custom(
            api_types.Meta(
                name, namespace, str(age), creation_timestamp=datetime.fromtimestamp(NOON + age).astimezone()
            ),
            spec,
        )
        for age, (namespace, name, spec) in enumerate(flippers)
    ]
    assembly = Assembly("home", bodies)
    assembly.namespaces, assembly.namespaces_hidden = namespaces or {}, hidden
    return replace(assembly.settings(loaded), stop=stop)


def policy(subject=None, config=None, **more):
    return Resolver(settings(config, **more)).policy(subject or workload())


def sighting(subject, question, now):
    """A look that finds as many pods up as the workload's status counts, and nothing in their way."""
    return Sighting(question | Question.PODS, subject.generation, now, subject.pods, guessed(subject.pods, 0))


def decided(subject, now, config=None, *, record=None, since=None, around=None):
    """The decision at `now`, for a workload that has `record`, or that ticker first saw at `since`."""
    rules = policy(subject, config)
    around = around or Surroundings(sightings={subject.uid: sighting(subject, ~Question.EVICTION, now)})
    if since is not None:
        record = decide(subject, rules, None, around, since).record
    return decide(subject, rules, record, around, now)


def budget(selector, allowed=0, namespace="shop", observed=1, **status):
    body = {
        "metadata": {"name": "guard", "namespace": namespace, "uid": f"{namespace}/guard", "generation": 1},
        "spec": {"selector": selector},
        "status": {"observedGeneration": observed, "disruptionsAllowed": allowed, **status},
    }
    return msgspec.convert(body, api_types.Budget)


def tracked(engine, uid):
    return next(each for each in engine.snapshot().tracked if each.workload.uid == uid)


def answer(job):
    """To a job that is no write, from a cluster in which there is nothing to find."""
    if isinstance(job, Look):
        return sighting(job.workload, job.question, 0.0)
    return Done() if isinstance(job, Prune) else Reviewed()


def quota(hard, used, namespace="shop", **spec):
    body = {"metadata": {"name": "team", "namespace": namespace, "uid": f"{namespace}/team"}, "spec": spec}
    return msgspec.convert(body | {"status": {"hard": hard, "used": used}}, pod_types.Quota)


def env_from(*names, **more):
    """A pod that takes all of these ConfigMaps."""
    return {"containers": [{"envFrom": [{"configMapRef": {"name": name, **more}} for name in names]}]}


class ConfigMaps:
    """Those of a model cluster, which answers an engine's reads at once."""

    def __init__(self):
        self.bodies, self.asked = {}, []

    def put(self, engine, name, data, now, version, namespace="shop"):
        """`data` is None to delete it. `engine` is None while ticker is down."""
        owner = {"time": format_instant(now), "fieldsV1": {"f:data": {}}}
        meta = {"name": name, "namespace": namespace, "resourceVersion": str(version), "managedFields": [owner]}
        earlier = self.bodies.get((namespace, name), {}).get("metadata", {})
        meta["creationTimestamp"] = earlier.get("creationTimestamp", format_instant(now))
        self.bodies[namespace, name] = {"metadata": meta, "data": data}
        if data is None:
            del self.bodies[namespace, name]
        if engine:
            engine.reads.moved("configmap", msgspec.convert({"metadata": meta}, Head), deleted=data is None)

    def answer(self, engine, now):
        """True if there was anything to answer."""
        before = len(self.asked)
        while read := engine.reads.next():
            self.asked.append(read)
            name = read.name.partition("/")[2]
            keys = [key for key in self.bodies if key[0] == read.namespace] if "*" in name else [(read.namespace, name)]
            found = [self.bodies[key] for key in keys if key in self.bodies]
            shape = Body if read.data else Head
            engine.reads.conclude(read, [msgspec.json.decode(msgspec.json.encode(b), type=shape) for b in found], now)
        return len(self.asked) > before
