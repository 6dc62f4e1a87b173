"""Where the sources meet: each change that is valid becomes one whole Settings on the queue.

A config that is bad, empty or gone leaves the last good one in force. Until there is a good one, nothing is queued.
"""

import asyncio
from collections.abc import Callable

from ticker.config.problems import Problem, Refused
from ticker.core.policy.settings import Config, Settings
from ticker.core.values.reasons import Happening, Notice, Subject
from ticker.core.values.text import Invalid
from ticker.flipper.assembly import Assembly
from ticker.flipper.environment import with_environment
from ticker.kube.threads import in_thread


class Stream:
    """Takes what the sources offer, and puts whole Settings on its queue."""

    def __init__(self, assembly: Assembly, report: Callable[[Notice], None], changed: Callable[[], None]) -> None:
        self.queue: asyncio.Queue[Settings] = asyncio.Queue()
        self.assembly = assembly
        self.config: Config | None = None
        self.problem = ""
        """Why the newest config is not the one in force."""
        self.source = ""
        self._report, self._changed = report, changed
        self._offered: tuple[Callable[[], Config], str, Subject | None] | None = None
        self._stale = asyncio.Event()
        self._working = self._begun = False

    def begin(self) -> None:
        """Called once every source has listed. Publishing partial settings would have the workloads listed twice."""
        if not self._begun:
            self._begun = True
            self.refresh()

    @property
    def reading(self) -> bool:
        """A config has arrived, and what it says is not known yet."""
        return self._offered is not None or self._working

    @property
    def settled(self) -> bool:
        """All that the sources have delivered is on the queue."""
        return self._begun and self.config is not None and not self._stale.is_set() and not self.reading

    def offer(self, load: Callable[[], Config], source: str, subject: Subject | None = None) -> None:
        """`load` runs off the event loop, where it holds up no watch or Lease. A later offer replaces this one."""
        self._offered = load, source, subject
        self.refresh()

    def refuse(self, why: str, source: str, subject: Subject | None = None) -> None:
        def fail() -> Config:
            raise Refused([Problem(why)])

        self.offer(fail, source, subject)

    def refresh(self) -> None:
        self._stale.set()

    async def run(self) -> None:
        published = None
        while await self._stale.wait():
            self._stale.clear()
            self._working = True
            if offered := self._offered:
                self._offered = None
                await self._load(*offered)
            if self._begun and self.config and (settings := self.assembly.settings(self.config)) != published:
                self.queue.put_nowait(published := settings)
            self._working = False
            self._changed()

    async def _load(self, load: Callable[[], Config], source: str, subject: Subject | None) -> None:
        self.source = source
        try:
            config = with_environment(await in_thread(load))
        except Invalid as error:
            if str(error) != self.problem:
                self.problem = str(error)
                kept = "The last good config stays in force" if self.config else "Nothing is done until it is valid"
                self._report(Notice(Happening.CONFIG_INVALID, f"{kept}. {source}: {error}", subject))
            return
        if config != self.config or self.problem:
            message = f"In force: {source} (digest {config.digest}, rules: {len(config.rules)})."
            self._report(Notice(Happening.CONFIG_APPLIED, message, subject))
        self.config, self.problem = config, ""
