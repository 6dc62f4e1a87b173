"""What has been reported of a workload, so that nobody is told twice."""

import functools

from msgspec import Struct
from msgspec.structs import replace

from ticker.core.decide.decision import Decision
from ticker.core.decide.gates import Ends, Hold, Shown
from ticker.core.decide.reverts import describe_reverts
from ticker.core.objects.restart import REPAIR
from ticker.core.values.durations import NEVER, format_duration
from ticker.core.values.reasons import DELIBERATE, Happening, Notice, Reason

_ENDS_A_WAIT = (Happening.MISSED, Happening.SKIPPED)
_NO_NEWS_AHEAD = (*DELIBERATE, Reason.PAUSED, Reason.ROLLOUT_IN_PROGRESS, Reason.ROLLOUT_FAILED)
"""While nothing is due, these get no Event: somebody asked for them, or they have had one of their own."""


class Said(Struct, frozen=True, gc=False):
    """The last hold that was reported, whether being overdue was, and which ignored annotations."""

    reason: Reason | None = None
    overdue: bool = False
    ignored: tuple[str, ...] = ()
    alarmed: bool = False
    """The last hold was reported as one that needs a person. Its reason alone does not show that."""

    def with_reason(self, reason: Reason | None) -> "Said":
        return said(reason, self.overdue, self.ignored)

    def after(self, decision: Decision, *, failing: bool, looking: bool) -> tuple["Said", list[Notice]]:
        """A hold is reported each time that its reason changes, and being overdue once.

        `looking`: its pods are about to be looked at, which may lift the hold or give its cause.
        """
        hold, workload, reason = decision.hold, decision.case.workload, self.reason
        due = decision.due.at <= decision.case.now
        notices = [*decision.notices]
        for index, notice in enumerate(notices):
            if reason and notice.topic is Happening.MISSED:
                notices[index] = replace(notice, message=f"{notice.message} It was held by {reason}.")
        alarmed = self.alarmed
        restart = decision.record.restart
        # The cause of a repair stays due while the repair runs, and a retry mostly ends in the same hold as before.
        is_busy = restart.in_flight and (restart.method == REPAIR or restart.progress.stalls)
        if looking or (is_busy and decision.reason is Reason.ROLLOUT_IN_PROGRESS):
            news = False
        elif hold and not hold.passing and (due or reason or _is_news_ahead(hold)):
            alarmed = _needs_a_person(decision, hold)
            reason, news = decision.reason, decision.reason is not reason or (alarmed and not self.alarmed)
        elif reason and not due:
            # The last Event that kubectl describe shows must not be a hold that is over.
            news = decision.reason is not reason and all(n.topic not in _ENDS_A_WAIT for n in notices)
            reason, alarmed = None, False
        else:
            news = False
        # The notice of a failure has said as much as the hold that follows from it.
        if news and all(notice.topic is not decision.reason for notice in notices):
            notices.append(Notice(decision.reason, decision.describe(), workload.subject, alarming=alarmed))
        # After an outage a restart is late without being held, and simply runs.
        was_held = self.overdue or reason or failing or not due or decision.record.reverts.stamps
        overdue = decision.overdue and bool(was_held)
        if overdue and not self.overdue:
            notices.append(Notice(Happening.OVERDUE, _overdue_message(decision, reason), workload.subject))
        if hold and hold.discreet:
            notices = [replace(n, discreet=n.message.replace(hold.message, hold.discreet)) for n in notices]
        return said(reason, overdue, self.ignored, alarmed), notices


said = functools.lru_cache(maxsize=1024)(Said)
"""Workloads of which the same was said share one value."""


def _needs_a_person(decision: Decision, hold: Hold) -> bool:
    """Two holds whose reasons usually pass by themselves: a canary that has failed, and a budget against a repair."""
    lasts = hold.gate.ends is Ends.WHEN_MENDED
    stops_a_repair = decision.case.attempt.repairs and decision.reason is Reason.DISRUPTION_BUDGET
    return lasts and (decision.reason is Reason.WAITING_FOR_CANARY or stops_a_repair)


def _is_news_ahead(hold: Hold) -> bool:
    return hold.gate.shown is not Shown.WHEN_DUE and hold.gate.reason not in _NO_NEWS_AHEAD


def _overdue_message(decision: Decision, held_by: Reason | None) -> str:
    interval, hold = decision.case.policy.interval, decision.hold
    why = hold.message if hold else f"Last held by {held_by}." if held_by else "It could not start in time."
    period = format_duration(interval) if interval != NEVER else "a whole period"
    period = period if decision.case.policy.scheduled else "a day"
    return f"The restart is overdue by {period} or more. {describe_reverts(decision.record.reverts) or why}"
