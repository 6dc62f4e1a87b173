"""Replays the stored writes, and hands each of ticker's to the rules that bear on it."""

import json
from collections.abc import Iterable

from soak.check import enough, liveness, patches, restarts, resyncs, undos
from soak.check.leadership import LEASE, Leadership
from soak.check.life import Life
from soak.check.log import JOURNAL, Json, Key, Write, in_stored_order, instant, version
from soak.check.revisions import REVISIONS, Revisions
from soak.check.settings import policy_of
from soak.check.snapshot import RESYNCED, WORKLOADS, Snapshot
from soak.check.surroundings import Surroundings
from soak.check.tolerances import GRACE
from soak.check.verdict import Verdict

_ALLOWED = {
    *(("patch", resource, part) for resource in WORKLOADS for part in ("", "status")),
    *(("delete", resource, "") for resource in REVISIONS),
    *((verb, "leases", "") for verb in ("create", "update", "patch")),
}


def check(events: Iterable[Json], grace: float = GRACE) -> Verdict:
    replay = _Replay(grace)
    for write in in_stored_order(events):
        replay.see(write)
    return replay.finish()


class _Replay:
    def __init__(self, grace: float) -> None:
        self._verdict = Verdict()
        self._surroundings = Surroundings(grace)
        self._leadership = Leadership(grace, self._verdict)
        self._milestones: dict[str, Json] = {}
        self._lives: dict[str, Life] = {}  # By UID.
        self._named: dict[Key, Life] = {}
        self._revisions = Revisions(self._lives, self._surroundings, self._verdict)

    def see(self, write: Write) -> None:
        key = write.key
        if write.replica and (write.verb, write.resource, write.subresource) not in _ALLOWED:
            self._verdict.breach("nothing else changes", write.received, "/".join(key), f"{write.verb} {write.uri}")
        if key == ("configmaps", "default", JOURNAL):
            if write.verb == "patch":
                self._see_note(json.loads(write.request["data"]["note"]))
        elif write.resource in WORKLOADS:
            if write.stored:
                self._see_workload(write, Snapshot(write.resource, write.stored))
            elif key in self._named:
                self._named[key].deleted = True
        elif write.resource in REVISIONS:
            if write.stored:
                self._revisions.see(key, write.stored)
            elif write.replica:
                self._revisions.judge_deletion(write, self._leadership.judge(write, "/".join(key), decided=None))
        elif key == LEASE and write.stored:
            self._leadership.see(write, write.stored["spec"])
        else:
            self._surroundings.see(write)

    def finish(self) -> Verdict:
        self._revisions.finish()
        self._verdict.gaps += enough.gaps(self._verdict, self._milestones)
        return self._verdict

    def _see_note(self, note: Json) -> None:
        self._surroundings.see_note(note)
        self._leadership.see_note(note)
        if note["what"] == "chaos":
            self._verdict.chaos[note["kind"]] += 1
        elif note["what"] == "crash":
            self._verdict.breach("no crash", note["at"], "ticker", note["text"])
        else:
            self._milestones[note["what"]] = note
        if note["what"] == "calm over":
            start = self._milestones["calm"]["at"]
            liveness.judge(self._lives.values(), start, note["at"], self._surroundings, self._verdict)

    def _see_workload(self, write: Write, new: Snapshot) -> None:
        policy = policy_of(self._surroundings.config, new.metadata)
        if not (life := self._lives.get(new.metadata["uid"])):
            self._lives[new.metadata["uid"]] = self._named[write.key] = Life(new, write, policy)
            return
        if version(new.body) <= version(life.now.body):  # A census, or a write that changed nothing.
            return
        self._revisions.see_owner(life, write, new)
        if write.replica:
            self._judge_patch(life, write, new)
        elif write.agent.startswith("kubectl/"):
            calm = self._milestones.get("calm", {}).get("at")
            undos.judge(life, new, write.received, self._surroundings.grace, calm, self._verdict)
        self._verdict.checked["writes missing from the log"] += life.advance(new, write, policy)

    def _judge_patch(self, life: Life, write: Write, new: Snapshot) -> None:
        verdict, old = self._verdict, life.now
        witnessed = life.leads_to(write)
        verdict.checked["patches"] += 1
        for rule, detail in patches.faults(write, old if witnessed else None, new):
            verdict.breach(rule, write.received, life.label, detail)
        decided = instant(new.record["written"]) if new.record else write.received
        time = self._leadership.judge(write, life.label, decided)
        if not witnessed:
            verdict.checked["writes missing from the log"] += 1
            return
        if "spec" in write.request:
            restarts.judge(life, self._lives.values(), time, instant(new.stamp), self._surroundings, verdict)
        elif old.record.get("outcome") == "rolling" and new.record.get("outcome") not in ("rolling", None):
            verdict.checked[f"rollouts recorded as {new.record['outcome']}"] += 1
        if new.annotation(RESYNCED) != old.annotation(RESYNCED):
            resyncs.judge(life, time, self._surroundings, verdict)
