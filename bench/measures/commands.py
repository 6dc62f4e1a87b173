"""What a person waits for: the commands and the status page."""

import time
from collections.abc import Iterator
from pathlib import Path

from bench.figures import Figure, Target, median
from bench.processes import kubectl, leading, ticker
from bench.run import Run

STATUS = "`ticker status -A`"
COMPUTING = "`ticker plan -A --for 7d`, computing alone"

_WEEK = "`ticker plan -A --for 7d`"
_EXAMPLE = Path(__file__).parents[2] / "config/example.yaml"
_PAGE = ("/", "/api/status", "/api/timeline")


def offline(run: Run) -> Iterator[Figure]:
    """`ticker --help` and `ticker check`, from launch to exit."""
    for name, arguments in (("--help", ["--help"]), ("check config/example.yaml", ["check", str(_EXAMPLE)])):
        samples = [ticker(None, *arguments).wall * 1000 for _ in range(2 * run.options.repeats + 1)]
        yield median(f"`ticker {name}`", None, samples, "ms")


def commands(run: Run) -> Iterator[Figure]:
    """Each command in turns with `kubectl get deploy -A`; and the CPU time of `plan --for 7d` less that of --for 1s."""
    stage, one = run.plain(), (f"deploy/{run.everyone.name(0)}", "-n", run.everyone.namespace(0))
    small = Target(3, of_ratio=True, size=100)
    rows = {
        STATUS: (("status", "-A"), small if run.size == small.size else Target(1, of_ratio=True)),
        "`ticker explain`": (("explain", *one), small),
        "`ticker restart --dry-run` of one": (("restart", "--dry-run", *one), None),
        "`ticker suspend` of one": (("suspend", *one), None),
        "`ticker resume` of one": (("resume", *one), None),
        "`ticker history -A`, empty": (("history", "-A"), None),
        _WEEK: (("plan", "-A", "--for=7d"), None),
    }
    listed, computing, costs = [], [], {measure: [] for measure in rows}
    for _ in range(run.repeats if run.size > 1000 else 3 * run.repeats):
        listed.append(kubectl(stage, "get", "deploy", "-A").wall)
        for measure, (arguments, _) in rows.items():
            costs[measure].append(ticker(stage, *arguments))
        computing.append(costs[_WEEK][-1].cpu - ticker(stage, "plan", "-A", "--for=1s").cpu)
    other = median("`kubectl get deploy -A`", run.size, listed, "s")
    for measure, (_, target) in rows.items():
        yield median(measure, run.size, [cost.wall for cost in costs[measure]], "s", other, target)
    yield median(COMPUTING, run.size, computing, "s", target=Target(3), note="daily restarts")


def page(run: Run) -> Iterator[Figure]:
    """The status page's three requests in turn, to a leader at rest; once, since it keeps its answers."""
    with leading(run.plain(), run.size) as controller:
        before, parts = controller.peak(), []
        for path in _PAGE:
            began = time.time()
            if (body := controller.fetch("ui", path)) is None:
                raise RuntimeError(f"the status page does not serve {path}")
            took, note = time.time() - began, f"{len(body) / 1000:,.0f} kB"
            parts.append(Figure(f"Status page, `{path}`", run.size, took * 1000, "ms", note=note))
        yield from parts
        yield Figure("Status page, in all", run.size, sum(part.value for part in parts) / 1000, "s", target=Target(1))
        other = Figure("before it", run.size, before, "MiB")
        yield Figure("Peak memory after serving the status page", run.size, controller.peak(), "MiB", other=other)
