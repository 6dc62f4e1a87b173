"""DaemonSets. The server counts their rollouts in an annotation."""

import math

from ticker.core.objects import api_types, reference_types
from ticker.core.objects.kinds.common import (
    CONTROLLER_REVISIONS,
    ON_DELETE,
    apps_kind,
    at_once,
    has_claims,
    scaled,
    selected,
    shared_pods,
    template_of,
    wants_its_node,
)
from ticker.core.objects.workload import Template

_TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"


def _read(body: api_types.DaemonSet) -> Template:
    # A manifest has no status and so no count of nodes. Take it to run on many.
    status = body.status or api_types.DaemonSetStatus(desired_number_scheduled=100)
    strategy, desired = body.spec.update_strategy, status.desired_number_scheduled
    may_lose = scaled(strategy.rolling_update.max_unavailable, 1, desired, math.ceil)
    may_lose = may_lose or int(not scaled(strategy.rolling_update.max_surge, 0, desired, math.ceil))
    rolling = status.updated_number_scheduled < desired
    pods = shared_pods(
        replicas=desired,
        available=status.number_available,
        may_lose=may_lose,
        at_once=at_once(strategy, may_lose, desired),
        updated=status.updated_number_scheduled,
        renewed=max(0, status.number_available - (desired - status.updated_number_scheduled)),
        old=desired - status.updated_number_scheduled,
        strays=status.number_misscheduled,
        tolerated=max(0, may_lose - 1),  # A pod that is down uses up one of the rollout's own allowance.
        exclusive=not may_lose and (wants_its_node(body.spec.template.spec) or has_claims(body.spec.template.spec)),
        selector=selected(body.spec.selector, body.spec.template),
        goes_down=may_lose >= desired,
        observed=status.observed_generation >= body.metadata.generation,
        rolling=rolling,
        complete=not rolling and status.number_available >= desired,
        unsupported=ON_DELETE if strategy.type == "OnDelete" else "",
    )
    return template_of(body.spec.template, pods, body.metadata.annotations.get(_TEMPLATE_GENERATION, ""))


DAEMON_SET = apps_kind(
    "DaemonSet", "ds", (api_types.DaemonSet, reference_types.DaemonSet), _read, CONTROLLER_REVISIONS, numbered=True
)
