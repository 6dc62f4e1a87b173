"""What ticker costs when there is nothing for it to do."""

import statistics
import time
from collections import Counter
from collections.abc import Iterator

from bench import manifests
from bench.calls import begun
from bench.figures import Figure, Target
from bench.population import Group, seed
from bench.processes import leading
from bench.run import Run
from bench.stage import Stage
from bench.waiting import sleep_until

_WRITES_PER_SECOND = 50
_LONGEST_WINDOW = 5.0


def idle(run: Run) -> Iterator[Figure]:
    """The CPU time and the audited calls of a leader that nothing disturbs for --idle."""
    stage, window = run.plain(), run.options.idle
    with leading(stage, run.size) as controller:
        began, before = time.time(), controller.cpu()
        time.sleep(window)
        share = (controller.cpu() - before) / window * 100
        made = begun(stage, "ticker/", began)
    yield Figure("Idle CPU", run.size, share, "% of a core", target=Target(1), note=f"over {window:g} s")
    for kind, number in Counter(f"{call.verb} {call.resource}" for call in made).most_common():
        yield Figure(f"Idle API calls: {kind}", run.size, number * 60 / window, "a minute")
    others = sum(call.resource != "leases" and call.verb != "list" for call in made)
    yield Figure("Idle API calls beyond the Lease and the periodic check", run.size, others, "", target=Target(0))


def unmanaged(run: Run) -> Iterator[Figure]:
    """100 opted-in Deployments alone, then beside SIZE that have not opted in and are being written to."""
    few, many = Group("main", min(100, run.size)), Group("rest", run.size, opted_in=False)
    stage, window = run.fresh(few), min(_LONGEST_WINDOW, run.options.idle)
    alone = [_use(stage, few, None, window) for _ in range(run.repeats)]
    seed(stage, many)
    beside = [_use(stage, few, many, window) for _ in range(run.repeats)]
    # "None measurable" is taken to mean no more than two equal runs can differ by.
    for index, (name, unit, bound) in enumerate((("peak memory", "MiB", 2), ("CPU", "% of a core", 0.3))):
        without, with_them = ([use[index] for use in uses] for uses in (alone, beside))
        low, high = statistics.median(without), statistics.median(with_them)
        measure, note = f"Not opted in: added {name}", f"{high:.1f} with them, {low:.1f} without"
        yield Figure(measure, run.size, high - low, unit, without + with_them, target=Target(bound), note=note)


def _use(stage: Stage, few: Group, written: Group | None, window: float) -> tuple[float, float]:
    with leading(stage, few.count) as controller:
        began, before = time.time(), controller.cpu()
        for step in range(int(window * _WRITES_PER_SECOND)):
            if written:
                stage.quiet_api.patch(written.path(step % written.count), manifests.annotated("at", str(time.time())))
            sleep_until(began + (step + 1) / _WRITES_PER_SECOND)
        return controller.peak(), (controller.cpu() - before) / (time.time() - began) * 100
