"""People's text on the way in (tidied, or refused) and on the way out (kept as text)."""

import difflib
import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence

MAX_VALUE = 256
HIDDEN = "<hidden>"

_DASHES = re.compile("[\u2010-\u2015\u2212]")
_URL = re.compile(r"[a-z][a-z0-9+.-]{0,15}://\S+", re.IGNORECASE)
_SECRET = re.compile(
    r"""
      :/ | \w//                                                    # a scheme, also mistyped
    | [^\s"']@[\w\[]                                               # user:password@host
    | \w\.[a-z]{2,63} (?<!\bticker\.io) (?<!\bkubernetes\.io) (?<!\bk8s\.io)
      [/?] (?!v\d\w*$)                                             # host/path, but no Kubernetes key or API version
    | (?: :\d{1,5} | \.\d{1,3}\.\d{1,3} | \] | localhost ) [/?]    # the same, after a port or an address
    | (?<![^\s"'(]) /[a-z]                                         # a path alone
    | (?:tok|passw|secret|key|authorization) \w{0,20} ["']? [ ]? [:=] | \bbearer[ ]
    | (?<![a-z\d]) (?=[a-z]*\d) (?=\d*[a-z]) [a-z\d]{17}           # a long run of letters and digits
    | [a-f\d]{4}-[a-f\d]{4}-[a-f\d]{12}                            # a UUID
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SEARCHED = 4096


class Invalid(ValueError):
    """Input that ticker refuses. The message says what is wrong and gives an accepted form."""


def tidy(value: object) -> str:
    """One line with plain dashes and single spaces, as text pasted from a wiki rarely is."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if not isinstance(value, str | int | float):
        raise Invalid("expected a single value, not a list or a mapping")
    text = str(value)
    if len(text) > MAX_VALUE:
        raise Invalid(f"is longer than {MAX_VALUE} characters")
    return " ".join(_DASHES.sub("-", unicodedata.normalize("NFC", text)).split())


@functools.lru_cache(maxsize=1024)
def shared(text: str) -> str:
    """One object for a text that many workloads carry. On Python 3.12, sys.intern would never free it."""
    return text


def fold(key: str) -> str:
    """What is left of a name once its letter case, spaces and dashes no longer count."""
    return re.sub(r"[\s_-]", "", _DASHES.sub("", key)).lower()


def parse_bool(value: object) -> bool:
    word = tidy(value).lower()
    if word in ("true", "yes", "on", "1"):
        return True
    if word in ("false", "no", "off", "0"):
        return False
    raise Invalid("expected true or false")


def closest(word: str, options: Iterable[str], cutoff: float) -> str:
    folded = {fold(option): option for option in options}
    close = difflib.get_close_matches(fold(word[:MAX_VALUE]), folded, n=1, cutoff=cutoff)
    return folded[close[0]] if close else ""


def suggest(word: str, options: Iterable[str], otherwise: str, cutoff: float = 0.7) -> str:
    return f"did you mean {close}?" if (close := closest(word, options, cutoff)) else otherwise


def printable(text: str) -> str:
    """Escape whatever could forge a log line or drive a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def some_of(names: Sequence[str], most: int = 5) -> str:
    """As in "cart, pay and web", or "cart, pay and 7 more"."""
    *first, last = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else names or [""]
    return f"{', '.join(first)} and {last}" if first else last


def quote(value: object) -> str:
    text = hide_secrets(str(value))
    return f'"{printable(text if len(text) <= 80 else text[:77] + "...")}"'


def looks_secret(text: str) -> bool:
    """Whether the text has a URL, with or without a scheme, or what looks like a token or a password."""
    return bool(_SECRET.search(text, 0, _SEARCHED))


def hide_secrets(text: str) -> str:
    """Other people's text, up to its first secret. Nothing says where a secret ends, so the rest goes too."""
    found = _SECRET.search(text, 0, _SEARCHED)
    if not found:
        return text[:_SEARCHED]
    # Only plain words are kept: a password with a space in it begins before the word that gave it away.
    before = re.split(r"[/@=]|:\S", text[: found.start()])[0]
    return before[: max(map(before.rfind, " \n")) + 1] + HIDDEN


def hide_urls(text: str) -> str:
    """For ticker's own sentences, whose URLs are whole. A webhook's URL is its password."""
    return _URL.sub("<url>", text)


def shown_key(key: str) -> str:
    """A key for a message. Typed without the space, `token:abc` is all key, and shows as `token:...`."""
    if re.fullmatch(r"[\w./-]{0,80}", key) and not looks_secret(key):
        return key
    word = re.split(r"[^\w.-]", key)[0][:80]
    return HIDDEN if "@" in key or looks_secret(word) else f"{key[: len(word) + 1]}..."


def complaint(value: object, message: str) -> str:
    """A refused value, and a parser's message about it. Parsers quote parts of a value, so both may have to go."""
    text = str(value)
    if not looks_secret(text):
        return f"{quote(value)}: {message}" if isinstance(value, str | int | float) else message
    parts = re.findall(r"(?=(\w{4}))", text[:_SEARCHED].lower())
    if any(part in message.lower() for part in parts):
        return "is not valid here; it looks like a URL or a secret, so it is not shown"
    return message
