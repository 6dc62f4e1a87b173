"""The history: one object for each namespace, shard and day, and how accounts go into it."""

import re
from collections.abc import Iterable

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from ticker.core.objects.api_types import Object, Shape
from ticker.core.objects.record import Record
from ticker.core.objects.requests import Details, details_of
from ticker.core.objects.restart import EVICT, REPAIR, REQUEST, ROLLOUT, Outcome
from ticker.core.objects.workload import Resource, Workload
from ticker.core.values.accounts import MISSED, ROLLING, SKIPPED, Account, account_id
from ticker.core.values.instants import format_instant

HISTORIES = Resource("ticker.io/v1alpha1", "restarthistories", "RestartHistory")
DAY_LABEL = "ticker.io/day"
MOST_ENTRIES = 2000
MOST_BYTES = 900_000
"""Well below the 1.5 MiB that etcd takes."""


class Day(Shape):
    """What one object holds."""

    entries: list[Account] = field(default_factory=list)
    dropped: int = 0


class History(Object):
    """A RestartHistory."""

    spec: Day = field(default_factory=Day)


class Told(Struct, frozen=True, gc=False):
    """An account on its way into the history."""

    account: Account
    first: bool
    """The account is told for the first time, so it counts as dropped if it does not fit. A repeat does not."""


def day_of(time: str) -> str:
    """The day as digits alone, which a label selector can compare as a number."""
    return time[:10].replace("-", "")


def account_of(workload: Workload, record: Record) -> Account:
    """The account of the last restart. Anyone who can edit the workload may have written the record."""
    restart = record.restart
    details = details_of(workload, workload.request if restart.method == REPAIR else record.request)
    details = details if restart.trigger == REQUEST else Details()
    return Account(
        account_id(restart.began, workload.uid),
        format_instant(restart.began),
        workload.kind.name,
        workload.name,
        (restart.outcome or Outcome.COMPLETED).value,
        restart.trigger if re.fullmatch("[a-z]{1,16}", restart.trigger) else "",
        ROLLOUT if restart.method == ROLLOUT else EVICT,
        format_instant(restart.ended) if restart.ended else "",
        details.by,
        details.reason,
    )


def passed_over(workload: Workload, due: float, trigger: str, method: str, *, on_purpose: bool, why: str) -> Account:
    when, outcome = format_instant(due), SKIPPED if on_purpose else MISSED
    return Account(
        account_id(due, workload.uid, "-"),
        when,
        workload.kind.name,
        workload.name,
        outcome,
        trigger,
        method,
        reason=why,
    )


def updated(earlier: Account, later: Account) -> Account:
    """The first outcome stands, even if a failed restart's pods recover. Only a late failure replaces one."""
    failed_late = earlier.outcome == Outcome.COMPLETED and later.outcome == Outcome.FAILED
    if earlier.outcome != ROLLING and not failed_late:
        return earlier
    return replace(earlier, outcome=later.outcome, ended=later.ended)


def merged(day: Day, news: Iterable[Told], dropped: int = 0) -> Day:
    """The day with the news added. In a full day restarts displace skips, or a busy cron could hide every restart."""
    entries, size = {entry.id: entry for entry in day.entries}, len(msgspec.json.encode(day.entries))
    skipped = [entry for entry in day.entries if entry.outcome == SKIPPED]
    for told in news:
        account = told.account
        if account.id in entries:
            entries[account.id] = updated(entries[account.id], account)
            continue
        needs = len(msgspec.json.encode(account))
        while (
            (full := len(entries) >= MOST_ENTRIES or size + needs > MOST_BYTES)
            and skipped
            and account.outcome != SKIPPED
        ):
            size, dropped = size - len(msgspec.json.encode(entries.pop(skipped.pop().id))), dropped + 1
        if full:
            dropped += told.first
        else:
            entries[account.id], size = account, size + needs
            if account.outcome == SKIPPED:
                skipped.append(account)
    return Day([entries[key] for key in sorted(entries)], day.dropped + dropped)
