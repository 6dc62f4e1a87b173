"""The TimeTicker: sleeps until the next due instant or the next change, then lets the engine decide.

It sleeps on the monotonic clock, for a second at most, so that a wall clock that jumps is soon noticed.
"""

import asyncio
import time
from collections.abc import Callable

from ticker.controller.readiness import Readiness
from ticker.controller.writer import Writer
from ticker.core.engine.engine import Engine
from ticker.core.engine.jobs import Job
from ticker.core.policy.settings import Settings
from ticker.core.values.durations import NEVER
from ticker.core.values.reasons import Notice
from ticker.kube.waiting import wait_at_most

SLICE = 0.005
"""How long the engine may decide before yielding to the event loop, so that the Lease and the watches go on."""
LONGEST_SLEEP = 1.0
STALL = LONGEST_SLEEP + 0.5
"""Turns this far apart mean that the process stood still, while events piled up unread."""
JUMP = 2.0
STUCK_AFTER = 60.0


class TimeTicker:
    """Drives the engine in real time, and hands its jobs to the writer."""

    def __init__(
        self,
        engine: Engine,
        writer: Writer,
        queue: asyncio.Queue[Settings],
        readiness: Readiness,
        retuned: Callable[[Settings], None],
        report: Callable[[Notice], None],
        turned: Callable[[], None],
        new_term: Callable[[bool], None],
    ) -> None:
        self._new_term = new_term
        self._engine, self._writer, self._queue, self._readiness = engine, writer, queue, readiness
        self._retuned, self._report, self._turned = retuned, report, turned
        self._term: float | None = None
        self._woken = asyncio.Event()
        self._turned_at = time.monotonic()
        self._wall_offset = time.time() - self._turned_at
        self._stop_version = 0

    def wake(self) -> None:
        self._woken.set()

    def stuck(self) -> bool:
        return time.monotonic() - self._turned_at > STUCK_AFTER

    async def run(self) -> None:
        async with asyncio.TaskGroup() as jobs:
            while True:
                self._woken.clear()
                now = time.time()
                self._take_in(now)
                sleep = self._turn(jobs, now)
                self._give_out()
                if sleep <= 0:
                    await asyncio.sleep(0)
                else:
                    await wait_at_most(min(sleep, LONGEST_SLEEP), self._woken)

    def _take_in(self, now: float) -> None:
        if (gap := time.monotonic() - self._turned_at) > STALL:
            self._readiness.note_stall(gap)
        self._turned_at = time.monotonic()
        if abs(now - self._turned_at - self._wall_offset) > JUMP:
            self._engine.step_clock(now)
        self._wall_offset = now - self._turned_at
        while not self._queue.empty():
            settings = self._queue.get_nowait()
            self._engine.retune(settings)
            self._writer.rate = settings.config.limits.writes_per_second
            self._retuned(settings)

    def _turn(self, jobs: asyncio.TaskGroup, now: float) -> float:
        """Returns how long to sleep."""
        engine, writer = self._engine, self._writer
        permit = self._readiness.permit(adopting=engine.pulse().adopting)
        if permit.term != self._term:
            # Wait for the old term's jobs: their results belong to the engine's old count of what is in flight.
            if writer.running:
                return NEVER
            self._give_out()
            self._term = permit.term
            engine.lead(permit.term is not None)
            self._new_term(permit.term is not None)
            return 0
        if not permit.decide:
            return NEVER
        engine.set_finish_only(permit.finish_only)
        until = time.monotonic() + SLICE
        cut_short, wait = engine.advance(now, lambda: time.monotonic() < until), permit.wait
        if not wait:
            while not (wait := writer.delay()) and (job := self._next_job(now)):
                writer.begin(job)
                jobs.create_task(self._carry_out(job))
            wait = wait or writer.delay(spare=True)
        if not permit.wait or permit.term is None:
            engine.announce_waiting()
        if cut_short:
            return 0
        return min(engine.next_wake() - time.time(), wait if wait and not engine.pulse().idle else NEVER)

    def _next_job(self, now: float) -> Job | None:
        writer = self._writer
        spare = writer.has_worker(spare=True) and not writer.delay(spare=True)
        return self._engine.next_job(now, writer.has_room, spare=spare) if writer.has_worker() else None

    def _give_out(self) -> None:
        self._turned()
        for notice in self._engine.take_notices():
            self._report(notice)
        if self._stop_version != (stop := self._engine.pulse().stop):
            self._stop_version = stop
            self._readiness.announce()

    async def _carry_out(self, job: Job) -> None:
        result = await self._writer.finish(job)
        self._engine.conclude(job, result, time.time())
        self.wake()
