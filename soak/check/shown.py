"""What ticker shows is what will happen: `status` for an admin and for a team, Flipper statuses, and Events."""

import math
from collections import Counter
from collections.abc import Iterator

from soak.check import holds
from soak.check.life import Life
from soak.check.log import Json, Write, instant, version
from soak.check.scene import Scene
from soak.check.settings import governs
from soak.check.tolerances import PUBLISHED, ROUNDING

_REASONS = {
    "invalid setting": "InvalidSetting",
    "suspended": "Suspended",
    "paused": "Paused",
    "at zero": "ScaledToZero",
    "would go fully down": "WouldCauseDowntime",
}


class Shown:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._foretold: dict[Life, list[tuple[float, float, str]]] = {}
        """When it was said, the next restart, and to whom."""
        self._flippers: dict[str, Json] = {}
        self._announced: list[tuple[float, str]] = []

    def see_flipper(self, body: Json) -> None:
        namespace = body["metadata"]["namespace"]
        self._flippers[namespace] = max(self._flippers.get(namespace, body), body, key=version)

    def see_event(self, write: Write) -> None:
        self._scene.verdict.checked[f"Events: {write.request['reason']}"] += 1
        if write.request["reason"] == "Restarted":
            self._announced.append((write.received, write.request["regarding"]["uid"]))

    def judge_status(self, note: Json, rows: list[Json], calm: float) -> None:
        """The command ran from `began` on, for the workloads of `namespace` or for all."""
        scene, began, who = self._scene, note["began"], note["who"]
        if who == "team" and began < calm + PUBLISHED:
            return
        listed = {f"{row['kind'].lower()}s/{row['namespace']}/{row['name']}": row for row in rows}
        for life in scene.lives.values():
            if not life.deleted and life.touched < began and note["namespace"] in (None, life.namespace):
                scene.verdict.checked[f"rows shown to the {who}"] += life.label in listed
                for detail in self._faults(life, listed.get(life.label), began, who):
                    scene.verdict.breach("shown", began, life.label, f"for the {who}, {detail}")

    def judge_restart(self, life: Life, causes: set[str], time: float) -> None:
        for began, foretold, who in self._foretold.pop(life, []):
            if life.touched < began and causes <= {"interval", "cron"}:
                self._scene.verdict.checked["restarts that were foretold"] += 1
                if time < foretold - ROUNDING:
                    detail = f"restarted {foretold - time:.1f} s before the time that the {who} was shown"
                    self._scene.verdict.breach("shown", time, life.label, detail)

    def judge_flippers(self, calm: float, time: float) -> None:
        scene = self._scene
        for namespace, body in self._flippers.items():
            here = [life for life in scene.lives.values() if life.namespace == namespace]
            if scene.surroundings.flipper(namespace) and max([calm, *(e.touched for e in here)]) + PUBLISHED < time:
                scene.verdict.checked["Flipper statuses"] += 1
                governed = sum(life in here and governs(body["spec"], life.now.metadata) for life in scene.managed())
                status, generation = body.get("status", {}), body["metadata"]["generation"]
                if (status.get("workloads"), status.get("observedGeneration")) != (governed, generation):
                    scene.verdict.breach("shown", time, f"flippers/{namespace}", f"it governs {governed}: {status}")

    def finish(self) -> None:
        counts: Counter[str] = Counter()
        for time, uid in sorted(self._announced):
            counts[uid] += 1
            life = self._scene.lives.get(uid)
            if not life or counts[uid] > sum(restart.started <= time for restart in life.restarts):
                counts[uid] -= 1
                self._scene.verdict.breach("shown", time, life.label if life else uid, "an Event tells of no restart")

    def _faults(self, life: Life, row: Json | None, began: float, who: str) -> Iterator[str]:
        if (row is not None) != life.policy.opted_in:
            yield "it is listed and has not opted in" if row else "it has opted in and is not listed"
        if row is None:
            return
        reason, true = row["reason"], [_REASONS[hold] for hold in holds.by_design(life.now, life.policy, began)]
        first = true[0] if true and true[0] in ("InvalidSetting", "Suspended") else None
        if (reason in _REASONS.values() and reason not in true) or (true and reason == "Due"):
            yield f"the reason is {reason}, and it is held as {true or 'nothing of the kind'}"
        elif first and reason != first:
            yield f"the reason is {reason}, and not {first}"
        # Until the record has taken in the last rollout, a command can only count from its own present.
        if reason == "NotDue" and max(life.touched, life.settled) <= life.patched < began:
            foretold = instant(row["nextRestart"]) if row["nextRestart"] else math.inf
            self._foretold.setdefault(life, []).append((began, foretold, who))
