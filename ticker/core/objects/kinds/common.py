"""What the readers of all kinds share."""

import functools
from collections.abc import Callable

from ticker.core.objects import api_types
from ticker.core.objects.references import references_of
from ticker.core.objects.workload import Identity, Kind, Pods, Resource, Template
from ticker.core.values import names
from ticker.core.values.text import Invalid, quote

ON_DELETE = "its update strategy is OnDelete, under which a rollout replaces no pod; switch it to RollingUpdate"

shared_pods = functools.lru_cache(maxsize=1024)(Pods)


def scaled(amount: int | str | None, default: int | str, total: int, rounding: Callable[[float], int]) -> int:
    amount = default if amount is None else amount
    if isinstance(amount, int):
        return amount
    if not amount.removesuffix("%").isdecimal():
        raise Invalid(f"{quote(amount)} is neither a number nor a percentage such as 25%")
    number = int(min(float(amount.removesuffix("%")), 2**31))
    return rounding(number * total / 100) if amount.endswith("%") else number


def at_once(strategy: api_types.Strategy, may_lose: int, replicas: int) -> int:
    return max(1, min(may_lose, replicas - 1)) if strategy.type == "RollingUpdate" else 1


def selected(selector: api_types.Selector, template: api_types.Template) -> int:
    return sum(1 << bit for bit, key in enumerate(template.metadata.labels) if key in selector.match_labels)


def wants_its_node(spec: api_types.Placement) -> bool:
    apart = spec.affinity and spec.affinity.pod_anti_affinity and spec.affinity.pod_anti_affinity.required
    ports = (port for container in spec.containers + spec.init_containers for port in container.ports)
    return bool(apart) or any(port.host_port or spec.host_network for port in ports)


def has_claims(spec: api_types.Placement) -> bool:
    return any(volume.persistent_volume_claim for volume in spec.volumes)


def template_of(template: api_types.Template, pods: Pods, revision: str, progressed: float = 0.0) -> Template:
    meta = template.metadata
    return Template(
        pods, revision, progressed, meta.labels, meta.annotations.get(names.STAMP, ""), references_of(template)
    )


def aliases_of(resource: Resource, *short: str) -> tuple[str, ...]:
    singular = resource.kind.lower()
    return (*short, singular, resource.plural, resource.full_name, f"{singular}.{resource.group}".rstrip("."))


def restartable(
    resource: Resource,
    short: str,
    shapes: tuple[type, type],
    inspect: Callable[..., Template],
    *,
    owns_replica_sets: bool,
    surges: bool,
    rewinds: bool,
    numbered: bool,
    identity: Identity,
) -> Kind:
    """The `shapes` are without and with the pod's references. No trait has a default, so that none is overlooked."""
    traits = owns_replica_sets, surges, rewinds, numbered, identity
    return Kind(resource, aliases_of(resource, short), shapes[0], inspect, shapes[1], *traits)
