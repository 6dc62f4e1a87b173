"""The sorts of workload in the fleet. The fleet repeats this table, so that even the smallest has one of each."""

from dataclasses import dataclass, field

from ticker.sandbox.client import Json


@dataclass(frozen=True)
class Role:
    name: str
    kind: str = "Deployment"
    replicas: int = 1
    labels: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    """`ticker.io/` annotations, without the prefix. `{interval}` is the fleet's."""
    spec: Json = field(default_factory=dict)
    opted_in: bool = True
    paused: bool = False
    min_available: int | None = None
    """If set, the workload has a PodDisruptionBudget."""
    awaited: bool = True
    """The calm stretch lasts until it has been restarted."""


_RECREATE = {"strategy": {"type": "Recreate"}}
_ONE_DOWN = {"strategy": {"rollingUpdate": {"maxUnavailable": 1, "maxSurge": 0}}}

ROLES = [
    *[Role("plain")] * 7,
    *[Role("fast", labels={"pace": "fast"})] * 3,
    Role("pair", replicas=2),
    Role("annotated", labels={"pace": "cron"}, settings={"interval": "{interval}"}),
    *[Role("cron", labels={"pace": "cron"}, awaited=False)] * 2,
    Role("own-cron", settings={"cron": "* * * * *"}, awaited=False),
    Role("windowed", labels={"pace": "windowed"}, awaited=False),
    Role("resync", settings={"resync-interval": "{interval}"}),
    Role("resync-only", settings={"interval": "never", "resync-interval": "{interval}"}),
    Role("on-request", settings={"interval": "never"}),
    *[Role("stateful", kind="StatefulSet", replicas=2)] * 2,
    Role("daemon", kind="DaemonSet"),
    Role("may-go-down", settings={"allow-downtime": "true"}, spec=_RECREATE),
    Role("roomy-budget", replicas=2, spec=_ONE_DOWN, min_available=1),
    Role("surging", min_available=1),
    Role("tight-budget", replicas=2, spec=_ONE_DOWN, min_available=2, awaited=False),
    Role("suspended", labels={"ticker.io/suspend": "true"}, settings={"resync-interval": "5s"}, awaited=False),
    Role("paused", paused=True, awaited=False),
    Role("recreate", spec=_RECREATE, awaited=False),
    Role("lone-stateful", kind="StatefulSet", awaited=False),
    Role("zero", replicas=0, awaited=False),
    Role("stranger", settings={"interval": "5s"}, opted_in=False, awaited=False),
    Role("misspelt", settings={"interval": "5 parsecs"}, awaited=False),
]
