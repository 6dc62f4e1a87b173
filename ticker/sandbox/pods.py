"""A stand-in for the kubelet: it runs nothing, and marks pods Running and Ready so that real rollouts finish.

A pod waits in Pending for as long as its namespace's override, or else its annotation, says: a number of seconds,
or `never`. Pods are never bound to a node, so the server deletes them at once.
"""

import logging
import math
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from ticker.sandbox.client import ApiError, Client, Json

READY_ANNOTATION = "sandbox.ticker.io/ready"

_PODS = "/api/v1/pods"
_RETRY_SECONDS = 0.2
_GONE = (404, 409, 422)  # Or its name now belongs to another pod.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Pending:
    pod: Json
    since: float
    delay: float


class Pods:
    def __init__(self, api: Client) -> None:
        self._api = api
        self._pending: dict[str, _Pending] = {}  # By UID: a StatefulSet reuses its pods' names.
        self._overrides: dict[str, float] = {}
        self._changed = threading.Condition()
        # Held over each write, so that a start already decided cannot land after `set_readiness` or `make_unready`.
        self._writing = threading.Lock()
        self._stopped = threading.Event()
        self._threads: list[threading.Thread] = []

    def set_readiness(self, namespace: str, value: str | float | None) -> None:
        """Override the annotation of the namespace's pending pods, present and future. None clears the override."""
        with self._writing, self._changed:
            if value is None:
                self._overrides.pop(namespace, None)
            else:
                self._overrides[namespace] = _delay(value)
            self._changed.notify()

    def make_unready(self, namespace: str, name: str) -> None:
        """Fail a pod's readiness until `make_ready`."""
        self._set(namespace, name, ready=False)

    def make_ready(self, namespace: str, name: str) -> None:
        self._set(namespace, name, ready=True)

    def start(self) -> None:
        if not self._threads:
            for work in (self._follow, self._start_due_pods):
                self._threads.append(threading.Thread(target=work, name="sandbox-pods", daemon=True))
                self._threads[-1].start()

    def stop(self) -> None:
        """Call once the API server is gone, which is what ends the watch."""
        with self._changed:
            self._stopped.set()
            self._changed.notify()
        for thread in self._threads:
            thread.join(timeout=5)

    def _set(self, namespace: str, name: str, *, ready: bool) -> None:
        with self._writing:
            self._write(self._api.get(_path(namespace, name)), ready=ready)

    def _write(self, pod: Json, *, ready: bool) -> None:
        meta = pod["metadata"]
        patch = {"metadata": {"uid": meta["uid"]}, "status": _running(pod, ready)}
        self._api.patch(_path(meta["namespace"], meta["name"]) + "/status", patch)
        self._forget(meta["uid"])

    def _follow(self) -> None:
        was_away = False
        while not self._stopped.is_set():
            try:
                if was_away:
                    self._finish_deletions()
                    was_away = False
                self._watch_pending()
            except (OSError, ValueError, ApiError):  # The server is away, or was cut off in mid-line.
                was_away = True
            self._stopped.wait(_RETRY_SECONDS)

    def _finish_deletions(self) -> None:
        """The server deletes a pod in two writes, a mark and the removal, and a kill can fall between them.

        Controllers do not delete a marked pod again, so a DaemonSet or a StatefulSet would wait for it for ever.
        """
        for pod in self._api.get(_PODS)["items"]:
            meta = pod["metadata"]
            if meta.get("deletionGracePeriodSeconds") == 0:
                try:
                    self._api.delete(_path(meta["namespace"], meta["name"]), {"preconditions": {"uid": meta["uid"]}})
                except ApiError as error:
                    if error.status not in _GONE:
                        raise

    def _watch_pending(self) -> None:
        # A pod that starts leaves this selection as DELETED, so running pods cost neither memory nor events.
        selector = "status.phase=Pending"
        listed = self._api.get(_PODS, fieldSelector=selector)
        with self._changed:
            for uid in self._pending.keys() - {pod["metadata"]["uid"] for pod in listed["items"]}:
                self._forget(uid)
        for pod in listed["items"]:
            self._note(pod)
        version = listed["metadata"]["resourceVersion"]
        for event in self._api.watch(_PODS, fieldSelector=selector, resourceVersion=version):
            if event["type"] == "DELETED":
                self._forget(event["object"]["metadata"]["uid"])
            else:
                self._note(event["object"])

    def _note(self, pod: Json) -> None:
        meta = pod["metadata"]
        try:
            delay = _delay(meta.get("annotations", {}).get(READY_ANNOTATION, 0))
        except ValueError as error:
            log.warning("pod %s/%s stays pending: %s", meta["namespace"], meta["name"], error)
            delay = math.inf
        with self._changed:
            known = self._pending.get(meta["uid"])
            self._pending[meta["uid"]] = _Pending(pod, known.since if known else time.monotonic(), delay)
            self._changed.notify()

    def _forget(self, uid: str) -> None:
        with self._changed:
            self._pending.pop(uid, None)

    def _start_due_pods(self) -> None:
        while due := self._wait_for_due():
            for uid in due:
                if not self._start_if_still_due(uid):
                    self._stopped.wait(_RETRY_SECONDS)

    def _wait_for_due(self) -> list[str]:
        with self._changed:
            while not self._stopped.is_set():
                waits = {uid: self._wait(pending) for uid, pending in self._pending.items()}
                if due := [uid for uid, wait in waits.items() if wait <= 0]:
                    return due
                self._changed.wait(min([60, *waits.values()]))
            return []

    def _start_if_still_due(self, uid: str) -> bool:
        """Return False if the write should be tried again."""
        with self._writing:
            pending = self._pending.get(uid)
            if pending is None or self._wait(pending) > 0 or self._stopped.is_set():
                return True
            try:
                self._write(pending.pod, ready=True)
            except OSError:
                return False
            except ApiError as error:
                if error.status not in _GONE:
                    return False
                self._forget(uid)
            return True

    def _wait(self, pending: _Pending) -> float:
        delay = self._overrides.get(pending.pod["metadata"]["namespace"], pending.delay)
        return pending.since + delay - time.monotonic()


def _path(namespace: str, name: str) -> str:
    return f"/api/v1/namespaces/{namespace}/pods/{name}"


def _delay(value: str | float) -> float:
    if value == "never":
        return math.inf
    with suppress(ValueError):
        if (seconds := float(value)) >= 0:
            return seconds
    raise ValueError(f"readiness must be a number of seconds or 'never', not {value!r}")


def _running(pod: Json, ready: bool) -> Json:
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    started = pod["status"].get("startTime", now)
    return {
        "phase": "Running",
        "startTime": started,
        "conditions": [
            {"type": kind, "status": str(ready), "lastTransitionTime": now} for kind in ("ContainersReady", "Ready")
        ],
        "containerStatuses": [
            {"name": each["name"], "image": each["image"], "ready": ready, "state": {"running": {"startedAt": started}}}
            for each in pod["spec"]["containers"]
        ],
    }
