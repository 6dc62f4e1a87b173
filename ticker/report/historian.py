"""Writes the history in batches, after the restarts' own patches. Nothing is kept in memory once it is written."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from ticker.config.stop import stop_account
from ticker.core.objects.history import (
    DAY_LABEL,
    HISTORIES,
    MOST_ENTRIES,
    Day,
    History,
    Told,
    account_of,
    day_of,
    merged,
    updated,
)
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import Freeze
from ticker.core.policy.settings import Settings
from ticker.core.values.accounts import ROLLING, STOP_KIND
from ticker.core.values.durations import DAY, HOUR, NEVER
from ticker.core.values.instants import format_instant
from ticker.core.values.reasons import Notice
from ticker.kube.api import Api
from ticker.kube.errors import ApiError
from ticker.kube.own_objects import OwnObjects, namespace_gone
from ticker.kube.scope import Scope
from ticker.kube.waiting import wait_at_most

GATHER = 0.5
LONGEST_YIELD = 10.0
MOST_QUEUED = 10_000
TRIES = 3
BATCH = 500
PATIENCE = HOUR
"""How long a namespace may refuse its history before that counts as dropped."""
_Place = tuple[str, str]
"""A namespace and a day."""


class Historian:
    """Records the account in each notice. A new leader also records the last restart in each workload's record."""

    def __init__(
        self,
        api: Api,
        scope: Scope,
        home: str,
        patching: Callable[[], bool],
        workloads: Callable[[], Sequence[Workload]],
    ) -> None:
        self._own = OwnObjects(api, HISTORIES, scope, home, "no history is kept")
        self._home, self._patching, self._workloads = home, patching, workloads
        self._keep, self._recheck = NEVER, 15.0
        self._queued: dict[_Place, dict[str, Told]] = {}
        self._count, self._dropped = 0, Counter[_Place]()
        self._refusals: dict[_Place, tuple[float, float]] = {}
        """For each refused write: when it was first refused, and when to try again."""
        self._unrecorded: list[Workload] = []
        """Workloads whose last restart may be missing, if the previous leader died before it wrote the history."""
        self._stop: Freeze | None = None
        self._stops_checked = True
        self._leading = self._working = self._usable = False
        self._pruned_before = ""
        self._woken, self._closing = asyncio.Event(), asyncio.Event()

    def retune(self, settings: Settings) -> None:
        before, self._keep = self._keep, settings.config.keep_history
        self._recheck, self._stop = settings.config.periods.poll, settings.stop
        if self._keep != before:
            self._woken.set()

    def lead(self, leading: bool) -> None:
        self._leading, self._stops_checked, self._pruned_before = leading, not leading, ""
        self._unrecorded = self._ever_restarted() if leading else []
        self._woken.set()

    def add(self, notice: Notice) -> None:
        if notice.account and notice.subject and self._keep != NEVER:
            self._queue(notice.subject.namespace, Told(notice.account, first=not notice.account.ended))
            self._woken.set()

    def close(self) -> None:
        """ticker is stopping, so what is queued is written without a pause."""
        self._closing.set()

    def idle(self) -> bool:
        return not self._working and not self._woken.is_set()

    async def run(self) -> None:
        while True:
            await wait_at_most(1 if self._queued else self._recheck, self._woken)
            self._working = bool(self._woken.is_set() or self._queued)
            began = time.monotonic()
            await wait_at_most(GATHER, self._closing)
            while self._patching() and time.monotonic() < began + LONGEST_YIELD and not self._closing.is_set():
                await wait_at_most(0.05, self._closing)
            self._woken.clear()
            try:
                await self._round()
            except ApiError as error:
                self._own.complain(error)
                # Without the CRD or the right, drop the queue. The last restarts are recovered from records later.
                if error.status in (403, 404):
                    self._queued.clear()
                    self._refusals.clear()
                    self._count, self._usable, self._unrecorded = 0, False, []
                self._working = False
                await wait_at_most(self._recheck if error.status in (403, 404) else 1, self._closing)
            self._working = False

    def _ever_restarted(self) -> list[Workload]:
        return [each for each in self._workloads() if each.record and each.record.restart.began]

    def _queue(self, namespace: str, told: Told) -> None:
        account, place = told.account, (namespace, day_of(told.account.time))
        waiting = self._queued.setdefault(place, {})
        if earlier := waiting.get(account.id):
            waiting[account.id] = replace(earlier, account=updated(earlier.account, account))
        elif self._count < MOST_QUEUED and len(waiting) < MOST_ENTRIES:
            waiting[account.id], self._count = told, self._count + 1
        else:
            self._dropped[place] += told.first

    async def _round(self) -> None:
        if self._keep == NEVER:
            self._unrecorded = []
            return
        oldest = day_of(format_instant(time.time() - self._keep))
        if self._leading and (self._pruned_before != oldest or not self._usable):
            for meta in await self._own.listed(f"{DAY_LABEL}<{oldest}"):
                await self._own.delete(meta.namespace, meta.name)
            if not self._usable and not self._unrecorded:
                self._unrecorded = self._ever_restarted()
            self._pruned_before, self._usable = oldest, True
        if not self._stops_checked:
            await self._end_other_stops()
            self._stops_checked = True
        self._unrecorded.sort(key=lambda each: each.namespace)
        await self._flush(oldest)
        while self._unrecorded:
            for workload in self._unrecorded[-BATCH:]:
                if workload.record:
                    self._queue(workload.namespace, Told(account_of(workload, workload.record), first=False))
            del self._unrecorded[-BATCH:]
            await self._flush(oldest)

    async def _flush(self, oldest: str) -> None:
        """A quota or a webhook in one namespace must not hold up the others."""
        for place in list(self._queued):
            began, not_before = self._refusals.get(place, (time.monotonic(), 0.0))
            if time.monotonic() < not_before and not self._closing.is_set():
                continue
            news, dropped = list(self._queued[place].values()), self._dropped[place]
            try:
                if oldest <= place[1] <= day_of(format_instant(time.time() + DAY)):
                    await self._write(*place, news, dropped)
                self._dropped -= Counter({place: dropped})
            except ApiError as error:
                if not error.status or (error.status == 404 and not namespace_gone(error)):
                    raise
                self._own.complain(error)
                if not namespace_gone(error):
                    if (waited := time.monotonic() - began) < PATIENCE:
                        self._refusals[place] = began, time.monotonic() + min(1 + waited, 60)
                        continue
                    self._dropped[place] += sum(told.first for told in news)
            self._refusals.pop(place, None)
            waiting = self._queued[place]
            for told in (told for told in news if waiting[told.account.id] is told):
                del waiting[told.account.id]
                self._count -= 1
            if not waiting:
                del self._queued[place]

    async def _write(self, namespace: str, day: str, news: list[Told], dropped: int) -> None:
        for tries_left in reversed(range(TRIES)):
            body = await self._own.api.get(self._own.path(namespace, day), History)
            before = body.spec if body else Day()
            try:
                if (after := merged(before, news, dropped)) != before:
                    version = body.metadata.resource_version if body else ""
                    await self._own.put(namespace, day, version, after, labels={DAY_LABEL: day})
                return
            except ApiError as error:
                if error.status != 409 or not tries_left:
                    raise

    async def _end_other_stops(self) -> None:
        """Ends the entries of earlier emergency stops, which may have been lifted while no replica led."""
        for day in await self._own.api.list(HISTORIES.path(self._home), History):
            current = stop_account(stop).id if (stop := self._stop) and stop.until > time.time() else ""
            for entry in day.spec.entries:
                if entry.kind == STOP_KIND and entry.outcome == ROLLING and entry.id != current:
                    ended = replace(entry, outcome="completed", ended=format_instant(time.time()))
                    self._queue(self._home, Told(ended, first=False))
