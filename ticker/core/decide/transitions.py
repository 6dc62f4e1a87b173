"""How a workload's record moves on: rollouts are followed, clocks start and stop, slots and requests lapse.

Every doubt is settled towards a later restart. A function returns the record that it was given if nothing changed.
"""

import math
import zlib

from msgspec import Struct
from msgspec.structs import replace

from ticker.core.decide import timing
from ticker.core.objects.record import Outcome, Record
from ticker.core.objects.workload import Workload
from ticker.core.policy import own_settings
from ticker.core.policy.keys import Policy
from ticker.core.values import names
from ticker.core.values.durations import DAY, MINUTE, NEVER, format_duration, format_roughly
from ticker.core.values.instants import format_instant, round_up
from ticker.core.values.reasons import Happening, Notice, Reason, Topic
from ticker.core.values.text import quote

SKEW = MINUTE
"""How far ahead of this machine's clock another leader's may have been."""
FAILURE_STANDS = DAY
REVERT_WINDOW = 10 * MINUTE
REVERTS_TOLERATED = 3

_FAILED = (Outcome.FAILED, Outcome.DISMISSED)


class Patience(Struct, frozen=True):
    """How long a rollout of ticker's may take."""

    timeout: float
    stepped: float = 0.0
    """When the wall clock last jumped. Time that did not really pass must not fail a rollout and free its slot."""

    def ends(self, restarted: float) -> float:
        return max(restarted, self.stepped) + self.timeout


def settle(
    workload: Workload, policy: Policy, record: Record | None, patience: Patience, now: float, notices: list[Notice]
) -> Record:
    """Bring the record up to `now`, and add to `notices` what a person would want to hear of."""
    now = round_up(now)
    if record is None:
        if workload.record_fault:
            notices.append(_lost(workload, workload.record_fault))
        record = _fresh(workload, now)
    elif record.latest() > now + SKEW or record.missed > now + DAY:
        notices.append(_lost(workload, "is dated in the future"))
        record = _brought_back(record, now)
    if record.settings != (settings := own_settings.mark(workload.settings)):
        record = replace(record, settings=settings, taken="")
    if workload.kind.inspect is None:
        return record
    if record.outcome is Outcome.ROLLING:
        record = _follow_own(workload, policy, record, patience, now, notices)
    if record.outcome is not Outcome.ROLLING:
        record = _follow_others(workload, policy, record, now, notices)
    if record.reverts and record.outcome is not Outcome.ROLLING and now >= stamp_holds_at(record):
        record = replace(record, reverts=0, unserved=0.0)
    if policy.problem:
        return record
    if workload.request and workload.request != record.request and policy.requested < math.floor(record.rolled):
        record = ignore_request(workload, record, "a rollout came after it", notices)
    return _keep_schedule(workload, policy, record, now, notices)


def _notice(workload: Workload, topic: Topic, message: str, outcome: Outcome | None = None) -> Notice:
    return Notice(topic, message, workload.subject, outcome=outcome)


def _lost(workload: Workload, fault: str) -> Notice:
    return _notice(workload, Happening.CLOCK_RESTARTED, f"The {names.STATE} record {fault}; the clock starts again.")


def _fresh(workload: Workload, now: float) -> Record:
    return Record(
        workload.uid,
        revision=workload.revision,
        stamp=workload.stamp,
        rolled=min(workload.progressed, now),
        deploying=workload.pods.rolling,
        request=workload.request,
    )


def _brought_back(record: Record, now: float) -> Record:
    """The clock starts again. A rollout keeps its slot, and a cron time that was served is not served again."""
    served = max(record.missed, record.clock) if record.cron else 0.0
    return replace(record.no_later_than(now), clock=0.0, jitter=0, missed=served if served <= now + DAY else 0.0)


def recover(previous: Record, before: Workload, workload: Workload, now: float, notices: list[Notice]) -> Record:
    """Carry on from `previous` after it vanished from the object or was rewound, since the version `before`."""
    now = round_up(now)
    notices.append(_lost(workload, workload.record_fault or ("was rewound" if workload.record else "is missing")))
    record = replace(previous, clock=previous.clock and now, jitter=0, written=0.0)
    if workload.request != before.request:
        record = replace(record, request=workload.request)
    given_back = previous.taken and set(before.settings) < set(workload.settings)
    if not given_back and (taken := own_settings.taken(before, workload, now)):
        record = without_settings(workload, record, taken)
    if not previous.written:
        return record
    return replace(record, losses=record.losses + 1 if now - previous.written <= REVERT_WINDOW else 0, lost=now)


