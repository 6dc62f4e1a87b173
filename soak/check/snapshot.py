"""What one stored version of a workload says about itself, by Kubernetes' rules."""

import json
import math
from dataclasses import dataclass
from functools import cached_property

from soak.check.log import Json, instant

WORKLOADS = ("deployments", "statefulsets", "daemonsets")
STAMP = "kubectl.kubernetes.io/restartedAt"
STATE = "ticker.io/state"
REQUEST = "ticker.io/restart-requested-at"
RESYNCED = "ticker.io/resynced-at"
INJECTED = "injected"
"""The label that the soak's webhook gives a pod template, with a new value at each of ticker's updates."""

_SOURCES = {"configMapKeyRef": "configmaps", "secretKeyRef": "secrets"}


def stamp_of(template: Json) -> str:
    return template["metadata"].get("annotations", {}).get(STAMP, "")


def release_of(template: Json) -> str:
    """A pod template without the stamp, and without what a revision adds to it."""
    labels, annotations = (template["metadata"].get(section, {}) for section in ("labels", "annotations"))
    labels = {key: value for key, value in labels.items() if key != "pod-template-hash"}
    annotations = {key: value for key, value in annotations.items() if key != STAMP}
    return json.dumps([template["spec"], labels, annotations], sort_keys=True)


@dataclass(frozen=True)
class Snapshot:
    resource: str
    body: Json

    @property
    def metadata(self) -> Json:
        return self.body["metadata"]

    @property
    def spec(self) -> Json:
        return self.body["spec"]

    @property
    def status(self) -> Json:
        return self.body.get("status", {})

    @property
    def without_status(self) -> list[Json | None]:
        return [self.metadata.get("labels"), self.metadata.get("annotations"), self.spec]

    @property
    def stamp(self) -> str:
        return stamp_of(self.spec["template"])

    @property
    def release(self) -> str:
        return release_of(self.spec["template"])

    @property
    def pod(self) -> Json:
        return self.spec["template"]["spec"]

    @property
    def references(self) -> dict[tuple[str, str], str]:
        """By resource and name: the key that the pod uses. The soak's pods use them in `env` alone."""
        sources = [each["valueFrom"] for container in self.pod["containers"] for each in container.get("env", [])]
        return {(_SOURCES[kind], used["name"]): used["key"] for source in sources for kind, used in source.items()}

    @cached_property
    def record(self) -> Json:
        return json.loads(self.annotation(STATE) or "{}")

    @property
    def observed(self) -> int:
        """The generation that the status is about."""
        return int(self.status.get("observedGeneration", 0))

    @property
    def wanted(self) -> int:
        return int(self.spec.get("replicas") or self.status.get("desiredNumberScheduled") or 0)

    @property
    def available(self) -> int:
        return self._count("availableReplicas", "numberAvailable")

    @property
    def down(self) -> int:
        return max(0, self.wanted - self.available)

    @property
    def updated(self) -> int:
        return self._count("updatedReplicas", "updatedNumberScheduled")

    @property
    def rolled_out(self) -> bool:
        """Every replica is updated and available, and no old one remains. True only of an observed generation."""
        total = self._count("replicas", "currentNumberScheduled")
        return self.updated == total == self.available and total >= self.wanted

    def rolled_out_but_for(self, down: int) -> bool:
        """A restart is complete without the pods that were down before it began."""
        return self.rolled_out or (down > 0 and min(self.updated, self.available) >= max(1, self.wanted - down))

    @property
    def past_deadline(self) -> bool:
        return any(each.get("reason") == "ProgressDeadlineExceeded" for each in self.status.get("conditions", []))

    @property
    def most_unavailable(self) -> int:
        """How many replicas a rollout may take down at once."""
        strategy = self.spec.get("strategy") or self.spec["updateStrategy"]
        if strategy["type"] == "Recreate":
            return self.wanted
        rolling = strategy.get("rollingUpdate", {})
        share = self._resolve(rolling.get("maxUnavailable", 1))
        most = math.floor(share) if self.resource == "deployments" else math.ceil(share)
        return most if most or self._resolve(rolling.get("maxSurge", 0)) else 1

    @property
    def evicted_at_once(self) -> int:
        """The most that may go together where no budget covers them."""
        rolling = (self.spec.get("strategy") or self.spec["updateStrategy"])["type"] == "RollingUpdate"
        return max(1, min(self.most_unavailable, self.wanted - 1)) if rolling else 1

    def annotation(self, key: str) -> str:
        return self.metadata.get("annotations", {}).get(key, "")

    def suspended(self, time: float) -> bool:
        label = self.metadata.get("labels", {}).get("ticker.io/suspend")
        return label is not None and (label == "true" or time < instant(label))

    def _count(self, key: str, daemon_set_key: str) -> int:
        return int(self.status.get(key) or self.status.get(daemon_set_key) or 0)

    def _resolve(self, amount: int | str) -> float:
        return int(amount[:-1]) * self.wanted / 100 if isinstance(amount, str) else amount
