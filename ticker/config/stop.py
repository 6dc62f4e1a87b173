"""The emergency stop, read from its ConfigMap. It loads no pydantic model, which keeps commands quick."""

from contextlib import suppress

from ticker.core.objects import api_types
from ticker.core.policy.keys import Freeze
from ticker.core.values import names
from ticker.core.values.accounts import ROLLING, STOP_KIND, Account, account_id
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_instant, parse_instant
from ticker.core.values.text import Invalid, hide_urls


def load_stop(body: api_types.ConfigMap) -> Freeze:
    """The emergency stop. If its end cannot be read, it has no end."""
    data, made = body.data, body.metadata.creation_timestamp
    until, since = NEVER, made.timestamp() if made else 0.0
    with suppress(Invalid, KeyError):
        until = parse_instant(data["until"], end=True)
    with suppress(Invalid, KeyError):
        since = parse_instant(data["since"])
    return Freeze(0.0, until, data.get("reason", "no reason given")[:200], since=since, by=data.get("by", "")[:100])


def stop_account(stop: Freeze) -> Account:
    """The stop's line in the history, while it is in force."""
    since, reason = format_instant(stop.since), hide_urls(stop.reason)
    return Account(
        account_id(stop.since, "stop"), since, STOP_KIND, names.FREEZE_MAP, ROLLING, "request", "", "", stop.by, reason
    )
