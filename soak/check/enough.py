"""A run in which too little happened proves nothing, and must not pass."""

from collections.abc import Iterator

from soak.check.log import Json
from soak.check.tolerances import UNWITNESSED_SHARE
from soak.check.verdict import Verdict

_ALWAYS = ["takeovers", "resyncs", "revisions deleted", "restarts due by request", "restarts of statefulsets"]
_IN_A_LONG_RUN = [
    "restarts due by cron",
    "restarts of daemonsets",
    "restarts that filled the cap",
    "restarts that filled the namespace cap",
    "restarts that waited for a window",
    "restarts under a broken config",
    "rollouts recorded as failed",
    "rollouts recorded as superseded",
    "undos after a completed restart",
]
_LONG_RUN = 600


def gaps(verdict: Verdict, milestones: dict[str, Json]) -> Iterator[str]:
    if missing := [name for name in ("start", "calm", "calm over", "end") if name not in milestones]:
        yield f"the log lacks the note {missing[0]!r}"
        return
    start, checked = milestones["start"], verdict.checked
    long = milestones["end"]["at"] - start["at"] >= _LONG_RUN
    least = dict.fromkeys(_ALWAYS + _IN_A_LONG_RUN * long, 1)
    least |= {"restarts": start["workloads"] // 2, "calm: had its turn": start["workloads"] // 3}
    yield from (
        f"{name}: {checked[name]}, fewer than {count}" for name, count in least.items() if checked[name] < count
    )
    yield from (f"no {kind}" for kind in start["chaos"] if not verdict.chaos[kind])
    if checked["writes missing from the log"] > 2 + UNWITNESSED_SHARE * checked["patches"]:
        yield f"{checked['writes missing from the log']} writes are missing from the log"
