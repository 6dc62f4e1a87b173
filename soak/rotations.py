"""Chaos for the ConfigMaps and Secrets that pods use."""

import json
import time
from collections import Counter
from contextlib import suppress
from random import Random

from soak.check.changes import IN_AN_HOUR
from soak.fleet import Fleet
from soak.members import USED_KEY, Member, groups
from soak.stage import Stage
from soak.storm import Deck
from ticker.sandbox import samples
from ticker.sandbox.client import ApiError, Json
from ticker.sandbox.pod_settings import CRASH, UNREADY, crash_after

_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_LONGEST_BREAK = 120


class Rotations:
    def __init__(self, stage: Stage, fleet: Fleet, random: Random) -> None:
        self._stage, self._api, self._fleet, self._random = stage, stage.cluster.api, fleet, random
        self._users = groups([member for member in fleet.members if member.role.uses])
        self._following = [group for group in self._users if group[0].follows]
        self._changes: Counter[str] = Counter()
        self._effects: dict[str, str] = {}
        """By group: what its value does to a pod, which is nothing for a good one."""
        self.secrets: list[str] = []
        """Every value that a Secret has had."""
        changes = [self.change, self.change_badly, self.change_to_crash_late, self.change_with_deploy]
        self.deck = Deck([*changes, self.touch_object, self.touch_object, self.delete_object], random, pause=7)

    def create(self) -> None:
        for first, *_ in self._users:
            self._post(first)

    def change(self) -> None:
        with self._stage.server_up:
            self._change(self._pick("change"))

    def change_badly(self) -> None:
        self._break(self._random.choice([UNREADY, UNREADY, CRASH]), "change_badly")

    def change_to_crash_late(self) -> None:
        """Pods turn ready, and crash well within the soak's `stableTime`."""
        self._break(crash_after(1), "change_to_crash_late")

    def change_with_deploy(self) -> None:
        """As a Helm upgrade does."""
        with self._stage.server_up:
            self._change(group := self._pick("change_with_deploy"))
            with suppress(ApiError):  # Its owner has deleted it for now.
                self._fleet.deploy(group[0])

    def touch_object(self) -> None:
        """Its metadata, or a key that no pod uses."""
        first = self._random.choice(self._following)[0]
        patch = self._random.choice([{"metadata": {"labels": {"at": str(time.time())}}}, self._data(first, "unused")])
        with self._stage.server_up:
            self._stage.journal.chaos("touch_object", name=first.group)
            self._api.patch(self._path(first), patch)

    def delete_object(self) -> None:
        first = self._random.choice([group for group in self._users if group not in self._following])[0]

        def put_back() -> None:
            with self._stage.server_up, suppress(ApiError):
                self._post(first)

        with self._stage.server_up, suppress(ApiError):
            self._stage.journal.chaos("delete_object", name=first.group)
            self._api.delete(self._path(first))
        self.deck.later(self._random.uniform(15, 40), put_back)

    def change_in_an_outage(self) -> list[Member]:
        """Returns those that must now restart. The other groups are left with whatever the storm still owes them."""
        chosen = self._following[:2]
        members = [member for group in chosen for member in group if member.follows]
        for member in members:
            self._fleet.renew(member)
        for member in members:
            self._fleet.wait_at_rest(member, "digests")
        self._stage.journal.chaos("outage")
        with self._stage.replicas.down():
            time.sleep(2)  # Pods and edits are dated in whole seconds, and these pods must be the older.
            for group in chosen:
                self._change(group)
        return members

    def _pick(self, kind: str) -> list[Member]:
        """A group that ticker rightly holds for changing too often starts afresh, once that hold has been met."""
        group = self._random.choice(self._following)
        self._stage.journal.chaos(kind, name=group[0].group)
        if self._changes[group[0].group] > IN_AN_HOUR:
            self._changes[group[0].group] = -1  # This change comes before any baseline.
            for member in group:
                self._fleet.renew(member)
        return group

    def _break(self, effect: str, kind: str) -> None:
        """The value is mended some time after a pod has loaded it: while the canary hangs, or once it has failed."""
        with self._stage.server_up:
            self._change(group := self._pick(kind), effect)
        name, delay = group[0].group, self._random.uniform(3, 20)

        def mend() -> None:
            with self._stage.server_up:
                if self._effects[name] == effect:
                    self._change(group)

        def look() -> None:
            if self._is_loaded(group[0], effect):
                self.deck.later(delay, mend)
            elif self._effects[name] == effect:
                self.deck.later(2, look)

        self.deck.later(2, look)
        self.deck.later(_LONGEST_BREAK, mend)  # Also when the storm ends.

    def _is_loaded(self, member: Member, effect: str) -> bool:
        with self._stage.server_up:
            pods = self._api.get(samples.path("Pod", member.namespace), labelSelector=f"group={member.group}")
        loaded = (self._stage.cluster.pods.loaded(pod) for pod in pods["items"])
        return any(value.endswith(effect) for values in loaded for value in values.values())

    def _change(self, group: list[Member], effect: str = "") -> None:
        self._changes[group[0].group] += 1
        self._effects[group[0].group] = effect
        self._api.patch(self._path(group[0]), self._data(group[0], USED_KEY, effect=effect))

    def _post(self, member: Member) -> None:
        """With the copy of its data that `kubectl apply` leaves in the metadata."""
        data = self._data(member, USED_KEY, "unused")
        metadata = {"name": member.group, "annotations": {_APPLIED: json.dumps(data)}}
        self._api.post(samples.path(str(member.role.uses), member.namespace), {"metadata": metadata, **data})

    def _data(self, member: Member, *keys: str, effect: str = "") -> Json:
        """`effect` is what the values make a pod do."""
        values = {key: f"{self._random.getrandbits(96):024x}{effect}" for key in keys}
        if member.role.uses != "Secret":
            return {"data": values}
        self.secrets += values.values()
        return {"stringData": values}

    def _path(self, member: Member) -> str:
        return samples.path(str(member.role.uses), member.namespace, member.group)
