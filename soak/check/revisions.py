"""Rollback history, and what ticker may delete from it."""

from collections.abc import Mapping
from dataclasses import dataclass

from soak.check.life import Life
from soak.check.log import Json, Key, Write, version
from soak.check.snapshot import Snapshot, release_of, stamp_of
from soak.check.surroundings import Surroundings
from soak.check.verdict import Verdict

REVISIONS = ("replicasets", "controllerrevisions")
_MID_ROLLOUT = "its owner is mid-rollout"


@dataclass(frozen=True)
class Revision:
    uid: str
    version: int
    owner: str
    number: int
    release: str
    stamp: str
    pods: int


class Revisions:
    def __init__(self, lives: Mapping[str, Life], surroundings: Surroundings, verdict: Verdict) -> None:
        self._lives, self._surroundings, self._verdict = lives, surroundings, verdict
        self._known: dict[Key, Revision] = {}
        self._suspect: dict[str, list[Write]] = {}  # Deletions that seem to be in mid-rollout, by the owner's UID.

    def see(self, key: Key, body: Json) -> None:
        revision, known = _read(body), self._known.get(key)
        if not known or known.version < revision.version:
            self._known[key] = revision
        if owner := self._lives.get(revision.owner):
            owner.releases[revision.release] = max(revision.number, owner.releases.get(revision.release, 0))

    def judge_deletion(self, write: Write, time: float) -> None:
        self._verdict.checked["revisions deleted"] += 1
        revision = self._known.get(write.key)
        if not revision or write.condition not in (None, str(revision.version)):
            self._verdict.checked["writes missing from the log"] += 1
            return
        owner = self._lives.get(revision.owner)
        since = self._surroundings.horizon_of(owner.now, time) if owner else time
        detail = _why_not_deletable(write, revision, owner, since)
        if detail == _MID_ROLLOUT and self._surroundings.awaiting_census:
            self._suspect.setdefault(revision.owner, []).append(write)
        elif detail:
            self._convict(write, detail)

    def see_owner(self, life: Life, write: Write, new: Snapshot) -> None:
        """The owner's next version settles the deletions that are suspect.

        A kill can lose the status that ended a rollout. The census then shows it, or else ticker's next patch names
        a version that the log lacks, and the server's reply shows it.
        """
        suspect = self._suspect.pop(new.metadata["uid"], [])
        shows_lost_write = write.verb == "list" or (write.replica and not life.leads_to(write))
        if not (shows_lost_write and life.has_caught_up(new) and new.rolled_out):
            for deletion in suspect:
                self._convict(deletion, _MID_ROLLOUT)

    def finish(self) -> None:
        for suspect in self._suspect.values():
            for deletion in suspect:
                self._convict(deletion, _MID_ROLLOUT)

    def _convict(self, deletion: Write, detail: str) -> None:
        self._verdict.breach("deletions", deletion.received, "/".join(deletion.key), detail)


def _read(body: Json) -> Revision:
    metadata = body["metadata"]
    template = body.get("data", body)["spec"]["template"]
    return Revision(
        uid=metadata["uid"],
        version=version(body),
        owner=next((each["uid"] for each in metadata.get("ownerReferences", []) if each.get("controller")), ""),
        number=int(body.get("revision") or metadata.get("annotations", {}).get("deployment.kubernetes.io/revision", 0)),
        release=release_of(template),
        stamp=stamp_of(template),
        pods=max(body.get(section, {}).get("replicas", 0) for section in ("spec", "status")),
    )


def _why_not_deletable(write: Write, revision: Revision, owner: Life | None, since: float) -> str | None:
    """The owner is another object, so any standing that it has had from `since` on will do."""
    if not write.condition or write.request["preconditions"].get("uid") != revision.uid:
        return "the deletion is not conditional on the UID and the version"
    if revision.pods:
        return "it has pods"
    standings = [each for each in owner.standing.since(since) if each.opted_in] if owner else []
    if not standings:
        return "no opted-in workload owns it"
    standings = [each for each in standings if each.release == revision.release and each.stamp != revision.stamp]
    if not standings:
        return "it is the current revision, or differs from it by more than the stamp"
    if all(each.rolling for each in standings):
        return _MID_ROLLOUT
    return None
