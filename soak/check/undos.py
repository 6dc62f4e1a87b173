"""Where `kubectl rollout undo` must lead after a restart."""

import json

from soak.check.life import Life
from soak.check.snapshot import Snapshot
from soak.check.tolerances import PATIENCE
from soak.check.verdict import Verdict


def judge(life: Life, after: Snapshot, time: float, grace: float, calm: float | None, verdict: Verdict) -> None:
    if _is_promised(life, time, grace, calm):
        verdict.checked["undos after a completed restart"] += 1
        if detail := _wrong_release(life, after):
            verdict.breach("undo", time, life.label, detail)


def _is_promised(life: Life, time: float, grace: float, calm: float | None) -> bool:
    """Only after a completed restart, once ticker says that it has pruned or, in the calm, has had time to."""
    if life.rolling or life.restarted < life.rolled or not life.policy.opted_in or life.policy.evicts:
        return False
    record = life.now.record
    if record.get("outcome") == "completed" and not record.get("unpruned") and life.patched + grace < time:
        return True
    return calm is not None and max(calm, life.settled, life.retuned) + PATIENCE < time


def _wrong_release(life: Life, after: Snapshot) -> str | None:
    earlier = {release: number for release, number in life.releases.items() if release != life.now.release}
    previous = max(earlier, key=earlier.__getitem__, default=None)
    if after.release == previous:
        return None
    return f"undo went from {_image(life.now.release)} to {_image(after.release)}, not {previous and _image(previous)}"


def _image(release: str) -> str:
    return json.loads(release)[0]["containers"][0]["image"]
