import random
import statistics
import time
from collections.abc import Iterator

from bench import manifests, stand_in
from bench.figures import Figure, Target
from bench.population import Group
from bench.processes import leading, memory
from bench.run import Run
from bench.stage import UNPRUNED, Stage
from bench.waiting import sleep_until
from ticker.core.values import names
from ticker.core.values.instants import format_exact
from ticker.sandbox import samples

_STEPS_PER_SECOND = 4
_STEPS_PER_RETUNE = 40
_RELISTS = 8


def churn(run: Run) -> Iterator[Figure]:
    """Resident memory over --churn: 4 creates, deletes, deploys and restarts a second, retunes and relists."""
    duration, everyone = run.options.churn, run.everyone
    if not duration:
        return
    stage, chance = run.fresh(everyone), random.Random(0)
    stage.add_namespaces(map(everyone.namespace, range(everyone.namespaces)))
    resident: list[float] = []
    with leading(stage, run.size) as controller, stand_in.stand_in(stage):
        began, step = time.time(), 0
        while step < 4 or time.time() < began + duration:
            if step % _STEPS_PER_RETUNE == 0:
                defaults = {**UNPRUNED, "interval": f"{24 * 60 + step // _STEPS_PER_RETUNE}m"}
                stage.configure(defaults=defaults, periods={"resync": f"{max(15, int(duration / _RELISTS))}s"})
            _stir(stage, everyone, step, chance)
            resident.append(memory(controller.process.pid, "VmRSS"))
            step += 1
            sleep_until(began + step / _STEPS_PER_SECOND)
        restarts, peak = controller.metric("ticker_ticks_total", action="restart"), controller.peak()
    # The first quarter is left out: buffers and caches fill there, once.
    quarter = len(resident) // 4
    early, late = statistics.median(resident[quarter : 2 * quarter]), statistics.median(resident[-quarter:])
    note = f"{duration:g} s; {step:,} each of creates, deletes and deploys, {restarts:,.0f} restarts; {stand_in.NOTE}"
    other, flat = Figure("second quarter", run.size, early, "MiB"), Target(1.02, of_ratio=True)
    yield Figure("Memory in the last quarter of the churn", run.size, late, "MiB", resident, other, flat, note)
    yield Figure("Peak memory through the churn", run.size, peak, "MiB")


def _stir(stage: Stage, group: Group, step: int, chance: random.Random) -> None:
    """The oldest Deployment makes way for one with a name never seen before, so the population keeps its size."""
    api, new = stage.quiet_api, step + group.count
    api.delete(group.path(step))
    body = manifests.deployment(group.name(new), group.namespace(new), group.label)
    api.post(samples.path("Deployment", group.namespace(new)), body, fieldManager="kubectl-client-side-apply")
    deployed, restarted = chance.sample(range(step + 1, new), 2)
    containers = [manifests.container(group.name(deployed), release=f"2.0.{step}")]
    api.patch(group.path(deployed), {"spec": {"template": {"spec": {"containers": containers}}}})
    api.patch(group.path(restarted), manifests.annotated(names.REQUEST, format_exact(time.time())))
