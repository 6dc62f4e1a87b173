import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from bench.figures import Figure
from bench.population import Group
from bench.processes import launched, memory
from bench.run import Run
from bench.stage import DEFAULTS, LIFTED, Stage
from bench.waiting import until
from harness.running import environment

_MOST = 2000
_OPERATOR = Path(__file__).parents[1] / "timer_operator.py"


def timers(run: Run) -> Iterator[Figure]:
    """A plain kopf operator with a timer on each object (2,000 at most): first tick of all, and memory."""
    size = min(_MOST, run.size)
    stage = run.fresh(Group("main", size))
    stage.configure(defaults={**DEFAULTS, "resyncInterval": "59m"}, limits=LIFTED)
    with launched(stage) as controller:
        controller.ready()
        ticked = controller.reach(size, "ticker_ticks_total", every=0.05) - controller.launched
        peak = controller.peak()
    their_time, their_peak = _plain_operator(stage, size)
    note = "one write to each: ticker's resync, kopf's finalizer"
    other = Figure("kopf timers", size, their_time, "s")
    yield Figure("Start to the first tick of all", size, ticked, "s", other=other, note=note)
    other = Figure("kopf timers", size, their_peak, "MiB")
    yield Figure("Peak memory through the first tick of all", size, peak, "MiB", other=other)


def _plain_operator(stage: Stage, size: int) -> tuple[float, float]:
    ticks, log = stage.folder / "timers.out", stage.folder / "timers.log"
    command = [sys.executable, "-m", "kopf", "run", "--standalone", "--all-namespaces", "--quiet", str(_OPERATOR)]
    variables = environment(KUBECONFIG=str(stage.kubeconfig))
    began = time.time()
    with (
        ticks.open("wb") as out,
        log.open("wb") as errors,
        subprocess.Popen(command, env=variables, stdin=subprocess.DEVNULL, stdout=out, stderr=errors) as process,
    ):

        def all_ticked() -> bool:
            if process.poll() is not None:
                raise RuntimeError(f"kopf exited with {process.returncode}:\n{log.read_text()[-2000:]}")
            return len(set(ticks.read_bytes().split())) >= size

        try:
            until(all_ticked, "every timer's first tick", every=0.1)
            return time.time() - began, memory(process.pid)
        finally:
            process.kill()
