"""Which ConfigMaps and Secrets to read, and what to keep of them. An object that no workload refers to leaves no trace.

A watch only says that something has moved. What is known comes from reads, one at a time for each object, so no
order of events and no restore of etcd can leave an old state in place of a new one.
"""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from ticker.core.decide.decision import Decision
from ticker.core.engine.agenda import Agenda
from ticker.core.engine.backlog import Backlog, Urgency
from ticker.core.engine.entry import Entry
from ticker.core.objects.contents import Content, Contents, content_of, is_ignored
from ticker.core.objects.reference_types import Head
from ticker.core.values.match import is_glob, matcher
from ticker.core.values.selections import kind_of

BATCH = 200


class Read(Struct, frozen=True, gc=False):
    """One object to read, or a glob whose matches are to be listed."""

    namespace: str
    name: str
    data: bool = False
    """The object's data is wanted, and not only whether the object exists."""


class Reads:
    """The part of the engine that keeps its Contents current."""

    def __init__(self, contents: Contents, agenda: Agenda[Entry], entries: Mapping[str, Entry]) -> None:
        self._contents, self._agenda, self._entries = contents, agenda, entries
        self._backlog = Backlog()
        self._out: dict[tuple[str, str], set[str]] = {}
        """For each name or glob that is being read: the objects that have moved since that read began."""
        self._untold: dict[str, None] = {}
        """Workloads to wake after a batch of first reads. One with a glob would otherwise be decided for each match."""
        self._reads = 0
        self.failures = 0
        """How many reads in a row have failed."""

    def __bool__(self) -> bool:
        """Something waits to be read, or is being read."""
        return self.waiting or bool(self._out)

    @property
    def waiting(self) -> bool:
        """`next` has something to do."""
        return bool(self._backlog or self._untold)

    def set_key(self, key: bytes) -> None:
        if key != self._contents.key:
            self._contents.key = key
            for content in (content for known in self._contents.known.values() for content in known.values()):
                content.keys, content.hashes, content.edits = (), None, None
            self._agenda.touch(self._entries)

    def set_refused(self, refused: set[tuple[str, str]]) -> None:
        if refused != self._contents.refused:
            self._contents.refused = frozenset(refused)
            self._agenda.touch(self._entries)

    def ask(self, decision: Decision) -> None:
        case, namespace = decision.case, decision.case.workload.namespace
        for name in case.objects.unread:
            self._backlog.add(namespace, name, Urgency.DUE if decision.is_due else Urgency.UPKEEP)
            # Workloads that use the object without following it must wait too, since the read may show a new value.
            if content := self._contents.known.get(namespace, {}).get(name):
                content.stale = True

    def drop(self, namespace: str, words: Iterable[str]) -> None:
        """Nobody depends on these names and globs any more."""
        known, matches = self._contents.known.get(namespace, {}), self._contents.matches.get(namespace, {})
        for word in words:
            for name in (word, *matches.pop(word, ())):
                if name in known and not self._is_wanted(namespace, name):
                    del known[name]
        for each in (self._contents.known, self._contents.matches):
            if not each.get(namespace, True):
                del each[namespace]

    def names(self, kind: str, namespace: str | None) -> dict[str, set[str]]:
        """The names of the known objects, by namespace. The caller passes any that a list lacks to `unlisted`."""
        known = self._contents.known.items()
        return {place: {n for n in names if kind_of(n) == kind} for place, names in known if namespace in (None, place)}

    def moved(self, kind: str, head: Head, *, deleted: bool = False, first: bool = False) -> None:
        """A watch or a list has shown an object. The `first` list precedes any event or read, so it is believed."""
        namespace, name = head.metadata.namespace, f"{kind}/{head.metadata.name}"
        for glob, names in self._contents.matches.get(namespace, {}).items():
            if not deleted and matcher((glob,))(name):
                names[name] = None
        for (place, word), moved in self._out.items():
            if place == namespace and (matcher((word,))(name) if is_glob(word) else word == name):
                moved.add(name)
        if not self._is_wanted(namespace, name):
            return
        content = self._contents.known.get(namespace, {}).get(name)
        if content is None and first:
            self._store(namespace, name, content_of(head, None, b"", 0.0))
        elif (
            content is None
            or deleted
            or not content.present
            or content.ignored != is_ignored(head)
            or (content.hashes is not None and content.version != int(head.metadata.resource_version))
        ):
            self._reread(namespace, name)

    def unlisted(self, namespace: str, name: str) -> None:
        content = self._contents.known.get(namespace, {}).get(name)
        if content and content.present:
            self._reread(namespace, name)
        elif content and not content.stale and not self._agenda.dependencies.of(name, namespace):
            for names in self._contents.matches.get(namespace, {}).values():
                names.pop(name, None)
            self.drop(namespace, [name])

    def next(self) -> Read | None:
        while found := self._backlog.pop(lambda _: True, spare=True):
            namespace, name = found
            if found in self._out or not self._is_wanted(namespace, name):
                continue
            content = self._contents.known.get(namespace, {}).get(name)
            readers = (self._entries[uid] for uid in self._readers(namespace, name))
            data = bool(self._contents.key) and any(reader.needs_data(name) for reader in readers)
            if is_glob(name):
                needed = name not in self._contents.matches.get(namespace, ())
            else:
                needed = content is None or content.stale or (data and not content.read)
            if needed:
                self._out[found] = set()
                return Read(namespace, name, data and not is_glob(name) and not (content and content.ignored))
        self._tell()
        return None

    def conclude(self, read: Read, bodies: list[Head] | None, now: float) -> None:
        """`bodies` is None if the read failed."""
        namespace, name = read.namespace, read.name
        again = self._out.pop((namespace, name))
        self.failures = self.failures + 1 if bodies is None else 0
        self._reads += 1
        if not self._is_wanted(namespace, name):
            return
        if bodies is None:
            self._backlog.add(namespace, name, Urgency.UPKEEP)
        elif is_glob(name):
            names = [*(f"{kind_of(name)}/{body.metadata.name}" for body in bodies), *again]
            self._contents.matches.setdefault(namespace, {})[name] = dict.fromkeys(filter(matcher((name,)), names))
            self._agenda.touch(self._agenda.dependencies.of(name, namespace))
        else:
            before = self._contents.known.get(namespace, {}).get(name)
            self._store(
                namespace, name, content_of(bodies[0] if bodies else None, before, self._contents.key or b"", now)
            )
            if again:
                self._reread(namespace, name)

    def _store(self, namespace: str, name: str, content: Content) -> None:
        known = self._contents.known.setdefault(namespace, {})
        before, known[name] = known.get(name), content
        if before or not self._backlog or not self._reads % BATCH:
            self._tell()
        self._agenda.touch(self._readers(namespace, name) if before else self._agenda.dependencies.of(name, namespace))
        if not before and namespace in self._contents.matches:
            self._untold.update(dict.fromkeys(self._readers(namespace, name)))

    def _tell(self) -> None:
        self._agenda.touch(self._untold)
        self._untold.clear()

    def _reread(self, namespace: str, name: str) -> None:
        if content := self._contents.known.get(namespace, {}).get(name):
            content.stale = True
        self._backlog.add(namespace, name, Urgency.DUE)

    def _readers(self, namespace: str, name: str) -> Iterable[str]:
        yield from self._agenda.dependencies.of(name, namespace)
        for glob, names in self._contents.matches.get(namespace, {}).items():
            if name in names:
                yield from self._agenda.dependencies.of(glob, namespace)

    def _is_wanted(self, namespace: str, name: str) -> bool:
        return any(self._readers(namespace, name))
