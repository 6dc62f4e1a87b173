"""People's text on the way in (tidied, or refused) and on the way out (kept as text)."""

import difflib
import functools
import re
import unicodedata
from collections.abc import Iterable

MAX_VALUE = 256

_DASHES = re.compile("[\u2010-\u2015\u2212]")
_URL = re.compile(r"[a-z][a-z0-9+.-]{0,15}://[^\s\"]+", re.IGNORECASE)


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
    """One object for a text that many workloads carry. Unlike sys.intern on Python 3.12, it lets go."""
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


def suggest(word: str, options: Iterable[str], otherwise: str, cutoff: float = 0.7) -> str:
    folded = {fold(option): option for option in options}
    close = difflib.get_close_matches(fold(word[:MAX_VALUE]), folded, n=1, cutoff=cutoff)
    return f"did you mean {folded[close[0]]}?" if close else otherwise


def printable(text: str) -> str:
    """Escape whatever could forge a log line or drive a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def quote(value: object) -> str:
    text = hide_urls(str(value)[: MAX_VALUE * 4])
    return f'"{printable(text if len(text) <= 80 else text[:77] + "...")}"'


def hide_urls(text: str) -> str:
    """A webhook's URL is its password."""
    return _URL.sub("<url>", text)
