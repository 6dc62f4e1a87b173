"""ResourceQuotas, and what one more pod would count against them."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from decimal import Decimal

from msgspec import Struct

from ticker.core.objects import pod_types
from ticker.core.objects.pod_types import Pod
from ticker.core.objects.workload import Resource
from ticker.core.values.labels import pack_labels
from ticker.core.values.match import Expression

QUOTAS = Resource("v1", "resourcequotas", "ResourceQuota")

_QUANTITY = re.compile(
    r"([+-]?(?:[0-9]{1,40}\.?[0-9]{0,40}|\.[0-9]{1,40})(?:[eE][+-]?[0-9]{1,2})?)(|[numkMGTPE]|[KMGTPE]i)"
)
_SCALES = {
    **{suffix: Decimal(1000) ** power for power, suffix in enumerate([*"num", "", *"kMGTPE"], -3)},
    **{f"{suffix}i": Decimal(1024) ** power for power, suffix in enumerate("KMGTPE", 1)},
}
_COUNTS = ("pods", "count/pods")
_BARE = ("cpu", "memory", "ephemeral-storage", "hugepages-")
"""A quota on one of these names is on the requests."""
REVISIONS = "count/replicasets.apps"


def quantity(text: str) -> Decimal:
    found = _QUANTITY.fullmatch(text)
    return Decimal(found[1]) * _SCALES[found[2]] if found else Decimal(0)


class Cost(Struct, frozen=True, gc=False):
    """What a pod counts against quotas."""

    amounts: dict[str, Decimal]
    scopes: dict[str, str] | None = None
    """The quota scopes that the pod is in, each with its value if it has one. None if the pod is not known."""


ANY_POD = Cost(dict.fromkeys(_COUNTS, Decimal(1)))


def cost_of(pod: Pod) -> Cost:
    spec, amounts = pod.spec, dict(ANY_POD.amounts)
    for side in ("requests", "limits"):
        running, peak = Counter[str](), Counter[str]()
        for container in spec.init_containers:
            own = _amounts(getattr(container.resources, side))
            peak |= running + own
            running += own if container.restart_policy == "Always" else Counter()  # A sidecar goes on running.
        for container in spec.containers:
            running += _amounts(getattr(container.resources, side))
        total = Counter({**(peak | running), **_amounts(getattr(spec.resources, side))}) + _amounts(spec.overhead)
        amounts |= {f"{side}.{name}": Decimal(amount) for name, amount in total.items()}
    # A workload's pods can have no deadline, so they are never Terminating.
    scopes = dict.fromkeys(
        ("NotTerminating", "BestEffort" if pod.status.qos_class == "BestEffort" else "NotBestEffort"), ""
    )
    return Cost(amounts, scopes | ({"PriorityClass": spec.priority_class_name} if spec.priority_class_name else {}))


def _amounts(quantities: Mapping[str, str]) -> Counter[str]:
    return Counter({name: quantity(text) for name, text in quantities.items()})


class Quota(Struct, frozen=True, gc=False):
    """The part of a ResourceQuota that bears on a rollout."""

    name: str
    scopes: tuple[Expression, ...]
    limits: tuple[tuple[str, str, str], ...]
    """Each resource, with how much is used and how much is allowed."""

    def counts_only(self) -> bool:
        """The quota can be checked without knowing the pod."""
        return not self.scopes and all(name in (*_COUNTS, REVISIONS) for name, _, _ in self.limits)

    def overdrawn(self) -> bool:
        return any(quantity(used) > quantity(hard) for _, used, hard in self.limits)

    def refusal(self, cost: Cost, extra: int, revisions: int) -> str:
        """Why the quota has no room for `extra` more pods and `revisions` more ReplicaSets. Empty if it has room."""
        if self.scopes and (
            cost.scopes is None or not all(each.holds(pack_labels(cost.scopes)) for each in self.scopes)
        ):
            return ""
        for name, used, hard in self.limits:
            per_pod = cost.amounts.get(f"requests.{name}" if name.startswith(_BARE) else name, 0)
            each, number = (revisions, 1) if name == REVISIONS else (per_pod, extra)
            if each and quantity(used) + each * number > quantity(hard):
                return f"the ResourceQuota {self.name} has no room for its {name} ({used} of {hard} used)"
        return ""


class Quotas:
    """The quotas of each namespace."""

    def __init__(self, by_namespace: Mapping[str, Mapping[str, Quota]] | None = None) -> None:
        self._by_namespace = dict(by_namespace or {})
        self._namespaces: dict[str, str] = {}

    def put(self, uid: str, body: pod_types.Quota | None) -> str:
        """Store a quota, or remove it if `body` is None. Returns its namespace."""
        namespace = self._namespaces.pop(uid, "") if body is None else body.metadata.namespace
        # A new mapping, since copies share the old one.
        quotas = {key: quota for key, quota in self._by_namespace.pop(namespace, {}).items() if key != uid}
        if body and (quota := _read(body)).limits:
            quotas[uid], self._namespaces[uid] = quota, namespace
        if quotas:
            self._by_namespace[namespace] = quotas
        return namespace

    def of(self, namespace: str) -> Collection[Quota]:
        return self._by_namespace[namespace].values() if namespace in self._by_namespace else ()

    def copy(self) -> "Quotas":
        return Quotas(self._by_namespace)


def _read(body: pod_types.Quota) -> Quota:
    scopes = [Expression(name, "Exists") for name in body.spec.scopes]
    scopes += [
        Expression(r.scope_name, r.operator, tuple(r.values)) for r in body.spec.scope_selector.match_expressions
    ]
    limits = tuple(
        (name, body.status.used.get(name, "0"), hard)
        for name, hard in body.status.hard.items()
        if name != "requests.storage"
        and (name in (*_COUNTS, REVISIONS) or name.startswith((*_BARE, "requests.", "limits.")))
    )
    return Quota(body.metadata.name, tuple(scopes), limits)
