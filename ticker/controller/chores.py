"""The periodic chores under `periods`, on `schedule`.

A job only sets an event that its chore waits on. `schedule` reruns a job that raises on every pass, and a slow
chore must not hold up another.
"""

import asyncio
from collections.abc import Awaitable, Callable

import schedule

from ticker.core.policy.settings import Periods
from ticker.kube.waiting import wait_at_most


class Chore:
    """One piece of periodic work. `period` names its key under `periods`."""

    def __init__(self, period: str, work: Callable[[], Awaitable[None]]) -> None:
        self.period, self._work = period, work
        self._asked, self._working = asyncio.Event(), asyncio.Lock()

    def ask(self) -> None:
        self._asked.set()

    async def do(self) -> None:
        """Waits for a round that is under way. Otherwise the last round of `--once` would take its work as done."""
        async with self._working:
            await self._work()

    async def run(self) -> None:
        while await self._asked.wait():
            self._asked.clear()
            await self.do()


class Chores:
    """Runs each chore at its period."""

    def __init__(self, *chores: Chore) -> None:
        self._chores = chores
        self._scheduler = schedule.Scheduler()
        self._seconds: dict[Chore, float] = {}
        self._retuned = asyncio.Event()
        self.retune(Periods())

    def retune(self, periods: Periods) -> None:
        """A chore whose period is unchanged keeps its next time, so that frequent edits cannot put it off for ever."""
        for chore in self._chores:
            seconds = getattr(periods, chore.period)
            if self._seconds.get(chore) != seconds:
                self._seconds[chore] = seconds
                self._scheduler.clear(chore)
                self._scheduler.every(seconds).seconds.do(chore.ask).tag(chore)
        self._retuned.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            for chore in self._chores:
                group.create_task(chore.run())
            while True:
                self._retuned.clear()
                # `schedule` counts in local wall time; when that goes back, every job would stall for as long.
                if (self._scheduler.idle_seconds or 0) > min(self._seconds.values()) + 1:
                    self._scheduler.run_all()
                self._scheduler.run_pending()
                await wait_at_most(max(0.01, self._scheduler.idle_seconds or 0), self._retuned)
