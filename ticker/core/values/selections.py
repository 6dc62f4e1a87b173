"""Which ConfigMaps and Secrets `restartOn` and `restartOnExcept` name. An object goes by a name such as `secret/db`."""

import re

from msgspec import Struct

from ticker.core.values.match import is_glob, matcher
from ticker.core.values.text import Invalid, fold, quote, suggest, tidy

CONFIG_MAP, SECRET = "configmap", "secret"
PLURALS = {CONFIG_MAP: "configmaps", SECRET: "secrets"}
LONGEST = 1000
"""Below the length at which an annotation is cut, so that no name is lost unseen."""
_KINDS = {"cm": CONFIG_MAP} | {word: kind for kind, plural in PLURALS.items() for word in (kind, plural)}
_FORMS = "write configmaps, secrets, configmap/NAME or secret/NAME"


class Selection(Struct, frozen=True, gc=False):
    """The ConfigMaps and Secrets that a setting such as `restartOn` selects, by name, glob or whole kind."""

    words: tuple[str, ...] = ()
    """The entries as they are shown."""
    patterns: tuple[str, ...] = ()
    """The entries, with a whole kind written as a glob."""
    names: tuple[str, ...] = ()
    globs: tuple[str, ...] = ()
    """`names` and `globs` are the entries that count even if the pod does not use the object."""

    def __bool__(self) -> bool:
        return bool(self.words)

    def __contains__(self, name: str) -> bool:
        return bool(self.words and matcher(self.patterns)(name))

    @property
    def kinds(self) -> list[str]:
        return sorted({kind_of(pattern) for pattern in self.patterns})


def kind_of(name: str) -> str:
    return name.partition("/")[0]


def parse_kind(word: str) -> str:
    if (kind := _KINDS.get(fold(word))) is None:
        raise Invalid(f"{quote(word)} is not a kind of object; {suggest(word, PLURALS.values(), _FORMS)}")
    return kind


def parse_selection(value: object) -> Selection:
    """From a list, or from one text with commas."""
    items = [item if isinstance(item, str) else tidy(item) for item in (value if isinstance(value, list) else [value])]
    if sum(map(len, items)) > LONGEST:
        raise Invalid(f"is longer than {LONGEST} characters; use globs")
    typed = [tidy(word).lower() for item in items for word in re.split(r"[,;\s]+", item) if word]
    if typed in (["none"], ["never"]) or not items:
        return Selection()
    if not typed:
        raise Invalid(f"is empty; {_FORMS}, or none")
    words = tuple(sorted({_word(word) for word in typed}))
    named = [word for word in words if "/" in word]
    patterns = tuple(word if "/" in word else f"{_KINDS[word]}/*" for word in words)
    return Selection(words, patterns, tuple(n for n in named if not is_glob(n)), tuple(filter(is_glob, named)))


def _word(word: str) -> str:
    kind, slash, name = word.partition("/")
    kind = parse_kind(kind)
    if "/" in name:
        raise Invalid("names a namespace, but only the workload's own counts; write the likes of secret/db")
    if slash and (not re.fullmatch(r"[a-z0-9*?.!\[\]-]+", name) or re.search(r"(?<![a-z0-9])\.\*|^\.", name)):
        raise Invalid("has something that is not a name or a glob; write the likes of secret/db or secret/db-*")
    return f"{kind}/{name}" if slash else PLURALS[kind]
