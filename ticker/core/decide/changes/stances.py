"""What a workload tells the others that share its values."""

from enum import Enum, auto

from ticker.core.decide.case import Case
from ticker.core.decide.changes import trials, values
from ticker.core.decide.changes.board import Stage, Stance
from ticker.core.decide.changes.tags import pieces, waiting_tags
from ticker.core.objects.record import Verdict
from ticker.core.objects.references import Reference


class Intent(Enum):
    """What a workload is about to do, beyond what its record says."""

    NOTHING = auto()
    STARTING = auto()
    """The workload has a slot, and the write that begins its restart has not landed yet."""
    EAGER = auto()
    """The workload's next restart waits only for a change to settle, a passing hold or a slot."""
    STUCK = auto()
    """The workload's restart hangs, so it cannot try the data as it is now."""


def stances_of(case: Case, intent: Intent) -> tuple[Stance, ...]:
    if not values.is_concerned(case):
        return ()
    record, objects, compared = case.record, case.objects.by_tag, values.can_compare(case)
    doubted = pieces(record.doubt.tags)
    stages = dict.fromkeys([*values.all_meant(case, waiting_tags(record.owed)), *doubted], Stage.WAITING)
    if record.trial.tags and (not compared or trials.is_current(case)):
        stage = _stage(case, intent)
        for tag in values.all_meant(case, pieces(record.trial.tags)):
            if _is_told(case, tag, stage, objects.get(tag, values.UNKNOWN), compared=compared):
                stages[tag] = stage
    if intent is Intent.STARTING:
        stages |= dict.fromkeys(values.suspects(case), Stage.TRYING)
    return tuple(_stance(case, tag, stages[tag], objects.get(tag, values.UNKNOWN), compared=compared) for tag in stages)


def failed_at(case: Case) -> float:
    return min(case.now, max(case.restart.ended, case.record.rollout.started_at, case.record.trial.since))


def _stage(case: Case, intent: Intent) -> Stage:
    match case.record.trial.verdict:
        case Verdict.PASSED:
            return Stage.PROVED
        case Verdict.FAILED:
            return Stage.FAILED
        case Verdict.AWAITED if intent is not Intent.STUCK:
            return Stage.TRYING
    return Stage.NEXT if intent is Intent.EAGER else Stage.UNDECIDED


def _is_told(case: Case, tag: str, stage: Stage, reference: Reference, *, compared: bool) -> bool:
    if stage in (Stage.UNDECIDED, Stage.NEXT):
        # A doubt means that a later canary has taken over. If that canary vanishes, this stance must not speak for it.
        return tag not in pieces(case.record.doubt.tags)
    if stage is not Stage.PROVED:
        return True
    if case.around.contents is not None and not (compared and values.data_of(case, reference) is not None):
        return False
    if tag in values.all_meant(case, waiting_tags(case.record.owed)):
        return True  # Otherwise its stance would be WAITING, as if the value still needed a proof.
    # Every workload that ever had a change keeps a proof. On the board, most of those would only take up memory.
    board = case.around.values
    wanted_here = any(each.stage is not Stage.PROVED for each in board.groups(case.workload.namespace, tag))
    return wanted_here or bool(board.failures(reference.name, values.whole_of(case, reference)))


def _stance(case: Case, tag: str, stage: Stage, reference: Reference, *, compared: bool) -> Stance:
    if not compared:
        return Stance(tag, stage, reference)
    tried = pieces(case.record.trial.tags) if stage is Stage.FAILED else []
    others = (case.objects.by_tag[each] for each in tried if each != tag and each in case.objects.by_tag)
    together = tuple((other, values.data_of(case, other)) for other in others)
    return Stance(tag, stage, reference, values.data_of(case, reference), values.whole_of(case, reference), together)
