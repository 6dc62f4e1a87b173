"""Chaos for what lies around the workloads: the label of a Namespace, a Flipper, a quota, and nodes."""

from collections.abc import Callable
from contextlib import suppress
from random import Random

from soak.check.settings import ENABLED
from soak.fleet import Fleet
from soak.roles import FLIPPED, FRAIL, FRAIL_NODES, LABELLED, WITH_QUOTA
from soak.stage import Stage
from soak.storm import Deck
from ticker.sandbox import samples
from ticker.sandbox.client import ApiError, Json

_FLIPPERS = f"/apis/ticker.io/v1alpha1/namespaces/{FLIPPED}/flippers"
_QUOTA = samples.path("ResourceQuota", WITH_QUOTA, "pods")
_ROOMY = 999


class Tenancy:
    def __init__(self, stage: Stage, fleet: Fleet, random: Random) -> None:
        self._stage, self._cluster, self._api = stage, stage.cluster, stage.cluster.api
        self._fleet, self._random = fleet, random
        self._nodes: list[str] = []
        cards = [self.opt_namespace_out, self.retune_flipper, self.upset_flipper, self.fill_quota, self.kill_node]
        self.deck = Deck(cards, random, pause=9)

    def create(self) -> None:
        self._nodes = self._cluster.add_nodes(FRAIL_NODES, **samples.node_pool(FRAIL))
        quota = {"metadata": {"name": "pods"}, "spec": {"hard": {"pods": str(_ROOMY)}}}
        self._api.post(samples.path("ResourceQuota", WITH_QUOTA), quota)
        self.restore()

    def restore(self) -> None:
        self._label("true")
        self._flip({})

    def opt_namespace_out(self) -> None:
        label = self._random.choice([None, "false"])
        self._play("opt_namespace_out", lambda: self._label(label), lambda: self._label("true"))

    def retune_flipper(self) -> None:
        spec = {"interval": f"{round(self._fleet.interval * self._random.choice([0.3, 1.5]))}s"}
        self._play("retune_flipper", lambda: self._flip(spec), lambda: self._flip({}))

    def upset_flipper(self) -> None:
        spec = self._random.choice([{"suspend": True}, {"interval": "soon"}, {"optIn": False}, None])
        self._play("upset_flipper", lambda: self._flip(spec), lambda: self._flip({}))

    def fill_quota(self) -> None:
        """To the brim, or beyond it."""
        over = self._random.choice([0, 1, 3])
        self._play(
            "fill_quota",
            lambda: self._limit(max(0, int(self._api.get(_QUOTA)["status"]["used"]["pods"]) - over)),
            lambda: self._limit(_ROOMY),
        )

    def kill_node(self) -> None:
        node = self._random.choice(self._nodes)
        self._play("kill_node", lambda: self._cluster.kill_node(node), lambda: self._cluster.revive_node(node))

    def _play(self, kind: str, upset: Callable[[], None], mend: Callable[[], None]) -> None:
        def guarded() -> None:
            with self._stage.server_up:
                mend()

        with self._stage.server_up:
            self._stage.journal.chaos(kind)
            upset()
        self.deck.later(self._random.uniform(6, 22), guarded)

    def _label(self, value: str | None) -> None:
        self._api.patch(f"/api/v1/namespaces/{LABELLED}", {"metadata": {"labels": {ENABLED: value}}})

    def _limit(self, pods: int) -> None:
        self._api.patch(_QUOTA, {"spec": {"hard": {"pods": str(pods)}}})

    def _flip(self, changes: Json | None) -> None:
        """None deletes it."""
        if changes is None:
            with suppress(ApiError):
                self._api.delete(f"{_FLIPPERS}/flipped")
            return
        spec = flipper_spec(round(self._fleet.interval * 0.7)) | changes
        try:
            self._api.patch(f"{_FLIPPERS}/flipped", {"spec": spec})
        except ApiError:
            body = {"apiVersion": "ticker.io/v1alpha1", "kind": "Flipper", "metadata": {"name": "flipped"}}
            self._api.post(_FLIPPERS, {**body, "spec": spec})


def flipper_spec(interval: int) -> Json:
    return {"match": {"labels": {"pace": "flipped"}}, "optIn": True, "suspend": False, "interval": f"{interval}s"}
