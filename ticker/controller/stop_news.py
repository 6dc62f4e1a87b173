"""Reports the start and the end of the emergency stop."""

from collections.abc import Callable

from msgspec.structs import replace

from ticker.config.stop import stop_account
from ticker.core.decide.case import until_text
from ticker.core.policy.keys import Freeze
from ticker.core.values import names
from ticker.core.values.instants import format_instant
from ticker.core.values.reasons import Happening, Notice, Subject
from ticker.core.values.text import hide_urls

TOLD_AFTER = 60.0
"""A standby takes a change of the stop as reported after this long. Sooner, the leader may have died first."""


class StopNews:
    """A standby follows the stop too, so that it does not report the stop again when it takes over."""

    def __init__(self, home: str, report: Callable[[Notice], None], keep: Callable[[Notice], None]) -> None:
        """`report` sends a notice everywhere, and `keep` puts one into the history alone."""
        self._subject, self._report, self._keep = Subject("v1", "ConfigMap", home, names.FREEZE_MAP), report, keep
        self._reported: Freeze | None = None
        self._latest: Freeze | None = None
        self._changed_at = 0.0
        """When the stop last changed, unless that was before this process began."""
        self._looked = self._was_leading = False

    def look(self, stop: Freeze | None, now: float, *, leading: bool, followed: bool) -> None:
        """`followed` means that another replica leads, and reports the stop."""
        known, stop = self._reported, stop if stop and stop.until > now else None
        if stop != self._latest:
            self._latest, self._changed_at = stop, now if self._looked else 0.0
        self._looked = True
        if not leading and not (followed and now >= self._changed_at + TOLD_AFTER):
            return
        if known and (stop is None or stop.since != known.since) and leading:
            account = replace(stop_account(known), outcome="completed", ended=format_instant(min(now, known.until)))
            how = "has been replaced" if stop else "has run out" if known.until <= now else "is lifted"
            self._report(Notice(Happening.FREEZE_ENDED, f"The emergency stop {how}.", self._subject, account=account))
        is_new = stop is not None and (known is None or stop.since != known.since)
        if stop and leading and (is_new or not self._was_leading):
            by = stop.by and f" Set by {stop.by}."
            message = f"No restart starts{until_text(stop.until)}: {hide_urls(stop.reason)}.{by}"
            notice = Notice(Happening.FREEZE_STARTED, message, self._subject, account=stop_account(stop))
            (self._report if is_new else self._keep)(notice)
        self._reported, self._was_leading = stop, leading
