"""What is known of the objects that a workload follows or needs."""

from msgspec import Struct

from ticker.core.decide.case import Case
from ticker.core.objects.contents import Contents, Edit
from ticker.core.objects.references import Keys
from ticker.core.values.selections import PLURALS


class Followed(Struct, frozen=True, gc=False):
    """An object whose changes restart the workload."""

    name: str
    keys: Keys
    hashes: list[bytes]
    edit: Edit
    rewritten: bool = False
    replaces_immutable: bool = False
    needs_a_key: bool = False
    """No pod starts without certain keys of this object."""
    lacks_a_key: bool = False


def moved(case: Case) -> list[str]:
    """The names of the workload's objects that are unread, or were edited since they were read."""
    known = case.around.contents.known.get(case.workload.namespace, {}) if case.around.contents else {}
    stale = (each.name for each in case.objects.references if each.name in known and known[each.name].stale)
    return list(dict.fromkeys((*case.objects.unread, *stale)))


def missing(case: Case, contents: Contents) -> list[str]:
    """The required objects and keys that do not exist. Keys are checked only in objects that the workload follows."""
    known, found = contents.known.get(case.workload.namespace, {}), []
    for each in case.workload.references:
        if each.needs is not None and (content := known.get(each.name)):
            if not content.present:
                found.append(each.name)
            elif content.hashes is not None and case.policy.follows(each.name):
                found += [f"the key {key} of {each.name}" for key in each.needs if not content.has(key)]
    return found


def followed(case: Case, contents: Contents) -> list[Followed] | None:
    """The followed objects, once all are read. None while a required object has never been seen."""
    known, found = contents.known.get(case.workload.namespace, {}), []
    for reference in case.objects.references if contents.key else ():
        name, keys, content = reference.name, reference.keys, known[reference.name]
        if not case.policy.follows(name) or content.ignored:
            continue
        if not content.present and reference.needs is None:
            found.append(Followed(name, keys, [], content.last_edit(keys)))
        elif content.hashes is not None:
            lacks_a_key = not all(map(content.has, reference.needs or ()))
            facts = content.rewritten, content.replaces_immutable, bool(reference.needs), lacks_a_key
            found.append(Followed(name, keys, content.hashes_of(keys), content.last_edit(keys), *facts))
        elif not reference.only_named:
            return None
    return found


def unwatched(case: Case, contents: Contents) -> str:
    kinds = case.policy.restart_on.kinds
    blind = [kind for kind in kinds if contents.key == b"" or not contents.watches(case.workload.namespace, kind)]
    return " and ".join(PLURALS[kind] for kind in blind)
