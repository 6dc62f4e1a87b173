"""A stand-in for the kubelet: it runs nothing, but starts and removes pods so that real rollouts finish.

A pod that the scheduler has bound starts, and once deleted stops, as its namespace's override or else its annotation
says. One that is annotated to load data then does as its values say. Nothing happens to the pods of a dead node.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ticker.sandbox import pod_runs, pod_status, samples
from ticker.sandbox.client import ApiError, Client, Json
from ticker.sandbox.pod_backlog import Backlog, Task
from ticker.sandbox.pod_data import Source, Values
from ticker.sandbox.pod_settings import loads_data, parse_readiness, parse_stopping
from ticker.sandbox.pod_watch import PODS, RETRY_SECONDS, follow

_OUTDATED = (404, 409, 422)  # The pod is gone or has changed, or its name now belongs to another.


class Pods:
    """The kubelet of every node, and the controls that a test has over it."""

    def __init__(self, api: Client) -> None:
        self._api = api
        self._backlog = Backlog()
        self._changed = threading.Condition()  # Guards the backlog.
        # Held over each write, so that one already decided cannot land after a control has returned.
        self._writing = threading.Lock()
        self._stopped = threading.Event()
        self._threads: list[threading.Thread] = []

    def set_readiness(self, namespace: str, value: str | float | None) -> None:
        """Override the annotation of the namespace's pods that have yet to start. None clears the override."""
        with self._editing() as backlog:
            if value is None:
                backlog.readiness.pop(namespace, None)
            else:
                backlog.readiness[namespace] = parse_readiness(value)

    def set_stopping(self, namespace: str, value: str | float | None) -> None:
        """Override how long the namespace's pods take to stop, also those now stopping. None clears the override."""
        with self._editing() as backlog:
            if value is None:
                backlog.stopping.pop(namespace, None)
            else:
                backlog.stopping[namespace] = parse_stopping(value)

    def make_unready(self, namespace: str, name: str) -> None:
        """Fail a pod's readiness until `make_ready`."""
        self._set(namespace, name, ready=False)

    def make_ready(self, namespace: str, name: str) -> None:
        self._set(namespace, name, ready=True)

    def loaded(self, pod: Json) -> Values:
        """What the pod's containers loaded when they last started. Empty before that, and once the pod is gone."""
        with self._editing() as backlog:
            return dict(backlog.runs.get(pod["metadata"]["uid"], pod_runs.Run()).values)

    def set_node_alive(self, node: str, *, alive: bool) -> None:
        """The pods' part of `Cluster.kill_node` and `Cluster.revive_node`."""
        with self._editing() as backlog:
            if alive:
                backlog.dead_nodes.discard(node)
            else:
                backlog.dead_nodes.add(node)
            for pod in self._on(node):
                with _unless_outdated():
                    self._write(pod, pod_status.on_node(pod, alive=alive))

    def clear_node(self, node: str) -> None:
        """Remove the pods of a deleted node, and any that the scheduler binds to it before it has heard."""
        with self._editing() as backlog:
            backlog.removed_nodes.add(node)
        for pod in self._on(node):
            with _unless_outdated():
                self._remove(pod)

    def start(self) -> None:
        if not self._threads:
            for work in (lambda: follow(self._api, self._stopped, self._on_list, self._on_event), self._work):
                self._threads.append(threading.Thread(target=work, name="sandbox-pods", daemon=True))
                self._threads[-1].start()

    def stop(self) -> None:
        """Call once the API server is gone, which is what ends the watch."""
        with self._changed:
            self._stopped.set()
            self._changed.notify()
        for thread in self._threads:
            thread.join(timeout=5)

    @contextmanager
    def _editing(self) -> Iterator[Backlog]:
        with self._writing, self._changed:
            self._changed.notify()
            yield self._backlog

    def _on_list(self, pods: list[Json]) -> None:
        with self._changed:
            for uid in self._backlog.tasks.keys() - {pod["metadata"]["uid"] for pod in pods}:
                self._backlog.forget(uid)
            for pod in pods:
                self._backlog.note(pod, time.monotonic())
            self._changed.notify()

    def _on_event(self, event: Json) -> None:
        with self._changed:
            if event["type"] == "DELETED":
                self._backlog.forget(event["object"]["metadata"]["uid"])
            elif self._backlog.note(event["object"], time.monotonic()):
                self._changed.notify()

    def _work(self) -> None:
        while due := self._wait_for_due():
            for uid in due:
                try:
                    self._do_if_still_due(uid)
                except (OSError, ApiError):
                    self._stopped.wait(RETRY_SECONDS)

    def _wait_for_due(self) -> list[str]:
        with self._changed:
            while not self._stopped.is_set():
                now = time.monotonic()
                waits = {uid: self._backlog.due(task) - now for uid, task in self._backlog.tasks.items()}
                if due := [uid for uid, wait in waits.items() if wait <= 0]:
                    return due
                self._changed.wait(min([60, *waits.values()]))
            return []

    def _do_if_still_due(self, uid: str) -> None:
        with self._writing:
            task = self._backlog.tasks.get(uid)
            if task and self._backlog.due(task) <= time.monotonic() and not self._stopped.is_set():
                goes_on = False
                with _unless_outdated():
                    goes_on = self._do(task)
                task.done = not goes_on  # The pod's next version brings a new task, if it needs one.

    def _do(self, task: Task) -> bool:
        """Returns whether the task has further steps, which come even if the pod gets no new version."""
        pod, setting, run = task.pod, self._backlog.setting(task), self._backlog.run_of(task)
        version = pod["metadata"]["resourceVersion"]  # Keeps a late event from undoing `make_unready`.
        if task.removal:
            if loads_data(pod) and not pod_status.has_ended(pod):
                self._write(pod, pod_status.ended(pod))
            self._remove(pod)
        elif isinstance(setting, pod_status.Fault) and not run:
            self._write(pod, pod_status.failing(pod, setting), version)
        elif loads_data(pod):
            self._step(pod, run or pod_runs.Run())
            return True
        else:
            self._write(pod, pod_status.running(pod, ready=True), version)
        return False

    def _step(self, pod: Json, run: pod_runs.Run) -> None:
        run, status = pod_runs.step(run, pod, lambda source: self._read(pod, source), time.monotonic())
        self._write(pod, status, pod["metadata"]["resourceVersion"])
        with self._changed:
            if pod["metadata"]["uid"] in self._backlog.tasks:
                self._backlog.runs[pod["metadata"]["uid"]] = run

    def _read(self, pod: Json, source: Source) -> Json | None:
        with self._changed:
            if cached := self._backlog.cached(pod, source):
                return cached
        with _unless_outdated():
            return self._api.get(samples.path(source.kind, pod["metadata"]["namespace"], source.name))
        return None

    def _set(self, namespace: str, name: str, *, ready: bool) -> None:
        with self._writing:
            pod = self._api.get(_path({"namespace": namespace, "name": name}))
            self._write(pod, pod_status.running(pod, ready=ready))

    def _on(self, node: str) -> list[Json]:
        return list(self._api.get(PODS, fieldSelector=f"spec.nodeName={node}")["items"])

    def _write(self, pod: Json, status: Json, version: str | None = None) -> None:
        conditions = {"uid": pod["metadata"]["uid"], **({"resourceVersion": version} if version else {})}
        self._api.patch(_path(pod["metadata"]) + "/status", {"metadata": conditions, "status": status})

    def _remove(self, pod: Json) -> None:
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
        self._api.delete(_path(pod["metadata"]), options)


def _path(meta: Json) -> str:
    return f"/api/v1/namespaces/{meta['namespace']}/pods/{meta['name']}"


@contextmanager
def _unless_outdated() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status not in _OUTDATED:
            raise
