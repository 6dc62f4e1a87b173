"""The objects other than workloads that bear on a restart, and how far behind them ticker may be."""

import math
from collections import defaultdict
from dataclasses import dataclass

from soak.check.log import HOME, Json, Write, instant, version
from soak.check.settings import read_config
from soak.check.timeline import Timeline


@dataclass(frozen=True)
class Budget:
    selector: dict[str, str]
    exhausted: bool


class Surroundings:
    def __init__(self, grace: float) -> None:
        self.grace = grace
        self.broken_since: float | None = None
        self.awaiting_census = False
        """From a kill of the API server to the census after it, the log may lack a write of the control plane's."""
        self._configs: Timeline[Json] = Timeline({})
        self._stopped_until = Timeline(-math.inf)
        self._budgets: dict[str, dict[str, Timeline[Budget | None]]] = defaultdict(dict)
        self._budget_versions: dict[tuple[str, str], int] = {}
        self._silences: list[Json] = []

    @property
    def config(self) -> Json:
        """The last good one."""
        return self._configs.now

    def see(self, write: Write) -> None:
        data = (write.stored or {}).get("data", {})
        if write.key == ("configmaps", HOME, "ticker"):
            if config := read_config(data.get("config.yaml", "")):
                self._configs.set(write.answered, config)
                self.broken_since = None
            else:
                self.broken_since = self.broken_since or write.answered
        elif write.key == ("configmaps", HOME, "ticker-freeze"):
            until = instant(data["until"]) if "until" in data else math.inf
            self._stopped_until.set(write.answered, until if write.stored else -math.inf)
        elif write.resource == "poddisruptionbudgets":
            self._see_budget(write)

    def see_note(self, note: Json) -> None:
        if note.get("kind") == "silence_watches":
            self._silences.append(note)
        elif note.get("kind") == "restart_apiserver":
            self.awaiting_census = True
        elif note["what"] == "census":
            self.awaiting_census = False

    def horizon(self, resource: str, time: float) -> float:
        """At `time` ticker must know of every change to `resource` from before this."""
        horizon = time - self.grace
        for silence in reversed(self._silences):
            if silence["resource"] == resource and silence["since"] <= time and horizon <= silence["until"]:
                horizon = min(horizon, silence["since"] - self.grace)
        return horizon

    def configs(self, time: float) -> list[Json]:
        """The configs that ticker may have in force. A good one that was broken before ticker saw it stays unseen."""
        return self._configs.since(self.horizon("configmaps", min(time, self.broken_since or time)))

    def emergency_stop(self, time: float) -> bool:
        return all(time < until for until in self._stopped_until.since(self.horizon("configmaps", time)))

    def budget_exhausted(self, namespace: str, pod_labels: Json, since: float) -> list[bool]:
        """For each state, from `since` on, of the budget that covers these pods: whether it allowed no disruption."""
        for timeline in self._budgets[namespace].values():
            if timeline.now and timeline.now.selector.items() <= pod_labels.items():
                return [bool(budget and budget.exhausted) for budget in timeline.since(since)]
        return [False]

    def _see_budget(self, write: Write) -> None:
        budget = None
        if body := write.stored:
            key, seen = (write.namespace, write.name), version(body)
            if seen <= self._budget_versions.get(key, 0):
                return
            self._budget_versions[key] = seen
            budget = Budget(body["spec"]["selector"]["matchLabels"], body["status"]["disruptionsAllowed"] == 0)
        self._budgets[write.namespace].setdefault(write.name, Timeline(None)).set(write.answered, budget)
