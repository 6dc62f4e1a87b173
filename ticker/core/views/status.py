"""How every workload stands at one instant: the rows of `status`, `explain` and the status page."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from ticker.core.decide import skipping, triggers
from ticker.core.decide.changes.owed import describe_unwatched
from ticker.core.decide.decision import Decision, decide
from ticker.core.decide.gates import Ends, foreseen_hold, lasting_hold
from ticker.core.decide.methods.progress import MAY_BE_STALE
from ticker.core.engine.engine import Engine
from ticker.core.engine.snapshots import Snapshot, Tracked
from ticker.core.objects import api_types, pod_types
from ticker.core.objects.record import Record, Verdict
from ticker.core.objects.restart import EVICT, ROLLOUT, Outcome
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import KEYS, Policy, describe_ignored
from ticker.core.policy.settings import Settings
from ticker.core.values.durations import NEVER, format_duration
from ticker.core.values.instants import format_instant
from ticker.core.values.reasons import Happening, Reason


class Row(Struct, frozen=True, gc=False):
    """How one workload stands."""

    workload: Workload
    policy: Policy
    decision: Decision
    reason: Reason
    waiting: str
    """Why the workload has no slot, if that is all that it lacks."""
    last_restart: float
    """Zero if there was none."""
    last_outcome: str
    """The outcome of the last restart, if ticker made it."""
    next_restart: float

    @property
    def held(self) -> bool:
        """Something keeps the workload's restart from starting, or will hold its next one."""
        return bool(self.waiting) or (self.decision.hold is not None and self.reason is not Reason.ROLLOUT_IN_PROGRESS)

    @property
    def message(self) -> str:
        decision, parts = self.decision, [self.waiting or self.decision.describe()]
        if self.waiting and decision.record.owed.waiting:
            parts.append(f"A change to {decision.record.owed.waiting_names} is waiting.")
        if self.reason is Reason.NOT_DUE and (hold := lasting_hold(decision.case)):
            parts.append(f"Were it due now, it would be held by {hold.gate.reason}. {hold.message}")
        return " ".join([*parts, self.warning]).rstrip()

    @property
    def unwatched(self) -> bool:
        return bool(self.policy.restart_on and self.decision.record.owed.unwatched)

    @property
    def warning(self) -> str:
        """What is wrong with the workload, apart from its reason."""
        unwatched = (
            f"{Happening.CHANGE_NOT_WATCHED}: {describe_unwatched(self.decision.record.owed)}" if self.unwatched else ""
        )
        record = self.decision.record
        stale = (
            f"{Happening.STALE_DATA}: {MAY_BE_STALE}" if record.restart.may_be_stale and not record.overtaken else ""
        )
        return " ".join(filter(None, (unwatched, stale, describe_ignored(self.policy))))

    def to_json(self) -> dict[str, object]:
        return {
            **identify(self.workload),
            "reason": self.reason,
            "lastRestart": instant_or_none(self.last_restart),
            "lastOutcome": self.last_outcome or None,
            "nextRestart": instant_or_none(self.next_restart),
            "message": self.message,
            "overdue": self.decision.overdue,
            **({"changed": self.decision.record.owed.waiting_names} if self.decision.record.owed.waiting else {}),
        }


def identify(workload: Workload) -> dict[str, object]:
    return {"kind": workload.kind.name, "namespace": workload.namespace, "name": workload.name}


def instant_or_none(instant: float) -> str | None:
    return None if instant in (0, NEVER) else format_instant(instant)


def schedule_text(policy: Policy, *, resyncs: bool = True, zone: bool = False) -> str:
    in_zone = f" ({policy.timezone})" if zone else ""
    parts = [f"cron {policy.cron}{in_zone}"] if policy.cron else []
    parts += [f"every {format_duration(policy.interval)}"] if policy.interval != NEVER else []
    parts += ["on change"] if policy.restart_on else []
    parts += [policy.method] if parts and policy.method != ROLLOUT else []
    parts += [f"wave {policy.wave}"] if policy.wave is not None else []
    parts += (
        [f"resync {format_duration(policy.resync_interval)}"] if resyncs and policy.resync_interval != NEVER else []
    )
    return ", ".join(parts)


