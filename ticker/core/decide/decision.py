"""The one decision: what a workload needs at this instant, why, and when to look again."""

from msgspec import Struct

from ticker.core.decide import gates, timing, transitions
from ticker.core.decide.gates import Case, Hold, Surroundings
from ticker.core.decide.timing import Due, Trigger
from ticker.core.objects.record import Outcome, Record
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import Policy
from ticker.core.values.durations import NEVER, format_duration
from ticker.core.values.instants import format_instant
from ticker.core.values.reasons import Notice, Reason


class Decision(Struct, frozen=True, gc=False):
    reason: Reason
    hold: Hold | None
    due: Due
    overdue: bool
    resync: float
    """When the next resync is due."""
    wake: float
    """The next instant at which time alone could change this decision."""
    record: Record
    notices: list[Notice]

    def resync_due(self, now: float, horizon: float) -> bool:
        """The first is due whenever it is found, so it counts as due before any horizon."""
        return self.resync <= now and (self.resync <= horizon or not self.record.resynced)


def decide(workload: Workload, policy: Policy, record: Record | None, around: Surroundings, now: float) -> Decision:
    """`record` is the workload's own, or a later one that is not written yet."""
    notices: list[Notice] = []
    record = transitions.settle(workload, policy, record, around.patience, now, notices)
    due, overdue = timing.scheduled(workload, policy, record)
    instants = [due.at, due.expires, overdue]
    if record.reverts:
        overdue = min(overdue, timing.overdue_by_reverts(policy, record))
        instants += (overdue, transitions.stamp_holds_at(record))
    if workload.request and (request := timing.requested(workload, policy, record)).at != NEVER:
        overdue = min(overdue, request.at + timing.REQUEST_PATIENCE)
        instants += (request.at, overdue)
        if request.at < due.at > now or (request.at <= now and policy.request_ignores_windows):
            due = request

    case = Case(workload, policy, record, around, due.trigger, now)
    hold = gates.first_hold(gates.STANDING, case)
    if hold is None and due.at <= now:
        hold = gates.first_hold(gates.GATES, case)
    if hold is not None:
        reason = hold.reason
        instants += (hold.until, transitions.failure_stands_until(record))
        if record.outcome is Outcome.ROLLING:
            instants.append(around.patience.ends(record.restarted))
    else:
        reason = Reason.DUE if due.at <= now else Reason.NO_SCHEDULE if due.at == NEVER else Reason.NOT_DUE

    resync = NEVER
    if policy.resync_interval != NEVER and not policy.problem:
        resync = max(record.resynced + policy.resync_interval if record.resynced else now, policy.suspend)
        instants.append(resync)
    wake = NEVER
    for instant in instants:
        if now < instant < wake:
            wake = instant
    return Decision(reason, hold, due, now >= overdue, resync, wake, record, notices)


def describe_trigger(policy: Policy, trigger: Trigger) -> str:
    if trigger is Trigger.REQUEST:
        return "a request"
    schedule = f'"{policy.cron}" ({policy.timezone})' if policy.cron else format_duration(policy.interval)
    return f"{trigger} {schedule} from {policy.sources.get(trigger)}"


def describe_reverts(record: Record) -> str:
    if record.reverts < 2:
        return ""
    return f"Something took the stamp of its last {record.reverts} restarts off again, so its pods may be the old ones."


def describe(workload: Workload, policy: Policy, decision: Decision) -> str:
    if decision.hold:
        return decision.hold.message
    if decision.due.at != NEVER:
        cause = describe_trigger(policy, decision.due.trigger)
        tense = "since" if decision.reason is Reason.DUE else "at"
        return (
            f"Due {tense} {format_instant(decision.due.at)}, by {cause}. {describe_reverts(decision.record)}".rstrip()
        )
    if workload.kind.inspect is None:
        return f"A {workload.kind.name} is resynced and never restarted."
    if source := policy.sources.get("interval"):
        return f"Restarts are switched off by interval: never, from {source}."
    return "No interval or cron applies. Set one in the config, in a Flipper, or as ticker.io/interval."
