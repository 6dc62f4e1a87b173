"""`ticker forget`. The stamp stays, since removing it would roll every workload; so do the settings people wrote."""

from ticker.cli.cluster.session import Session
from ticker.cli.output.terminal import say
from ticker.cli.patching import patch_all
from ticker.core.values import names
from ticker.core.values.text import count

_WRITTEN = (names.STATE, names.RESYNCED, names.REQUEST, names.IGNORE_WINDOWS, names.REQUEST_DETAILS)


async def main(session: Session) -> None:
    if session.leaders.alive:
        session.warn(
            f"a controller is alive, and will write its {names.STATE} annotation again on workloads that are opted in"
        )
    # A workload that opted out still has its record, and so may one of a kind that is no longer watched.
    found = await session.select(opted_in=None, every_kind=True, settings=False)
    marked = [w for w in found if w.record or w.record_fault or w.request]
    await patch_all(session, marked, lambda _: {"annotations": dict.fromkeys(_WRITTEN)}, "forgotten")
    say(f"Removed what ticker wrote from {count(len(marked), 'workload')}. Your own settings stay.")
