"""Replays the stored writes, and hands each of ticker's to the rules that bear on it."""

import json
import math
from collections.abc import Iterable

from soak.check import endings, enough, history, liveness, patches, restarts, resyncs, undos
from soak.check.evictions import Evictions
from soak.check.leadership import LEASE, Leadership
from soak.check.life import Life
from soak.check.log import HOME, JOURNAL, Json, Key, Write, in_stored_order, instant, version
from soak.check.revisions import REVISIONS, Revisions
from soak.check.scene import Scene
from soak.check.secrets import KEY, Secrets
from soak.check.shown import Shown
from soak.check.snapshot import INJECTED, RESYNCED, WORKLOADS, Snapshot
from soak.check.surroundings import Surroundings
from soak.check.tolerances import GRACE
from soak.check.verdict import Verdict

_ALLOWED = {
    *(("patch", resource, part) for resource in WORKLOADS for part in ("", "status")),
    *(("delete", resource, "") for resource in REVISIONS),
    *((verb, own, "") for verb in ("create", "update", "patch") for own in ("leases", "restarthistories", "teamviews")),
    ("delete", "teamviews", ""),
    ("create", "events", ""),
    ("create", "pods", "eviction"),
    ("patch", "flippers", "status"),
    *((verb, "secrets", "") for verb in ("get", "list")),
}


def check(events: Iterable[Json], grace: float = GRACE) -> Verdict:
    return Replay(grace).read(events).finish()


