"""The changes that a workload's pods lack. A change is owed until every pod has it, whatever becomes of a restart.

Only the controller knows the objects. It writes what it finds into the record, and all else goes by the record alone,
so that commands need no right to Secrets.
"""

import math

from msgspec.structs import replace

from ticker.core.decide import stability
from ticker.core.decide.case import Case, RecordUpdate
from ticker.core.decide.changes import digests, followed, timing, trials
from ticker.core.decide.changes.digests import Comparison
from ticker.core.decide.changes.tags import DIGEST, joined, pieces, waiting_tags
from ticker.core.decide.sightings import Ask, Question
from ticker.core.objects.contents import Contents, Edit
from ticker.core.objects.record import NO_RECORD, Owed, Verdict, clipped
from ticker.core.objects.restart import REPAIR, State
from ticker.core.values.durations import DAY
from ticker.core.values.reasons import Happening, Notice
from ticker.core.values.text import some_of

LONGEST_NAMES = 70
_NOT_WATCHED = (
    "ticker does not watch {} here, so their changes restart nothing. "
    "Add them to the chart's watchChanges, or to --watch-changes with its rights."
)
_MADE_AGAIN = (
    "The immutable {} was made again. New pods may have the old data, since a node keeps an immutable object while "
    "any of its pods uses it. Give the object a new name."
)
_OLDER_PODS = (
    "Its pods are older than the workload itself, and than the last edit to {}, so they may have the old data. "
    "Run ticker restart to replace them."
)


def describe_unwatched(owed: Owed) -> str:
    return owed.unwatched and _NOT_WATCHED.format(owed.unwatched)


def taken_up(case: Case, *, for_a_change: bool) -> Owed:
    """What is owed once a restart begins. Whatever its cause, a restart loads the objects as they are."""
    owed = case.record.owed
    if not owed.waiting:
        return owed
    if for_a_change:
        backoffs = owed.backoffs + 1 if timing.backoff_ends(owed) else 0
        owed = replace(owed, recent=timing.recent_with(owed, math.floor(case.now)), backoffs=backoffs)
    found = _comparison(case)
    return replace(served(owed, found.current if found else ""), serving=joined(waiting_tags(owed)))


def served(owed: Owed, current: str) -> Owed:
    """Nothing is owed, and the pods have the digests `current`. If that is empty, the next ones are a baseline."""
    return Owed(current, recent=owed.recent, backoffs=owed.backoffs, missing=owed.missing, unwatched=owed.unwatched)


def may_be_stale(case: Case) -> bool:
    """A node may still have the old data of an object that has changed."""
    found = _comparison(case) if case.record.owed.waiting else None
    return found is not None and any(each.replaces_immutable for each in found.changed)


def last_edit(case: Case) -> Edit | None:
    """The last edit among the waiting changes. Pods made after that edit have all of them."""
    found = _comparison(case)
    return _last_edit(case.record.owed, found) if found and found.changed else None


def ask(case: Case) -> Ask | None:
    """A look at the pods, if they may all have started after the change, or may be older than the workload."""
    if case.record.owed.waiting:
        at_rest = case.workload.pods.at_rest and not case.restart.unfinished
        return Ask(Question.PODS, timing.settles(case)) if at_rest and case.policy.restart_on else None
    return Ask(Question.PODS) if _edited_before_it_was_made(case) else None


def settle(case: Case) -> RecordUpdate | None:
    before, contents = case.record, case.around.contents
    if contents is None or not (case.policy.restart_on or case.workload.references or before.owed != NO_RECORD.owed):
        return None
    found = _comparison(case)
    case, notices = _note_what_is_lacking(case, contents, is_read=found is not None)
    update = _compared(case, found) if found else RecordUpdate(case.record)
    return None if update.record == before else RecordUpdate(update.record, notices + update.notices)


def _note_what_is_lacking(case: Case, contents: Contents, *, is_read: bool) -> tuple[Case, tuple[Notice, ...]]:
    before = case.record.owed
    missing = _names(followed.missing(case, contents)) if is_read or not case.objects.unread else before.missing
    owed = replace(before, missing=missing, unwatched=followed.unwatched(case, contents))
    is_news = owed.unwatched and owed.unwatched != before.unwatched
    notices = (case.notice(Happening.CHANGE_NOT_WATCHED, describe_unwatched(owed)),) if is_news else ()
    return case.with_parts(owed=owed), notices


def _owed_again(case: Case) -> list[str]:
    """The tags of the changes that a restart took up and did not see through."""
    cut_short = case.restart.state is State.SUPERSEDED or case.restart.method == REPAIR
    return pieces(case.record.owed.serving) if cut_short else []


def _comparison(case: Case) -> Comparison | None:
    contents, namespace = case.around.contents, case.workload.namespace
    if contents is None or case.objects.unread or (objects := followed.followed(case, contents)) is None:
        return None
    some_unseen = any(not contents.key or not contents.watches(namespace, kind) for kind in contents.kinds)
    partial = some_unseen and bool(case.policy.restart_on)
    return digests.compare(case, objects, contents.key or b"", _owed_again(case), partial=partial)


