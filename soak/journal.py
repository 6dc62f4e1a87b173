"""What goes into the audit log, which is all that the checker reads.

The soak's own notes get there as writes to a ConfigMap, in a namespace that ticker has no reason to look at.
"""

import json
import threading
import time

from soak.check.log import JOURNAL
from ticker.sandbox import samples, users
from ticker.sandbox.client import Client

_WRITES = ["create", "update", "patch", "delete", "deletecollection"]
_KEPT_BY_THE_CONTROL_PLANE = [
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "ReplicaSet",
    "ControllerRevision",
    "PodDisruptionBudget",
]

# The first rule that matches decides. Pods, Events and reads are left out, which keeps the log small.
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "omitManagedFields": True,
    "rules": [
        {"level": "None", "users": ["system:apiserver"]},
        {"level": "None", "resources": [{"group": group, "resources": ["events"]} for group in ("", "events.k8s.io")]},
        {
            "level": "RequestResponse",
            "verbs": _WRITES,
            "resources": [
                {"group": "apps"},
                {"group": "policy"},
                {"group": "coordination.k8s.io"},
                {"group": "", "resources": ["configmaps"]},
            ],
        },
        {
            "level": "RequestResponse",
            "verbs": ["list"],
            "users": [users.ADMIN],
            "resources": [{"group": "apps"}, {"group": "policy"}],
            "namespaces": [""],
        },
        {"level": "Metadata", "verbs": _WRITES, "userGroups": ["system:serviceaccounts"]},
    ],
}


class Journal:
    def __init__(self, api: Client, server_up: threading.RLock) -> None:
        self._api, self._server_up = api, server_up
        api.post(samples.path("ConfigMap", "default"), {"metadata": {"name": JOURNAL}})

    def note(self, what: str, **details: object) -> None:
        entry = json.dumps({"what": what, "at": time.time(), **details})
        with self._server_up:
            self._api.patch(samples.path("ConfigMap", "default", JOURNAL), {"data": {"note": entry}})

    def chaos(self, kind: str, **details: object) -> None:
        self.note("chaos", kind=kind, **details)

    def census(self) -> None:
        """List everything into the log: a killed server can have stored a write and not logged it."""
        for kind in _KEPT_BY_THE_CONTROL_PLANE:
            self._api.get(samples.path(kind, None))
        self.note("census")
