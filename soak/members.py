"""One workload of the fleet: its role, its place, and its manifests."""

import itertools
from dataclasses import dataclass
from random import Random

from soak.roles import FOLLOWING, FRAIL, NAMESPACES, ROLES, Role
from ticker.sandbox import samples
from ticker.sandbox.client import Json

USED_KEY = "used"

_SOURCES = {"ConfigMap": "configMapKeyRef", "Secret": "secretKeyRef"}


@dataclass(frozen=True, eq=False)
class Member:
    role: Role
    namespace: str
    name: str
    group: str
    """The name of its budget, its claim and the object that it uses."""
    ready: float
    """How long its pods take to start."""

    @property
    def path(self) -> str:
        return samples.path(self.role.kind, self.namespace, self.name)

    @property
    def budget_path(self) -> str:
        return samples.path("PodDisruptionBudget", self.namespace, self.group)

    @property
    def follows(self) -> bool:
        return "restart-on" in self.role.settings

    def budget(self) -> Json:
        spec = {"minAvailable": self.role.min_available, "selector": {"matchLabels": {"group": self.group}}}
        return {"metadata": {"name": self.group}, "spec": spec}

    def manifest(self, interval: int) -> Json:
        role = self.role
        deadline: Json = {"progressDeadlineSeconds": 8} if role.kind == "Deployment" else {}
        body = samples.workload(
            self.name,
            self.namespace,
            kind=role.kind,
            replicas=role.replicas,
            labels=role.labels,
            annotations={
                f"ticker.io/{key}": text.format(interval=f"{interval}s") for key, text in role.settings.items()
            },
            opted_in=role.opted_in,
            ready=self.ready,
            stop=role.stop or self.ready / 2,
            loads=self.namespace == FOLLOWING,
            pool=FRAIL if role.frail else None,
            pod=self._pod(),
            **deadline,
            **role.spec,
        )
        body["spec"]["template"]["metadata"]["labels"]["group"] = self.group
        return body

    def containers(self, image: str) -> list[Json]:
        container: Json = {"name": "app", "image": image}
        if self.role.uses:
            source = {_SOURCES[self.role.uses]: {"name": self.group, "key": USED_KEY}}
            container["env"] = [{"name": "VALUE", "valueFrom": source}]
        return [container]

    def _pod(self) -> Json:
        pod: Json = {"containers": self.containers("app:1")}
        if self.role.claims:
            pod["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": self.group}}]
        if self.role.apart:
            term = {"labelSelector": {"matchLabels": {"app": self.name}}, "topologyKey": "kubernetes.io/hostname"}
            pod["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        return pod


def cast(size: int, random: Random) -> list[Member]:
    members, homes = [], dict[str, str]()
    for number, role in zip(range(size), itertools.cycle(ROLES)):
        name = f"{role.name}-{number}"
        group = f"{role.group}-{number // len(ROLES)}" if role.group else name
        namespace = homes.setdefault(group, role.namespace or random.choice(NAMESPACES))
        members.append(Member(role, namespace, name, group, role.ready or random.choice([0.3, 0.6, 1, 2])))
    return members


def groups(members: list[Member]) -> list[list[Member]]:
    found: dict[str, list[Member]] = {}
    for member in members:
        found.setdefault(member.group, []).append(member)
    return list(found.values())
