"""The measurements, in the order in which they run. Each function's docstring is its line in --help."""

from collections.abc import Callable, Iterator

from bench.figures import Figure
from bench.measures import (
    burst,
    changes,
    churn,
    commands,
    failover,
    handover,
    history,
    idle,
    memory,
    namespaces,
    plans,
    retune,
    start,
    ticks,
    timers,
    variety,
)
from bench.run import Run

MEASURES: dict[str, Callable[[Run], Iterator[Figure]]] = {
    "offline": commands.offline,
    "plans": plans.plans,
    # These share a cluster, which the last of them uses up.
    "start": start.start,
    "commands": commands.commands,
    "page": commands.page,
    "idle": idle.idle,
    "failover": failover.failover,
    "memory": memory.memory,
    # Each of these has its own.
    "unmanaged": idle.unmanaged,
    "namespaces": namespaces.namespaces,
    "lateness": ticks.lateness,
    "install": ticks.install,
    "retune": retune.retune,
    "handover": handover.handover,
    "burst": burst.burst,
    "history": history.history,
    "variety": variety.variety,
    "changes": changes.changes,
    "kopf": timers.timers,
    "churn": churn.churn,
}
EVERY_SIZE = ("start", "commands", "page", "memory")
