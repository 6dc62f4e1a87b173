"""What a workload remembers of the trials of others.

A canary can be deleted, opted out or undone, also while no ticker runs. So those that wait for one keep that in their
own records, and go on only when they see new data, a proof, or that the canary has shown nothing.
"""

from ticker.core.decide.case import Case, RecordUpdate
from ticker.core.decide.changes import values
from ticker.core.decide.changes.board import Stage
from ticker.core.decide.changes.tags import joined, pieces
from ticker.core.decide.changes.values import Standing
from ticker.core.objects.record import NO_RECORD, Doubt, Verdict
from ticker.core.values.durations import DAY, NEVER

NO_DOUBT = NO_RECORD.doubt


def settle(case: Case) -> RecordUpdate | None:
    before = case.record.doubt
    if not before.tags and not (case.objects.references and case.workload.namespace in case.around.values):
        return None
    if case.around.contents is not None:
        if not values.can_compare(case):
            return None
        if before.tags and not values.is_unchanged(case, before.tags, before.mark):
            case = case.with_parts(doubt=NO_DOUBT)
    suspect = values.suspects(case)
    doubt = _failed_here(case, suspect) or _failed_elsewhere(case, suspect) or _awaited(case, suspect) or NO_DOUBT
    return None if doubt == before else case.updated(doubt=doubt)


def ends(case: Case) -> float:
    return case.record.doubt.until or NEVER


def _doubt(case: Case, tags: list[str], *, failed: bool = False, until: float = 0.0) -> Doubt | None:
    if case.around.contents is not None:
        tags = values.readable(case, tags)
    return Doubt(text, values.mark_of(case, text), failed, until) if (text := joined(tags)) else None


def _remembered(case: Case, suspect: dict[str, Standing]) -> list[str]:
    return [tag for tag in pieces(case.record.doubt.tags) if tag in suspect]


def _heard(case: Case, suspect: dict[str, Standing], stage: Stage, but: Verdict) -> list[str]:
    """The tags that other workloads have at `stage`, except those in this one's trial if its verdict is `but`."""
    trial = case.record.trial
    own = pieces(trial.tags) if trial.verdict is but else []
    return [tag for tag, each in suspect.items() if each.verified and stage in each.others and tag not in own]


def _failed_here(case: Case, suspect: dict[str, Standing]) -> Doubt | None:
    """A doubt for failures in this namespace. It gains no tags, since new data in any of its objects ends it."""
    remembered = _remembered(case, suspect) if case.record.doubt.failed else []
    return _doubt(case, remembered or _heard(case, suspect, Stage.FAILED, Verdict.FAILED), failed=True)


def _failed_elsewhere(case: Case, suspect: dict[str, Standing]) -> Doubt | None:
    board, most = case.around.values, case.around.limits.max_failed_rollouts
    remembered, ends = _remembered(case, suspect), {}
    for tag, each in suspect.items():
        value = each.reference.name, values.whole_of(case, each.reference)
        if board.is_proved_anywhere(*value):
            continue
        failures = board.failures(*value, but=case.workload.namespace)
        # A new leader has yet to read the other namespaces' objects, so the record counts too.
        until = case.record.doubt.until if tag in remembered else 0.0
        until = max(until, failures[most - 1] + DAY) if len(failures) >= most else until
        if until > case.now:
            ends[tag] = until
    return _doubt(case, list(ends), until=max(ends.values(), default=0.0))


def _awaited(case: Case, suspect: dict[str, Standing]) -> Doubt | None:
    trial, doubt = case.record.trial, case.record.doubt
    trying = pieces(trial.tags) if trial.verdict is Verdict.AWAITED else []
    remembered = [] if doubt.until else _remembered(case, suspect)
    unanswered = [tag for tag in remembered if tag not in trying and not has_ended_open(suspect[tag])]
    return _doubt(case, sorted({*unanswered, *_heard(case, suspect, Stage.TRYING, Verdict.AWAITED)}))


def has_ended_open(standing: Standing) -> bool:
    """The value's last canary has neither proved nor refuted it, and no other has begun."""
    stages = standing.others.keys()
    return Stage.TRYING not in stages and not stages.isdisjoint((Stage.UNDECIDED, Stage.NEXT))
