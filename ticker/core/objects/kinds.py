"""All that differs between kinds. A new kind that can be restarted is one reader and one row of KINDS."""

import functools
import hashlib
import math
from collections.abc import Callable, Mapping

import msgspec

from ticker.core.objects import api_types
from ticker.core.objects.record import Record, decode_record
from ticker.core.objects.workload import Kind, Pods, Resource, Template, Workload
from ticker.core.policy.annotations import MOST_ANNOTATIONS
from ticker.core.values import names
from ticker.core.values.labels import pack_labels
from ticker.core.values.text import Invalid, quote, shared

REVISION = "deployment.kubernetes.io/revision"
_TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"
_ON_DELETE = "its update strategy is OnDelete, under which a stamp replaces no pod; switch it to RollingUpdate"
_PARTITION = "its update strategy has a partition, so a stamp would replace only some pods; set the partition to 0"

_pods = functools.lru_cache(maxsize=1024)(Pods)


def _scaled(amount: int | str | None, default: int | str, total: int, rounding: Callable[[float], int]) -> int:
    amount = default if amount is None else amount
    if isinstance(amount, int):
        return amount
    if not amount.removesuffix("%").isdecimal():
        raise Invalid(f"{quote(amount)} is neither a number nor a percentage such as 25%")
    number = int(min(float(amount.removesuffix("%")), 2**31))
    return rounding(number * total / 100) if amount.endswith("%") else number


def _template(template: api_types.Template, pods: Pods, revision: str, progressed: float = 0.0) -> Template:
    meta = template.metadata
    return Template(pods, revision, progressed, meta.labels, meta.annotations.get(names.STAMP, ""))


def _deployment(body: api_types.Deployment) -> Template:
    spec, status = body.spec, body.status
    if spec.strategy.type == "Recreate":
        may_lose, tolerated = spec.replicas, 0
    else:
        update = spec.strategy.rolling_update
        may_lose = _scaled(update.max_unavailable, "25%", spec.replicas, math.floor)
        may_lose = tolerated = may_lose or int(not _scaled(update.max_surge, "25%", spec.replicas, math.ceil))
    progress = next((c for c in status.conditions if c.type == "Progressing"), api_types.Condition())
    replaced = status.replicas == status.updated_replicas >= spec.replicas
    complete = replaced and status.available_replicas >= status.replicas == spec.replicas
    # Scaling and evictions lower the counts too, but leave the condition as the last rollout left it.
    rolling = not complete and (not replaced or progress.reason not in ("NewReplicaSetAvailable", ""))
    pods = _pods(
        replicas=spec.replicas,
        available=status.available_replicas,
        may_lose=may_lose,
        tolerated=tolerated,
        goes_down=may_lose >= spec.replicas,
        observed=status.observed_generation >= body.metadata.generation,
        rolling=rolling,
        complete=complete,
        stalled=not complete and progress.reason == "ProgressDeadlineExceeded",
        paused=spec.paused,
    )
    progressed = progress.last_update_time.timestamp() if progress.last_update_time else 0.0
    return _template(spec.template, pods, body.metadata.annotations.get(REVISION, ""), progressed)


def _stateful_set(body: api_types.StatefulSet) -> Template:
    spec, status, strategy = body.spec, body.status, body.spec.update_strategy
    may_lose = max(1, _scaled(strategy.rolling_update.max_unavailable, 1, spec.replicas, math.floor))
    rolling = status.update_revision != status.current_revision or status.updated_replicas < status.replicas
    # In parallel mode the controller deletes the next pod even while a lower one is down.
    standing = status.available_replicas if spec.pod_management_policy == "Parallel" else spec.replicas
    pods = _pods(
        replicas=spec.replicas,
        available=status.available_replicas,
        may_lose=may_lose,
        tolerated=may_lose,
        goes_down=may_lose >= standing,
        observed=status.observed_generation >= body.metadata.generation,
        rolling=rolling,
        complete=not rolling and status.available_replicas == status.updated_replicas == spec.replicas,
        unsupported=_ON_DELETE if strategy.type == "OnDelete" else _PARTITION * bool(strategy.rolling_update.partition),
    )
    meta = spec.template.metadata
    unstamped = (meta.labels, {k: v for k, v in meta.annotations.items() if k != names.STAMP}, spec.template.spec)
    digest = hashlib.blake2b(msgspec.json.encode(unstamped, order="sorted"), digest_size=8)
    return _template(spec.template, pods, digest.hexdigest())


