"""Gates that go by ConfigMaps and Secrets."""

from ticker.core.decide.case import Case, Why, until_text
from ticker.core.decide.changes import doubts, followed, timing, values
from ticker.core.decide.changes.board import Stage
from ticker.core.decide.changes.tags import pieces, waiting_tags
from ticker.core.decide.changes.values import Standing
from ticker.core.objects.record import Verdict
from ticker.core.objects.requests import is_open
from ticker.core.objects.restart import REQUEST
from ticker.core.values.text import some_of

_WAYS_ON = "Held until the data changes again, or a requested restart of one that shares it succeeds."


def too_often(case: Case) -> Why | str:
    """This gate only says why no change is due. It holds no schedule and no request."""
    owed = case.record.owed
    if not owed.recent or case.attempt.trigger or not case.policy.restart_on:
        return ""
    if (until := timing.backoff_ends(owed)) <= case.now:
        return ""
    message = (
        f"Changes keep restarting it, so ticker backs off{until_text(until)}. If the app writes its own ConfigMap "
        "or Secret, name that in restartOnExcept. To restart it now, run ticker restart."
    )
    return Why(message, until)


def missing(case: Case) -> str:
    names = case.record.owed.missing
    return names and f"A new pod could not start without {names}. Held until that exists."


def unread(case: Case) -> str:
    names = followed.moved(case)
    return f"ticker has yet to read {some_of(names)}." if names else ""


def _is_requested(case: Case) -> bool:
    """Whoever asks for a restart answers for the values that are there when it begins."""
    restart, trial = case.restart, case.record.trial
    goes_on = restart.under_way and restart.trigger == REQUEST and case.attempt.trigger in ("", REQUEST)
    same_data = bool(trial.tags) and trial.since <= restart.began
    return (goes_on and same_data) or (is_open(case.workload, case.record) and case.policy.requested <= case.now)


def _suspect(case: Case) -> dict[str, Standing]:
    """The values that hold this restart unless it is their canary."""
    if not values.is_concerned(case) or _is_requested(case) or case.objects.unread:
        return {}
    return values.suspects(case)


def _named(suspect: dict[str, Standing], stage: Stage) -> str:
    return some_of(sorted({name for each in suspect.values() for name in each.others.get(stage, ())}))


def failed_on_itself(case: Case) -> str:
    if case.record.trial.verdict is not Verdict.FAILED or _is_requested(case):
        return ""
    return f"Its pods failed with the data as it is now, or were taken back before they could prove it. {_WAYS_ON}"


def behind_canary(case: Case) -> str:
    if not (suspect := _suspect(case)):
        return ""
    trial, restart = case.record.trial, case.restart
    trying = pieces(trial.tags) if trial.verdict is Verdict.AWAITED else []
    # A canary that is between two pods waits for no other, or two could wait for each other.
    is_starting = bool(case.attempt.trigger)
    contested = {tag: each for tag, each in suspect.items() if is_starting or tag not in trying}
    # The last canary goes first, so that new data costs no further workload.
    was_canary = trial.verdict is Verdict.OPEN or not is_starting
    if names := _named(contested, Stage.TRYING) or ("" if was_canary else _named(contested, Stage.NEXT)):
        return f"The same change is tried first on {names}. Held until that restart succeeds."
    watched = {tag: suspect[tag] for tag in trying if tag in suspect and tag not in waiting_tags(case.record.owed)}
    if not restart.unfinished and (names := _named(watched, Stage.WAITING)):
        return f"Its pods are trying a change for {names}. Held until they have run for stableTime."
    return ""


def canary_failed(case: Case) -> Why | str:
    if not (suspect := _suspect(case)):
        return ""
    doubt = case.record.doubt
    if names := _named(suspect, Stage.FAILED):
        return f"The restart of {names} failed with the same change. {_WAYS_ON}"
    doubted = [suspect[tag] for tag in pieces(doubt.tags) if tag in suspect]
    if doubted and doubt.failed:
        return f"The restart of another workload failed with the same change. {_WAYS_ON}"
    if doubted and doubt.until:
        ways = "the data changes again, or a requested restart succeeds"
        return Why(
            f"The same change has failed in other namespaces. Held{until_text(doubt.until)}, or until {ways}.",
            doubt.until,
        )
    if not all(map(doubts.has_ended_open, doubted)):
        return f"The workload that was trying the same change went away before it had proved it. {_WAYS_ON}"
    return ""
