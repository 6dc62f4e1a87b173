"""Streams the audit log as the writes that the server stored, in the order in which it stored them.

The log is in the order of the replies. Resource versions, which here are etcd's one counter, give the true order.
"""

import bisect
import heapq
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Key = tuple[str, str, str]

HOME = "ticker-system"
JOURNAL = "soak-journal"

_EVENT = b'{"kind":"Event","apiVersion":"audit.k8s.io/'
_ACCOUNTS = f"system:serviceaccount:{HOME}:"
_WINDOW = 3000  # Writes held back to be put in order, which bounds the memory.


@dataclass(frozen=True)
class Write:
    verb: str
    """`list` for an object that a census saw, or a Secret that ticker read."""
    resource: str
    subresource: str
    namespace: str
    name: str
    user: str
    agent: str
    uri: str
    received: float
    answered: float
    request: Any
    stored: Json | None
    """None for a deletion other than a pod's, for an eviction, and where the log has no bodies."""

    @property
    def key(self) -> Key:
        return self.resource, self.namespace, self.name

    @property
    def replica(self) -> str:
        """The replica of ticker that wrote it, or ""."""
        return self.user.removeprefix(_ACCOUNTS) if self.user.startswith(_ACCOUNTS) else ""

    @property
    def by_owner(self) -> bool:
        """Neither ticker nor the control plane: the soak, as the workloads' owner."""
        return self.verb != "list" and not self.user.startswith("system:")

    @property
    def condition(self) -> str | None:
        """The resource version that the write was conditional on."""
        if not isinstance(self.request, dict):
            return None
        return self.request.get("preconditions" if self.verb == "delete" else "metadata", {}).get("resourceVersion")


def instant(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def version(body: Json) -> int:
    return int(body["metadata"]["resourceVersion"])


def read_events(path: Path) -> Iterator[Json]:
    with path.open("rb") as file:
        for line in file:
            if line.endswith(b"\n"):  # A killed server leaves a fragment, at the end or before its successor's event.
                yield json.loads(line[max(line.rfind(_EVENT), 0) :])


def in_stored_order(events: Iterable[Json]) -> Iterator[Write]:
    held: list[tuple[int, int, int, Write]] = []
    newest = [(0.0, 0)]  # The newest version that had been answered by each time.
    for number, write in enumerate(write for event in events for write in _writes(event)):
        if write.stored:
            place = version(write.stored)
            rank = int(write.verb == "list" or write.condition == str(place))  # These repeat a version.
            if place > newest[-1][1]:
                newest.append((max(write.answered, newest[-1][0]), place))
        else:  # A deletion's reply has no version, so it goes at the earliest place that it can have had.
            before = newest[max(bisect.bisect(newest, (write.received, 0)) - 1, 0)][1]
            place, rank = max(before, int(write.condition or 0)), 2
        heapq.heappush(held, (place, rank, number, write))
        if len(held) > _WINDOW:
            yield heapq.heappop(held)[-1]
        if len(newest) > 2 * _WINDOW:
            del newest[:_WINDOW]
    yield from (entry[-1] for entry in sorted(held))


def _writes(event: Json) -> Iterator[Write]:
    if event["stage"] != "ResponseComplete" or event["responseStatus"]["code"] >= 300 or "objectRef" not in event:
        return
    if "dryRun=" in event["requestURI"]:
        return
    target, verb, response = event["objectRef"], event["verb"], event.get("responseObject") or {}
    if verb == "list":
        bodies = response.get("items") or []
    else:
        stays = verb != "delete" or target["resource"] == "pods"  # A pod that is deleted has yet to stop.
        bodies = [response if stays and "resourceVersion" in response.get("metadata", {}) else None]
    for body in bodies:
        named = body["metadata"] if body else target
        yield Write(
            verb=verb,
            resource=target["resource"],
            subresource=target.get("subresource", ""),
            namespace=named.get("namespace", ""),
            name=named.get("name", ""),
            user=event["user"]["username"],
            agent=event.get("userAgent", ""),
            uri=event["requestURI"],
            received=instant(event["requestReceivedTimestamp"]),
            answered=instant(event["stageTimestamp"]),
            request=event.get("requestObject"),
            stored=body,
        )