def _daemon_set(body: api_types.DaemonSet) -> Template:
    # A manifest has no status and so no count of nodes. Take it to run on many.
    status = body.status or api_types.DaemonSetStatus(desired_number_scheduled=100)
    strategy, desired = body.spec.update_strategy, status.desired_number_scheduled
    may_lose = _scaled(strategy.rolling_update.max_unavailable, 1, desired, math.ceil)
    may_lose = may_lose or int(not _scaled(strategy.rolling_update.max_surge, 0, desired, math.ceil))
    rolling = status.updated_number_scheduled < desired
    pods = _pods(
        replicas=desired,
        available=status.number_available,
        may_lose=may_lose,
        tolerated=may_lose,
        goes_down=may_lose >= desired,
        observed=status.observed_generation >= body.metadata.generation,
        rolling=rolling,
        complete=not rolling and status.number_available >= desired,
        unsupported=_ON_DELETE if strategy.type == "OnDelete" else "",
    )
    return _template(body.spec.template, pods, body.metadata.annotations.get(_TEMPLATE_GENERATION, ""))


def aliases_of(resource: Resource, *short: str) -> tuple[str, ...]:
    singular = resource.kind.lower()
    return (*short, singular, resource.plural, resource.full_name, f"{singular}.{resource.group}".rstrip("."))


def _kind(
    name: str, short: str, shape: type, inspect: Callable[..., Template], history: Resource, *, numbered: bool
) -> Kind:
    resource = Resource("apps/v1", name.lower() + "s", name)
    return Kind(resource, aliases_of(resource, short), shape, inspect, history, numbered)


REPLICA_SETS = Resource("apps/v1", "replicasets", "ReplicaSet")
CONTROLLER_REVISIONS = Resource("apps/v1", "controllerrevisions", "ControllerRevision")

KINDS = (
    _kind("Deployment", "deploy", api_types.Deployment, _deployment, REPLICA_SETS, numbered=True),
    _kind("StatefulSet", "sts", api_types.StatefulSet, _stateful_set, CONTROLLER_REVISIONS, numbered=False),
    _kind("DaemonSet", "ds", api_types.DaemonSet, _daemon_set, CONTROLLER_REVISIONS, numbered=True),
)
DEFAULT_KIND = KINDS[0]
_NO_TEMPLATE = Template(Pods())


def known_kind(word: str) -> Kind | None:
    return next((kind for kind in KINDS if word.lower() in kind.aliases), None)


def resync_kind(resource: Resource, *short: str) -> Kind:
    return Kind(resource, aliases_of(resource, *short), api_types.Object)


def read_settings(annotations: Mapping[str, str]) -> list[tuple[str, str]]:
    # A prefix in the wrong letter case is still meant for ticker; ignoring it would drop a window or a hold.
    return [
        (shared(key), shared(value[:1024]))
        for key, value in annotations.items()
        if key[: len(names.PREFIX)].lower() == names.PREFIX and key not in (names.STATE, names.RESYNCED)
    ][: MOST_ANNOTATIONS + 1]


def _inspect(kind: Kind, body: api_types.Object, record: Record | None) -> Template:
    if kind.inspect is None:
        return _NO_TEMPLATE
    if not (fault := body.metadata.fault):
        try:
            return kind.inspect(body)
        except Invalid as error:
            fault = str(error)
    # As its record last described it, so that a rollout of ticker's keeps its slot.
    pods = Pods(observed=False, complete=False, unreadable=fault)
    return Template(pods, record.revision, stamp=record.stamp) if record else Template(pods)


def read_workload(kind: Kind, body: api_types.Object) -> Workload:
    """Never fails: a workload that cannot be read says so in its pods, and is held."""
    meta = body.metadata
    record, fault, settings = None, "", read_settings(meta.annotations)
    if names.STATE in meta.annotations:
        try:
            record = decode_record(meta.annotations[names.STATE], meta.uid)
        except Invalid as error:
            fault = str(error)
    if names.SUSPEND in meta.labels:
        settings.append(("", meta.labels[names.SUSPEND]))
    template = _inspect(kind, body, record)
    labels, pod_labels = pack_labels(meta.labels), pack_labels(template.labels)
    return Workload(
        kind,
        shared(meta.namespace),
        meta.name,
        meta.uid,
        int(meta.resource_version),
        meta.generation,
        labels,
        tuple(settings),
        shared(meta.annotations.get(names.REQUEST, "")[:64]),
        record,
        fault,
        template.pods,
        labels if pod_labels == labels else pod_labels,
        shared(template.revision[:32]),
        record.stamp if record and record.stamp == template.stamp else template.stamp[:64],
        template.progressed,
    )
