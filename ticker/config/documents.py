"""YAML into plain trees that remember their lines.

Every scalar stays the text that was typed, so `22:30`, `no` and `010` mean what they look like. The tree is built
from parser events, which bounds depth and alias expansion before any work is spent on them.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from ticker.config.problems import Problem, Refused

MAX_BYTES = 1 << 20
MAX_DEPTH = 64
MAX_NODES = 100_000
"""The most nodes in one document, with every alias counted as what it stands for."""

TAGGED = "has a YAML tag; quote a value that starts with !"
_NULLS = ("", "~", "null", "Null", "NULL")


class Bounds(NamedTuple):
    """What a document may hold. Aliases never stand for more than MAX_NODES."""

    nodes: int = MAX_NODES
    depth: int = MAX_DEPTH
    tags: bool = False

    def too_deep(self, line: int) -> Problem:
        return Problem(f"is nested more than {self.depth} levels deep", line)


class Plain(str):
    """A scalar that had no quotes."""


class Map(dict[str, Any]):
    """A YAML mapping that knows the line of each key, and which keys were repeated."""

    def __init__(self, line: int) -> None:
        self.line = line
        self.lines: dict[str, int] = {}
        self.repeats: list[tuple[str, int]] = []
        self.replaced: list[Any] = []
        """For each of `repeats`, the earlier value that it replaced. The last value wins, as for kubectl."""
        self.tagged = 0
        """The line of a tag anywhere inside it, where tags are let through."""

    def put(self, key: str, value: Any, line: int) -> None:
        if key in self:
            self.repeats.append((key, line))
            self.replaced.append(self[key])
        self[key] = value
        self.lines.setdefault(key, line)


class Seq(list[Any]):
    """A YAML list that knows the line of each item."""

    def __init__(self, line: int, flow: bool) -> None:
        self.line = line
        self.flow = flow
        self.lines: list[int] = []


def check_size(data: bytes, limit: int) -> None:
    if len(data) > limit:
        raise Refused([Problem(f"is larger than {limit >> 20} MiB")])


def read_documents(data: bytes) -> list[Any]:
    """The documents that are not empty, within the limits of a config."""
    check_size(data, MAX_BYTES)
    return read_yaml(data, Bounds())


def read_yaml(data: bytes, bounds: Bounds) -> list[Any]:
    try:
        events = yaml.parse(data, Loader=yaml.CSafeLoader)
        documents = [
            _Builder(events, bounds).node(next(events), 0) for e in events if isinstance(e, yaml.DocumentStartEvent)
        ]
    except yaml.MarkedYAMLError as error:
        raise Refused([_syntax_problem(error, data, bounds)]) from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise Refused([Problem(f"is not text ({error.reason}); save the file as UTF-8", line)]) from None
    return [document for document in documents if document is not None]


def _syntax_problem(error: yaml.MarkedYAMLError, data: bytes, bounds: Bounds) -> Problem:
    # The error's own text quotes the line, which may hold a webhook's URL.
    number = error.problem_mark.line + 1 if error.problem_mark else 0
    if "nesting depth" in str(error.problem):
        # The scanner reads ahead, and meets its own limit before the builder has seen the first level.
        return bounds.too_deep(number)
    line = b"".join(data.splitlines()[number - 1 : number]).decode(errors="replace")
    hint = "check the indentation, and that there is a space after each colon"
    if re.search(r"(:|-|\[|,) +[*@]", line):
        hint = 'a value that starts with * or @ needs quotes, as in cron: "*/5 * * * *"'
    elif "{{" in line:
        hint = "render the {{ template }} first, as in helm template . | ticker check -"
    elif "\t" in line:
        hint = "indent with spaces, not tabs"
    elif line.lstrip().startswith("```"):
        hint = "remove the ``` lines around it"
    elif re.search(b"[-: \n]\xc2\xa0", data):
        hint = "it has no-break spaces, as text from a web page does; replace them with plain ones"
    return Problem(f"is not valid YAML ({error.problem}); {hint}", number)


class _Builder:
    def __init__(self, events: Iterator[Any], bounds: Bounds) -> None:
        self._bounds = bounds
        self._tagged = 0
        self._aliased = 0
        self._events = events
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._nodes = 0

    def node(self, event: Any, depth: int) -> Any:
        line, before = event.start_mark.line + 1, self._nodes
        value: Any
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                # Neither an alias nor a tag is named: a password that starts with * or ! is read as one.
                raise Refused([Problem("has a * word that is not an anchor above; put the value in quotes", line)])
            value, size = self._anchors[event.anchor]
            self._aliased += size
            self._count(size, line)
            return value
        self._count(1 + len(getattr(event, "value", "")) // 256, line)
        if event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            # Dropping the tag would turn `!legacy` into nothing and `!Ref name` into a literal.
            if not self._bounds.tags:
                raise Refused([Problem(TAGGED, line)])
            self._tagged = line
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style else None if event.value in _NULLS else Plain(event.value)
        elif depth >= self._bounds.depth:
            raise Refused([self._bounds.too_deep(line)])
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(Seq(line, bool(event.flow_style)), depth + 1)
        else:
            value = self._mapping(Map(line), depth + 1)
            value.tagged = self._tagged if self._tagged >= line else 0
        if event.anchor:
            self._anchors[event.anchor] = value, self._nodes - before
        return value

    def _count(self, nodes: int, line: int) -> None:
        self._nodes += nodes
        if self._nodes > self._bounds.nodes or self._aliased > MAX_NODES:
            raise Refused([Problem(f"has more than {MAX_NODES:,} keys and values once aliases are expanded", line)])

    def _sequence(self, sequence: Seq, depth: int) -> Seq:
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            sequence.lines.append(event.start_mark.line + 1)
            sequence.append(self.node(event, depth))
        return sequence

    def _mapping(self, mapping: Map, depth: int) -> Map:
        merged: list[Any] = []
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            line, key = event.start_mark.line + 1, self.node(event, depth)
            value = self.node(next(self._events), depth)
            if not isinstance(key, str):
                raise Refused([Problem("has a key that is not a word; is a {{ template }} left in it?", line)])
            key = str(key)
            if key == "<<":
                merged += value if isinstance(value, list) else [value]
            else:
                mapping.put(key, value, line)
        for other in merged:
            if not isinstance(other, Map):
                raise Refused([Problem("<< takes a mapping, as in <<: *name", mapping.line)])
            for key in [key for key in other if key not in mapping]:
                mapping[key], mapping.lines[key] = other[key], other.lines[key]
        return mapping


def inside(tree: Any, *keys: str) -> Map:
    """The mapping under these keys, or an empty one."""
    for key in keys:
        tree = tree.get(key) if isinstance(tree, Map) else None
    return tree if isinstance(tree, Map) else Map(0)


def mappings(tree: Any) -> Iterator[Map]:
    """Every mapping in a tree."""
    pending = [tree]
    while pending:
        if isinstance(node := pending.pop(), Map):
            yield node
            pending += reversed(node.values())
        elif isinstance(node, list):
            pending += reversed(node)
