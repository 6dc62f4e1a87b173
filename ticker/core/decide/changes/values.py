"""The values that a workload's new pods would load, and what the others that share them have found."""

import itertools
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from ticker.core.decide.case import Case
from ticker.core.decide.changes.board import Stage, Stance
from ticker.core.decide.changes.tags import DIGEST, MOST_TAGS, as_text, pieces, tag_of, waiting_tags
from ticker.core.objects.contents import Content, keyed
from ticker.core.objects.record import Verdict
from ticker.core.objects.references import Reference

MOST_NAMED = 6
KEY_ID = 2
"""How many characters of a mark say which key it was made with."""
UNKNOWN = Reference("")
"""Stands for an object that only the controller can name, such as one that matches a glob."""


class Standing(Struct, gc=False):
    """How one value stands, for one workload."""

    reference: Reference
    is_new: bool = False
    """Some pods lack the value, or are trying it."""
    proved: bool = False
    others: dict[Stage, list[str]] = {}
    """Some of the other workloads at each stage."""
    verified: bool = True
    """Every stance in `others` is known to be about the data as it is now."""

    @property
    def suspect(self) -> bool:
        return self.is_new and not self.proved


def is_concerned(case: Case) -> bool:
    """The workload may have a new value, or share one. That is rare, so this check saves nearly all the work."""
    record, workload = case.record, case.workload
    if record.trial.tags or record.doubt.tags or record.owed.fingerprint:
        return True
    return bool(case.objects.references) and workload.namespace in case.around.values


def all_meant(case: Case, tags: list[str]) -> list[str]:
    """The tags that a stored list stands for. A full list may have left some out, and so means every reference."""
    return [*tags, *(tag_of(each.name) for each in case.workload.references)] if len(tags) >= MOST_TAGS else tags


def content_of(case: Case, reference: Reference) -> Content | None:
    contents = case.around.contents
    return contents.known.get(case.workload.namespace, {}).get(reference.name) if contents else None


def data_of(case: Case, reference: Reference) -> bytes | None:
    """The hashes of the keys in use, or None if the object's data is not read."""
    if (content := content_of(case, reference)) is None:
        return None
    if not content.present and (reference.needs is None or content.hashes is None):
        return b""
    if content.hashes is None or reference.keys is None:
        return content.hashes
    return b"".join(content.hashes_of(reference.keys))


def whole_of(case: Case, reference: Reference) -> bytes | None:
    """The hashes of all the object's keys."""
    return data_of(case, replace(reference, keys=None))


def can_compare(case: Case) -> bool:
    """This process is the controller, and has read all that it can of the workload's objects."""
    contents, namespace = case.around.contents, case.workload.namespace
    if contents is None or not contents.kinds:
        return contents is not None
    # What is known of an object is kept while its watch is refused, and may then be out of date.
    own = pieces(case.record.trial.tags + case.record.doubt.tags) if contents.refused else []
    refused = (each.name for each in case.workload.references if contents.is_refused(namespace, each.name))
    lost_sight = bool(own) and any(tag_of(name) in own for name in refused)
    return not lost_sight and contents.key is not None and not case.objects.unread


def readable(case: Case, tags: Iterable[str]) -> list[str]:
    """The tags of the objects whose data ticker can still see change."""
    objects = case.objects.by_tag
    return [tag for tag in dict.fromkeys(tags) if tag in objects and data_of(case, objects[tag]) is not None]


def mark_of(case: Case, tags: str) -> str:
    """A digest of the tagged objects' data. It covers the uid, so that two workloads' records cannot be compared."""
    contents, objects = case.around.contents, case.objects.by_tag
    if contents is None or not tags:
        return ""
    data = (data_of(case, objects.get(tag, UNKNOWN)) or b"" for tag in all_meant(case, pieces(tags)))
    key, uid = contents.key or b"", case.workload.uid.encode()
    return as_text(keyed(key, (b"key", uid)))[:KEY_ID] + as_text(keyed(key, (b"mark", uid, *data)))[KEY_ID:DIGEST]


