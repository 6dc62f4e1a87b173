"""Reading the history, for `ticker history` and the status page."""

from typing import NamedTuple

from msgspec.structs import replace

from ticker.core.objects.history import DAY_LABEL, HISTORIES, History, day_of
from ticker.core.values.accounts import MISSED, ROLLING, SKIPPED, STOP_KIND, Account
from ticker.core.values.instants import format_instant
from ticker.kube.api import Api, Page
from ticker.kube.errors import ApiError, Trouble

FIELDS = ("time", "kind", "namespace", "name", "trigger", "method", "outcome", "ended", "requestedBy", "reason")
_NO_CRD = (
    f"the cluster has no {HISTORIES.full_name}, so no history is kept; "
    "install the CRDs of ticker's chart or of manifests/install.yaml"
)


class Past(NamedTuple):
    """The entries that were read from the history."""

    accounts: list[tuple[str, Account]]
    """Oldest first, each with its namespace."""
    dropped: dict[str, int]
    """By namespace, how many restarts did not fit into the days that were read."""

    def rows(self) -> list[dict[str, object]]:
        return [
            {
                "time": a.time, "kind": a.kind, "namespace": namespace, "name": a.name, "trigger": a.trigger or None,
                "method": a.method or None, "outcome": a.outcome, "ended": a.ended or None,
                "requestedBy": a.requested_by or None, "reason": a.reason or None,
            }
            for namespace, a in self.accounts
        ]  # fmt: skip


async def read_history(api: Api, namespace: str | None, since: float, name: str = "", kind: str = "") -> Past:
    start = format_instant(max(since, 0))
    try:
        # Version 0 asks the server's cache, which has the objects decoded already.
        selector = f"{DAY_LABEL}>{int(day_of(start)) - 1}"
        page = await api.call(
            "GET", HISTORIES.path(namespace), Page[History], labelSelector=selector, resourceVersion="0"
        )
    except ApiError as error:
        if error.status == 404:
            raise Trouble(_NO_CRD) from None
        raise
    found: dict[tuple[str, str], Account] = {}
    dropped: dict[str, int] = {}
    for day in page.items or ():
        place = day.metadata.namespace
        if day.spec.dropped:
            dropped[place] = dropped.get(place, 0) + day.spec.dropped
        for entry in day.spec.entries:
            wanted = entry.time >= start and name in ("", entry.name) and kind in ("", entry.kind)
            # Every shard records an emergency stop. Keep one entry, and prefer one that has ended.
            if wanted and (entry.outcome != ROLLING or (entry.id, place) not in found):
                found[entry.id, place] = entry
    return Past(_with_superseded([(key[1], found[key]) for key in sorted(found)]), dropped)


def _with_superseded(accounts: list[tuple[str, Account]]) -> list[tuple[str, Account]]:
    """Marks a restart that still says rolling as superseded, once the workload's next restart has begun."""
    rolling: dict[tuple[str, str, str], int] = {}
    for index, (namespace, account) in enumerate(accounts):
        is_restart = account.outcome not in (MISSED, SKIPPED) and account.kind != STOP_KIND
        if is_restart and (rolling or account.outcome == ROLLING):
            if (earlier := rolling.pop(key := (namespace, account.kind, account.name), None)) is not None:
                accounts[earlier] = namespace, replace(accounts[earlier][1], outcome="superseded")
            if account.outcome == ROLLING:
                rolling[key] = index
    return accounts
