from collections.abc import Iterator

from bench.figures import Figure, Target, median
from bench.processes import kubectl, launched
from bench.run import Run

READY = "Start to ready"


def start(run: Run) -> Iterator[Figure]:
    """From the launch of `ticker run` to /readyz, in turns with `kubectl get deploy -A -o name`."""
    stage = run.plain()
    listed, ready, decided = [], [], []
    for _ in range(run.repeats):
        listed.append(kubectl(stage, "get", "deploy", "-A", "-o", "name").wall)
        with launched(stage) as controller:
            ready.append(controller.ready())
            decided.append(controller.decided(run.size))
    other = median("`kubectl get deploy -A -o name`", run.size, listed, "s")
    yield median(READY, run.size, ready, "s", other, Target(0.2, of_ratio=True))
    yield median("Start until every workload is decided", run.size, decided, "s", other)
