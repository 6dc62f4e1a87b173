"""What goes into the audit log, which is all that the checker reads.

The soak's own notes get there as writes to a ConfigMap, in a namespace that ticker has no reason to look at.
"""

import json
import threading
import time

from soak.check.log import JOURNAL
from ticker.sandbox import samples, users
from ticker.sandbox.client import Client, Json

_WRITES = ["create", "update", "patch", "delete", "deletecollection"]
_KEPT_BY_THE_CONTROL_PLANE = [
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "ReplicaSet",
    "ControllerRevision",
    "PodDisruptionBudget",
    "ResourceQuota",
]
_ROWS_IN_A_NOTE = 500
_TICKER = ["system:serviceaccounts"]

# The first rule that matches decides. Others' Events and most reads are left out, which keeps the log small.
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "omitManagedFields": True,
    "rules": [
        {"level": "None", "users": ["system:apiserver"]},
        {"level": "Request", "verbs": _WRITES, "userGroups": _TICKER, "resources": [{"group": "events.k8s.io"}]},
        {"level": "None", "resources": [{"group": group, "resources": ["events"]} for group in ("", "events.k8s.io")]},
        {
            "level": "RequestResponse",
            "verbs": _WRITES,
            "resources": [
                {"group": "apps"},
                {"group": "policy"},
                {"group": "coordination.k8s.io"},
                {"group": "ticker.io", "resources": ["flippers", "flippers/status", "teamviews"]},
                {"group": "", "resources": ["pods", "pods/status", "pods/eviction", "nodes", "namespaces"]},
                {"group": "", "resources": ["configmaps", "secrets", "resourcequotas", "resourcequotas/status"]},
            ],
        },
        {
            "level": "RequestResponse",
            "verbs": ["list"],
            "users": [users.ADMIN],
            "resources": [
                {"group": "apps"},
                {"group": "policy"},
                {"group": "", "resources": ["pods", "resourcequotas"]},
            ],
            "namespaces": [""],
        },
        {
            "level": "RequestResponse",
            "verbs": ["get", "list"],
            "userGroups": _TICKER,
            "resources": [{"group": "", "resources": ["secrets"]}],
        },
        {"level": "Metadata", "verbs": _WRITES, "userGroups": _TICKER},
    ],
}


class Journal:
    def __init__(self, api: Client, server_up: threading.RLock) -> None:
        self._api, self._server_up = api, server_up
        api.post(samples.path("ConfigMap", "default"), {"metadata": {"name": JOURNAL}})

    def note(self, what: str, **details: object) -> None:
        with self._server_up:
            entry = json.dumps({"what": what, "at": time.time(), **details})
            self._api.patch(samples.path("ConfigMap", "default", JOURNAL), {"data": {"note": entry}})

    def chaos(self, kind: str, **details: object) -> None:
        self.note("chaos", kind=kind, **details)

    def census(self) -> None:
        """List everything into the log: a killed server can have stored a write and not logged it."""
        began = time.time()
        for kind in _KEPT_BY_THE_CONTROL_PLANE:
            self._api.get(samples.path(kind, None))
        pods = self._api.get(samples.path("Pod", None))["items"]
        self.note("census", began=began, pods=[pod["metadata"]["uid"][-12:] for pod in pods])

    def rows(self, rows: list[Json]) -> None:
        """A command's output, for the note that follows. It goes in parts, since a ConfigMap holds only 1 MiB."""
        for start in range(0, len(rows), _ROWS_IN_A_NOTE):
            self.note("rows", rows=rows[start : start + _ROWS_IN_A_NOTE])
