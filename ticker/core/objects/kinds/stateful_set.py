"""StatefulSets. Nothing on one counts its rollouts, so its revision is a hash of the template without the stamp."""

import hashlib
import math

import msgspec

from ticker.core.objects import api_types, reference_types
from ticker.core.objects.kinds import common
from ticker.core.objects.workload import Identity, Resource, Template
from ticker.core.values import names

_PARTITION = "its update strategy has a partition, so a rollout would replace only some pods; set the partition to 0"


def _read(body: api_types.StatefulSet) -> Template:
    spec, status, strategy = body.spec, body.status, body.spec.update_strategy
    may_lose = max(1, common.scaled(strategy.rolling_update.max_unavailable, 1, spec.replicas, math.floor))
    # Under OnDelete, currentRevision does not advance however many pods have been replaced.
    behind = strategy.type != "OnDelete" and status.update_revision != status.current_revision
    rolling = behind or status.updated_replicas < status.replicas
    # In parallel mode the controller deletes the next pod even while a lower one is down.
    parallel = spec.pod_management_policy == "Parallel"
    standing = status.available_replicas if parallel else spec.replicas
    partitioned = _PARTITION if strategy.rolling_update.partition else ""
    pods = common.shared_pods(
        replicas=spec.replicas,
        available=status.available_replicas,
        may_lose=may_lose,
        at_once=common.at_once(strategy, may_lose, spec.replicas),
        updated=status.updated_replicas,
        renewed=max(0, status.available_replicas - (status.replicas - status.updated_replicas)),
        old=status.replicas - status.updated_replicas,
        tolerated=may_lose - 1 if parallel else 0,
        in_order=not parallel,
        selector=common.selected(spec.selector, spec.template),
        goes_down=may_lose >= standing,
        observed=status.observed_generation >= body.metadata.generation,
        rolling=rolling,
        complete=not rolling and status.available_replicas == status.updated_replicas == spec.replicas,
        unsupported=common.ON_DELETE if strategy.type == "OnDelete" else partitioned,
    )
    meta = spec.template.metadata
    unstamped = (meta.labels, {k: v for k, v in meta.annotations.items() if k != names.STAMP}, spec.template.spec)
    digest = hashlib.blake2b(msgspec.json.encode(unstamped, order="sorted"), digest_size=8)
    return common.template_of(spec.template, pods, digest.hexdigest())


STATEFUL_SET = common.restartable(
    Resource("apps/v1", "statefulsets", "StatefulSet"),
    "sts",
    (api_types.StatefulSet, reference_types.StatefulSet),
    _read,
    owns_replica_sets=False,
    surges=False,
    rewinds=False,
    numbered=False,
    identity=Identity.ORDINAL,
)
