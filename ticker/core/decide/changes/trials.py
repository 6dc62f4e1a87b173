"""What a workload's decision tells the others that share its changes."""

from ticker.core.decide.case import Case
from ticker.core.decide.changes import digests, timing
from ticker.core.decide.changes.canaries import Stage, Trial
from ticker.core.objects.record import Outcome
from ticker.core.objects.references import shared_keys
from ticker.core.values.text import shared


def _all_meant(case: Case, tags: list[str]) -> list[str]:
    """A list that is full may have left some out."""
    return (
        tags + [digests.tag(each.name) for each in case.workload.references] if len(tags) >= digests.MOST_TAGS else tags
    )


def awaited_tags(case: Case) -> list[str]:
    """Of the changes that a restart would load."""
    return list(dict.fromkeys(_all_meant(case, digests.pending_tags(case.record.pending))))


def trial_of(case: Case, *, has_slot: bool, held: bool) -> Trial | None:
    """`held`: by anything but its own failure, or its writes fail. The others do not wait for such a one to start."""
    workload, record = case.workload, case.record
    pending, carried = awaited_tags(case), _all_meant(case, digests.pieces(record.carried))
    stages = {tag: record.trial for tag in carried if tag not in pending}
    if record.outcome is Outcome.ROLLING or record.unexplained:
        stages = stages if record.trial == Stage.PASSED else dict.fromkeys(carried, Stage.RUNNING)
    elif has_slot:
        stages |= dict.fromkeys(pending, Stage.RUNNING)
    elif record.trial == Stage.FAILED and not held and timing.backoff_ends(record) <= case.now:
        stages |= dict.fromkeys(pending, Stage.NEXT)
    tags, found = tuple(map(shared, stages)), shared_keys(tuple(stages.values()))
    return Trial(workload.name, workload.references, tags, found, record.restarted) if stages else None
