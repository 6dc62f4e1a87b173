"""Long plans, from files."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.figures import Figure, Target, median
from bench.processes import ticker
from bench.run import Run
from ticker.sandbox import samples

_FREEZE = {"from": "2030-01-01", "until": "2050-01-01"}
_PLANS = (
    ("300 daily workloads", 300, {"defaults": {"interval": "24h"}}),
    ("300 workloads on a daily cron with jitter", 300, {"defaults": {"cron": "0 3 * * *", "jitter": "1h"}}),
    ("300 crons of every minute, frozen", 300, {"defaults": {"cron": "* * * * *"}, "freezes": [_FREEZE]}),
)


def plans(run: Run) -> Iterator[Figure]:
    """`ticker plan -f` for one year and for four, from launch to exit."""
    with tempfile.TemporaryDirectory() as folder:
        config, manifests = Path(folder, "config.yaml"), Path(folder, "workloads.yaml")
        for name, count, settings in _PLANS:
            config.write_text(json.dumps({**settings, "limits": {"minInterval": "1m"}}))
            workloads = (samples.workload(f"app-{index}", f"team-{index % 20}", replicas=2) for index in range(count))
            manifests.write_text("\n---\n".join(map(json.dumps, workloads)))
            command, year = ("plan", "-A", "-f", manifests, f"--config={config}", "--from=2030-01-02"), None
            for days, target in ((365, Target(3, any_size=True)), (4 * 365, None)):
                walls = [ticker(None, *command, f"--for={days}d").wall for _ in range(run.options.repeats)]
                yield (year := median(f"`ticker plan` of {name}, {days:,} days", None, walls, "s", year, target))
