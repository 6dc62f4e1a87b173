"""What the controller asks of a config source. Each overrides the parts that it needs."""

from collections.abc import Sequence
from typing import Any

from ticker.core.policy.settings import Settings
from ticker.kube.informer import Informer


class Source:
    """It offers whole configs to the stream, or asks for a refresh and then adds to the settings in `amend`."""

    informers: Sequence[Informer[Any]] = ()
    """Nothing starts until these are current."""
    essential = True
    """A 403 on an informer stops everything. A source that is not essential must hold what that affects itself."""

    def amend(self, settings: Settings) -> Settings:
        return settings

    def check(self) -> None:
        """Some informer's state has changed."""

    def poll(self) -> None:
        """`periods.poll` has passed."""

    async def run(self) -> None:
        """Its work besides the informers."""
