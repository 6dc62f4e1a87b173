"""The API server's record of calls, kept as lightly as each measurement allows. It shares this machine's clock."""

from dataclasses import dataclass
from datetime import datetime

from harness.cluster import Cluster
from ticker.sandbox import users
from ticker.sandbox.client import Json

TIMES: list[Json] = [{"level": "Metadata", "users": [users.ADMIN]}]
"""Who called what and when, for ticker and kubectl."""
ROLLOUTS: list[Json] = [
    {
        "level": "Request",
        "users": [users.ADMIN, users.CONTROLLER_MANAGER],
        "verbs": ["patch", "update"],
        "resources": [{"group": "apps", "resources": ["deployments", "deployments/status"]}],
    },
    *TIMES,
]
"""Also what was written to Deployments."""


@dataclass(frozen=True)
class Call:
    agent: str
    verb: str
    resource: str
    name: str
    received: float
    answered: float
    ok: bool
    body: Json


def calls(cluster: Cluster, agent: str, since: float = 0.0, stage: str = "ResponseComplete") -> list[Call]:
    """In the order in which they arrived."""
    found = (_call(event) for event in cluster.audit(stage) if event.get("userAgent", "").startswith(agent))
    return sorted((call for call in found if call.received >= since), key=lambda call: call.received)


def begun(cluster: Cluster, agent: str, since: float) -> list[Call]:
    """With the watches that were opened since, whether or not they have ended."""
    ended = [call for call in calls(cluster, agent, since) if call.verb != "watch"]
    return ended + calls(cluster, agent, since, "ResponseStarted")


def first_patches(cluster: Cluster, agent: str, since: float = 0.0) -> dict[str, Call]:
    """By name, the first patch to each Deployment that the server took."""
    found = reversed(calls(cluster, agent, since))
    return {call.name: call for call in found if call.ok and (call.verb, call.resource) == ("patch", "deployments")}


def _call(event: Json) -> Call:
    target = event.get("objectRef", {})
    return Call(
        event["userAgent"],
        event["verb"],
        target.get("resource") or event["requestURI"].partition("?")[0],
        target.get("name", ""),
        datetime.fromisoformat(event["requestReceivedTimestamp"]).timestamp(),
        datetime.fromisoformat(event["stageTimestamp"]).timestamp(),
        event.get("responseStatus", {}).get("code", 0) < 300,
        event.get("requestObject", {}),
    )
