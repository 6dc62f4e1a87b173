"""The same workloads, opted in by their own labels and then through their Namespaces.

The Namespaces carry a label that no workload has, so `--opt-in-label` chooses the way, and the two can take turns.
"""

from collections.abc import Iterator
from typing import NamedTuple

from bench import calls
from bench.figures import Figure, Target, median
from bench.population import Group, seed
from bench.processes import launched
from bench.run import Run
from bench.stage import Stage

_NAMESPACES = 500
_KEY = "bench.example.com/fleet"
_BY_NAMESPACE = f"--opt-in-label={_KEY}=true"
_BY_LABEL = "by their own labels"


class _Use(NamedTuple):
    ready: float
    peak: float
    watches: int
    pages: int


def namespaces(run: Run) -> Iterator[Figure]:
    """SIZE opted in through 500 Namespaces, in turns with their own labels; then beside as many again outside."""
    size, inside = run.size, Group("main", run.size, namespaces=min(_NAMESPACES, run.size))
    stage, label = run.fresh(inside, audit=calls.TIMES), {"metadata": {"labels": {_KEY: "true"}}}
    stage.patch_all((f"/api/v1/namespaces/{inside.namespace(index)}", label) for index in range(inside.namespaces))
    turns = [(_use(stage, size), _use(stage, size, _BY_NAMESPACE)) for _ in range(run.repeats)]
    seed(stage, Group("rest", size, namespaces=inside.namespaces, opted_in=False))
    beside = [_use(stage, size, _BY_NAMESPACE) for _ in range(run.repeats)]

    def compared(name: str, field: str, unit: str, target: Target | None) -> Figure:
        own, through = ([getattr(use, field) for use in uses] for uses in zip(*turns, strict=True))
        other, note = median(_BY_LABEL, size, own, unit), f"{inside.namespaces} Namespaces"
        return median(f"Namespaces: {name}", size, through, unit, other, target, note)

    yield (peak := compared("peak memory through start", "peak", "MiB", Target(1.1, of_ratio=True)))
    yield (ready := compared("start to ready", "ready", "s", Target(1.1, of_ratio=True)))
    yield compared("open watches", "watches", "", Target(1, of_ratio=True, any_size=True))
    yield compared("list calls for workloads", "pages", "", None)
    added = [use.peak - peak.value for use in beside]
    # As for `unmanaged`: no more than two equal runs can differ by.
    yield median("Namespaces: added peak memory of as many again outside", size, added, "MiB", target=Target(2))
    without = Figure("without them", size, ready.value, "s")
    yield median("Namespaces: start to ready beside those", size, [use.ready for use in beside], "s", without)


def _use(stage: Stage, size: int, *flags: str) -> _Use:
    with launched(stage, *flags) as controller:
        ready = controller.ready()
        controller.decided(size)
        controller.reach(1, "ticker_leader")
        controller.settle()
        if (cached := controller.metric("ticker_workloads")) != size:
            raise RuntimeError(f"{cached:g} workloads are cached, and {size} are opted in")
        opened, closed = (
            sum(call.verb == "watch" for call in calls.calls(stage, "ticker/", controller.launched, moment))
            for moment in ("ResponseStarted", "ResponseComplete")
        )
        made = calls.calls(stage, "ticker/", controller.launched)
        pages = sum((call.verb, call.resource) == ("list", "deployments") for call in made)
        return _Use(ready, controller.peak(), opened - closed, pages)
