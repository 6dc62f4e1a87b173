"""The TimeTicker: sleeps until the next due instant or the next change, then lets the engine decide.

It sleeps on the monotonic clock, for a second at most, so that a wall clock that jumps is soon noticed.
"""

import asyncio
import time
from collections.abc import Callable

from ticker.controller.writer import Writer
from ticker.core.engine.engine import Engine
from ticker.core.engine.jobs import Job, Write
from ticker.core.engine.results import conclude
from ticker.core.policy.settings import Settings
from ticker.core.values.reasons import Notice
from ticker.kube.informer import Watches

SLICE = 0.005
"""How long it decides between two turns of the event loop, so that the Lease and the watches go on."""
LONGEST_SLEEP = 1.0
STALL = LONGEST_SLEEP + 0.5
"""Turns this far apart mean that the process stood still, while events piled up unread."""
JUMP = 2.0
STUCK_AFTER = 60.0


class TimeTicker:
    def __init__(
        self,
        engine: Engine,
        writer: Writer,
        queue: asyncio.Queue[Settings],
        watches: Watches,
        *,
        ready: Callable[[], bool],
        term: Callable[[], float | None],
        retuned: Callable[[Settings], None],
        report: Callable[[Notice], None],
        stopped: Callable[[], None],
    ) -> None:
        """`ready`: the cache is complete and current. `term`: which spell as leader this is, if it is one."""
        self._engine, self._writer, self._queue, self._watches = engine, writer, queue, watches
        self._ready, self._term, self._retuned, self._report = ready, term, retuned, report
        self._led: float | None = None
        self._woken = asyncio.Event()
        self._beat = time.monotonic()
        self._offset = time.time() - self._beat
        self._stopped = stopped
        self._out: dict[str, int] = {}
        """For each stamp that is not answered yet, the version of the emergency stop under which it was decided."""
        self.stop_in_force = 0
        """The version of the emergency stop, once every stamp from before it has been answered."""
        self.stopping = False
        self.caught_up = False
        """Every workload has been decided under the settings in force."""

    def wake(self) -> None:
        self._woken.set()

    def stuck(self) -> bool:
        return time.monotonic() - self._beat > STUCK_AFTER

    async def run(self) -> None:
        async with asyncio.TaskGroup() as jobs:
            while True:
                self._woken.clear()
                sleep = self._turn(jobs)
                if sleep <= 0:
                    await asyncio.sleep(0)
                else:
                    timer = asyncio.get_running_loop().call_later(sleep, self.wake)
                    await self._woken.wait()
                    timer.cancel()

    def _turn(self, jobs: asyncio.TaskGroup) -> float:
        """Returns how long to sleep."""
        engine, now, sleep = self._engine, time.time(), LONGEST_SLEEP
        if (gap := time.monotonic() - self._beat) > STALL:
            self._watches.allow_for(gap)
        self._beat = time.monotonic()
        if abs(now - self._beat - self._offset) > JUMP:
            engine.step_clock(now)
        self._offset = now - self._beat
        while not self._queue.empty():
            settings = self._queue.get_nowait()
            engine.retune(settings)
            self._writer.rate = settings.config.limits.writes_per_second
            self._retuned(settings)
        # The old term's replies come in first: they belong to the engine's old count of what is in flight.
        term = self._term()
        if term != self._led and not self._writer.running:
            self._flush()
            self._led = term
            engine.lead(term is not None)
        self.caught_up = False
        if self._ready() and term == self._led:
            until = time.monotonic() + SLICE
            self.caught_up = not engine.advance(now, lambda: time.monotonic() < until)
            delay = max(0.0, self._watches.replayed_at - time.monotonic())
            if not self.stopping and not delay:
                while not (delay := self._writer.delay()) and (job := self._next_job(now)):
                    self._writer.begin(job)
                    jobs.create_task(self._carry_out(job))
                    if isinstance(job, Write) and job.cause:
                        self._out[job.workload.uid] = engine.settings.stop_version
                delay = delay or self._writer.delay(spare=True)
                engine.announce_waiting()
            sleep = min(sleep, engine.next_wake() - time.time()) if self.caught_up else 0
            if delay and not engine.idle():
                sleep = min(sleep, delay)
        if (stop := engine.settings.stop_version) != self.stop_in_force and {*self._out.values()} <= {stop}:
            self.stop_in_force = stop
            self._stopped()
        self._flush()
        return sleep

    def _next_job(self, now: float) -> Job | None:
        writer = self._writer
        spare = writer.has_worker(spare=True) and not writer.delay(spare=True)
        return self._engine.next_job(now, writer.has_room, spare=spare) if writer.has_worker() else None

    def _flush(self) -> None:
        notices, self._engine.notices = self._engine.notices, []
        for notice in notices if self._engine.leading else ():
            self._report(notice)

    async def _carry_out(self, job: Job) -> None:
        result = await self._writer.finish(job)
        self._out.pop(job.workload.uid, None)
        conclude(self._engine, job, result, time.time())
        self.wake()
