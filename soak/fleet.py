"""The workloads: how each is meant to be, and how to put it back that way."""

import itertools
import time
from dataclasses import dataclass
from functools import partial
from random import Random

from harness.waiting import wait_for
from soak.check.snapshot import REQUEST, Snapshot
from soak.roles import ROLES, Role
from soak.stage import Stage
from ticker.sandbox import samples
from ticker.sandbox.client import ApiError, Json
from ticker.sandbox.pod_settings import READY_ANNOTATION

NAMESPACES = [f"team-{letter}" for letter in "abcde"]

_SECONDS_PER_WORKLOAD = 0.4  # Intervals grow with the fleet, so that the rate of rollouts and the CPU need do not.


def rfc3339(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


@dataclass(frozen=True, eq=False)
class Member:
    role: Role
    namespace: str
    name: str
    ready: float
    """How long its pods take to start."""

    @property
    def stop(self) -> float:
        """How long its pods take to stop."""
        return self.ready / 2

    @property
    def path(self) -> str:
        return samples.path(self.role.kind, self.namespace, self.name)

    @property
    def budget_path(self) -> str:
        return samples.path("PodDisruptionBudget", self.namespace, self.name)


class Fleet:
    def __init__(self, stage: Stage, size: int, random: Random) -> None:
        self._cluster, self._api = stage.cluster, stage.cluster.api
        self._releases = itertools.count(2)
        self.interval = round(size * _SECONDS_PER_WORKLOAD)
        self.members = [
            Member(role, random.choice(NAMESPACES), f"{role.name}-{number}", random.choice([0.3, 0.6, 1, 2]))
            for number, role in zip(range(size), itertools.cycle(ROLES))
        ]
        self.with_history = [member for member in self.members if member.role.awaited][::2]

    def create(self) -> None:
        for namespace in NAMESPACES:
            self._api.post("/api/v1/namespaces", {"metadata": {"name": namespace}})
        for member in self.members:
            self.post(member)
            if member.role.min_available:
                spec = {"minAvailable": member.role.min_available, "selector": {"matchLabels": {"app": member.name}}}
                budget = {"metadata": {"name": member.name}, "spec": spec}
                self._api.post(samples.path("PodDisruptionBudget", member.namespace), budget)
        wait_for(lambda: all("observedGeneration" in body["status"] for _, body in self._listed()), 180, "first pods")
        for member in self.with_history:
            self.deploy(member)
        self.restore_all()

    def post(self, member: Member, annotations: Json | None = None) -> None:
        body = self._manifest(member)
        body["metadata"]["annotations"] |= annotations or {}
        self._api.post(samples.path(member.role.kind, member.namespace), body)

    def deploy(self, member: Member, *, works: bool = True) -> None:
        template = {
            "metadata": {"annotations": {READY_ANNOTATION: str(member.ready) if works else "never"}},
            "spec": {"containers": [{"name": "app", "image": f"app:{next(self._releases)}"}]},
        }
        self._api.patch(member.path, {"spec": {"template": template}})

    def request(self, member: Member, delay: float = 0) -> None:
        self._api.patch(member.path, {"metadata": {"annotations": {REQUEST: rfc3339(time.time() + delay)}}})

    def request_the_unscheduled(self) -> None:
        """Not before each is at rest and has a record: ticker rightly ignores a request that precedes either."""

        def at_rest(member: Member) -> bool:
            now = _snapshot(member, self._api.get(member.path))
            return now.rolled_out and now.record.get("uid") == now.metadata["uid"]

        for member in self.members:
            if member.role.settings.get("interval") == "never":
                wait_for(partial(at_rest, member), what=f"{member.name} to be at rest")
                self.request(member, delay=5)

    def find(self, member: Member) -> Json | None:
        try:
            return self._api.get(member.path)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def restore_all(self) -> None:
        for member in self.members:
            self.restore(member)

    def restore(self, member: Member) -> None:
        """Where nothing differs, the server stores nothing."""
        if not (body := self.find(member)):
            self.post(member)
            return
        wanted = self._manifest(member)
        labels = dict.fromkeys(["ticker.io/enabled", "ticker.io/suspend"]) | wanted["metadata"]["labels"]
        annotations = dict.fromkeys(["ticker.io/interval", "ticker.io/cron"]) | wanted["metadata"]["annotations"]
        spec: Json = {"paused": member.role.paused} if member.role.kind == "Deployment" else {}
        if "replicas" in wanted["spec"]:
            spec["replicas"] = member.role.replicas
        self._api.patch(member.path, {"metadata": {"labels": labels, "annotations": annotations}, "spec": spec})
        if body["spec"]["template"]["metadata"]["annotations"][READY_ANNOTATION] == "never":
            self.deploy(member)
        if member.role.min_available:
            self._api.patch(member.budget_path, {"spec": {"minAvailable": member.role.min_available}})

    def anyone_waiting(self, since: float) -> bool:
        """Not one in mid-rollout, which is not waiting for ticker."""
        awaited = (_snapshot(member, body) for member, body in self._listed() if member.role.awaited)
        return any(each.rolled_out and each.stamp <= rfc3339(since) for each in awaited)

    def _listed(self) -> list[tuple[Member, Json]]:
        by_name = {member.name: member for member in self.members}
        return [
            (by_name[body["metadata"]["name"]], body)
            for kind in {role.kind for role in ROLES}
            for body in self._cluster.quiet_api.get(samples.path(kind, None))["items"]
        ]

    def _manifest(self, member: Member) -> Json:
        role = member.role
        settings = {
            f"ticker.io/{key}": text.format(interval=f"{self.interval}s") for key, text in role.settings.items()
        }
        deadline: Json = {"progressDeadlineSeconds": 8} if role.kind == "Deployment" else {}
        return samples.workload(
            member.name,
            member.namespace,
            kind=role.kind,
            replicas=role.replicas,
            labels=role.labels,
            annotations=settings,
            opted_in=role.opted_in,
            ready=member.ready,
            stop=member.stop,
            **deadline,
            **role.spec,
        )


def _snapshot(member: Member, body: Json) -> Snapshot:
    return Snapshot(f"{member.role.kind.lower()}s", body)
