"""`ticker unfreeze`."""

from ticker.cli.cluster.session import Session
from ticker.cli.output.terminal import say
from ticker.core.objects import api_types
from ticker.core.values import names
from ticker.kube.discovery import CONFIG_MAPS
from ticker.kube.errors import ApiError


async def main(session: Session) -> None:
    try:
        await session.api.call("DELETE", CONFIG_MAPS.path(session.home, names.FREEZE_MAP), api_types.Shape)
    except ApiError as error:
        if error.status != 404:
            raise
        say(f"There is no emergency stop in {session.home}.")
    else:
        say("Unfrozen. Restarts that are still due now start, each in its turn.")
