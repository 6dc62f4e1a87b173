"""What one stored version of a workload says about itself, by Kubernetes' rules."""

import json
import math
from dataclasses import dataclass

from soak.check.log import Json, instant

WORKLOADS = ("deployments", "statefulsets", "daemonsets")
STAMP = "kubectl.kubernetes.io/restartedAt"
STATE = "ticker.io/state"
REQUEST = "ticker.io/restart-requested-at"
RESYNCED = "ticker.io/resynced-at"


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
    def opted_in(self) -> bool:
        return self.metadata.get("labels", {}).get("ticker.io/enabled") == "true"

    @property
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
    def rolled_out(self) -> bool:
        """Every replica is updated and available, and no old one remains. True only of an observed generation."""
        updated = self._count("updatedReplicas", "updatedNumberScheduled")
        total = self._count("replicas", "currentNumberScheduled")
        return updated == total == self.available and total >= self.wanted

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

    def annotation(self, key: str) -> str:
        return self.metadata.get("annotations", {}).get(key, "")

    def suspended(self, time: float) -> bool:
        label = self.metadata.get("labels", {}).get("ticker.io/suspend")
        return label is not None and (label == "true" or time < instant(label))

    def _count(self, key: str, daemon_set_key: str) -> int:
        return int(self.status.get(key) or self.status.get(daemon_set_key) or 0)

    def _resolve(self, amount: int | str) -> float:
        return int(amount[:-1]) * self.wanted / 100 if isinstance(amount, str) else amount
