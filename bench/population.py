"""Fills a cluster with Deployments that are healthy and that ticker already knows.

Through the API each would take three writes, and 50,000 several minutes. So one is made through the API, and the
bytes that the server stored for it are copied in etcd under other names. Every name, uid and record has the length
of the one that it replaces, which keeps the protobuf encoding valid.
"""

import functools
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field

from bench import manifests
from bench.stage import Stage
from bench.waiting import until
from ticker.core.objects.record import Clock, LastRollout, Record
from ticker.core.objects.record_format import encode_record
from ticker.core.values import names
from ticker.core.values.durations import HOUR
from ticker.sandbox import samples
from ticker.sandbox.client import ApiError, Json


@dataclass(frozen=True)
class Group:
    """Deployments labelled `group=LABEL`. Their clocks began from 12 hours to an hour ago, one after another."""

    label: str
    count: int
    namespaces: int = 200
    opted_in: bool = True
    known: bool = True
    """Without this they have no record, as at a first install."""
    parked: bool = False
    configured: bool = False
    spacing: float | None = None
    epoch: int = field(default_factory=lambda: int(time.time() - 12 * HOUR))

    def __post_init__(self) -> None:
        if len(self.label) != 4:
            raise ValueError("a group's label must have four characters, as the model's has")

    def name(self, index: int) -> str:
        return f"{self.label}-app-{index:06d}"

    def namespace(self, index: int) -> str:
        return f"{self.label}-{index % self.namespaces:03d}"

    def path(self, index: int, kind: str = "Deployment") -> str:
        return samples.path(kind, self.namespace(index), self.name(index))

    def clock(self, index: int) -> float:
        return round(self.epoch + index * (self.spacing or 11 * HOUR / self.count), 3)

    def rule(self, **policy: object) -> Json:
        return {"name": self.label, "match": {"labels": {"group": self.label}}, **policy}


_MODEL = Group("zzzz", 1)
_NAME, _NAMESPACE = _MODEL.name(0), _MODEL.namespace(0)


def seed(stage: Stage, *groups: Group) -> None:
    for group in (group for group in groups if group.count):
        _add_namespaces(stage, group)
        stage.store(_deployments(stage, group))
        last = _wait_cached(stage, group.path(group.count - 1))
        if group.opted_in and not group.parked:
            stage.note_size(last)


def seed_budgets(stage: Stage, group: Group) -> None:
    """One for each Deployment, and none allows a disruption."""
    spec = {"minAvailable": manifests.REPLICAS, "selector": {"matchLabels": {"app": _NAME}}}
    kind = "PodDisruptionBudget"
    stage.quiet_api.post(samples.path(kind, _NAMESPACE), {"metadata": {"name": _NAME}, "spec": spec})
    counts = dict.fromkeys(("currentHealthy", "desiredHealthy", "expectedPods"), manifests.REPLICAS)
    status = {"observedGeneration": 1, "disruptionsAllowed": 0, **counts}
    model = _take(stage, kind, {"status": status})
    stage.store(_copy(model, kind, group, index, str(uuid.uuid4())) for index in range(group.count))
    _wait_cached(stage, group.path(group.count - 1, kind))


def seed_objects(stage: Stage, group: Group, padding: int = 0) -> None:
    """A ConfigMap and a Secret under each name of the group, each larger by `padding` bytes."""
    if not group.count:
        return
    _add_namespaces(stage, group)
    for kind, manifest in (("ConfigMap", manifests.config_map), ("Secret", manifests.secret)):
        made = stage.quiet_api.post(samples.path(kind, _NAMESPACE), manifest(_NAME, padding))
        model = _remove(stage, kind, made["metadata"]["uid"])
        stage.store(_copy(model, kind, group, index, str(uuid.uuid4())) for index in range(group.count))
        _wait_cached(stage, group.path(group.count - 1, kind))


def _add_namespaces(stage: Stage, group: Group) -> None:
    stage.add_namespaces([_NAMESPACE, *map(group.namespace, range(min(group.count, group.namespaces)))])


def _deployments(stage: Stage, group: Group) -> Iterator[tuple[str, bytes]]:
    @functools.cache
    def model(record_length: int) -> bytes:
        body = manifests.deployment(
            _NAME, _NAMESPACE, _MODEL.label, opted_in=group.opted_in, parked=group.parked, configured=group.configured
        )
        api, path = stage.quiet_api, _MODEL.path(0)
        stored = api.post(samples.path("Deployment", _NAMESPACE), body, fieldManager="kubectl-client-side-apply")
        if group.opted_in and group.known:
            stored = api.patch(path, manifests.recorded("#" * record_length), fieldManager=names.FIELD_MANAGER)
        message = manifests.progress_message(_NAME, "", manifests.container(_NAME)["image"])
        healthy = manifests.rolled_out(1, message, group.epoch - HOUR)
        return _take(
            stage, "Deployment", manifests.parked(stored["metadata"]["generation"]) if group.parked else healthy
        )

    for index in range(group.count):
        uid, clock, revision = str(uuid.uuid4()), group.clock(index), "" if group.parked else "1"
        parts = {"rollout": LastRollout(revision, started_at=clock), "clock": Clock(clock)}
        record = encode_record(Record(uid, 1, clock, resynced=clock, **parts)).encode()
        key, value = _copy(model(len(record)), "Deployment", group, index, uid)
        yield key, value.replace(b"#" * len(record), record)


_UID = b"?" * 36


def _take(stage: Stage, kind: str, status: Json) -> bytes:
    """Give the model its status, remove it, and return it as it was stored."""
    path = _MODEL.path(0, kind)
    uid = stage.quiet_api.patch(f"{path}/status", status, fieldManager="kube-controller-manager")["metadata"]["uid"]
    return _remove(stage, kind, uid)


def _remove(stage: Stage, kind: str, uid: str) -> bytes:
    stored = stage.stored(_key(kind, _MODEL, 0))
    stage.quiet_api.delete(_MODEL.path(0, kind))
    return stored.replace(uid.encode(), _UID)


def _copy(model: bytes, kind: str, group: Group, index: int, uid: str) -> tuple[str, bytes]:
    value = model.replace(_UID, uid.encode())
    for old, new in ((_NAME, group.name(index)), (_NAMESPACE, group.namespace(index)), (_MODEL.label, group.label)):
        value = value.replace(old.encode(), new.encode())
    return _key(kind, group, index), value


def _key(kind: str, group: Group, index: int) -> str:
    return f"/registry/{kind.lower()}s/{group.namespace(index)}/{group.name(index)}"


def _wait_cached(stage: Stage, path: str) -> Json:
    def cached() -> Json | None:
        try:
            return stage.quiet_api.get(path, resourceVersion="0")
        except ApiError:
            return None

    return until(cached, "the API server to cache what was seeded", every=0.1)
