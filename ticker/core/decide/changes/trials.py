"""What a workload's decision tells the others that share its changes."""

from ticker.core.decide.case import Case
from ticker.core.decide.changes import digests, timing
from ticker.core.decide.changes.canaries import Stage, Trial
from ticker.core.objects.record import Outcome
from ticker.core.values.text import shared


def trial_of(case: Case, *, has_slot: bool, held: bool) -> Trial | None:
    """`held`: by anything but its own failure, or its writes fail. The others do not wait for such a one to start."""
    record = case.record
    pending, carried = digests.pending_tags(record.pending), digests.pieces(record.carried)
    if record.outcome is Outcome.ROLLING and record.trial != Stage.PASSED:
        stage, tags = Stage.RUNNING.value, carried
    elif has_slot and pending and record.outcome is not Outcome.ROLLING:
        stage, tags = Stage.RUNNING, pending
    elif record.unexplained and record.trial != Stage.PASSED:
        stage, tags = Stage.RUNNING, carried
    elif record.trial == Stage.FAILED and pending and not held and timing.backoff_ends(record) <= case.now:
        stage, tags = Stage.NEXT, pending + carried
    else:
        stage, tags = record.trial, [tag for tag in carried if tag not in pending]
    workload = case.workload
    found = tuple(dict.fromkeys(map(shared, tags)))
    return Trial(workload.name, workload.references, shared(stage), found, record.restarted) if found else None
