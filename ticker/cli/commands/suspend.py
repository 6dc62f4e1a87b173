"""`ticker suspend` and `ticker resume`. A label holds the suspension, because an undo rewinds annotations."""

import time

from msgspec.structs import replace

from ticker.cli.flags import Where
from ticker.cli.inputs.session import Session, connect
from ticker.cli.patching import BY_FLIPPER, Change, patch_all
from ticker.core.objects.record import encode_record
from ticker.core.objects.workload import Workload
from ticker.core.values import names
from ticker.core.values.instants import format_compact, format_instant
from ticker.core.values.labels import label_value
from ticker.kube.errors import Trouble
from ticker.kube.marking import Json


def suspend(where: Where, duration: float | None) -> None:
    until = time.time() + duration + 1 if duration else None
    label = {"labels": {names.SUSPEND: format_compact(until) if until else "true"}}
    _change(where, lambda _: label, f"suspended until {format_instant(until)}" if until else "suspended", BY_FLIPPER)


def resume(where: Where) -> None:
    otherwise = "remove the label with its next deploy, which rolls it anyway, and suspend by a Flipper from then on"
    _change(where, _release, "resumed", otherwise)


def _release(workload: Workload) -> Json:
    """It ends SettingsReverted too, which is kept in the record."""
    metadata: Json = {}
    if label_value(workload.labels, names.SUSPEND) is not None:
        metadata["labels"] = {names.SUSPEND: None}
    if (record := workload.record) and record.taken:
        released = encode_record(replace(record, serial=record.serial + 1, taken=""))
        metadata |= {"resourceVersion": str(workload.version), "annotations": {names.STATE: released}}
    return metadata


def _change(where: Where, change: Change, done: str, otherwise: str) -> None:
    async def work(session: Session) -> None:
        workloads = await session.select()
        if not workloads:
            raise Trouble(session.nothing_selected())
        await patch_all(session, workloads, change, done, otherwise)

    connect(where, work, writes=True)
