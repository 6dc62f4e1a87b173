"""What the controller asks of a config source. Each overrides the parts that it needs."""

from collections.abc import Sequence
from typing import Any

from ticker.kube.informer import Informer


class Source:
    """It offers whole configs to the stream, or changes the stream's assembly and asks for a refresh."""

    informers: Sequence[Informer[Any]] = ()
    """Nothing starts until these are current."""
    essential = True
    """A 403 on an informer stops everything. A source that is not essential must hold what that affects itself."""

    def check(self) -> None:
        """Some informer's state has changed."""

    def poll(self) -> None:
        """`periods.poll` has passed."""

    async def run(self) -> None:
        """Its work besides the informers."""
