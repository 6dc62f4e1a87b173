"""The alert query. Anything but a prompt, whole and empty answer from Prometheus holds restarts."""

import base64
import logging
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus, urlencode, urlsplit

from msgspec import Struct

from ticker.core.decide.gates.of_cluster import ALERT_FAILED
from ticker.core.policy.settings import AlertQuery
from ticker.core.values.json_text import parse_json
from ticker.core.values.text import HIDDEN, hide_secrets, printable, quote
from ticker.report.exchange import NoReply, Reply, exchange

log = logging.getLogger(__name__)

TIMEOUT = 10.0
MAX_REPLY = 1 << 20

_API = "/api/v1/query"
_NOT_ASKED = "The alert query has not been answered yet."


class _Series(Struct):
    """One row of a result."""

    metric: dict[str, str] = {}


class _Data(Struct):
    """A result: series, or the time and value of a scalar."""

    result: list[_Series | float | str] | None = None


class _Answer(Struct):
    """The body of a reply from Prometheus. Its `infos` are advice on the query, and are not read."""

    status: str
    error: str = ""
    warnings: list[str] | None = None
    data: _Data | None = None


class Verdict(NamedTuple):
    """Why the alert query holds restarts, everywhere or by namespace. Empty if it holds none."""

    everywhere: str = ""
    by_namespace: Mapping[str, str] = {}


async def ask(alerts: AlertQuery) -> Verdict:
    try:
        return _verdict(
            await exchange("GET", _query_url(alerts), TIMEOUT, most=MAX_REPLY, headers=alerts.headers), alerts
        )
    except NoReply as error:
        return _failed(str(error))
    except Exception as error:
        log.exception("The alert query broke.")
        return _failed(f"an unexpected {type(error).__name__}")


def _query_url(alerts: AlertQuery) -> str:
    parts = urlsplit(alerts.url)
    # Of two `query` parameters Prometheus takes the first, which would be one that was pasted with the URL.
    kept = [pair for pair in parts.query.split("&") if pair and pair.partition("=")[0] != "query"]
    path, query = parts.path.rstrip("/").removesuffix(_API) + _API, urlencode({"query": alerts.query})
    return parts._replace(path=path, query="&".join([*kept, query]), fragment="").geturl()


def _verdict(reply: Reply, alerts: AlertQuery) -> Verdict:
    if 300 <= reply.status < 400:
        return _failed(f"HTTP {reply.status}, a redirect; set alerts.url to where it leads")
    if (answer := parse_json(reply.body, _Answer)) is None:
        if len(reply.body) >= MAX_REPLY and reply.status == 200:
            return Verdict("The alert query returns very many series.")
        answer = _Answer("unreadable")
    result = answer.data.result if answer.data else None
    if answer.error:
        return _failed(_safe(answer.error, alerts))
    if reply.status != 200 or answer.status != "success" or result is None:
        return _failed(f"HTTP {reply.status} with no Prometheus result")
    found: dict[str, str] = {}
    for labels in (series.metric if isinstance(series, _Series) else {} for series in result):
        if (namespace := labels.get(alerts.namespace_label, "")) not in found:
            name = labels.get("alertname")
            found[namespace] = f"The alert query returns {quote(_safe(name, alerts)) if name else 'a result'}."
    if "" in found:
        return Verdict(found[""])
    if answer.warnings:
        # Thanos answers so when a store is down, and the alert may be in that store.
        return _failed(
            f"the answer may be partial, since it has the warning {quote(_safe(answer.warnings[0], alerts))}"
        )
    return Verdict("", found)


def _failed(why: str) -> Verdict:
    return Verdict(f"{ALERT_FAILED}: {why}.")


def _safe(text: str, alerts: AlertQuery) -> str:
    """The endpoint's text without the request's secrets, which it may repeat. It goes into Events and the Lease."""
    parts = urlsplit(alerts.url)
    user, password = parts.username or "", parts.password or ""
    login = base64.b64encode(unquote(f"{user}:{password}").encode("latin-1", "replace")).decode()
    values = [pair.split("=", 1)[-1] for pair in parts.query.split("&")]
    values += [word for _, value in alerts.headers for word in value.split()]
    # Short values stay: hiding the 1 of `dedup=1` would garble the text.
    others = [part for part in (user, login, *parts.path.removesuffix(_API).split("/"), *values) if len(part) > 3]
    secrets = {spell(part) for part in (password, *others) if part for spell in (str, unquote, unquote_plus)}
    text = re.sub("|".join(map(re.escape, sorted(secrets, key=len, reverse=True))), HIDDEN, text)
    return printable(hide_secrets(text)[:200])


class AlertWatcher:
    """Asks the config's alert query, and publishes why restarts are held, or nothing."""

    def __init__(self, publish: Callable[[Verdict], None]) -> None:
        self._publish = publish
        self._alerts: AlertQuery | None = None
        self.answered = True

    def retune(self, alerts: AlertQuery | None) -> bool:
        """True if the query is new, and should be asked now."""
        if alerts == self._alerts:
            return False
        self._alerts, self.answered = alerts, alerts is None
        self._publish(Verdict(_NOT_ASKED if alerts else ""))
        return True

    async def poll(self) -> None:
        if alerts := self._alerts:
            answer = await ask(alerts)
            if alerts == self._alerts:
                self.answered = True
                self._publish(answer)
