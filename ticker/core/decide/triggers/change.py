"""A restart when the data of a ConfigMap or a Secret changes.

Only the controller knows the objects. It writes what it finds into the record, and all else goes by the record alone,
so that commands need no right to Secrets.
"""

import math
from collections.abc import Container

from msgspec.structs import replace

from ticker.core.decide.case import Case, Change, Question
from ticker.core.decide.changes import digests, followed, timing
from ticker.core.decide.changes.canaries import Stage
from ticker.core.decide.triggers.base import Due, Trigger
from ticker.core.objects.contents import Contents, Edit
from ticker.core.objects.record import FAILED, Outcome, Record, clipped
from ticker.core.values.durations import DAY, MINUTE, NEVER
from ticker.core.values.reasons import Happening, Notice
from ticker.core.values.text import some_of

LONGEST_NAMES = 70
_NOT_WATCHED = (
    "ticker does not watch {} here, so their changes restart nothing. "
    "Add them to the chart's watchChanges, or to --watch-changes with its rights."
)


class ChangeTrigger(Trigger):
    """`restartOn`."""

    name, rank = "change", 2

    def due(self, case: Case) -> Due | None:
        if not case.record.changed or (at := timing.due_at(case)) == NEVER or case.workload.kind.inspect is None:
            return None
        return Due(
            at,
            self,
            at + DAY,
            any_time=case.policy.changes_ignore_windows,
            lead=0.0 if at > timing.settles(case) else NEVER,
        )

    def describe(self, case: Case) -> str:
        return f"a change to {case.record.changes}"

    def settle(self, case: Case) -> Change | None:
        before, contents, notices = case.record, case.around.contents, tuple[Notice, ...]()
        record = _judged(case) if before.trial else before
        known = record.digests or record.missing or record.unwatched or record.pending or record.carried
        if contents is not None and (case.policy.restart_on or case.workload.references or known):
            change = _compared(replace(case, record=record), contents)
            record, notices = change.record, change.notices
        return None if record is before or record == before else Change(record, notices)

    def void(self, case: Case, until: float, why: str) -> Change | None:
        return Change(_served(case.record, "")) if until == NEVER and case.record.digests else None

    def start(self, case: Case, cause: Trigger) -> Record:
        """Whatever its cause, a restart loads the objects as they are."""
        record, contents = case.record, case.around.contents
        if not record.changed:
            return record
        if cause is self:
            seconds = [*timing.recent(record), math.floor(case.now)][-timing.IN_AN_HOUR :]
            backoffs = record.backoffs + 1 if timing.backoff_ends(record) else 0
            record = replace(record, recent=" ".join(map(str, seconds)), backoffs=backoffs)
        # The value that it failed on is still there, unless that is among what has changed.
        tags = digests.pending_tags(record.pending) + digests.pieces(record.carried) * (record.trial == Stage.FAILED)
        carried = "".join(list(dict.fromkeys(tags))[: digests.MOST_TAGS])
        found = _comparison(case, contents) if contents else None
        record = replace(record, carried=carried, trial=Stage.CURING if case.cure else Stage.RUNNING)
        return _served(record, found.current if found else "")


def describe_unwatched(record: Record) -> str:
    return record.unwatched and _NOT_WATCHED.format(record.unwatched)


def _judged(case: Case) -> Record:
    """A failure stays one through a suspension, a deploy and an undo, none of which shows that the value is good."""
    record = case.record
    if record.trial == Stage.PASSED or record.outcome is Outcome.ROLLING or record.unexplained:
        return record
    if record.outcome is Outcome.COMPLETED and case.workload.pods.replicas:
        return replace(record, trial=Stage.PASSED)
    if record.outcome is Outcome.COMPLETED:
        record = replace(record, outcome=Outcome.SUPERSEDED)  # With no pod, it has shown nothing.
    if record.outcome in FAILED or record.trial == Stage.FAILED:
        return replace(record, trial=Stage.FAILED)
    # Old pods may be left. A program reverts at once; a person who undoes a restart has found fault with it.
    reverted = record.reverted >= record.restarted
    if reverted and (record.lost >= record.restarted or record.reverted > record.restarted + MINUTE):
        return replace(record, trial=Stage.FAILED)
    if reverted or record.method:
        # The change keeps its date, or the rollout that overtook the restart would seem to be from before it.
        record = replace(
            record, digests="", pending=digests.owed_again(record), edited=record.edited or record.restarted
        )
    return replace(record, trial="", carried="")


