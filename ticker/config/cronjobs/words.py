"""A shell script cut into words and operators. What is not in the small part of the language read here is refused."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ticker.core.values.text import Invalid, quote


class Unsure(Invalid):
    """What a CronJob does cannot be known, or ticker cannot do the same. The message follows "it"."""


class Part(NamedTuple):
    """A piece of a word: text, a variable's name, or a command whose output stands there."""

    sort: str
    text: str
    quoted: bool = True
    default: str | None = None


TEXT, VARIABLE, COMMAND = "text", "variable", "command"
Word = tuple[Part, ...]
Token = Word | str
"""A string is an operator: `;`, a new line, `&&`, `||` or `|`."""

NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_BLANK = re.compile(r"(?:[ \t]|\\\n|#[^\n]*)+")
_QUIETER = re.compile(r"[12]?>&[12](?![^\s;&|])|[12]?>>? ?/dev/(?:null|stdout|stderr)(?![^\s;&|])")
_OPERATOR = re.compile(r"&&|\|\||[|;\n]")
_BARE = re.compile(r"""[^ \t\n;&|<>()'"`$\\]+""")
_IN_QUOTES = re.compile(r"""[^"`$\\]+""")
_SINGLE = re.compile(r"'([^']*)'")
_VARIABLE = re.compile(rf"\$({NAME})|\$\{{({NAME})(?::-([\w./-]*))?\}}")
_COMMAND = re.compile(r"""\$\(((?:[^()'"]|'[^']*'|"[^"]*")*+)\)|`([^`\\]*)`""")


def tokens(script: str) -> Iterator[Token]:
    at = 0
    while at < len(script):
        if found := _BLANK.match(script, at) or _QUIETER.match(script, at):
            at = found.end()
        elif found := _OPERATOR.match(script, at):
            at = found.end()
            yield found[0]
        else:
            word, at = _word(script, at)
            yield word


def _word(script: str, at: int) -> tuple[Word, int]:
    parts: list[Part] = []
    quoted = False
    while at < len(script) and (quoted or not parts or script[at] not in " \t\n;&|<>"):
        if script[at] == '"':
            parts.append(Part(TEXT, ""))
            quoted, at = not quoted, at + 1
            continue
        if script[at] == "\\":
            escaped = script[at + 1 : at + 2]
            backslash = "\\" if quoted and escaped not in '$`"\\\n' else ""
            parts.append(Part(TEXT, backslash + escaped.replace("\n", "")))
            at += 2
            continue
        if found := (_IN_QUOTES if quoted else _BARE).match(script, at):
            parts.append(Part(TEXT, found[0], quoted))
        elif found := _SINGLE.match(script, at):
            parts.append(Part(TEXT, found[1]))
        elif found := _VARIABLE.match(script, at):
            parts.append(Part(VARIABLE, found[1] or found[2], quoted, found[3]))
        elif found := _COMMAND.match(script, at):
            parts.append(Part(COMMAND, found[1] or found[2] or "", quoted))
        else:
            raise Unsure(f"has shell syntax that ticker does not read, at {quote(script[at:].split()[0][:12])}")
        at = found.end()
    if quoted:
        raise Unsure("has a quote that is never closed")
    return tuple(parts), at
