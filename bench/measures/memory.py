import time
from collections.abc import Iterator

from bench import stand_in
from bench.calls import calls
from bench.figures import Figure, Target
from bench.processes import Controller, leading
from bench.run import Run
from bench.stage import LIFTED, UNPRUNED, Stage
from bench.waiting import until

AT_START = "Peak memory through start"
IN_ALL = "Peak memory through start, a sweep and a relist"


def memory(run: Run) -> Iterator[Figure]:
    """VmHWM after start, after every workload is restarted at once (up to --sweep), and after a relist on a 410."""
    stage, size = run.plain(), run.size
    with leading(stage, size) as controller:
        yield Figure(AT_START, size, controller.peak(), "MiB")
        if swept := size <= run.options.sweep:
            yield from _sweep(stage, controller, size)
        _relist(stage, controller)
        measure = IN_ALL if swept else "Peak memory through start and a relist"
        yield Figure(measure, size, controller.peak(), "MiB", target=Target(95) if swept else None)
    run.close()


def _sweep(stage: Stage, controller: Controller, size: int) -> Iterator[Figure]:
    with stand_in.stand_in(stage):
        # Every clock is older than this, and no sweep lasts as long.
        before, began = controller.cpu(), stage.configure(defaults={**UNPRUNED, "interval": "59m"}, limits=LIFTED)
        until(
            lambda: (
                controller.metric("ticker_rollouts_total", outcome="completed") >= size
                and not controller.metric("ticker_rollouts_in_flight")
            ),
            "the last outcome",
            every=0.5,
            timeout=3000,
        )
        took = time.time() - began
        controller.settle()
    note = f"limits lifted; {stand_in.NOTE}"
    yield Figure("A sweep, until the last outcome is recorded", size, took, "s", note=note)
    yield Figure("CPU for each restart of a sweep", size, (controller.cpu() - before) / size * 1000, "ms")
    yield Figure("Peak memory through start and a sweep", size, controller.peak(), "MiB", note=note)


def _relist(stage: Stage, controller: Controller) -> None:
    def listing() -> bool:
        made = calls(stage, "ticker/", compacted)
        return any(call.ok and (call.verb, call.resource) == ("list", "deployments") for call in made)

    compacted = time.time()
    stage.compact()
    until(listing, "a relist", every=1)
    controller.ready()
    controller.reach(1, "ticker_leader")
    controller.settle()
