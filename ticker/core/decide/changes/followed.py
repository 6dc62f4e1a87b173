"""Which objects a workload follows or needs, and how much is known of them."""

from msgspec import Struct

from ticker.core.decide.case import Case
from ticker.core.decide.changes.tags import pieces, tag_of
from ticker.core.objects.contents import Contents, Edit
from ticker.core.objects.record import Record
from ticker.core.objects.references import Keys, Reference
from ticker.core.policy.keys import Policy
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
    """No pod starts without certain keys of it."""
    lacks_a_key: bool = False


def wanted(case: Case, contents: Contents) -> tuple[str, ...]:
    """The names and globs that it depends on."""
    policy, workload = case.policy, case.workload
    names = [each.name for each in workload.references]
    if workload.kind.inspect:
        names += (*filter(policy.follows, policy.restart_on.names), *policy.restart_on.globs)
    return tuple([name for name in dict.fromkeys(names) if contents.watches(workload.namespace, name)])


def references(case: Case, contents: Contents) -> dict[str, Reference]:
    """By name. A glob that has not been looked for yet stands for itself."""
    namespace, policy = case.workload.namespace, case.policy
    used, found = {each.name: each for each in case.workload.references}, {}
    for word in wanted(case, contents):
        matched = contents.matches.get(namespace, {}).get(word) if word in policy.restart_on.globs else None
        for name in (word,) if matched is None else filter(policy.follows, matched):
            found[name] = used.get(name) or Reference(name, None, ())
    return found


def needs_data(policy: Policy, record: Record, name: str) -> bool:
    """It follows the object, or must notice when a value that nobody has proved is replaced."""
    if policy.follows(name):
        return True
    unproved = record.doubt.tags + record.trial.tags if record.trial.unproved else record.doubt.tags
    return bool(unproved) and tag_of(name) in pieces(unproved)


def unread(case: Case, *, stale: bool = False) -> list[str]:
    """What must be read before it can be said whether anything has changed, or is missing.

    With `stale`, also what is known to have moved since it was read.
    """
    contents = case.around.contents
    if contents is None or not contents.kinds:
        return []
    known = contents.known.get(case.workload.namespace, {})
    return [
        name
        for name in references(case, contents)
        if name not in known
        or (stale and known[name].stale)
        or (contents.key != b"" and not known[name].read and needs_data(case.policy, case.record, name))
    ]


def missing(case: Case, contents: Contents) -> list[str]:
    """What no new pod starts without. Keys are known only of objects that it follows."""
    known, found = contents.known.get(case.workload.namespace, {}), []
    for each in case.workload.references:
        if each.needs is not None and (content := known.get(each.name)):
            if not content.present:
                found.append(each.name)
            elif content.hashes is not None and case.policy.follows(each.name):
                found += [f"the key {key} of {each.name}" for key in each.needs if not content.has(key)]
    return found


def followed(case: Case, contents: Contents) -> list[Followed] | None:
    """For a workload with nothing unread. None while a required object has never been seen, so nothing can be said."""
    known, found = contents.known.get(case.workload.namespace, {}), []
    for name, reference in references(case, contents).items() if contents.key else ():
        content, keys = known[name], reference.keys
        if not case.policy.follows(name) or content.ignored:
            continue
        if not content.present and reference.needs is None:
            found.append(Followed(name, keys, [], content.last_edit(keys)))
        elif content.hashes is not None:
            lacks_a_key = not all(map(content.has, reference.needs or ()))
            facts = content.rewritten, content.replaces_immutable, bool(reference.needs), lacks_a_key
            found.append(Followed(name, keys, content.hashes_of(keys), content.last_edit(keys), *facts))
        elif reference in case.workload.references:
            return None
    return found


def unwatched(case: Case, contents: Contents) -> str:
    kinds = case.policy.restart_on.kinds
    blind = [kind for kind in kinds if contents.key == b"" or not contents.watches(case.workload.namespace, kind)]
    return " and ".join(PLURALS[kind] for kind in blind)
