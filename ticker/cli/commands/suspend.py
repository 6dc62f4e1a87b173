"""`ticker suspend`. A label holds the suspension, because an undo rewinds annotations."""

import time

from ticker.cli.inputs.session import Session
from ticker.cli.patching import BY_FLIPPER, patch_all
from ticker.core.values import names
from ticker.core.values.instants import format_compact, format_instant


async def main(session: Session, duration: float | None) -> None:
    until = time.time() + duration + 1 if duration else None
    label = {"labels": {names.SUSPEND: format_compact(until) if until else "true"}}
    done = f"suspended until {format_instant(until)}" if until else "suspended"
    await patch_all(session, await session.select_some(), lambda _: label, done, BY_FLIPPER)
