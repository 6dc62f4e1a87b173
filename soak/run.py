"""The course of a run: set up, storm, calm, and a last round of undos."""

import time
from pathlib import Path
from random import Random

from soak.edits import Edits
from soak.faults import NetworkFaults, ProcessFaults
from soak.fleet import Fleet
from soak.stage import Stage, staged
from soak.storm import Deck, storm
from soak.tuning import Tuning

_CALM_SHARE = 0.4
_LONGEST_CALM = 150
_LONGEST_OVERTIME = 90  # Beyond an interval. More than the checker's patience, so that it can judge a starved workload.


def run(seed: int, duration: float, workloads: int, folder: Path) -> None:
    """Leave `audit.log` and the replicas' logs in `folder`."""
    calm = min(duration * _CALM_SHARE, _LONGEST_CALM)
    with staged(folder, lifetime=duration) as stage:
        fleet = Fleet(stage, workloads, Random(f"{seed} fleet"))
        tuning = Tuning(stage, fleet, Random(f"{seed} tuning"))
        edits = Edits(stage, fleet, Random(f"{seed} edits"))
        decks = [
            tuning.deck,
            edits.deck,
            ProcessFaults(stage, Random(f"{seed} processes")).deck,
            NetworkFaults(stage, Random(f"{seed} network")).deck,
        ]
        tuning.restore()
        fleet.create()
        stage.journal.note("start", workloads=workloads, chaos=_kinds(decks))
        stage.replicas.start()
        print("The storm begins.", flush=True)
        end = time.monotonic() + duration
        storm(decks, until=end - calm, tend=stage.replicas.tend)

        tuning.restore()
        fleet.restore_all()
        stage.replicas.wait_ready()
        print("The calm begins.", flush=True)
        _calm(stage, fleet, until=max(end, time.monotonic() + calm / 2))
        edits.undo_some()
        stage.replicas.stop()
        stage.journal.note("end")


def _kinds(decks: list[Deck]) -> list[str]:
    return sorted({card.__name__ for deck in decks for card in deck.cards})


def _calm(stage: Stage, fleet: Fleet, until: float) -> None:
    """On a slow machine the calm goes on until everyone has had a turn, so that slowness is not taken for a fault."""
    since = time.time()
    stage.journal.note("calm")
    fleet.request_the_unscheduled()
    limit = until + fleet.interval + _LONGEST_OVERTIME
    while (now := time.monotonic()) < until or (now < limit and fleet.anyone_waiting(since)):
        stage.replicas.tend()
        time.sleep(1)
    stage.journal.note("calm over")
