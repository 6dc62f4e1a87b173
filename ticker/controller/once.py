"""`--once`: do what is due at the start, wait for the outcomes, and end."""

import asyncio
import time
from collections.abc import Callable

from ticker.core.engine.engine import Engine
from ticker.core.objects.record import Outcome
from ticker.core.values.reasons import Reason
from ticker.kube.errors import Trouble
from ticker.kube.lease import Elector

TRIES = 3
SETTLE = 5.0
"""How long to wait for a workload's own controller to see a change, before it counts as held."""
_STEP = 0.02


async def finish(
    engine: Engine, elector: Elector | None, working: Callable[[], bool], fault: Callable[[], str]
) -> None:
    """`working`: the controller has not caught up, or has a job running. `fault`: why it never will."""
    first_seen, quiet_since = elector.version if elector else "", time.monotonic()
    while True:
        await asyncio.sleep(_STEP)
        if problem := fault():
            raise Trouble(problem)
        if elector and not elector.leading() and elector.term:
            raise Trouble(f"lost the Lease {elector.namespace}/{elector.name}: {elector.error or 'another took it'}")
        # A holder that is gone stops renewing, and its Lease lapses. One that renews is alive.
        if elector and not elector.leading() and elector.holder and elector.version != first_seen:
            raise Trouble(f"the Lease {elector.namespace}/{elector.name} is held by {elector.holder}")
        if working() or not engine.leading or not engine.idle() or engine.admission.in_flight:
            quiet_since = time.monotonic()
            continue
        entries = engine.entries.values()
        # One that is held by the time of its next try, as by a freeze, gets none.
        if any(0 < entry.failures < TRIES and entry.wake <= entry.retry_at for entry in entries):
            continue
        unseen = any(e.reason is Reason.ROLLOUT_IN_PROGRESS and not e.workload.pods.observed for e in entries)
        if not unseen or time.monotonic() > quiet_since + SETTLE:
            break
    failed = [
        e for e in entries if e.record and e.record.outcome is Outcome.FAILED and e.record.ended >= engine.horizon
    ]
    if troubled := failed + [entry for entry in entries if entry.failures or entry.unrecordable_until]:
        raise Trouble(f"restarts or writes failed: {len(troubled)}, among them {troubled[0].workload.subject}")