class Replay:
    def __init__(self, grace: float) -> None:
        self._surroundings = Surroundings(grace)
        self._scene = scene = Scene(self._surroundings)
        self._verdict = scene.verdict
        self._leadership = Leadership(grace, scene.verdict)
        self._revisions = Revisions(scene.lives, scene.surroundings, scene.verdict)
        self._evictions, self._secrets, self._shown = Evictions(scene), Secrets(scene), Shown(scene)
        self._milestones: dict[str, Json] = {}
        self._named: dict[Key, Life] = {}
        self._rows: list[Json] = []  # Of a command's output, which comes in parts.

    def read(self, events: Iterable[Json]) -> "Replay":
        for write in in_stored_order(events):
            if write.replica:
                self._judge_any(write)
            self._see(write)
        return self

    def finish(self) -> Verdict:
        for part in (self._revisions, self._evictions, self._secrets, self._shown):
            part.finish()
        self._verdict.gaps += enough.gaps(self._verdict, self._milestones)
        return self._verdict

    def _judge_any(self, write: Write) -> None:
        subject = "/".join(write.key)
        if write.key == KEY:
            return
        if (write.verb, write.resource, write.subresource) not in _ALLOWED:
            self._verdict.breach("nothing else changes", write.received, subject, f"{write.verb} {write.uri}")
        self._secrets.judge_output(write.request, write.received, subject)

    def _see(self, write: Write) -> None:
        key, body, subject = write.key, write.stored, "/".join(write.key)
        if key == ("configmaps", "default", JOURNAL):
            if write.verb == "patch":
                self._see_note(json.loads(write.request["data"]["note"]))
        elif write.resource in WORKLOADS:
            if body:
                self._see_workload(write, Snapshot(write.resource, body))
            elif key in self._named:
                self._named[key].delete(write)
        elif write.resource in REVISIONS:
            if body:
                self._revisions.see(key, body)
                self._scene.pods.see_replica_set(body)
            elif write.replica:
                self._revisions.judge_deletion(write, self._leadership.judge(write, subject, decided=None))
        elif write.resource == "pods":
            if write.subresource == "eviction":
                self._evictions.see(write, self._leadership.judge(write, subject, decided=None))
            elif body:
                self._scene.pods.see(write, body)
        elif key == LEASE and body:
            self._surroundings.see_renewal(write, body["spec"])
            self._leadership.see(write, body["spec"])
        elif write.resource == "events":
            self._see_event(write)
        elif write.resource == "secrets" and write.replica:
            self._secrets.see_read(write)
        elif write.resource in ("configmaps", "secrets") and write.namespace != HOME:
            self._scene.contents.see(write)
            if write.resource == "secrets":
                self._secrets.see(write)
        else:
            self._see_around(write)

    def _see_event(self, write: Write) -> None:
        self._shown.see_event(write)
        life = self._scene.lives.get(write.request["regarding"].get("uid"))
        if life and write.request["reason"] == "RolloutFailed":
            life.see_failure(write.answered)

    def _see_around(self, write: Write) -> None:
        if write.resource == "flippers" and write.stored:
            self._shown.see_flipper(write.stored)
        if self._surroundings.see(write):
            namespace = write.name if write.resource == "namespaces" else write.namespace
            for life in self._scene.lives.values():
                if life.namespace == namespace and not life.deleted:
                    life.retune(write, self._surroundings.policy(life.now))

    def _see_note(self, note: Json) -> None:
        what, time = note["what"], note["at"]
        self._surroundings.see_note(note)
        self._leadership.see_note(note)
        self._milestones[what] = note
        calm = self._milestones.get("calm", {}).get("at", math.inf)
        if what == "chaos":
            self._verdict.chaos[note["kind"]] += 1
        elif what == "crash":
            self._verdict.breach("no crash", time, "ticker", note["text"])
        elif what == "leak":
            self._verdict.breach("secrets", time, "ticker", note["text"])
        elif what == "census":
            self._scene.pods.see_census(note)
        elif what == "rows":
            self._rows += note["rows"]
            self._secrets.judge_output(note["rows"], time, "a command's output")
        elif what == "status":
            self._shown.judge_status(note, self._rows, calm)
            self._rows = []
        elif what == "history":
            history.judge(self._rows, note["stopped"], self._scene)
            self._rows = []
        elif what == "calm over":
            liveness.judge(calm, time, self._scene)
            self._shown.judge_flippers(calm, time)

    def _see_workload(self, write: Write, new: Snapshot) -> None:
        policy, lives = self._surroundings.policy(new), self._scene.lives
        if not (life := lives.get(new.metadata["uid"])):
            lives[new.metadata["uid"]] = self._named[write.key] = Life(new, write, policy)
            return
        if version(new.body) <= version(life.now.body):  # A census, or a write that changed nothing.
            return
        self._revisions.see_owner(life, write, new)
        last, found = life.last, None
        if write.replica:
            found = self._judge_patch(life, write, new)
        elif write.agent.startswith("ticker/"):
            self._judge_command(life, write, new)
        elif write.agent.startswith("kubectl/"):
            calm = self._milestones.get("calm", {}).get("at")
            undos.judge(life, new, write.received, self._surroundings.grace, calm, self._verdict)
        self._verdict.checked["writes missing from the log"] += life.advance(new, write, policy)
        if life.last and life.last is not last:
            life.last.causes, life.last.tries = found or (None, None)
            life.last.horizon = min(
                self._surroundings.horizon_of(new, life.last.started),
                *(self._surroundings.horizon(resource, life.last.started) for resource in ("configmaps", "secrets")),
            )

    def _judge_command(self, life: Life, write: Write, new: Snapshot) -> None:
        hooked = INJECTED in life.now.spec["template"]["metadata"]["labels"]
        self._verdict.checked["commands that wrote under a webhook"] += hooked
        if life.leads_to(write) and new.spec != life.now.spec and not life.is_restarted_in(new):
            self._verdict.breach("only a restart rolls pods", write.received, life.label, "a command changed the spec")

    def _judge_patch(self, life: Life, write: Write, new: Snapshot) -> tuple[set[str], float | None] | None:
        """For a restart that can be judged, returns what `restarts.judge` does."""
        scene, verdict, old, found = self._scene, self._verdict, life.now, None
        witnessed = life.leads_to(write)
        verdict.checked["patches"] += 1
        for rule, detail in patches.faults(write, old if witnessed else None, new):
            verdict.breach(rule, write.received, life.label, detail)
        decided = instant(new.record["written"]) if new.record else write.received
        time = self._leadership.judge(write, life.label, decided)
        if not any(policy.opted_in for policy in self._surroundings.policies(new, time)):
            verdict.breach("opt-in", time, life.label, "a write to a workload that has not opted in")
        if not witnessed:
            verdict.checked["writes missing from the log"] += 1
            return None
        if life.is_restarted_in(new):
            found = restarts.judge(life, new, time, scene)
            self._shown.judge_restart(life, found[0], time)
        elif "spec" in write.request:
            verdict.breach("one conditional patch", time, life.label, "a stamp came without a new restart")
        elif (last := life.last) and last.is_in(old) and last.is_in(new) and not last.outcome:
            if new.record["outcome"] != "rolling":
                endings.judge(life, last, new.record, time, scene)
            elif "stopped" in old.record and "stopped" not in new.record:
                restarts.judge_resumption(life, new, time, math.floor(decided), scene)
        if new.annotation(RESYNCED) != old.annotation(RESYNCED):
            resyncs.judge(life, time, self._surroundings, verdict)
        return found
