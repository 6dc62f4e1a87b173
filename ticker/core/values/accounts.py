"""One line of the history."""

from msgspec import Struct

ROLLING, MISSED, SKIPPED = "rolling", "missed", "skipped"
STOP_KIND = "EmergencyStop"


class Account(Struct, frozen=True, gc=False, rename="camel", omit_defaults=True):
    """A restart, a scheduled one that did not take place, or an emergency stop. Times are as users see them."""

    id: str
    """The same for one restart, whoever reports it and however often. Ids sort by time."""
    time: str
    kind: str
    name: str
    outcome: str
    trigger: str = ""
    method: str = ""
    ended: str = ""
    requested_by: str = ""
    reason: str = ""


def account_id(instant: float, uid: str, mark: str = "") -> str:
    return f"{round(instant * 1000):013}-{uid[-12:]}{mark}"
