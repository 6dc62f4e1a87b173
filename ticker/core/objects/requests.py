"""Who asked for a restart, and why. Anyone who may edit the workload can write this, so it proves nothing."""

import msgspec
from msgspec import Struct

from ticker.core.objects.record import Record
from ticker.core.objects.workload import Workload
from ticker.core.values.json_text import parse_json
from ticker.core.values.text import hide_urls

LONGEST_NAME, LONGEST_REASON = 100, 200
LONGEST_DETAILS = 6 * (LONGEST_NAME + LONGEST_REASON) + 100
"""JSON can make six characters of one."""


class Details(Struct, frozen=True, gc=False, omit_defaults=True):
    """The annotation `request.ticker.io/details`."""

    at: str = ""
    """The request that these details belong to, so that they are not taken for those of a later request."""
    by: str = ""
    reason: str = ""

    def encoded(self) -> str:
        return msgspec.json.encode(self).decode()


def is_open(workload: Workload, record: Record | None) -> bool:
    """The workload carries a request that has been neither served nor ignored."""
    return bool(workload.request) and (record is None or record.request != workload.request)


def details_of(workload: Workload, request: str) -> Details:
    found = parse_json(workload.request_details, Details)
    if found is None or found.at != request:
        return Details()
    return Details(request, found.by[:LONGEST_NAME], hide_urls(found.reason[:LONGEST_REASON]))
