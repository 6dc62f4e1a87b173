"""The one answer to "may I act now?": is the cache complete and current, is the config known, and does it lead?"""

import asyncio
import logging
import time
from contextlib import suppress

from msgspec import Struct

from ticker.controller.alert_query import AlertWatcher
from ticker.core.objects import api_types
from ticker.core.values.durations import NEVER
from ticker.flipper.stream import Stream
from ticker.kube.errors import ApiError, Trouble
from ticker.kube.lease import Elector
from ticker.kube.supervisor import Supervisor, Watches

log = logging.getLogger(__name__)


class Permit(Struct, frozen=True, gc=False):
    """What the TimeTicker may do at this moment."""

    term: float | None
    """The monotonic time that identifies this spell as leader, or None on a standby."""
    decide: bool
    wait: float
    """How long until a job may start. It is NEVER if waiting alone is not enough."""
    finish_only: bool
    """The time cannot be trusted, so only restarts that are under way go on."""


class Readiness:
    """Knows everything that can forbid a decision or a write, except the write rate."""

    def __init__(
        self,
        stream: Stream,
        watches: Watches,
        elector: Elector | None,
        alerts: AlertWatcher,
        needed: list[Supervisor],
    ) -> None:
        self._started = self._clock_told = False
        self._stream, self._watches, self._elector, self._alerts = stream, watches, elector, alerts
        self._informers, self._workloads = needed, [informer for informer in needed if informer.primary]
        self.stopping = False
        self._warned: set[Supervisor] = set()
        self._lagging = "starting"
        self._oldest_list = 0.0
        self._role = ""
        self.changed = asyncio.Event()

    def update(self) -> None:
        """Call on any change in an informer, the config or the Lease. The other methods read what it works out."""
        needed = [informer for informer in self._informers if not informer.forbidden or informer.essential]
        lagging = [
            informer for informer in needed if not informer.current and (informer.listed_at or not informer.lazy)
        ]
        if all(informer.forbidden for informer in self._workloads):
            lagging += self._workloads
        self._lagging = f"waiting for {lagging[0]}: {lagging[0].error or 'listing'}" if lagging else ""
        if not self._started and not lagging:
            # Which workloads are opted in depends on the settings, which may arrive after the first list.
            self._started = self._complete()
            self._lagging = "" if self._started else "waiting for the workloads that the settings opt in"
        self._oldest_list = min((informer.listed_at for informer in needed if not informer.lazy), default=0.0)
        self.changed.set()

    def _complete(self) -> bool:
        return self._stream.settled and self._stream.queue.empty()

    def not_ready(self) -> str:
        return self._uninformed() or self.wrong_clock()

    def _uninformed(self) -> str:
        if self._stream.config is None:
            return f"waiting for a valid config: {self._stream.problem or 'reading'}"
        return self._lagging

    def wrong_clock(self) -> str:
        return self._watches.api.clock.complaint()

    async def check_clock(self) -> None:
        """Asks the server's time while the clocks disagree. With no Lease to renew, no other call would do so soon."""
        if complaint := self.wrong_clock():
            with suppress(ApiError):
                await self._watches.api.call("GET", "/version", api_types.Shape, retry=False)
            complaint = self.wrong_clock()
        if complaint and not self._clock_told:
            log.warning("No restart starts while %s. Set both by NTP.", complaint)
        self._clock_told = bool(complaint)

    def permit(self, *, adopting: bool) -> Permit:
        """`adopting`: the engine has begun to lead and has not decided everything yet."""
        stream, term = self._stream, self._term()
        # A config that is still being read may hold a freeze, and after an outage much is due the moment it ends.
        informed = not stream.reading and (not adopting or (self._complete() and self._alerts.answered))
        decide = informed and not self._uninformed()
        wait = max(0.0, self._watches.replayed_at - time.monotonic())
        wait = wait if decide and term is not None and not self.stopping else NEVER
        return Permit(term, decide, wait, bool(self.wrong_clock()))

    def note_stall(self, seconds: float) -> None:
        """The process stood still, while events piled up unread."""
        self._watches.allow_for(seconds)

    def announce(self) -> None:
        """Renew the Lease now, since its note has news that a command may be waiting for."""
        if self._elector:
            self._elector.nudge()

    def time_left(self) -> float:
        """How long a write that is sent now may take, and still land before another replica can lead."""
        return self._elector.time_left() if self._elector else NEVER

    def may_report(self) -> bool:
        """Whether what the engine holds is current enough to be written into statuses."""
        return not self.not_ready() and self._complete() and self._term() is not None

    def never_ready(self) -> str:
        """The reason why waiting will not make ticker ready, or nothing if it may."""
        return self.not_ready() if self._stream.problem and not self._stream.config else ""

    def _term(self) -> float | None:
        """A new leader's watches may lag behind the old leader's last writes, so it lists before it counts."""
        return self._since() if self.leading() and self._oldest_list >= self._since() else None

    def _since(self) -> float:
        """The time before which no list can be trusted: the start of this term, or the last restore of etcd."""
        return max(self._elector.term if self._elector else 0.0, self._watches.restored_at)

    def leading(self) -> bool:
        return self._elector is None or self._elector.leading()

    async def verify(self, since: float | None = None) -> None:
        """Lists again: all watches in the periodic check, or for a new leader those not listed since `since`."""
        informers = [informer for informer in self._informers if since is None or not informer.lazy]
        await asyncio.gather(*(informer.verify(time.monotonic() if since is None else since) for informer in informers))

    async def run(self) -> None:
        """Raises if ticker lacks a right that it cannot do without and has never had."""
        while await self.changed.wait():
            self.changed.clear()
            self._check_rights()
            if not self.not_ready():
                self._tell()
            if self.leading() and self._term() is None:
                await self.verify(self._since())

    def _check_rights(self) -> None:
        """Only a right that has never worked ends ticker: a server that is starting refuses everything for a moment."""
        never = [informer for informer in self._informers if informer.forbidden and not informer.listed_at]
        refused = [informer for informer in never if informer.essential]
        if refused or all(informer in never for informer in self._workloads):
            raise Trouble(f"{(refused or self._workloads)[0].error}; grant the rights in manifests/install.yaml")
        if self._elector and (error := self._elector.refused):
            raise Trouble(f"cannot take the Lease: {error}; check --controller-namespace and the Role there")

    def _tell(self) -> None:
        for informer in self._informers:
            if informer.forbidden and informer.effect and not informer.listed_at and informer not in self._warned:
                self._warned.add(informer)
                log.warning("May not watch %s, so %s: %s", informer, informer.effect, informer.error)
        if self._elector and (self._elector.leading() or self._elector.holder):
            role = "Leading" if self._elector.leading() else "Standing by"
            if role != self._role:
                self._role = role
                log.info("%s on the Lease %s/%s.", role, self._elector.namespace, self._elector.name)
