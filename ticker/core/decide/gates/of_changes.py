"""Gates that go by ConfigMaps and Secrets."""

from collections.abc import Iterator

from ticker.core.decide.case import Case, Why, until_text
from ticker.core.decide.changes import digests, followed, timing
from ticker.core.decide.changes.canaries import Stage, Trial
from ticker.core.decide.triggers.request import is_open
from ticker.core.objects.record import Outcome
from ticker.core.objects.references import Reference
from ticker.core.values.text import some_of

_WHOLE = Reference("")


def too_often(case: Case) -> Why | str:
    if (until := timing.backoff_ends(case.record)) <= case.now or not case.policy.restart_on:
        return ""
    message = (
        f"Changes keep restarting it, so ticker backs off{until_text(until)}. If it writes the object itself, "
        "name that in restartOnExcept. ticker restart goes at once."
    )
    return Why(message, until)


def missing(case: Case) -> str:
    return case.record.missing and f"A new pod could not start without {case.record.missing}. Held until that exists."


def unread(case: Case) -> str:
    names = followed.unread(case)
    return f"ticker has yet to read {some_of(names)}." if names else ""


def _reference(references: tuple[Reference, ...], tag: str) -> Reference:
    return next((each for each in references if digests.tag(each.name) == tag), _WHOLE)


def _unproven(case: Case) -> Iterator[Trial]:
    """The trials by others of the changes that this workload would load, and that none has come through yet."""
    workload, record = case.workload, case.record
    if not record.changed or record.outcome is Outcome.ROLLING:
        return
    if is_open(workload, record) and case.policy.requested <= case.now:
        return
    for tag in digests.pending_tags(record.pending):
        own, trials = _reference(workload.references, tag), []
        for trial in case.around.canaries.of(workload.namespace, tag, workload.uid):
            if (trial.stage != Stage.PASSED or trial.restarted >= record.edited) and (
                own.keys is None or own.overlaps(_reference(trial.references, tag))
            ):
                if trial.stage == Stage.PASSED:
                    break
                trials.append(trial)
        else:
            yield from trials


def behind_canary(case: Case) -> str:
    stages = (Stage.RUNNING,) if case.record.trial == Stage.FAILED else (Stage.RUNNING, Stage.NEXT)
    names = sorted({trial.name for trial in _unproven(case) if trial.stage in stages})
    return f"Held until {some_of(names)} has restarted well with the same change." if names else ""


def canary_failed(case: Case) -> str:
    if not (names := sorted({trial.name for trial in _unproven(case) if trial.stage == Stage.FAILED})):
        return ""
    return (
        f"The restart of {some_of(names)} failed with the same change. "
        "Held until the data changes again, or a requested restart of one that shares it succeeds."
    )
