"""The workloads: how each is meant to be, and how to put it back that way."""

import itertools
import time
from functools import partial
from random import Random

from harness.waiting import wait_for
from soak.check.restart import restarted_at
from soak.check.snapshot import REQUEST, Snapshot
from soak.members import Member, cast, groups
from soak.roles import ROLES
from soak.stage import PATIENCE, Stage
from ticker.sandbox import samples
from ticker.sandbox.client import ApiError, Json
from ticker.sandbox.pod_settings import READY_ANNOTATION

_SECONDS_PER_WORKLOAD = 0.5  # Intervals grow with the fleet, so that the rate of rollouts and the CPU need do not.


def rfc3339(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


class Fleet:
    def __init__(self, stage: Stage, size: int, random: Random) -> None:
        self._cluster, self._api = stage.cluster, stage.cluster.api
        self._releases = itertools.count(2)
        self.interval = round(size * _SECONDS_PER_WORKLOAD)
        self.members = cast(size, random)
        self.with_history = [member for member in self.members if member.role.awaited or member.follows][::2]

    def create(self) -> None:
        for first, *_ in groups(self.members):
            if first.role.min_available:
                self._api.post(samples.path("PodDisruptionBudget", first.namespace), first.budget())
            if first.role.claims:
                self._cluster.add_claim(first.namespace, first.group)
        for member in self.members:
            self.post(member)
        wait_for(lambda: all(now.observed for _, now in self._listed()), PATIENCE, "first pods")
        for member in self.with_history:
            self.deploy(member)
        self.restore_all()

    def post(self, member: Member, annotations: Json | None = None) -> None:
        body = member.manifest(self.interval)
        body["metadata"]["annotations"] |= annotations or {}
        self._api.post(samples.path(member.role.kind, member.namespace), body)

    def renew(self, member: Member) -> None:
        """A new object of the same name, with no past."""
        if self.find(member):
            self._api.delete(member.path)
        self.post(member)

    def deploy(self, member: Member, *, works: bool = True) -> None:
        template = {
            "metadata": {"annotations": {READY_ANNOTATION: str(member.ready) if works else "never"}},
            "spec": {"containers": member.containers(f"app:{next(self._releases)}")},
        }
        self._api.patch(member.path, {"spec": {"template": template}})

    def request(self, member: Member, delay: float = 0) -> None:
        self._api.patch(member.path, {"metadata": {"annotations": {REQUEST: rfc3339(time.time() + delay)}}})

    def request_the_unscheduled(self) -> None:
        """Not before each is at rest and has a record: ticker rightly ignores a request that precedes either."""
        for member in self.members:
            if member.role.settings.get("interval") == "never" and not member.follows:
                self.wait_at_rest(member, "uid")
                self.request(member, delay=5)

    def wait_at_rest(self, member: Member, field: str) -> None:
        """Until it has rolled out, and has a record of its own with that field."""
        wait_for(partial(self._is_at_rest, member, field), PATIENCE, f"{member.name} to be at rest")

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
        wanted = member.manifest(self.interval)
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

    def still_waiting(self, since: dict[Member, float]) -> dict[Member, float]:
        """Those of them that have yet to come through a restart from after their time."""
        waiting = {}
        for member, now in self._listed():
            if "taken" in now.record:
                self._release(member, now)
            started = member in since and restarted_at(now) > since[member]
            if member in since and not (started and now.record["outcome"] != "rolling"):
                waiting[member] = since[member]
        return waiting

    def _release(self, member: Member, now: Snapshot) -> None:
        """An undo that takes a setting away holds the workload until one is written, so this writes an idle one."""
        key = "ticker.io/changes-ignore-windows"
        spelt = "no" if now.annotation(key) == "false" else "false"
        self._api.patch(member.path, {"metadata": {"annotations": {key: spelt}}})

    def _is_at_rest(self, member: Member, field: str) -> bool:
        now = _snapshot(member, self._api.get(member.path))
        return now.rolled_out and now.record.get("uid") == now.metadata["uid"] and field in now.record

    def _listed(self) -> list[tuple[Member, Snapshot]]:
        by_name = {member.name: member for member in self.members}
        return [
            (member := by_name[body["metadata"]["name"]], _snapshot(member, body))
            for kind in {role.kind for role in ROLES}
            for body in self._cluster.quiet_api.get(samples.path(kind, None))["items"]
        ]


def _snapshot(member: Member, body: Json) -> Snapshot:
    return Snapshot(f"{member.role.kind.lower()}s", body)
