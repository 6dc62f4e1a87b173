"""Webhooks, as JSON or for Slack. Each endpoint has its own bounded queue and sends off the event loop.

A URL is a secret: errors name the endpoint by its place in the config, and the library's own text is never shown.
"""

import asyncio
import html
import logging
import time
from collections import Counter
from collections.abc import Callable, Mapping

from ticker.core.policy.settings import Endpoint, Settings
from ticker.core.values.instants import format_instant
from ticker.core.values.labels import Labels
from ticker.core.values.match import Match
from ticker.core.values.reasons import Notice, Subject
from ticker.core.values.text import printable
from ticker.kube.waiting import wait_at_most
from ticker.report.exchange import NoReply, exchange

log = logging.getLogger(__name__)

GATHER = 2.0
SPACING = 30.0
"""At most one message this often, so that a sweep is a few messages however slowly the cap lets it run."""
MOST_QUEUED = 1000
SLACK_LINES = 20
TIMEOUT = 10.0
BACKOFFS = (1.0, 4.0, 15.0)
LONGEST_RETRY_AFTER = 3600.0

Batch = list[tuple[float, Notice]]


def as_json(batch: Batch, dropped: int, cluster: str = "") -> dict[str, object]:
    events = [
        {
            "time": format_instant(when),
            "reason": notice.topic,
            **{key: getattr(notice.subject, key, None) for key in ("kind", "namespace", "name")},
            "message": notice.message,
        }
        for when, notice in batch
    ]
    return {"source": "ticker", **({"cluster": cluster} if cluster else {}), "events": events, "dropped": dropped}


def as_slack(batch: Batch, dropped: int, cluster: str = "") -> dict[str, object]:
    counts = Counter(notice.topic for _, notice in batch)
    lines = [
        f"ticker{cluster and f' on {printable(cluster)}'}: "
        + ", ".join(f"{count} {topic}" for topic, count in counts.items())
    ]
    rarest_first = sorted((notice for _, notice in batch), key=lambda notice: counts[notice.topic])
    lines += [f"{n.topic} {n.subject or ''}: {printable(n.message[:300])}" for n in rarest_first[:SLACK_LINES]]
    if more := len(batch[SLACK_LINES:]) + dropped:
        lines.append(f"and {more} more")
    # Escaped and with no markup, so that a tenant's text cannot ping the channel or pose as a link.
    return {"text": html.escape("\n".join(lines), quote=False), "mrkdwn": False, "unfurl_links": False}


class _Outbox:
    """One endpoint's queue, and the task that sends it."""

    def __init__(self, endpoint: Endpoint, name: str, lose: Callable[[int], None]) -> None:
        self.endpoint, self.name, self._lose = endpoint, name, lose
        self.cluster = ""
        self._batch: Batch = []
        self._dropped = 0
        self._not_before = 0.0
        """The monotonic time at which the endpoint's last Retry-After ends."""
        self._queued, self._closing = asyncio.Event(), asyncio.Event()

    def add(self, notice: Notice) -> None:
        if len(self._batch) < MOST_QUEUED:
            self._batch.append((time.time(), notice))
            self._queued.set()
        else:
            self._dropped += 1
            self._lose(1)

    def close(self) -> None:
        """Send what is queued, then end."""
        self._closing.set()
        self._queued.set()

    async def run(self) -> None:
        while (self._batch or not self._closing.is_set()) and await self._queued.wait():
            await wait_at_most(GATHER, self._closing)
            batch, dropped, self._batch, self._dropped = self._batch, self._dropped, [], 0
            self._queued.clear()
            if batch and (failure := await self._send(batch, dropped)):
                self._lose(len(batch))
                log.warning("Could not deliver %d notifications to %s: %s", len(batch), self.name, failure)
            await wait_at_most(SPACING - GATHER, self._closing)

    async def _send(self, batch: Batch, dropped: int) -> str:
        """Sends one batch, with retries. Returns what went wrong, if anything."""
        try:
            payload = (as_slack if self.endpoint.format == "slack" else as_json)(batch, dropped, self.cluster)
            for backoff in (0, *BACKOFFS):
                await wait_at_most(backoff, self._closing)
                failure, again = await self._post(payload)
                if not again:
                    break
        except Exception as error:
            # Nothing awaits this task, so the error would silence the endpoint for good, unseen.
            log.exception("Sending to %s broke.", self.name)
            return f"an unexpected {type(error).__name__}"
        return failure

    async def _post(self, payload: object) -> tuple[str, bool]:
        """What went wrong, if anything, and whether to try again."""
        # Unlike a backoff, this wait is not cut short by closing: the endpoint would only refuse again.
        await asyncio.sleep(self._not_before - time.monotonic())
        try:
            reply = await exchange("POST", self.endpoint.url, TIMEOUT, json=payload, headers=self.endpoint.headers)
        except NoReply as error:
            return str(error), True
        if reply.status < 300:
            return "", False
        self._not_before = time.monotonic() + min(reply.retry_after, LONGEST_RETRY_AFTER)
        return f"HTTP {reply.status}", reply.status >= 500 or reply.status in (408, 429)


class Notifications:
    """The outboxes of the endpoints in the config."""

    def __init__(self, lose: Callable[[int], None]) -> None:
        self._lose = lose
        self._outboxes: dict[Endpoint, _Outbox] = {}
        self._namespaces: Mapping[str, Labels] = {}
        self._running: set[asyncio.Task[None]] = set()

    def retune(self, settings: Settings) -> None:
        endpoints, self._namespaces = settings.config.notifications, settings.namespaces
        for endpoint in self._outboxes.keys() - set(endpoints):
            self._outboxes.pop(endpoint).close()
        for index, endpoint in enumerate(endpoints):
            if endpoint not in self._outboxes:
                outbox = self._outboxes[endpoint] = _Outbox(endpoint, "", self._lose)
                self._running.add(task := asyncio.create_task(outbox.run()))
                task.add_done_callback(self._running.discard)
            self._outboxes[endpoint].name = f"notifications[{index}]"
            self._outboxes[endpoint].cluster = settings.config.cluster_name

    def add(self, notice: Notice) -> None:
        for endpoint, outbox in self._outboxes.items():
            in_scope = endpoint.match is None or self._matches(endpoint.match, notice.subject)
            if notice.topic in endpoint.events and in_scope:
                outbox.add(notice if endpoint.match is None else notice.for_team())

    def _matches(self, match: Match, subject: Subject | None) -> bool:
        """A match on Namespace labels that are not known fails, since the endpoint may be another team's."""
        if subject is None or not subject.aliases or not match.reaches(subject.namespace):
            return False
        labels = self._namespaces.get(subject.namespace, ())
        return match.selects(subject.name, subject.aliases, subject.labels) and {*match.namespace_labels} <= {*labels}

    async def close(self, timeout: float) -> None:
        self.retune(Settings())
        if self._running:
            await asyncio.wait(self._running, timeout=timeout)