def _carrying(record: Record, tags: Container[str]) -> Record:
    """A trial says nothing of an object whose data it no longer has, or that it can no longer see change."""
    carried = "".join(tag for tag in digests.pieces(record.carried) if tag in tags)
    return record if carried == record.carried else replace(record, carried=carried, trial=record.trial * bool(carried))


def _served(record: Record, current: str) -> Record:
    return replace(record, digests=current, changes="", changed=0.0, edited=0.0, pending="")


def _names(names: list[str]) -> str:
    texts = (some_of(names, most) for most in range(len(names[:5]), 0, -1))
    return clipped(next((text for text in texts if len(text) <= LONGEST_NAMES), some_of(names, 1)), LONGEST_NAMES)


def _comparison(case: Case, contents: Contents) -> digests.Comparison | None:
    if followed.unread(case) or (objects := followed.followed(case, contents)) is None:
        return None
    namespace = case.workload.namespace
    partial = any(not contents.key or not contents.watches(namespace, kind) for kind in contents.kinds)
    return digests.compare(case, objects, contents.key or b"", partial=partial and bool(case.policy.restart_on))


def _compared(case: Case, contents: Contents) -> Change:
    record, notices = case.record, tuple[Notice, ...]()
    if (unwatched := followed.unwatched(case, contents)) != record.unwatched:
        record = replace(record, unwatched=unwatched)
        notices = (Notice(Happening.CHANGE_NOT_WATCHED, describe_unwatched(record), case.workload.subject),) * bool(
            unwatched
        )
    found = _comparison(case, contents)
    if found or not followed.unread(case):
        record = replace(record, missing=_names(followed.missing(case, contents)))
    if found is None:
        return Change(record, notices)
    if record.carried and record.outcome is not Outcome.ROLLING and not record.unwatched:
        record = _carrying(record, found.tags)
    if not found.changed:
        return Change(_served(record, record.digests if found.baseline == record.digests else found.baseline), notices)
    last = max(each.edit for each in found.changed)
    if (pending := digests.pending(found)) != record.pending:
        # One that was made while ticker was down has been quiet since.
        edited = case.noted if last.witnessed or found.shrunk else min(case.noted, last.second + 1.0)
        record = replace(record, pending=pending, changed=record.changed or edited, edited=max(edited, record.changed))
    elif not record.changed:
        record = replace(record, changed=record.edited or case.noted)
    case = replace(
        case, record=replace(record, digests=found.baseline, changes=_names([e.name for e in found.changed]))
    )
    last = last if last.witnessed or not found.shrunk else max(last, Edit(math.floor(case.record.edited), 1 << 62))
    if timing.may_be_served(case) and _pods_are_later(case, last):
        message = f"No pod is from before the change to {case.record.changes}, so that needs no restart."
        served = Notice(Happening.CHANGE_SERVED, message, case.workload.subject)
        record = _carrying(case.record, {*found.tags} - {*digests.pending_tags(case.record.pending)})
        return Change(_served(record, found.current), (*notices, served))
    return Change(case.record, notices)


def _pods_are_later(case: Case, edit: Edit) -> bool:
    """Times are in whole seconds. Within one, it counts if the template was seen to change later, as under Helm."""
    if not case.workload.pods.replicas:
        return True
    seen = case.sighting(Question.ROOM) or case.sighting(Question.EVICTION)
    return seen is not None and seen.first_born >= edit.second + (case.workload.rolled_at <= edit.version)
