"""A run in which too little happened proves nothing, and must not pass.

A short run is asked only for what the soak waits for, so that it cannot fail by chance.
"""

from collections.abc import Iterator

from soak.check.log import Json
from soak.check.tolerances import UNWITNESSED_SHARE
from soak.check.verdict import Verdict

ALWAYS = [
    "takeovers",
    "resyncs",
    "revisions deleted",
    "restarts due by request",
    "restarts due by change",
    "restarts of statefulsets",
    "restarts under a Flipper",
    "restarts without a label",
    "restarts that a webhook added to",
    "restarts under a shared budget",
    "evictions",
    "Secrets read",
    "Events: Restarted",
    "rows shown to the admin",
    "history: restarts listed",
]
IN_A_LONG_RUN = [
    "restarts due by cron",
    "restarts of daemonsets",
    "restarts that filled the cap",
    "restarts that filled the namespace cap",
    "restarts that waited for a window",
    "restarts under a broken config",
    "restarts after a lower wave",
    "restarts after a canary",
    "repairs",
    "restarts beside old pods that were stopping",
    "restarts recorded as failed",
    "restarts recorded as superseded",
    "restarts that were foretold",
    "slow restarts that completed",
    "undos after a completed restart",
    "commands that wrote under a webhook",
    "Events: CannotSurge",
    "Events: WaitingForCanary",
    "Events: WaitingForWave",
    "Flipper statuses",
    "rows shown to the team",
]
_LONG_RUN = 600


def gaps(verdict: Verdict, milestones: dict[str, Json]) -> Iterator[str]:
    if missing := [name for name in ("start", "calm", "calm over", "history", "end") if name not in milestones]:
        yield f"the log lacks the note {missing[0]!r}"
        return
    start, checked = milestones["start"], verdict.checked
    least = dict.fromkeys(ALWAYS + IN_A_LONG_RUN * (start["duration"] >= _LONG_RUN), 1)
    least |= {"restarts": start["workloads"] // 2, "calm: had its turn": start["workloads"] // 4}
    yield from (
        f"{name}: {checked[name]}, fewer than {count}" for name, count in least.items() if checked[name] < count
    )
    yield from (f"no {kind}" for kind in start["chaos"] if not verdict.chaos[kind])
    # A kill strikes however few writes there are.
    kills = sum(verdict.chaos[kind] for kind in ("restart_apiserver", "kill_leader", "outage"))
    if checked["writes missing from the log"] > 2 + kills + UNWITNESSED_SHARE * checked["patches"]:
        yield f"{checked['writes missing from the log']} writes are missing from the log"
