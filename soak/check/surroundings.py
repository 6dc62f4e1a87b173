"""The objects other than workloads that bear on a restart, and how far behind them ticker may be."""

import math
from collections import deque
from dataclasses import dataclass
from itertools import product
from typing import Any

from soak.check.log import HOME, Json, Key, Write, instant, version
from soak.check.settings import ENABLED, Policy, Settings, policy_of, read_config
from soak.check.snapshot import Snapshot
from soak.check.timeline import Timeline
from soak.check.tolerances import LATELY

_UPSETS = ("kill_leader", "terminate_leader", "stop_leader", "restart_apiserver", "outage")


@dataclass(frozen=True)
class Budget:
    selector: dict[str, str]
    allowed: int

    def covers(self, workload: Snapshot) -> bool:
        return self.selector.items() <= workload.spec["template"]["metadata"]["labels"].items()


class Surroundings:
    def __init__(self, grace: float) -> None:
        self.broken_since: float | None = None
        self.stops = 0
        """How many emergency stops there have been."""
        self.nodes: dict[str, Json] = {}
        """The labels of each."""
        self.upsets: list[tuple[float, float]] = []
        """From when to when nobody may have led. What a leader had not written down by then may have ended with it."""
        self._renewed: tuple[float, str] | None = None
        self._grace = grace
        self._delays: deque[tuple[float, float]] = deque()
        self._blind: list[list[float]] = []
        self._configs: Timeline[Json] = Timeline({})
        self._stopped_until = Timeline(-math.inf)
        self._kept: dict[tuple[str, str], dict[str, Timeline[Any]]] = {}
        self._versions: dict[Key, int] = {}
        self._silences: list[Json] = []

    @property
    def grace(self) -> float:
        return self._grace + max((delay for _, delay in self._delays), default=0)

    @property
    def config(self) -> Json:
        """The last good one."""
        return self._configs.now

    @property
    def awaiting_census(self) -> bool:
        return bool(self._blind) and self._blind[-1][1] == math.inf

    def blind(self, since: float, until: float) -> bool:
        """From a kill of the API server to the census after it, the log may lack a write that was stored."""
        return any(start <= until and since <= end for start, end in self._blind)

    def upset(self, since: float, until: float) -> bool:
        return any(start <= until and since <= end for start, end in self.upsets)

    def see(self, write: Write) -> bool:
        """Returns whether it changes the settings of one namespace: that of a Flipper, or a Namespace itself."""
        body, data = write.stored, (write.stored or {}).get("data", {})
        if write.key == ("configmaps", HOME, "ticker"):
            if config := read_config(data.get("config.yaml", "")):
                self._configs.set(write.answered, config)
                self.broken_since = None
            else:
                self.broken_since = self.broken_since or write.answered
        elif write.key == ("configmaps", HOME, "ticker-freeze"):
            until = instant(data["until"]) if "until" in data else math.inf
            self._stopped_until.set(write.answered, until if body else -math.inf)
            self.stops += bool(body)
        elif write.resource == "nodes" and body:
            self.nodes[write.name] = body["metadata"]["labels"]
        elif write.resource == "poddisruptionbudgets":
            allowed = body and body["status"]["disruptionsAllowed"]
            self._keep(write, write.namespace, body and Budget(body["spec"]["selector"]["matchLabels"], allowed))
        elif write.resource == "resourcequotas":
            self._keep(write, write.namespace, body and _room(body))
        elif write.resource == "flippers":
            return self._keep(write, write.namespace, body and body["spec"])
        elif write.resource == "namespaces":
            return self._keep(write, write.name, body and body["metadata"].get("labels", {}).get(ENABLED))
        return False

    def see_renewal(self, write: Write, spec: Json) -> None:
        """It takes the way that a watch's news takes, in the other direction, and says when it set out."""
        if holder := spec.get("holderIdentity"):
            last, before = self._renewed or (write.answered, holder)
            if holder != before or write.answered - last > spec["leaseDurationSeconds"] / 2:
                self.upsets.append((last, write.answered))
            self._renewed = write.answered, holder
            delay = min(write.answered - instant(spec["renewTime"]), spec["leaseDurationSeconds"])
            self._delays.append((write.answered, max(delay, 0)))
        while self._delays and self._delays[0][0] < write.answered - LATELY:
            self._delays.popleft()

    def see_note(self, note: Json) -> None:
        if note.get("kind") in _UPSETS:
            self.upsets.append((note["at"], note["at"]))
        if note.get("kind") == "silence_watches":
            self._silences.append(note)
        elif note.get("kind") == "restart_apiserver":
            self._blind.append([note["at"], math.inf])
        elif note["what"] == "census" and self._blind:
            self._blind[-1][1] = note["at"]

    def horizon(self, resource: str, time: float) -> float:
        """At `time` ticker must know of every change to `resource` from before this."""
        grace = self.grace
        horizon = time - grace
        for silence in reversed(self._silences):
            if silence["resource"] == resource and silence["since"] <= time and horizon <= silence["until"]:
                horizon = min(horizon, silence["since"] - grace)
        return horizon

    def horizon_of(self, workload: Snapshot, time: float) -> float:
        """The same for a workload, together with what opts it in."""
        return min(self.horizon(resource, time) for resource in (workload.resource, "namespaces", "flippers"))

    def configs(self, time: float) -> list[Json]:
        """The configs that ticker may have in force. A good one that was broken before ticker saw it stays unseen."""
        return self._configs.since(self.horizon("configmaps", min(time, self.broken_since or time)))

    def policies(self, workload: Snapshot, time: float) -> list[Policy]:
        """Those that ticker may be applying, the newest first."""
        namespace = workload.metadata["namespace"]
        flippers, labels = (self._states(resource, namespace, time) for resource in ("flippers", "namespaces"))
        return [
            policy_of(Settings(config, flipper or {}, label), workload.metadata)
            for config, flipper, label in product(self.configs(time), flippers, labels)
        ]

    def policy(self, workload: Snapshot) -> Policy:
        """Under the newest settings."""
        namespace = workload.metadata["namespace"]
        label = self._states("namespaces", namespace, math.inf)[0]
        return policy_of(Settings(self.config, self.flipper(namespace), label), workload.metadata)

    def flipper(self, namespace: str) -> Json:
        return self._states("flippers", namespace, math.inf)[0] or {}

    def emergency_stop(self, time: float) -> bool:
        return all(time < until for until in self._stopped_until.since(self.horizon("configmaps", time)))

    def budgets(self, workload: Snapshot, time: float) -> list[Budget]:
        """Each state that ticker may believe of the budget that covers it. None, if it may not know of one."""
        for timeline in self._kept.get(("poddisruptionbudgets", workload.metadata["namespace"]), {}).values():
            if timeline.now and timeline.now.covers(workload):
                states = timeline.since(self.horizon("poddisruptionbudgets", time))
                return states if all(states) else []
        return []

    def room(self, namespace: str, time: float) -> float:
        """The most pods that ticker may believe to fit the namespace's quota. It is below zero if that is overdrawn."""
        return max(math.inf if room is None else room for room in self._states("resourcequotas", namespace, time))

    def _states(self, resource: str, namespace: str, time: float) -> list[Any]:
        """Of the namespace's one object of that resource."""
        timeline = next(iter(self._kept.get((resource, namespace), {}).values()), None)
        return timeline.since(self.horizon(resource, time)) if timeline else [None]

    def _keep(self, write: Write, namespace: str, value: object) -> bool:
        if write.stored:
            if version(write.stored) <= self._versions.get(write.key, 0):
                return False
            self._versions[write.key] = version(write.stored)
        timelines = self._kept.setdefault((write.resource, namespace), {})
        return timelines.setdefault(write.name, Timeline(None)).set(write.answered, value)


def _room(quota: Json) -> int | None:
    if "pods" not in (status := quota.get("status", {})).get("used", {}):
        return None
    return max(int(quota["spec"]["hard"]["pods"]), int(status["hard"]["pods"])) - int(status["used"]["pods"])
