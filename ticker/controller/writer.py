"""The one writer. The write rate, the number of workers and dry run each live here alone."""

import functools
import logging
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from msgspec import Raw

from ticker.controller import revisions
from ticker.core.decide.sightings import Question, Sighting
from ticker.core.engine.jobs import (
    LONGEST_WRITE,
    Conflict,
    Denied,
    Done,
    Evict,
    Failed,
    Job,
    Look,
    Prune,
    Rehearsed,
    Result,
    Review,
    WouldRoll,
    Write,
)
from ticker.core.objects.kinds import read_workload
from ticker.core.objects.workload import Kind, Resource, Workload
from ticker.kube.decoding import shaped
from ticker.kube.discovery import PODS
from ticker.kube.errors import ApiError
from ticker.kube.looking import NODES, Looker
from ticker.kube.marking import Marker, TemplateAtRisk
from ticker.kube.scope import Scope
from ticker.kube.supervisor import Watches

log = logging.getLogger(__name__)

BURST = 0.1
"""Seconds' worth of writes that may go at once."""


class _NotLeading(Exception):
    """The Lease has run out since the job was handed over."""


class Writer:
    """Carries out the engine's jobs at the API server."""

    def __init__(
        self,
        watches: Watches,
        scope: Scope,
        selects: Callable[[Workload], bool],
        workers: int,
        time_left: Callable[[], float],
        *,
        dry_run: bool,
    ) -> None:
        self._watches, self._api, self._scope, self._workers = watches, watches.api, scope, workers
        self._selects, self._time_left, self._dry_run = selects, time_left, dry_run
        self._patch = functools.partial(self._send, "PATCH")
        self._marker = Marker(self._api, self._patch, _warn_closed)
        self._busy: Counter[str] = Counter()
        self.running = 0
        self.rate = 1.0
        self._paid_until = self._paused_until = 0.0

    def delay(self, *, spare: bool = False) -> float:
        """How long until the rate, or the server's Retry-After, allows another job.

        Bookkeeping asks with `spare`, and gets only half of the burst. The rest is kept for what falls due.
        """
        burst = max(0.0, BURST - 1 / self.rate) / (2 if spare else 1)
        return max(0.0, max(self._paid_until - burst, self._paused_until) - time.monotonic())

    def has_worker(self, *, spare: bool = False) -> bool:
        return self.running < (max(1, self._workers // 2) if spare else self._workers)

    def has_room(self, namespace: str) -> bool:
        """No namespace gets every worker: its admission webhook may hang."""
        return self._busy[namespace] < max(1, self._workers * 3 // 4)

    def begin(self, job: Job) -> None:
        self.running += 1
        self._busy[job.workload.namespace] += 1
        if isinstance(job, Write | Evict):
            self._paid_until = max(self._paid_until, time.monotonic()) + 1 / self.rate

    async def finish(self, job: Job) -> Result:
        """Carry out a job that `begin` was called for."""
        try:
            if isinstance(job, Review):
                return await revisions.review(self._api, job.workload)
            if isinstance(job, Look):
                return await self._look(job)
            if self._dry_run:
                return Rehearsed()
            if isinstance(job, Evict):
                return await self._evict(job)
            return await (self._write(job) if isinstance(job, Write) else self._prune(job))
        except _NotLeading:
            return Failed("")
        except TemplateAtRisk as risk:
            kind = job.workload.kind
            grant = f"Grant ticker patch on {kind.resource.plural}/status, or exempt" if kind.inspect else "Exempt"
            return WouldRoll(f"{risk}. {grant} ticker's requests from that webhook.")
        except ApiError as error:
            if error.status == 429 and error.retry_after:
                self._paused_until = max(self._paused_until, time.monotonic() + error.retry_after)
                return Failed("")
            return Failed(str(error), error.uncertain)
        except Exception as error:
            # Revisions and replies hold what tenants wrote. Whatever that breaks, it breaks for one workload.
            log.exception("A job for %s broke.", job.workload.subject)
            return Failed(f"an unexpected {type(error).__name__}", uncertain=True)
        finally:
            self.running -= 1
            self._busy[job.workload.namespace] -= 1
            if not self._busy[job.workload.namespace]:
                del self._busy[job.workload.namespace]

    async def _send(self, method: str, path: str, body: object, **params: Any) -> Raw:
        """Sends a write with a timeout by which it lands before another replica can lead, or not at all."""
        timeout = min(LONGEST_WRITE, self._time_left())
        if timeout <= 0:
            raise _NotLeading
        return await self._api.call(method, path, Raw, body, timeout=timeout, retry=False, **params)

    async def _write(self, write: Write) -> Result:
        workload, patch = write.workload, write.patch()
        try:
            sent = self._patch(workload.path, patch) if write.spec else self._marker.patch(workload, patch["metadata"])
            reply = shaped(await sent, self._shape(workload))
        except ApiError as error:
            if error.status not in (404, 409):
                raise
            return Conflict(await self._reread(workload))
        return Done(read_workload(workload.kind, reply))

    def _shape(self, workload: Workload) -> Any:
        return workload.kind.shape_for(references=bool(self._scope.changes))

    async def _reread(self, workload: Workload) -> Workload | None:
        """Reads the workload after a conflict, in case the watch is silent. None if it is gone or opted out."""
        began, raw = time.monotonic(), await self._api.get(workload.path, Raw)
        body = None if raw is None else shaped(raw, self._shape(workload))
        if body is None or body.metadata.uid != workload.uid:
            return None
        if int(body.metadata.resource_version) < workload.version and self._watches.restored_at < began:
            self._watches.note_restore()
        current = read_workload(workload.kind, body)
        return current if self._selects(current) and not body.metadata.deletion_timestamp else None

    async def _evict(self, job: Evict) -> Result:
        for pod in job.pods:
            # With the uid, a StatefulSet's new pod of the same name is left alone.
            body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}}
            options = {"deleteOptions": {"preconditions": {"uid": pod.uid}}}
            try:
                await self._send("POST", PODS.path(job.workload.namespace, pod.name) + "/eviction", body | options)
            except ApiError as error:
                by_budget = "disruption budget" in str(error) or "PodDisruptionBudget" in str(error)
                if error.status in (404, 409):
                    break
                if not by_budget and (error.retry_after or not 400 <= error.status < 500):
                    raise
                return Denied(
                    f"The eviction of {pod.name} is refused, and is tried again: {error}.", by_budget, pod.name
                )
        return Done()

    def _looker(self) -> Looker:
        # With Roles only, the nodes are out of reach by design.
        return Looker(
            self._api, lambda resource: None if resource is NODES and self._scope.namespaces else _warn_blind(resource)
        )

    async def _look(self, job: Look) -> Result:
        try:
            return await self._looker().look(job.workload, job.question)
        except ApiError:
            if Question.CAUSE not in job.question:
                raise
            return Sighting(Question.CAUSE, job.workload.generation, 0.0)  # A failure is reported, cause or no cause.

    async def _prune(self, job: Prune) -> Result:
        finished = await revisions.prune(
            self._api, self._looker(), job.workload, functools.partial(self._send, "DELETE")
        )
        return Done() if finished else Failed("")


@functools.cache
def _warn_blind(resource: Resource) -> None:
    log.warning(
        "May not list %s, so the checks that need them are left out. See manifests/install.yaml.", resource.plural
    )


@functools.cache
def _warn_closed(kind: Kind) -> None:
    log.warning(
        "May not patch %s/status, so each write that is no restart is first tried as a dry run, and is left out "
        "where a webhook would roll the pods. Grant that right, as manifests/install.yaml does.",
        kind.resource.plural,
    )