def without_settings(workload: Workload, record: Record, taken: str) -> Record:
    return (
        replace(record, settings=own_settings.mark(workload.settings), taken=taken) if workload.kind.inspect else record
    )


def _count_revert(record: Record, now: float) -> Record:
    """Long after a restart has ended, whoever takes its stamp off has made a rollout like any other."""
    if now - record.restarted > REVERT_WINDOW and record.ended != now:
        return replace(record, reverts=0, unserved=0.0)
    return replace(record, reverts=record.reverts + 1, reverted=now, unserved=record.unserved or record.restarted)


def stamp_holds_at(record: Record) -> float:
    """When the last stamp will have stayed for long enough to end a row of reverts."""
    return record.restarted + REVERT_WINDOW if record.reverts and record.reverted < record.restarted else NEVER


def backoff_ends(record: Record) -> float:
    return max(_backoff_ends(record.reverts, record.reverted), _backoff_ends(record.losses, record.lost))


def _backoff_ends(count: int, last: float) -> float:
    if count < REVERTS_TOLERATED:
        return 0.0
    return last + min(REVERT_WINDOW * (1 << min(count - REVERTS_TOLERATED, 16)), DAY)


def failure_stands_until(record: Record) -> float:
    return record.ended + FAILURE_STANDS if record.outcome is Outcome.FAILED else 0.0


def ignore_request(workload: Workload, record: Record, why: str, notices: list[Notice]) -> Record:
    if not workload.request or workload.request == record.request:
        return record
    message = f"The restart requested for {quote(workload.request)} is ignored: {why}."
    notices.append(_notice(workload, Happening.REQUEST_IGNORED, message))
    return replace(record, request=workload.request)


def _follow_own(
    workload: Workload, policy: Policy, record: Record, patience: Patience, now: float, notices: list[Notice]
) -> Record:
    record = _as_stored(workload, record)
    pods, expected = workload.pods, workload.revision_after(record.revision)
    # A paused Deployment, or one that is recreated, shows the old revision for a while after the stamp.
    if workload.stamp != record.stamp or (pods.observed and workload.revision not in (record.revision, expected)):
        message = "Another rollout took the place of the restart."
        notices.append(_notice(workload, Happening.ROLLOUT_SUPERSEDED, message, Outcome.SUPERSEDED))
        return replace(record, outcome=Outcome.SUPERSEDED, ended=now, generation=0)
    ours = pods.observed and workload.revision == expected
    # Progress from before the stamp is left over from an earlier rollout.
    moved = workload.progressed >= math.floor(record.restarted)
    if ours and (pods.complete or (moved and not pods.rolling)):
        took = now - record.restarted
        message = f"The restart completed in {f'{took:.1f}s' if took < MINUTE else format_roughly(took)}."
        notices.append(_notice(workload, Happening.ROLLOUT_COMPLETED, message, Outcome.COMPLETED))
        return _completed(replace(record, revision=expected), policy, now)
    stalled = ours and moved and pods.stalled
    if stalled or now >= patience.ends(record.restarted):
        limit = "its progress deadline" if stalled else f"limits.rolloutTimeout ({format_duration(patience.timeout)})"
        message = f"The restart did not finish within {limit}. No other follows until it recovers or is redeployed."
        notices.append(_notice(workload, Reason.ROLLOUT_FAILED, message, Outcome.FAILED))
        revision = workload.revision or record.revision
        return replace(record, revision=revision, outcome=Outcome.FAILED, ended=now, generation=0)
    return record


def _as_stored(workload: Workload, record: Record) -> Record:
    """A webhook may have changed the template in ticker's own patch. That rollout is still ticker's."""
    revision = record.revision if workload.kind.numbered else workload.revision
    if workload.generation != record.generation or (workload.stamp, revision) == (record.stamp, record.revision):
        return record
    stamped = workload.stamped_at() >= math.floor(record.restarted)
    return replace(record, stamp=workload.stamp, revision=revision) if stamped else record


def _completed(record: Record, policy: Policy, now: float) -> Record:
    return replace(record, outcome=Outcome.COMPLETED, ended=now, generation=0, unpruned=policy.prune_restart_revisions)


