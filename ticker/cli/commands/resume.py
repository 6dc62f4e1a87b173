"""`ticker resume`."""

from typing import Any

from msgspec.structs import replace

from ticker.cli.cluster.session import Session
from ticker.cli.patching import patch_all
from ticker.core.objects.record_format import encode_record
from ticker.core.objects.workload import Workload
from ticker.core.values import names
from ticker.core.values.labels import label_value


async def main(session: Session) -> None:
    otherwise = "remove the label with its next deploy, which rolls it anyway, and suspend by a Flipper from then on"
    await patch_all(session, await session.select_some(), _release, "resumed", otherwise, in_waves=True)


def _release(workload: Workload) -> dict[str, Any]:
    """The patch that ends a suspension, and also the hold SettingsReverted, which is kept in the record."""
    metadata: dict[str, Any] = {}
    if label_value(workload.labels, names.SUSPEND) is not None:
        metadata["labels"] = {names.SUSPEND: None}
    if (record := workload.record) and record.taken:
        released = encode_record(replace(record, serial=record.serial + 1, taken=""))
        metadata |= {"resourceVersion": str(workload.version), "annotations": {names.STATE: released}}
    return metadata
