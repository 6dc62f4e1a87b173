"""`python -m soak`: run, check, and keep the evidence if a promise was broken."""

import os
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import click

from soak.check import options
from soak.check.log import read_events
from soak.check.replay import check
from soak.check.settings import seconds
from soak.roles import ROLES
from soak.run import run


@options.command
@click.option("--seed", default=1, help="Fixes the fleet and the order of the chaos, though not the timing of races.")
@click.option("--duration", default="15m", type=seconds, metavar="TIME", help="Of the storm and the calm together.")
@click.option("--workloads", default=200, type=click.IntRange(min=len(ROLES)))
@options.grace
@click.option("--out", default="out", type=click.Path(file_okay=False, path_type=Path), help="Where the logs go.")
@click.option("--keep", is_flag=True, help="Keep the logs of a run that passes too.")
def main(seed: int, duration: float, workloads: int, grace: float, out: Path, keep: bool) -> None:
    """Run two replicas of ticker under chaos, then hold the audit log against ticker's promises."""
    for number in (signal.SIGTERM, signal.SIGHUP):  # As an exception, so that the replicas are stopped too.
        signal.signal(number, signal.default_int_handler)
    out.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"soak-{seed}-", dir=out)).resolve()
    print(f"Seed {seed}, {workloads} workloads, {duration:g} s. Logs: {folder}", flush=True)
    started = time.monotonic()
    run(seed, duration, workloads, folder)
    elapsed, cpu, log = time.monotonic() - started, sum(os.times()[:4]), folder / "audit.log"
    print(f"Ran {elapsed:.0f} s on {cpu / elapsed:.2f} cores. The audit log has {log.stat().st_size / 1e6:.0f} MB.")
    verdict = check(read_events(log), grace)
    print(verdict.report())
    if verdict.passed and not keep:
        shutil.rmtree(folder)
    else:
        print(f"The logs are kept. To check them again: python -m soak.check {log}")
    sys.exit(0 if verdict.passed else 1)


main()
