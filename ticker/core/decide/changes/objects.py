"""The ConfigMaps and Secrets that a workload uses or follows. A decision works them out once."""

from collections.abc import Mapping

from msgspec import Struct

from ticker.core.decide.changes.tags import pieces, tag_of
from ticker.core.objects.contents import Contents
from ticker.core.objects.record import Record
from ticker.core.objects.references import Reference
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import Policy


class Objects(Struct, frozen=True):
    """The ConfigMaps and Secrets that one workload uses or follows."""

    wanted: tuple[str, ...] = ()
    """The names and globs whose changes the workload must hear of."""
    references: tuple[Reference, ...] = ()
    """The objects themselves. A glob whose matches are not listed yet appears as one reference."""
    by_tag: Mapping[str, Reference] = {}
    unread: tuple[str, ...] = ()
    """The names to read before ticker can say whether anything has changed, or is missing."""


NO_OBJECTS = Objects()


def objects_of(workload: Workload, policy: Policy, record: Record, contents: Contents | None) -> Objects:
    if not workload.references and not policy.restart_on.words:
        return NO_OBJECTS
    used = {each.name: each for each in workload.references}
    named = (*filter(policy.follows, policy.restart_on.names), *policy.restart_on.globs)
    wanted = list(dict.fromkeys((*used, *named))) if workload.kind.inspect else []
    if contents is None:
        names, unread = wanted, []
    else:
        wanted = [word for word in wanted if contents.watches(workload.namespace, word)]
        names = _matched(wanted, policy, contents.matches.get(workload.namespace, {}))
        known = contents.known.get(workload.namespace, {})
        can_read = contents.key != b""
        unread = [
            n for n in names if n not in known or (can_read and not known[n].read and needs_data(policy, record, n))
        ]
    references = tuple([used.get(name) or Reference(name, None, (), only_named=True) for name in names])
    return Objects(tuple(wanted), references, {tag_of(each.name): each for each in references}, tuple(unread))


def _matched(words: list[str], policy: Policy, matches: Mapping[str, Mapping[str, None]]) -> list[str]:
    if not policy.restart_on.globs:
        return words
    found = (filter(policy.follows, matches[word]) if word in matches else [word] for word in words)
    return list(dict.fromkeys(name for names in found for name in names))


def needs_data(policy: Policy, record: Record, name: str) -> bool:
    """The workload follows the object, or must notice when an unproved value in that object is replaced."""
    if policy.follows(name):
        return True
    unproved = record.doubt.tags + record.trial.tags if record.trial.unproved else record.doubt.tags
    return bool(unproved) and tag_of(name) in pieces(unproved)
