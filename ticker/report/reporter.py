"""The one reporter: each notice becomes a log line, a metric, an Event, a notification and history here alone."""

import logging

from ticker.core.values.reasons import Happening, Notice
from ticker.report.events import Events
from ticker.report.historian import Historian
from ticker.report.metrics import Metrics
from ticker.report.notifications import Notifications

log = logging.getLogger(__name__)

_LOG_ONLY = (Happening.RESYNCED, Happening.ROLLOUT_COMPLETED)
"""Kubernetes has its own Events for a rollout, and one for each resync would drown the rest."""


class Reporter:
    """Passes each notice to all that should hear of it."""

    def __init__(
        self, metrics: Metrics, events: Events, notifications: Notifications, historian: Historian, *, dry_run: bool
    ) -> None:
        self._metrics, self._events, self._notifications, self._dry_run = metrics, events, notifications, dry_run
        self._historian = historian

    def report(self, notice: Notice) -> None:
        self.record(notice)
        self.publish(notice)

    def record(self, notice: Notice) -> None:
        """Logs and counts the notice, which every replica may do."""
        self._metrics.count(notice)
        level = logging.WARNING if notice.is_warning else logging.INFO
        if notice.repeat or (notice.topic is Happening.RESYNCED and not self._dry_run):
            level = logging.DEBUG
        if log.isEnabledFor(level):
            fields = {"reason": notice.topic.value}
            if subject := notice.subject:
                fields |= {"kind": subject.kind, "namespace": subject.namespace, "name": subject.name}
            log.log(level, "%s%s", "(dry run) " if self._dry_run else "", notice.message, extra={"fields": fields})

    def publish(self, notice: Notice) -> None:
        """Sends the notice out as an Event, a notification and history, which only one replica may do."""
        if not self._dry_run and not notice.repeat:
            self._notifications.add(notice)
            self._historian.add(notice)
            if notice.topic not in _LOG_ONLY:
                self._events.add(notice.for_team())
