"""Gates that go by ConfigMaps and Secrets."""

from ticker.core.decide.case import Case, Why, until_text
from ticker.core.decide.changes import digests, followed, timing
from ticker.core.decide.changes.canaries import Stage
from ticker.core.decide.changes.trials import awaited_tags
from ticker.core.decide.triggers.request import is_open
from ticker.core.objects.record import Outcome
from ticker.core.objects.references import Reference
from ticker.core.values.text import some_of

_WHOLE = Reference("")


def too_often(case: Case) -> Why | str:
    if (until := timing.backoff_ends(case.record)) <= case.now or not case.policy.restart_on:
        return ""
    message = (
        f"Changes keep restarting it, so ticker backs off{until_text(until)}. If the app writes its own ConfigMap "
        "or Secret, name that in restartOnExcept. To restart it now, run ticker restart."
    )
    return Why(message, until)


def missing(case: Case) -> str:
    return case.record.missing and f"A new pod could not start without {case.record.missing}. Held until that exists."


def unread(case: Case) -> str:
    names = followed.unread(case, stale=True)
    return f"ticker has yet to read {some_of(names)}." if names else ""


def _reference(references: tuple[Reference, ...], tag: str) -> Reference:
    return next((each for each in references if digests.tag(each.name) == tag), _WHOLE)


def _unproven(case: Case, stage: Stage) -> str:
    """Those at that stage with a change that this workload would load, and that none has come through yet."""
    workload, record, names = case.workload, case.record, set[str]()
    if not record.changed or (is_open(workload, record) and case.policy.requested <= case.now):
        return ""
    for tag in awaited_tags(case):
        own, found = _reference(workload.references, tag), []
        for trial, reached in case.around.canaries.of(workload.namespace, tag, workload.uid):
            if reached == Stage.PASSED and trial.restarted >= record.edited:
                if _reference(trial.references, tag).covers(own):
                    break
            elif reached == stage and own.overlaps(_reference(trial.references, tag)):
                found.append(trial.name)
        else:
            names.update(found)
    return some_of(sorted(names))


def _behind(case: Case, stage: Stage) -> str:
    # One that has begun waits for no other's success, or two could wait for each other.
    names = _unproven(case, stage) if case.record.changed and case.record.outcome is not Outcome.ROLLING else ""
    return names and f"The same change is tried first on {names}. Held until that restart succeeds."


def behind_canary(case: Case) -> str:
    return _behind(case, Stage.RUNNING)


def behind_cure(case: Case) -> str:
    return "" if case.record.trial == Stage.FAILED else _behind(case, Stage.NEXT)


def canary_failed(case: Case) -> str:
    return (names := _unproven(case, Stage.FAILED)) and (
        f"The restart of {names} failed with the same change. "
        "Held until the data changes again, or a requested restart of one that shares it succeeds."
    )
