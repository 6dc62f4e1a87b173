"""What the controller asks of a config source. A new one overrides the parts that it needs, and is listed in `app`."""

import asyncio
from collections.abc import Sequence

from ticker.kube.supervisor import Supervisor


class Source:
    """A source offers whole configs to the stream, or updates one part, such as a Flipper, and has it rebuilt."""

    informers: Sequence[Supervisor] = ()
    """Nothing starts until these are current."""

    def check(self) -> None:
        """Called when any informer's state has changed."""

    async def poll(self) -> None:
        """Called once in each `periods.poll`."""

    async def run(self) -> None:
        """The source's own work besides its informers, until it is cancelled."""
        await asyncio.Event().wait()
