"""Chaos for the workloads: what their owners do to them. Each edit is put right after a while."""

import json
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from random import Random

from soak.check.snapshot import REQUEST, STAMP, STATE
from soak.fleet import Fleet, rfc3339
from soak.members import Member
from soak.roles import NAMESPACES
from soak.stage import Stage
from soak.storm import Card, Deck
from ticker.sandbox import samples
from ticker.sandbox.client import ApiError, Json

_MOST_UNDOS = 2  # At three ticker may rightly back off from a fight, and then miss its turn in the calm stretch.


class Edits:
    def __init__(self, stage: Stage, fleet: Fleet, random: Random) -> None:
        self._stage, self._fleet, self._random = stage, fleet, random
        self._api, self._pods = stage.cluster.api, stage.cluster.pods
        self._undos: Counter[Member] = Counter()
        everyone = [member for member in fleet.members if not member.role.apart]
        deployments = [member for member in everyone if member.role.kind == "Deployment"]
        scalable = [member for member in everyone if member.role.kind != "DaemonSet"]
        cards = [
            *[self._card(edit, everyone) for edit in (self.deploy, self.request) * 2],
            *[self._card(edit, everyone) for edit in (self.suspend, self.opt_out, self.reschedule, self.fail_pods)],
            *[self._card(edit, everyone) for edit in (self.restart_by_hand, self.delete, self.recreate)],
            *[self._card(edit, deployments) for edit in (self.pause, self.deploy_broken)],
            *[self._card(self.undo, fleet.with_history)] * 2,
            self._card(self.scale, scalable),
            self._card(self.flip_budget, [member for member in everyone if member.role.min_available]),
            self.stall_namespace,
        ]
        self.deck = Deck(cards, random, pause=1.5)

    def undo_some(self) -> None:
        """After the calm, when many workloads have completed restarts on top of their last release."""
        for member in self._fleet.with_history[:8]:
            self._undo(member)

    def deploy(self, member: Member) -> None:
        self._fleet.deploy(member)

    def deploy_broken(self, member: Member) -> None:
        self._fleet.deploy(member, works=False)

    def undo(self, member: Member) -> None:
        if self._undos[member] < _MOST_UNDOS:
            self._undos[member] += 1
            self._undo(member)

    def restart_by_hand(self, member: Member) -> None:
        template = {"metadata": {"annotations": {STAMP: rfc3339(time.time())}}}
        self._api.patch(member.path, {"spec": {"template": template}})

    def request(self, member: Member) -> None:
        self._fleet.request(member, delay=self._random.choice([0, 0, 4]))

    def scale(self, member: Member) -> None:
        self._api.patch(member.path, {"spec": {"replicas": self._random.choice([0, 1, 3])}})

    def pause(self, member: Member) -> None:
        self._api.patch(member.path, {"spec": {"paused": True}})

    def suspend(self, member: Member) -> None:
        until = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(time.time() + 8))
        self._set(member, "labels", {"ticker.io/suspend": self._random.choice(["true", until])})

    def opt_out(self, member: Member) -> None:
        """Or, for one that had not opted in, opt in."""
        is_in = member.role.opted_in or member.role.awaited
        self._set(member, "labels", {"ticker.io/enabled": self._random.choice([None, "false"]) if is_in else "true"})

    def reschedule(self, member: Member) -> None:
        key, value = self._random.choice([("interval", "never"), ("interval", "6s"), ("cron", "* * * * *")])
        self._set(
            member, "annotations", {"ticker.io/interval": None, "ticker.io/cron": None, f"ticker.io/{key}": value}
        )

    def delete(self, member: Member) -> None:
        self._api.delete(member.path)

    def recreate(self, member: Member) -> None:
        """As a restore from a backup does: at once, and with the old object's record and request."""
        annotations = self._api.get(member.path)["metadata"].get("annotations", {})
        self._api.delete(member.path)
        self._fleet.post(member, {key: annotations[key] for key in (STATE, REQUEST) if key in annotations})

    def flip_budget(self, member: Member) -> None:
        least = max(1, (member.role.min_available or 0) + self._random.choice([-1, 1]))
        self._api.patch(member.budget_path, {"spec": {"minAvailable": least}})

    def fail_pods(self, member: Member) -> None:
        selection = {"labelSelector": f"app={member.name}", "fieldSelector": "status.phase=Running"}
        pods = self._api.get(samples.path("Pod", member.namespace), **selection)["items"]

        def each_pod(change: Callable[[str, str], None]) -> None:
            for pod in pods:
                with suppress(ApiError):  # A rollout has replaced it.
                    change(member.namespace, pod["metadata"]["name"])

        each_pod(self._pods.make_unready)
        self._later(lambda: each_pod(self._pods.make_ready))

    def stall_namespace(self) -> None:
        """No new pod starts there, so that ticker's own rollouts fail."""
        namespace = self._random.choice(NAMESPACES)
        self._stage.journal.chaos("stall_namespace", namespace=namespace)
        self._pods.set_readiness(namespace, "never")
        self.deck.later(self._random.uniform(10, 22), lambda: self._pods.set_readiness(namespace, None))

    def _card(self, edit: Callable[[Member], None], members: list[Member]) -> Card:
        @wraps(edit)
        def card() -> None:
            with self._stage.server_up:
                member = self._aim(members)
                if not self._fleet.find(member):
                    self._fleet.post(member)
                self._stage.journal.chaos(edit.__name__, workload=f"{member.namespace}/{member.name}")
                edit(member)
            self._later(lambda: self._fleet.restore(member))

        return card

    def _aim(self, members: list[Member]) -> Member:
        """Races are where the faults are, so prefer a workload that ticker is restarting just now."""
        few = self._random.choices(members, k=self._random.choice([1, 12]))
        return next(filter(self._is_restarting, few[1:]), few[0])

    def _is_restarting(self, member: Member) -> bool:
        annotations = (self._fleet.find(member) or {}).get("metadata", {}).get("annotations", {})
        return json.loads(annotations.get(STATE, "{}")).get("outcome") == "rolling"

    def _later(self, mend: Card) -> None:
        def guarded() -> None:
            with self._stage.server_up:
                mend()

        self.deck.later(self._random.uniform(2, 25), guarded)

    def _set(self, member: Member, section: str, values: Json) -> None:
        self._api.patch(member.path, {"metadata": {section: values}})

    def _undo(self, member: Member) -> None:
        """kubectl refuses one that is paused or has no history, which is no fault."""
        target = f"{member.role.kind.lower()}/{member.name}"
        self._stage.cluster.kubectl("-n", member.namespace, "rollout", "undo", target, check=False)
