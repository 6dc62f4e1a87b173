"""The API server's own record of who did what and when: what it keeps, and a reader."""

import json
import threading
from pathlib import Path
from typing import Any

from ticker.sandbox import users

_WRITES = ["create", "update", "patch", "delete", "deletecollection"]

FLAGS = [
    "--audit-policy-file=audit-policy.json",
    "--audit-log-path=audit.log",
    "--audit-log-maxsize=1000000",  # In MB. Rotation would lose the reader's place, and 0 can mean 100.
]

# The first rule that matches decides.
POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {
            "level": "None",
            "users": [users.CONTROLLER_MANAGER],
            "resources": [{"group": "apps", "resources": ["replicasets", "replicasets/status"]}],
        },
        {"level": "RequestResponse", "verbs": _WRITES, "resources": [{"group": "apps"}, {"group": "ticker.io"}]},
        {"level": "None", "users": ["system:apiserver", users.CONTROLLER_MANAGER, users.SCHEDULER, users.SANDBOX]},
        {
            "level": "Metadata",  # These bodies hold credentials, and failing tests print audit events.
            "resources": [
                {"group": "", "resources": ["secrets", "serviceaccounts/token"]},
                {"group": "authentication.k8s.io"},
            ],
        },
        {"level": "RequestResponse", "verbs": _WRITES},
        {"level": "Metadata"},
    ],
}


class AuditReader:
    """A reader of the audit log. It parses each line once, so that polling a long log stays cheap."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0
        self._events: list[dict[str, Any]] = []
        self._lock = threading.Lock()

    def events(self, stage: str) -> list[dict[str, Any]]:
        with self._lock:
            if self._path.exists():
                self._read()
            return [event for event in self._events if event["stage"] == stage]

    def _read(self) -> None:
        with self._path.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):  # Still being written.
                    return
                self._offset += len(line)
                # A server killed in mid-write leaves a fragment in front of its successor's first event.
                start = max(line.rfind(b'{"kind":"Event","apiVersion":"audit.k8s.io/'), 0)
                self._events.append(json.loads(line[start:]))
