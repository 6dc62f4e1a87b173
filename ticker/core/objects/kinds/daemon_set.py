"""DaemonSets. The server counts their rollouts in an annotation."""

import math

from ticker.core.objects import api_types, reference_types
from ticker.core.objects.kinds import common
from ticker.core.objects.workload import Identity, Resource, Template

_TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"


def _read(body: api_types.DaemonSet) -> Template:
    # A manifest has no status and so no count of nodes. Take it to run on many.
    status = body.status or api_types.DaemonSetStatus(desired_number_scheduled=100)
    strategy, desired = body.spec.update_strategy, status.desired_number_scheduled
    may_lose = common.scaled(strategy.rolling_update.max_unavailable, 1, desired, math.ceil)
    if not may_lose and not common.scaled(strategy.rolling_update.max_surge, 0, desired, math.ceil):
        may_lose = 1
    rolling = status.updated_number_scheduled < desired
    pods = common.shared_pods(
        replicas=desired,
        available=status.number_available,
        may_lose=may_lose,
        at_once=common.at_once(strategy, may_lose, desired),
        updated=status.updated_number_scheduled,
        renewed=max(0, status.number_available - (desired - status.updated_number_scheduled)),
        old=desired - status.updated_number_scheduled,
        strays=status.number_misscheduled,
        tolerated=max(0, may_lose - 1),  # A pod that is down uses up one of the rollout's own allowance.
        exclusive=not may_lose
        and (common.wants_its_node(body.spec.template.spec) or common.has_claims(body.spec.template.spec)),
        selector=common.selected(body.spec.selector, body.spec.template),
        goes_down=may_lose >= desired,
        observed=status.observed_generation >= body.metadata.generation,
        rolling=rolling,
        complete=not rolling and status.number_available >= desired,
        unsupported=common.ON_DELETE if strategy.type == "OnDelete" else "",
    )
    return common.template_of(body.spec.template, pods, body.metadata.annotations.get(_TEMPLATE_GENERATION, ""))


DAEMON_SET = common.restartable(
    Resource("apps/v1", "daemonsets", "DaemonSet"),
    "ds",
    (api_types.DaemonSet, reference_types.DaemonSet),
    _read,
    owns_replica_sets=False,
    surges=False,
    rewinds=False,
    numbered=True,
    identity=Identity.NODE,
)