def is_unchanged(case: Case, tags: str, mark: str) -> bool:
    """The data still matches `mark`. A mark made with another digest key passes, since a new key is no new data."""
    now = mark_of(case, tags)
    return mark == now or (bool(mark) and mark[:KEY_ID] != now[:KEY_ID])


def edited_in(case: Case, tags: Iterable[str]) -> int:
    """The second of the last edit to those objects, as far as that is known."""
    objects = case.objects.by_tag
    references = (objects[tag] for tag in tags if tag in objects)
    edits = (content.last_edit(each.keys) for each in references if (content := content_of(case, each)))
    return max((edit.second for edit in edits), default=0)


def standings(case: Case) -> dict[str, Standing]:
    """By tag: how each value stands that is new to this workload, or to another that shares it."""
    record, objects = case.record, case.objects.by_tag
    has_own = record.trial.unproved or record.doubt.tags or record.owed.fingerprint
    if not has_own and case.workload.namespace not in case.around.values:
        return {}
    tried = all_meant(case, pieces(record.trial.tags))
    own = [*all_meant(case, waiting_tags(record.owed)), *pieces(record.doubt.tags)]
    own += tried if record.trial.unproved else ()
    found = {}
    for tag in dict.fromkeys((*own, *objects)):
        standing = Standing(_changed_part(case, tag, objects.get(tag, UNKNOWN)), is_new=tag in own)
        standing.proved = record.trial.verdict is Verdict.PASSED and tag in pieces(record.trial.tags)
        _hear_others(case, tag, standing)
        if standing.is_new:
            found[tag] = standing
    return found


def suspects(case: Case) -> dict[str, Standing]:
    """The standings of the values that are new and not proved."""
    return {tag: each for tag, each in standings(case).items() if each.suspect}


def _changed_part(case: Case, tag: str, reference: Reference) -> Reference:
    """Only the keys that differ need a proof, if this process has seen every edit since they first did."""
    owed, content = case.record.owed, content_of(case, reference)
    if content is None or not content.edits or reference.keys is None or tag not in waiting_tags(owed):
        return reference
    edited = tuple(key for key in reference.keys if key in content.edits)
    saw_them_all = edited and owed.first_differed_at >= content.witnessed_from
    return replace(reference, keys=edited) if saw_them_all else reference


def _keys_are_unchanged(case: Case, reference: Reference) -> bool:
    """The keys in use are known to be unedited. That no change waits is not enough: opt-in may have come later."""
    if not case.policy.follows(reference.name):
        return False
    content = content_of(case, reference)
    return content is None or (bool(content.edits) and not content.last_edit(reference.keys).witnessed)


def _hear_others(case: Case, tag: str, standing: Standing) -> None:
    workload, own = case.workload, standing.reference
    keys_unchanged = not standing.is_new and _keys_are_unchanged(case, own)
    for stance, members in case.around.values.groups(workload.namespace, tag).items():
        names = list(itertools.islice((name for uid, name in members.items() if uid != workload.uid), MOST_NAMED))
        if standing.proved and standing.is_new:
            return
        if not names or _is_outdated(case, stance):
            continue
        if stance.stage is Stage.PROVED and stance.reference.covers(own):
            standing.proved = True
        elif stance.stage is Stage.PROVED:
            # A proof of other keys says nothing of these, but it does show that its canary has ended well.
            standing.others.setdefault(Stage.UNDECIDED, []).extend(names)
        elif own.covers(stance.reference) if keys_unchanged else own.overlaps(stance.reference):
            standing.is_new = True
            standing.others.setdefault(stance.stage, []).extend(names)
            standing.verified &= stance.data is not None or case.around.contents is None


def _is_outdated(case: Case, stance: Stance) -> bool:
    """The data has changed, and the workloads of that stance have yet to be decided again."""
    told = ((stance.reference, stance.data), *stance.together)
    return any(data is not None and data_of(case, reference) not in (None, data) for reference, data in told)