def _compared(case: Case, found: Comparison) -> RecordUpdate:
    before = case.record.owed
    serving = before.serving if case.restart.unfinished and not _owed_again(case) else ""
    if not found.changed:
        # The record's own text is kept, which the workload holds too.
        baseline = before.digests if found.baseline == before.digests else found.baseline
        return _with_baseline(case, replace(served(before, baseline), serving=serving))
    names = _names([each.name for each in found.changed])
    owed = replace(_dated(case, found), digests=found.baseline, waiting_names=names, serving=serving)
    made_again = [each.name for each in found.changed if each.replaces_immutable]
    is_new_data = before.fingerprint[:DIGEST] != owed.fingerprint[:DIGEST] and not _owed_again(case)
    notices = [case.notice(Happening.STALE_DATA, _MADE_AGAIN.format(some_of(made_again)))]
    notices = notices if made_again and is_new_data else []
    case = case.with_parts(owed=owed)
    if (first_pod := _all_pods_have_it_from(case, found)) is None:
        return RecordUpdate(case.record, tuple(notices))
    message = f"No pod is from before the change to {names}, so that needs no restart."
    # Someone else's pods can prove a value too.
    tries = case.workload.pods.replicas and not made_again and case.record.trial.verdict is not Verdict.FAILED
    trial = trials.taken_up(case, first_pod) if tries else case.record.trial
    notices.append(case.notice(Happening.CHANGE_SERVED, message))
    return case.updated(*notices, owed=served(owed, found.current), trial=trial)


def _dated(case: Case, found: Comparison) -> Owed:
    owed, fingerprint = case.record.owed, digests.fingerprint(found)
    if _owed_again(case) and not owed.waiting and found.current == owed.digests:
        # With a later date, a rollout that overtook the restart would seem to be from before the change.
        edited = round(case.restart.began - 0.001, 3)
    elif fingerprint[:DIGEST] != owed.fingerprint[:DIGEST]:
        # A change that was made while ticker was down has been quiet since.
        last = max(each.edit for each in found.changed)
        edited = case.noted if last.witnessed or found.shrunk else min(case.noted, last.second + 1.0)
    else:
        edited = owed.last_edited_at or case.noted
    first = owed.first_differed_at or edited
    return replace(owed, fingerprint=fingerprint, first_differed_at=first, last_edited_at=max(edited, first))


def _last_edit(owed: Owed, found: Comparison) -> Edit:
    last = max(each.edit for each in found.changed)
    if found.is_undated and not last.witnessed:
        return max(last, Edit(math.floor(owed.last_edited_at), 1 << 62))
    return last


def _all_pods_have_it_from(case: Case, found: Comparison) -> int | None:
    """The second of its oldest pod, if no pod is from before the edit."""
    if (asked := ask(case)) is None or asked.after > case.now:
        return None
    if not case.workload.pods.replicas:
        return 0
    if (seen := stability.answer(case, asked)) is None:
        return None
    edit = _last_edit(case.record.owed, found)
    # Pods that had to wait for a key were made before the edit that added it, and still have the new data.
    if found.only_gained and seen.first_born and all(pod.started_at >= edit.second for pod in seen.staying):
        return seen.first_born
    # Times are in whole seconds. Pods of the edit's own second count if the template changed later, as under Helm.
    first_with_it = edit.second if case.workload.rolled_at > edit.version else edit.second + 1
    return seen.first_born if seen.first_born >= first_with_it else None


def _edited_before_it_was_made(case: Case) -> list[followed.Followed]:
    """Objects edited before a new workload with no baseline was made. Pods that it adopted may lack those edits."""
    workload, contents = case.workload, case.around.contents
    is_new = not case.record.owed.digests and workload.created >= case.now - DAY
    if not is_new or not case.policy.restart_on or contents is None or case.objects.unread:
        return []
    objects = followed.followed(case, contents) or ()
    return [
        each for each in objects if (each.rewritten or each.edit.witnessed) and each.edit.second <= workload.created
    ]


def _with_baseline(case: Case, owed: Owed) -> RecordUpdate:
    if case.record.owed.waiting or not (edited := _edited_before_it_was_made(case)):
        return case.updated(owed=owed)
    if (seen := stability.answer(case, ask(case))) is None:
        return RecordUpdate(case.record)
    adopted = 0 < seen.first_born < case.workload.created
    newer = [each.name for each in edited if adopted and each.edit.second >= seen.first_born]
    notices = [case.notice(Happening.STALE_DATA, _OLDER_PODS.format(some_of(newer)))] if newer else []
    return case.updated(*notices, owed=owed)


def _names(names: list[str]) -> str:
    texts = (some_of(names, most) for most in range(len(names[:5]), 0, -1))
    return clipped(next((text for text in texts if len(text) <= LONGEST_NAMES), some_of(names, 1)), LONGEST_NAMES)
