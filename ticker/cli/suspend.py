"""`ticker suspend` and `ticker resume`. A label holds the suspension, because an undo rewinds annotations."""

import time

from ticker.cli.flags import Where
from ticker.cli.patching import patch_all
from ticker.cli.session import Session, connect
from ticker.core import names
from ticker.core.instants import format_compact, format_instant
from ticker.kube.errors import Trouble


def suspend(where: Where, duration: float | None) -> None:
    if duration is None:
        _label(where, "true", "suspended")
    else:
        until = time.time() + duration + 1
        _label(where, format_compact(until), f"suspended until {format_instant(until)}")


def resume(where: Where) -> None:
    _label(where, None, "resumed")


def _label(where: Where, value: str | None, done: str) -> None:
    async def work(session: Session) -> None:
        workloads = await session.select()
        if not workloads:
            raise Trouble(session.nothing_selected())
        await patch_all(session, workloads, {"labels": {names.SUSPEND: value}}, done)

    connect(where, work)
