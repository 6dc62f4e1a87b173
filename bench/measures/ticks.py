"""Ticks at known instants: each is due at the clock that was seeded, plus an interval chosen once ticker is ready."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bench import calls, figures, stand_in
from bench.population import Group
from bench.processes import launched, leading
from bench.run import Run
from bench.stage import LIFTED, UNPRUNED, Stage
from bench.waiting import sleep_until
from ticker.sandbox.client import Json

SPACING = 0.0613
"""Not a round number, which could fall in step with a timer of ticker's."""


@dataclass(frozen=True)
class Ticks:
    group: Group
    key: str
    interval: int

    @classmethod
    def soon(cls, group: Group, key: str) -> "Ticks":
        """The first is due in two or three seconds: time enough for the config to be in force."""
        return cls(group, key, math.ceil(time.time() + 2 - group.epoch))

    def rule(self) -> Json:
        return self.group.rule(**{self.key: f"{self.interval}s"})

    def due(self, index: int) -> float:
        return self.group.clock(index) + self.interval

    def late(self, stage: Stage, since: float = 0.0, until: float = math.inf) -> list[float]:
        """From each due instant in the span until the server received the patch that it took."""
        patches = calls.first_patches(stage, "ticker/")
        within = (index for index in range(self.group.count) if since <= self.due(index) <= until)
        return [patches[self.group.name(index)].received - self.due(index) for index in within]


def lateness(run: Run) -> Iterator[figures.Figure]:
    """300 restarts and 300 resyncs, 16 a second each: the server's time of receipt less the due instant."""
    count = min(300, run.size // 2)
    groups = [
        Group(label, count, namespaces=20, spacing=SPACING * skew) for label, skew in (("roll", 1), ("sync", 1.01))
    ]
    stage = run.fresh(*groups, run.rest(*groups), audit=calls.TIMES)
    with leading(stage, run.size) as controller, stand_in.stand_in(stage):
        restarts, resyncs = Ticks.soon(groups[0], "interval"), Ticks.soon(groups[1], "resyncInterval")
        stage.configure(defaults=UNPRUNED, rules=[restarts.rule(), resyncs.rule()], limits=LIFTED)
        sleep_until(resyncs.due(count))
        controller.reach(2 * count, "ticker_ticks_total", every=0.2)
    yield from figures.lateness("Lateness of a restart", run.size, restarts.late(stage), stand_in.NOTE)
    yield from figures.lateness("Lateness of a resync", run.size, resyncs.late(stage))


def install(run: Run) -> Iterator[figures.Figure]:
    """Lateness again, at 4 a second each, while the records of a first install are written at the default rate."""
    count = min(150, run.size // 4)
    groups = [
        Group(label, count, namespaces=20, spacing=SPACING * skew) for label, skew in (("roll", 4), ("sync", 4.04))
    ]
    stage = run.fresh(*groups, replace(run.rest(*groups), known=False), audit=calls.TIMES)
    with launched(stage) as controller, stand_in.stand_in(stage):
        controller.decided(run.size)
        controller.reach(1, "ticker_leader")
        restarts, resyncs = Ticks.soon(groups[0], "interval"), Ticks.soon(groups[1], "resyncInterval")
        stage.configure(defaults=UNPRUNED, rules=[restarts.rule(), resyncs.rule()])
        sleep_until(resyncs.due(count))
        controller.reach(2 * count, "ticker_ticks_total", every=0.2)
    note = f"{len(calls.first_patches(stage, 'ticker/')) - 2 * count:,} first records written by then"
    yield from figures.lateness("Lateness of a restart in a first install", run.size, restarts.late(stage), note)
    yield from figures.lateness("Lateness of a resync in a first install", run.size, resyncs.late(stage))
