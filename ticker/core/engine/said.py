"""What has been reported of a workload, so that nobody is told twice."""

import functools

from msgspec import Struct
from msgspec.structs import replace

from ticker.core.decide.decision import Decision
from ticker.core.decide.reverts import describe_reverts
from ticker.core.values.durations import NEVER, format_duration
from ticker.core.values.reasons import Happening, Notice, Reason

_ENDS_A_WAIT = (Happening.MISSED, Happening.SKIPPED)


class Said(Struct, frozen=True, gc=False):
    """The last hold that was reported, whether being overdue was, and which ignored annotations."""

    reason: Reason | None = None
    overdue: bool = False
    ignored: tuple[str, ...] = ()

    def with_reason(self, reason: Reason | None) -> "Said":
        return said(reason, self.overdue, self.ignored)

    def after(self, decision: Decision, *, failing: bool) -> tuple["Said", list[Notice]]:
        """A hold is reported each time that its reason changes, and being overdue once."""
        hold, workload, reason = decision.hold, decision.case.workload, self.reason
        due = decision.due.at <= decision.case.now
        notices = [*decision.notices]
        for index, notice in enumerate(notices):
            if reason and notice.topic is Happening.MISSED:
                notices[index] = replace(notice, message=f"{notice.message} It was held by {reason}.")
        if decision.record.unexplained:
            news = False  # The failure's own notice is about to come, with its cause.
        elif hold and not hold.gate.passing and (due or reason or hold.gate.urgent):
            reason, news = decision.reason, decision.reason is not reason
        elif reason and not due:
            # The last Event that kubectl describe shows must not be a hold that is over.
            reason, news = None, decision.reason is not reason and all(n.topic not in _ENDS_A_WAIT for n in notices)
        else:
            news = False
        if news:
            notices.append(Notice(decision.reason, decision.describe(), workload.subject))
        # After an outage a restart is late without being held, and simply runs.
        overdue = decision.overdue and bool(self.overdue or reason or failing or not due or decision.record.reverts)
        if overdue and not self.overdue:
            notices.append(Notice(Happening.OVERDUE, _overdue_message(decision, reason), workload.subject))
        if hold and hold.discreet:
            notices = [replace(n, discreet=n.message.replace(hold.message, hold.discreet)) for n in notices]
        return said(reason, overdue, self.ignored), notices


said = functools.lru_cache(maxsize=1024)(Said)
"""Workloads of which the same was said share one value."""


def _overdue_message(decision: Decision, held_by: Reason | None) -> str:
    interval, hold = decision.case.policy.interval, decision.hold
    why = hold.message if hold else f"Last held by {held_by}." if held_by else "It could not start in time."
    period = format_duration(interval) if interval != NEVER else "a whole period"
    period = period if decision.case.policy.scheduled else "a day"
    return f"The restart is overdue by {period} or more. {describe_reverts(decision.record) or why}"
