"""`--once`: do what is due at the start, wait for the outcomes, and end."""

import asyncio
import time

from ticker.controller.readiness import Readiness
from ticker.controller.writer import Writer
from ticker.core.engine.engine import Engine
from ticker.core.objects.record import Verdict
from ticker.core.values.reasons import Reason
from ticker.kube.errors import Trouble
from ticker.kube.lease import Elector

TRIES = 3
SETTLE = 5.0
"""How long to wait for a workload's controller or a budget to catch up, before it counts as held."""
_STEP = 0.02
_CANARY_STEP = 0.5


async def finish(engine: Engine, elector: Elector | None, readiness: Readiness, writer: Writer, began: float) -> None:
    first_seen, quiet_since = elector.version if elector else "", time.monotonic()
    while True:
        await asyncio.sleep(_STEP)
        if problem := readiness.never_ready():
            raise Trouble(problem)
        if elector and not elector.leading() and elector.term:
            raise Trouble(f"lost the Lease {elector.namespace}/{elector.name}: {elector.error or 'another took it'}")
        # The Lease has changed since the start, so its holder is alive and waiting for it to lapse is useless.
        if elector and not elector.leading() and elector.holder and elector.version != first_seen:
            raise Trouble(f"the Lease {elector.namespace}/{elector.name} is held by {elector.holder}")
        pulse, reading = engine.pulse(), engine.reads and engine.reads.failures < TRIES
        busy = writer.running or pulse.in_flight or reading
        has_decided = pulse.decided and readiness.permit(adopting=True).decide
        if has_decided and not busy and (problem := readiness.wrong_clock()):
            raise Trouble(problem)
        if busy or not (readiness.may_report() and pulse.caught_up and pulse.idle):
            quiet_since = time.monotonic()
            continue
        tracked = engine.snapshot().tracked
        # Wait for retries. A workload that is held meanwhile, as by a freeze, no longer counts as retrying.
        if any(each.retrying and each.failures < TRIES for each in tracked):
            continue
        # Workloads that share a change restart only once its canary has run for stableTime, so wait for that.
        on_trial = any(each.record and each.record.trial.verdict is Verdict.AWAITED for each in tracked)
        if on_trial and any(each.reason is Reason.WAITING_FOR_CANARY for each in tracked):
            quiet_since = time.monotonic()
            await asyncio.sleep(_CANARY_STEP)
            continue
        unseen = any(t.reason is Reason.ROLLOUT_IN_PROGRESS and not t.workload.pods.observed for t in tracked)
        stopped = any(each.record and each.record.restart.stopped for each in tracked)
        if not (unseen or stopped) or time.monotonic() > quiet_since + SETTLE:
            break
    if engine.reads:
        raise Trouble("a ConfigMap or a Secret could not be read, so the workloads that use it were left alone")
    failed = [t for t in tracked if t.record and t.record.restart.failed and t.record.restart.ended >= began]
    if troubled := failed + [each for each in tracked if each.failures]:
        raise Trouble(f"restarts or writes failed: {len(troubled)}, among them {troubled[0].workload.subject}")
