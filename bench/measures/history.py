"""What an auditor waits for."""

import json
import time
import uuid
from collections.abc import Iterator

import msgspec

from bench.figures import Figure, Target, median
from bench.processes import ticker
from bench.run import Run
from harness import running
from ticker.core.objects.history import DAY_LABEL, HISTORIES, Day, day_of
from ticker.core.values.accounts import Account, account_id
from ticker.core.values.durations import DAY
from ticker.core.values.instants import format_instant
from ticker.sandbox.client import Json

DAYS = 30


def history(run: Run) -> Iterator[Figure]:
    """`ticker history -A` over 30 days on which a tenth of SIZE restart, in one namespace and spread over 100."""
    daily = run.size // 10
    for spread in (1, min(100, daily)):
        stage, namespaces = run.fresh(), [f"team-{number}" for number in range(spread)]
        stage.add_namespaces(namespaces)
        stage.create(_day(namespace, age, daily // spread) for namespace in namespaces for age in range(DAYS))
        arguments = ("history", "-A", f"--since={DAYS + 1}d")
        listed = running.ticker(*arguments, "-ojson", f"--kubeconfig={stage.kubeconfig}").stdout
        if len(json.loads(listed)) != DAYS * spread * (daily // spread):
            raise RuntimeError("the history is not whole")
        for output in ("text", "json", "csv"):
            samples = [ticker(stage, *arguments, f"-o{output}").wall for _ in range(run.repeats)]
            note = f"{DAYS} days of {daily:,} restarts in {spread} namespace{'s' * (spread > 1)}"
            yield median(f"`ticker history -A -o {output}`", run.size, samples, "s", target=Target(2), note=note)
    run.close()


def _day(namespace: str, age: int, count: int) -> tuple[str, Json]:
    midnight = time.time() // DAY * DAY - age * DAY
    entries = []
    for number in range(count):
        start, name = midnight + number * 60, f"main-app-{number:06d}"
        times = format_instant(start), format_instant(start + 45)
        identity = account_id(start, str(uuid.uuid4()))
        entries.append(Account(identity, times[0], "Deployment", name, "completed", "interval", "rollout", times[1]))
    day = day_of(format_instant(midnight))
    meta = {"name": day, "labels": {DAY_LABEL: day}}
    body = {"apiVersion": HISTORIES.api_version, "kind": HISTORIES.kind, "metadata": meta}
    return HISTORIES.path(namespace), body | {"spec": msgspec.to_builtins(Day(entries))}