def _follow_others(workload: Workload, policy: Policy, record: Record, now: float, notices: list[Notice]) -> Record:
    pods = workload.pods
    settled = pods.observed and not pods.rolling
    # An undo or a replace rewinds the revision annotation for a moment, so it counts only once it is observed.
    if workload.stamp != record.stamp or (pods.observed and workload.revision != record.revision):
        if (
            record.reverted < record.restarted
            and workload.stamped_at() < math.floor(record.restarted)
            and workload.stamp != record.stamp
        ):
            record = _count_revert(record, now)
        elif record.reverts and not record.deploying:
            record = replace(record, reverts=0, unserved=0.0)
        record = redeployed(workload, policy, record, _dated(workload, now) if settled else now, notices)
        return replace(record, deploying=not settled)
    if record.deploying and settled:
        return replace(record, deploying=False, clock=record.clock and max(record.clock, _dated(workload, now)))
    if record.outcome in _FAILED and pods.observed and pods.complete:
        notices.append(_notice(workload, Happening.ROLLOUT_COMPLETED, "The failed restart has recovered."))
        # Whatever was wrong has only just been put right; an interval that ran out meanwhile must not fire now.
        return replace(_completed(record, policy, now), clock=record.clock and now, jitter=0)
    if record.outcome is Outcome.FAILED and policy.suspend > now:
        return replace(record, outcome=Outcome.DISMISSED)
    return record


def _dated(workload: Workload, now: float) -> float:
    """When a finished rollout ended. Kubernetes cuts the time to the second, and some kinds keep none."""
    return min(now, workload.progressed + 1) if workload.progressed else now


def redeployed(workload: Workload, policy: Policy, record: Record, when: float, notices: list[Notice]) -> Record:
    """Someone else rolled the workload out at `when`."""
    if policy.requested <= when:
        record = ignore_request(workload, record, "a rollout came after it", notices)
    return replace(
        record,
        revision=workload.revision,
        stamp=workload.stamp,
        rolled=max(record.rolled, when),
        clock=record.clock and max(record.clock, when),
        jitter=0,
        outcome=Outcome.SUPERSEDED if record.outcome in _FAILED else record.outcome,
        unpruned=False,
    )


def cron_mark(policy: Policy) -> str:
    """What the record keeps of a cron and its zone, to notice that either has changed."""
    return f"{zlib.crc32(f'{policy.cron.text} {policy.timezone}'.encode()):08x}" if policy.cron else ""


def _keep_schedule(workload: Workload, policy: Policy, record: Record, now: float, notices: list[Notice]) -> Record:
    if not policy.scheduled:
        return replace(record, clock=0.0, jitter=0, cron="", since=0.0, missed=0.0) if record.clock else record
    started = not record.clock
    if started:
        record = replace(record, clock=now)
    cron = cron_mark(policy)
    if cron != record.cron:
        record = replace(record, cron=cron, since=now if cron else 0.0, missed=0.0)
    if started:
        first = format_instant(timing.scheduled(workload, policy, record)[0].at)
        notices.append(_notice(workload, Happening.CLOCK_STARTED, f"The first restart is due at {first}."))
    elif cron and (due := timing.scheduled(workload, policy, record)[0]).expires <= now:
        deadline = format_duration(policy.starting_deadline)
        message = f"The restart due at {format_instant(due.at)} could not start within {deadline} and is skipped."
        notices.append(_notice(workload, Happening.MISSED, message))
        lapsed = now - policy.starting_deadline - timing.delay(workload, policy)
        record = replace(record, missed=float(round(lapsed) if lapsed % 1 > 0.999 else math.floor(lapsed)))
    return record


def stamped(workload: Workload, policy: Policy, record: Record, trigger: timing.Trigger, now: float) -> Record:
    """The record that goes in the same patch as a restart's stamp."""
    now, in_a_row = round_up(now), record.reverted >= record.restarted
    return replace(
        record,
        stamp=format_instant(now),
        rolled=now,
        restarted=now,
        outcome=Outcome.ROLLING,
        ended=0.0,
        deploying=False,
        unpruned=False,
        clock=record.clock and now,
        jitter=0 if trigger is timing.Trigger.REQUEST else timing.delay(workload, policy),
        request=workload.request if policy.requested <= now else record.request,
        reverts=record.reverts if in_a_row else 0,
        unserved=record.unserved if in_a_row else 0.0,
        generation=workload.generation + 1,
    )


def rehearsed(workload: Workload, record: Record) -> Record:
    """A stamped record as if its rollout had completed, for a workload that was never really stamped."""
    return replace(record, stamp=workload.stamp, outcome=Outcome.COMPLETED, ended=record.restarted, generation=0)
