"""The course of a run: set up, storm, an outage, calm, a last round of undos, and the history."""

import time
from pathlib import Path
from random import Random

from soak.check.tolerances import PUBLISHED
from soak.commands import Commands
from soak.edits import Edits
from soak.faults import NetworkFaults, ProcessFaults
from soak.fleet import Fleet
from soak.members import Member
from soak.rotations import Rotations
from soak.stage import Stage, staged
from soak.storm import Deck, storm
from soak.tenancy import Tenancy
from soak.tuning import Tuning

_CALM_SHARE = 0.4
_LONGEST_CALM = 170
_LONGEST_OVERTIME = (
    180  # Beyond an interval. More than the checker's patience, so that it can judge a starved workload.
)


def run(seed: int, duration: float, workloads: int, folder: Path) -> None:
    """Leave `audit.log` and the replicas' logs in `folder`."""
    calm = min(duration * _CALM_SHARE, _LONGEST_CALM)
    with staged(folder, lifetime=duration) as stage:
        fleet = Fleet(stage, workloads, Random(f"{seed} fleet"))
        tuning = Tuning(stage, fleet, Random(f"{seed} tuning"))
        tenancy = Tenancy(stage, fleet, Random(f"{seed} tenancy"))
        rotations = Rotations(stage, fleet, Random(f"{seed} rotations"))
        edits = Edits(stage, fleet, Random(f"{seed} edits"))
        commands = Commands(stage, fleet, Random(f"{seed} commands"))
        faults = ProcessFaults(stage, Random(f"{seed} processes")), NetworkFaults(stage, Random(f"{seed} network"))
        decks = [each.deck for each in (tuning, tenancy, rotations, edits, commands, *faults)]
        tuning.restore()
        tenancy.create()
        rotations.create()
        fleet.create()
        stage.journal.note("start", workloads=workloads, duration=duration, chaos=[*_kinds(decks), "outage"])
        stage.replicas.start()
        print("The storm begins.", flush=True)
        end = time.monotonic() + duration
        storm(decks, until=end - calm, tend=stage.replicas.tend)

        tuning.restore()
        fleet.restore_all()
        stage.replicas.wait_ready()
        changed = dict.fromkeys(rotations.change_in_an_outage(), time.time())
        stage.replicas.wait_ready()
        print("The calm begins.", flush=True)
        _calm(stage, fleet, commands, changed, until=max(end, time.monotonic() + calm / 2))
        edits.undo_some()
        stopped = time.time()
        stage.replicas.stop(rotations.secrets)
        commands.show_history(stopped)
        stage.journal.note("end")


def _kinds(decks: list[Deck]) -> list[str]:
    return sorted({card.__name__ for deck in decks for card in deck.cards})


def _calm(stage: Stage, fleet: Fleet, commands: Commands, changed: dict[Member, float], until: float) -> None:
    """On a slow machine the calm goes on until everyone has had a turn, so that slowness is not taken for a fault."""
    since = dict.fromkeys((member for member in fleet.members if member.role.awaited), time.time()) | changed
    stage.journal.note("calm")
    published = time.monotonic() + PUBLISHED
    fleet.request_the_unscheduled()
    commands.show_status(to_team=False)
    limit, teams = until + fleet.interval + _LONGEST_OVERTIME, 3
    while (now := time.monotonic()) < until or (now < limit and since):
        stage.replicas.tend()
        since = fleet.still_waiting(since)
        if teams and now > published:
            commands.show_status(to_team=True)
            teams -= 1
        time.sleep(2)
    stage.journal.note("calm over")
