"""The sorts of workload in the fleet. The fleet repeats this table, so that even the smallest has one of each."""

from dataclasses import dataclass, field

from ticker.sandbox.client import Json

NAMESPACES = [f"team-{letter}" for letter in "abcde"]
"""For the roles that name none."""
WITH_QUOTA = NAMESPACES[1]
FOLLOWING, LABELLED, FLIPPED, HOOKED = OTHER_NAMESPACES = ["following", "labelled", "flipped", "hooked"]
FRAIL, FRAIL_NODES = "frail", 3
"""The pool of nodes that die."""


@dataclass(frozen=True)
class Role:
    name: str
    kind: str = "Deployment"
    replicas: int = 1
    labels: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    """`ticker.io/` annotations, without the prefix. `{interval}` is the fleet's."""
    spec: Json = field(default_factory=dict)
    namespace: str | None = None
    group: str | None = None
    """In each repeat of the table, these share a namespace, a budget, and the object that they use."""
    opted_in: bool = True
    """By its own label."""
    paused: bool = False
    min_available: int | None = None
    """If set, the workload has a PodDisruptionBudget."""
    uses: str | None = None
    """The kind of an object from which its pods take a key."""
    claims: bool = False
    frail: bool = False
    apart: bool = False
    """It has a pod on each node, and no two may share one. Its owner leaves it alone, since a deploy would hang."""
    ready: float | None = None
    stop: float | None = None
    """How long its pods take to start and to stop, if that is not left to chance."""
    awaited: bool = True
    """The calm stretch lasts until it has been restarted."""


def _down(most: int, surge: int = 0) -> Json:
    return {"strategy": {"rollingUpdate": {"maxUnavailable": most, "maxSurge": surge}}}


def _follower(name: str, uses: str, replicas: int = 1, **more: str) -> Role:
    settings = {"interval": "never", "restart-on": f"{uses.lower()}s", "settle-time": "4s", **more}
    group = f"{uses.lower()}-users"
    return Role(name, replicas=replicas, settings=settings, namespace=FOLLOWING, group=group, uses=uses, awaited=False)


def _wave(number: int, replicas: int = 1, **more: str) -> Role:
    settings = {"wave": str(number), **more}
    return Role(f"wave{number}", "Deployment", replicas, {"pace": "cron"}, settings, group="waves", awaited=False)


_RECREATE = {"strategy": {"type": "Recreate"}}
_EVICT = {"method": "evict"}

ROLES = [
    *[Role("plain")] * 6,
    *[Role("fast", labels={"pace": "fast"})] * 2,
    Role("pair", replicas=2),
    Role("annotated", labels={"pace": "cron"}, settings={"interval": "{interval}"}),
    Role("cron", labels={"pace": "cron"}, awaited=False),
    Role("own-cron", settings={"cron": "* * * * *"}, awaited=False),
    Role("windowed", labels={"pace": "windowed"}, awaited=False),
    Role("resync", settings={"resync-interval": "{interval}"}),
    Role("resync-only", settings={"interval": "never", "resync-interval": "{interval}"}),
    Role("on-request", settings={"interval": "never"}),
    Role("stateful", kind="StatefulSet", replicas=2),
    Role("daemon", kind="DaemonSet"),
    Role("may-go-down", settings={"allow-downtime": "true"}, spec=_RECREATE),
    Role("slow", replicas=3, ready=6),  # It advances for longer than the rollout timeout.
    Role("slow-to-stop", stop=6),
    Role("roomy-budget", replicas=2, spec=_down(1), min_available=1),
    Role("surging", min_available=1),
    Role("sharing", replicas=2, spec=_down(1), group="budget", min_available=3),
    Role("sharing-evicted", replicas=2, settings=_EVICT, group="budget", min_available=3),
    Role("evicted", replicas=3, settings=_EVICT),
    Role("evicted-in-twos", replicas=4, settings=_EVICT, spec=_down(2)),
    Role("evicted-stateful", kind="StatefulSet", replicas=2, settings=_EVICT),
    Role("evicted-windowed", replicas=2, labels={"pace": "windowed"}, settings=_EVICT, awaited=False),
    Role("frail", replicas=3, spec=_down(1, surge=1), frail=True),
    Role("frail-daemon", kind="DaemonSet", frail=True),
    Role("frail-evicted", replicas=3, settings=_EVICT, spec=_down(2), frail=True),
    Role("frail-evicted-daemon", kind="DaemonSet", settings=_EVICT, frail=True),
    Role("under-quota", namespace=WITH_QUOTA, labels={"pace": "fast"}),
    Role("needy", uses="Secret", labels={"pace": "fast"}),
    *[_follower("map-follower", "ConfigMap")] * 2,
    Role(
        "map-user",
        labels={"pace": "fast"},
        namespace=FOLLOWING,
        group="configmap-users",
        uses="ConfigMap",
        awaited=False,
    ),
    _follower("secret-follower", "Secret"),
    _follower("evicted-follower", "Secret", replicas=2, **_EVICT),
    _wave(1),
    _wave(2, replicas=2, **_EVICT),
    _wave(3),
    Role("by-namespace", namespace=LABELLED, opted_in=False),
    Role("evicted-by-namespace", replicas=2, settings=_EVICT, namespace=LABELLED, opted_in=False),
    Role("by-flipper", namespace=FLIPPED, labels={"pace": "flipped"}, opted_in=False),
    Role("under-flipper", namespace=FLIPPED, labels={"pace": "flipped"}),
    Role("hooked", namespace=HOOKED, settings={"resync-interval": "{interval}"}),
    Role("hooked-stateful", kind="StatefulSet", replicas=2, namespace=HOOKED),
    Role("hooked-evicted", replicas=2, settings=_EVICT, namespace=HOOKED),
    # ticker must never restart the rest.
    Role("tight-budget", replicas=2, spec=_down(1), min_available=2, awaited=False),
    Role("suspended", labels={"ticker.io/suspend": "true"}, settings={"resync-interval": "5s"}, awaited=False),
    Role("paused", paused=True, awaited=False),
    Role("recreate", spec=_RECREATE, awaited=False),
    Role("lone-stateful", kind="StatefulSet", awaited=False),
    Role("lone-evicted", settings=_EVICT, awaited=False),
    Role("zero", replicas=0, awaited=False),
    Role("claiming", claims=True, awaited=False),
    Role("apart", replicas=FRAIL_NODES, frail=True, apart=True, awaited=False),
    Role("stranger", settings={"interval": "5s"}, opted_in=False, awaited=False),
    Role("refuser", namespace=LABELLED, labels={"ticker.io/enabled": "false"}, opted_in=False, awaited=False),
    Role("unmatched", namespace=FLIPPED, opted_in=False, awaited=False),
    Role("misspelt", settings={"interval": "5 parsecs"}, awaited=False),
]