def settings_of(policy: Policy) -> dict[str, dict[str, object]]:
    """Each setting that has a bearing, with its value and the layer that it came from."""
    unused = {"interval"} if policy.cron else {"cron", "startingDeadline"}
    unused |= {"pruneRestartRevisions"} if policy.method == EVICT else set()
    unused |= {"resyncAnnotation"} if policy.resync_interval == NEVER else set()
    unused |= set() if policy.restart_on else {"restartOnExcept", "settleTime", "changesIgnoreWindows"}
    return {
        name: {"value": key.as_written(getattr(policy, key.attribute)), "source": policy.sources.get(name, "built-in")}
        for name, key in KEYS.items()
        if name not in unused
    }


def notes_of(row: Row) -> list[str]:
    """What else bears on the workload, beside its reason."""
    policy, decision, notes = row.policy, row.decision, []
    if row.workload.record is None:
        notes.append("No controller has seen it yet. Its clock starts when one does.")
    elif decision.record.clock.started_at:
        notes.append(f"Its schedule counts from {format_instant(decision.record.clock.started_at)}.")
    if decision.record.trial.verdict is Verdict.AWAITED and not decision.record.restart.unfinished:
        notes.append("Its pods are trying a change. Those that share it go on once these have run for stableTime.")
    if policy.locked_by and not policy.ignored:
        notes.append(f"Flippers and annotations cannot change its settings, because {policy.locked_by} is locked.")
    notes += [f"Flipper {key} matches, but under the lock only its suspend counts." for key in policy.locked_out]
    notes += [f"Flipper {key} matches too, but only the oldest that matches applies." for key in policy.shadowed]
    if decision.resync != NEVER:
        notes.append(f"Its next resync is at {format_instant(max(decision.resync, decision.case.now))}.")
    return notes


def snapshots(
    settings: Settings,
    workloads: Iterable[Workload],
    limiting: Sequence[api_types.Budget | pod_types.Quota],
    now: float,
) -> dict[str, Snapshot]:
    """What a controller's own engine makes of these objects. By shard, since each has its own caps."""
    engines: defaultdict[str, Engine] = defaultdict(Engine)
    for workload in workloads:
        engines[workload.shard].observe(workload, now)
    for engine in engines.values():
        engine.retune(settings)
        for body in limiting:
            if isinstance(body, api_types.Budget):
                engine.set_budget(body)
            else:
                engine.set_quota(body)
        engine.advance(now)
    return {shard: engine.snapshot() for shard, engine in engines.items()}


def survey(snapshot: Snapshot, now: float) -> Iterator[Row]:
    return (row_of(snapshot, tracked, now) for tracked in snapshot.tracked)


def row_of(snapshot: Snapshot, tracked: Tracked, now: float) -> Row:
    workload, policy = tracked.workload, tracked.policy
    decision = decide(workload, policy, tracked.record, snapshot.around, now)
    reason, hold = decision.reason, decision.hold
    if waiting := reason is Reason.DUE and snapshot.slots.why_waiting(workload.namespace):
        reason = Reason.WAITING_FOR_SLOT
    stuck = hold and (hold.gate.ends is Ends.WHEN_MENDED or foreseen_hold(decision.case))
    ahead = skipping.skipped(decision.case, skip) if (skip := skipping.to_skip(decision.case)) else decision.case
    last, upcoming = _last_restart(workload, decision.record), NEVER if stuck else triggers.next_restart(ahead)
    return Row(workload, policy, decision, reason, waiting or "", *last, upcoming)


def _last_restart(workload: Workload, record: Record) -> tuple[float, str]:
    """When ticker or kubectl last restarted it, and how that ended. An unfinished one that was undone is left out."""
    restart = record.restart
    stamped = workload.stamped_at() if workload.stamp != format_instant(restart.began) else restart.began
    undone = stamped < restart.began - 1 and restart.method == ROLLOUT and restart.outcome is not Outcome.COMPLETED
    if undone or stamped > restart.began + 1 or not restart.outcome:
        return stamped, ""
    return restart.began, restart.outcome
