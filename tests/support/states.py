"""Workloads, settings and instants for tests of the pure core."""

from datetime import datetime

import msgspec
import yaml
from msgspec.structs import replace

from ticker.config.loading import load_config
from ticker.core.decide.case import Question, Sighting, Surroundings
from ticker.core.decide.decision import decide
from ticker.core.engine.jobs import Done, Look, Prune, Reviewed
from ticker.core.objects import api_types, pod_types
from ticker.core.objects.kinds import known_kind, read_workload
from ticker.core.policy.resolver import Resolver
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
            "generation": 1,
            "labels": labels or {},
            "annotations": {"deployment.kubernetes.io/revision": str(revision), **own, **(annotations or {})},
        },
        "spec": {
            "replicas": replicas,
            "template": {
                "metadata": {
                    "labels": {"app": name},
                    "annotations": {"kubectl.kubernetes.io/restartedAt": stamp} if stamp else {},
                }
            },
            **(spec or {}),
        },
        "status": {"observedGeneration": 1, **dict.fromkeys(counts + nodes, replicas), **(status or {})},
    }
    return read_workload(known_kind(kind), msgspec.convert(body, known_kind(kind).shape))


def progressing(reason, when):
    return {"conditions": [{"type": "Progressing", "reason": reason, "lastUpdateTime": when + "Z"}]}


def settings(config=None, flippers=(), stop=None):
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
    return replace(Assembly("home", bodies).settings(loaded), stop=stop)


def policy(subject=None, config=None, **more):
    return Resolver(settings(config, **more)).policy(subject or workload())


def decided(subject, now, config=None, *, record=None, since=None, around=None):
    """The decision at `now`, for a workload that has `record`, or that ticker first saw at `since`."""
    rules, around = (
        policy(subject, config),
        around or Surroundings(sightings={subject.uid: Sighting(Question.OLD_PODS, 1, now)}),
    )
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
        return Sighting(job.question, job.workload.generation, 0.0)
    return Done() if isinstance(job, Prune) else Reviewed()


def quota(hard, used, namespace="shop", **spec):
    body = {"metadata": {"name": "team", "namespace": namespace, "uid": f"{namespace}/team"}, "spec": spec}
    return msgspec.convert(body | {"status": {"hard": hard, "used": used}}, pod_types.Quota)
