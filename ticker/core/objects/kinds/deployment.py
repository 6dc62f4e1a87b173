"""Deployments. Their revisions are ReplicaSets, numbered in an annotation."""

import math

from ticker.core.objects import api_types, reference_types
from ticker.core.objects.kinds import common
from ticker.core.objects.workload import Identity, Resource, Template

REVISION = "deployment.kubernetes.io/revision"


def _read(body: api_types.Deployment) -> Template:
    spec, status, pod = body.spec, body.status, body.spec.template.spec
    if spec.strategy.type == "Recreate":
        may_lose, tolerated = spec.replicas, 0
    else:
        update = spec.strategy.rolling_update
        may_lose = common.scaled(update.max_unavailable, "25%", spec.replicas, math.floor)
        if not may_lose and not common.scaled(update.max_surge, "25%", spec.replicas, math.ceil):
            may_lose = 1
        tolerated = may_lose
    progress = next((c for c in status.conditions if c.type == "Progressing"), api_types.Condition())
    replaced = status.replicas == status.updated_replicas and status.replicas >= spec.replicas
    complete = replaced and status.replicas == spec.replicas and status.available_replicas >= spec.replicas
    # Scaling and evictions lower the counts too, but leave the condition as the last rollout left it.
    rolling = not complete and (not replaced or progress.reason not in ("NewReplicaSetAvailable", ""))
    spent = not may_lose or 0 < tolerated <= spec.replicas - status.available_replicas
    pods = common.shared_pods(
        replicas=spec.replicas,
        available=status.available_replicas,
        updated=status.updated_replicas,
        renewed=max(0, status.available_replicas - (status.replicas - status.updated_replicas)),
        old=status.replicas - status.updated_replicas,
        may_lose=may_lose,
        at_once=common.at_once(spec.strategy, may_lose, spec.replicas),
        exclusive=(may_lose < spec.replicas and common.has_claims(pod)) or (spent and common.wants_its_node(pod)),
        selector=common.selected(spec.selector, spec.template),
        tolerated=tolerated,
        goes_down=may_lose >= spec.replicas,
        observed=status.observed_generation >= body.metadata.generation,
        rolling=rolling,
        complete=complete,
        stalled=not complete and progress.reason == "ProgressDeadlineExceeded",
        paused=spec.paused,
    )
    progressed = progress.last_update_time.timestamp() if progress.last_update_time else 0.0
    return common.template_of(spec.template, pods, body.metadata.annotations.get(REVISION, ""), progressed)


DEPLOYMENT = common.restartable(
    Resource("apps/v1", "deployments", "Deployment"),
    "deploy",
    (api_types.Deployment, reference_types.Deployment),
    _read,
    owns_replica_sets=True,
    surges=True,
    rewinds=True,
    numbered=True,
    identity=Identity.NOTHING,
)
