"""`ticker suspend`. A label holds the suspension, because an undo rewinds annotations."""

import math
import time

import click

from ticker.cli.cluster.session import Session
from ticker.cli.flags import parse_time
from ticker.cli.patching import BY_FLIPPER, patch_all
from ticker.core.values import names
from ticker.core.values.instants import format_compact, format_instant
from ticker.kube.errors import Trouble


async def main(session: Session, duration: float | None, end: str | None) -> None:
    if duration and end is not None:
        raise click.UsageError("give --for or --until, not both")
    workloads = await session.select_some()
    until = time.time() + duration + 1 if duration else None
    if end is not None:
        await session.load_settings()
        until = math.ceil(parse_time("--until", end, session.resolver.settings.config.context.zone, end=True))
        if until <= time.time():
            raise Trouble(f"--until: {format_instant(until)} has passed; to end a suspension, run ticker resume")
    label = {"labels": {names.SUSPEND: format_compact(until) if until else "true"}}
    done = f"suspended until {format_instant(until)}" if until else "suspended"
    await patch_all(session, workloads, lambda _: label, done, BY_FLIPPER)
