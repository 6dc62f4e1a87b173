"""What the controller asks of a config source. A new one overrides the parts that it needs, and is listed in `app`."""

import asyncio
from collections.abc import Sequence

from ticker.kube.supervisor import Supervisor


class Source:
    """It offers whole configs to the stream, or changes the stream's assembly and asks for a refresh."""

    informers: Sequence[Supervisor] = ()
    """Nothing starts until these are current."""

    def check(self) -> None:
        """Some informer's state has changed."""

    async def poll(self) -> None:
        """`periods.poll` has passed."""

    async def run(self) -> None:
        """Its work besides the informers, until it is cancelled."""
        await asyncio.Event().wait()
