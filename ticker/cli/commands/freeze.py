"""`ticker freeze`: the emergency stop, in a ConfigMap that no manifest ships."""

import asyncio
import time

from ticker.cli.cluster.leaders import find_leaders
from ticker.cli.cluster.session import Session, short_name
from ticker.cli.output.terminal import note, print_lines, relative, say, table
from ticker.config.stop import load_stop
from ticker.core.objects import api_types
from ticker.core.objects.restart import ROLLOUT
from ticker.core.values import names
from ticker.core.values.durations import format_duration
from ticker.core.values.instants import format_exact, format_instant
from ticker.core.values.text import count, quote
from ticker.kube.discovery import CONFIG_MAPS, who_am_i
from ticker.kube.errors import ApiError, Trouble
from ticker.kube.scope import Note

POLL = 0.05
SLOW = 2.0
NAME_PATIENCE = 1.0
"""The longest extra wait for the user's name. The name is only for the history, and a stop is urgent."""


async def main(session: Session, reason: str, duration: float | None, timeout: float) -> None:
    path = CONFIG_MAPS.path(session.home, names.FREEZE_MAP)
    asking = asyncio.create_task(who_am_i(session.api))
    try:
        earlier = await session.api.get(path, api_types.ConfigMap)
        by = asking.result() if (await asyncio.wait([asking], timeout=NAME_PATIENCE))[0] else ""
    finally:
        asking.cancel()
    until = format_instant(time.time() + duration + 1) if duration else None
    body = {
        "metadata": {"name": names.FREEZE_MAP},
        "data": {"reason": reason, "since": format_exact(time.time()), "by": by, **({"until": until} if until else {})},
    }
    if earlier:
        stored = await session.api.call("PUT", path, api_types.Object, body)
    else:
        stored = await session.api.call("POST", CONFIG_MAPS.path(session.home), api_types.Object, body)
    await _wait_in_force(session, int(stored.metadata.resource_version), timeout)
    effect = f"no controller of {session.home} starts a restart, in any namespace"
    say(f"Frozen until {until or 'ticker unfreeze'}: {effect}.")
    if earlier and (stop := load_stop(earlier)).until > time.time():
        say(f"This replaces the stop for {quote(stop.reason)}.")
    if session.where.namespace:
        session.warn("-n does not narrow the stop; to hold one namespace, give it a Flipper with suspend: true")
    if absent := session.leaders.absent():
        session.warn(f"{absent}, so this may have stopped nothing; is --controller-namespace right?")
    try:
        await _list_in_flight(session)
    except ApiError as error:
        session.warn(f"cannot list the rollouts in flight: {error}")


def _name(leader: Note) -> str:
    return f"the controller of shard {leader.scope.shard}" if leader.scope.shard else "the controller"


async def _wait_in_force(session: Session, version: int, timeout: float) -> None:
    """Waits until each leader confirms the stop on its Lease. A leader hears of it by a watch, which may be late."""
    began, told, waiting = time.monotonic(), False, list[Note]()
    while True:
        leaders = await find_leaders(session.api, session.home)
        for lapsed in {*map(_name, waiting)} - {*map(_name, leaders.alive)}:
            session.warn(f"{lapsed} did not answer, and has lost its Lease; whoever leads next reads the stop first")
        waiting = [leader for leader in leaders.alive if leader.stop is not None and leader.stop < version]
        if not waiting:
            break
        late, waited = " and ".join(map(_name, waiting)), time.monotonic() - began
        if waited > timeout:
            raise Trouble(
                f"the stop is stored, but {late} did not answer within {format_duration(timeout)}, and may still "
                "start restarts; to be sure, scale its Deployment to zero"
            )
        if waited > SLOW and not told:
            told = True
            note(f"The stop is stored. Waiting for {late} to answer.")
        await asyncio.sleep(min(max(POLL, waited / 4), 0.5))
    if not leaders.readable:
        session.warn(f"you may not list the Leases in {session.home}, so it is not confirmed that the stop is in force")
    for older in (leader for leader in leaders.alive if leader.stop is None):
        session.warn(f"{_name(older)} is an older ticker, which does not confirm that the stop is in force")


async def _list_in_flight(session: Session) -> None:
    scopes = [leader.scope.namespaces or (None,) for leader in session.leaders.alive] or [(None,)]
    namespaces: set[str | None] = {namespace for scope in scopes for namespace in scope}
    rows = [
        (workload.namespace, short_name(workload), relative(workload.record.restart.began, time.time()))
        for kind in await session.kinds()
        for namespace in ({None} if None in namespaces else namespaces)
        for workload in await session.listed(kind, namespace, "")
        if workload.record and workload.record.restart.in_flight and workload.record.restart.method == ROLLOUT
    ]
    if rows:
        say(f"Still in flight, and not stopped by this: {count(len(rows), 'rollout')}.")
        print_lines(table(["NAMESPACE", "NAME", "STARTED"], sorted(rows)))
    else:
        say("No rollout of ticker's is in flight.")
