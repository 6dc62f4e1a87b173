"""Every way in which a record's LastRollout moves."""

from msgspec.structs import replace

from ticker.core.objects.record import LastRollout
from ticker.core.objects.workload import Workload


def first_seen(workload: Workload, now: float) -> LastRollout:
    return LastRollout(workload.revision, workload.stamp, min(workload.progressed, now), workload.pods.rolling)


def by_ticker(last: LastRollout, stamp: str, now: float) -> LastRollout:
    return LastRollout(last.revision, stamp, now)


def by_another(last: LastRollout, workload: Workload, when: float, *, deploying: bool) -> LastRollout:
    return LastRollout(workload.revision, workload.stamp, max(last.started_at, when), deploying)


def amended(last: LastRollout, revision: str, stamp: str) -> LastRollout:
    """The same rollout, with the revision and stamp that the workload shows of it."""
    return replace(last, revision=revision, stamp=stamp)


def with_deploying(last: LastRollout, deploying: bool) -> LastRollout:
    return replace(last, deploying=deploying)


def with_unpruned(last: LastRollout, unpruned: bool) -> LastRollout:
    return replace(last, unpruned=unpruned)
