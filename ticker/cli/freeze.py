"""`ticker freeze` and `ticker unfreeze`: the emergency stop, in a ConfigMap that no manifest ships."""

import time

from ticker.cli.flags import Where
from ticker.cli.session import Session, connect, short_name
from ticker.cli.terminal import count, print_lines, relative, say, table
from ticker.config.stop import load_stop
from ticker.core import names, shapes
from ticker.core.instants import format_instant
from ticker.core.record import Outcome
from ticker.core.text import quote
from ticker.kube.discovery import CONFIG_MAPS
from ticker.kube.errors import ApiError


def freeze(where: Where, reason: str, duration: float | None) -> None:
    async def work(session: Session) -> None:
        until = format_instant(time.time() + duration + 1) if duration else None
        body = {
            "metadata": {"name": names.FREEZE_MAP},
            "data": {"reason": reason, **({"until": until} if until else {})},
        }
        path = CONFIG_MAPS.path(session.home, names.FREEZE_MAP)
        if earlier := await session.api.get(path, shapes.ConfigMap):
            await session.api.call("PUT", path, shapes.Shape, body)
        else:
            await session.api.call("POST", CONFIG_MAPS.path(session.home), shapes.Shape, body)
        effect = f"no controller of {session.home} starts a restart, in any namespace"
        say(f"Frozen until {until or 'ticker unfreeze'}: {effect}.")
        if earlier and (stop := load_stop(earlier.data)).until > time.time():
            say(f"This replaces the stop for {quote(stop.reason)}.")
        if where.namespace:
            session.warn("-n does not narrow the stop; to hold one namespace, give it a Flipper with suspend: true")
        if absent := session.leaders.absent():
            session.warn(f"{absent}, so this may have stopped nothing; is --controller-namespace right?")
        try:
            await _list_in_flight(session)
        except ApiError as error:
            session.warn(f"cannot list the rollouts in flight: {error}")

    connect(where, work)


async def _list_in_flight(session: Session) -> None:
    scopes = [note.scope.namespaces or (None,) for note in session.leaders.alive] or [(None,)]
    namespaces: set[str | None] = {namespace for scope in scopes for namespace in scope}
    rows = [
        (workload.namespace, short_name(workload), relative(workload.record.restarted, time.time()))
        for kind in await session.kinds()
        for namespace in ({None} if None in namespaces else namespaces)
        for workload in await session.listed(kind, namespace, session.opt_in)
        if workload.record and workload.record.outcome is Outcome.ROLLING
    ]
    if rows:
        say(f"Still in flight, and not stopped by this: {count(len(rows), 'rollout')}.")
        print_lines(table(["NAMESPACE", "NAME", "STARTED"], sorted(rows)))
    else:
        say("No rollout of ticker's is in flight.")


def unfreeze(where: Where) -> None:
    async def work(session: Session) -> None:
        try:
            await session.api.call("DELETE", CONFIG_MAPS.path(session.home, names.FREEZE_MAP), shapes.Shape)
        except ApiError as error:
            if error.status != 404:
                raise
            say(f"There is no emergency stop in {session.home}.")
        else:
            say("Unfrozen. Restarts that fell due meanwhile now start, within the caps.")

    connect(where, work)
