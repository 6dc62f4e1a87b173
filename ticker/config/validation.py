"""From a tree as somebody typed it to a model, with every problem found in one go and tied to its line."""

import functools
from typing import Any, TypeVar, get_args, get_origin

from pydantic import ValidationError

from ticker.config.documents import Map, Seq
from ticker.config.model import Config, Model
from ticker.config.problems import MOST_LISTED, Path, Problem
from ticker.core.policy.borrowed import borrowed_hint
from ticker.core.policy.keys import KEYS, Context
from ticker.core.values.text import complaint, fold, suggest

M = TypeVar("M", bound=Model)

_MAY_BE_EMPTY = {
    *(field.alias for field in Config.model_fields.values()),
    "maxConcurrentRolloutsPerNamespace",
}
_BORROWED = {
    "matchlabels": "labels",
    "matchexpressions": "expressions",
    "selector": "match",
    "namespaceselector": "namespaceLabels",
    "to": "until",
    "end": "until",
    "start": "from",
    "tz": "timezone",
}
"""Names from neighbouring tools, for the suggestion only."""
_SHAPES = {
    "missing": "is required",
    "list_type": "expected a list, with a dash before each item",
    "dict_type": "expected keys and values, as in {app: web}",
    "model_type": "expected keys and values, each as key: value with a plain space after the colon",
}
_WITH_URLS = {"alerts", "notifications"}
"""The sections in which any text may be a password, whatever it looks like."""


class Validation:
    """The problems of one document, and the line of each of its keys."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self._lines: dict[Path, int] = {}

    def complain(self, path: Path, message: str, line: int = 0) -> None:
        known = path
        while known and known not in self._lines:
            known = known[:-1]
        self.problems.append(Problem(message, line or self._lines.get(known, 0), path))

    def respell(self, tree: Any, model: type[Model], path: Path = ()) -> Any:
        """The tree with each key spelled as the model does, and without the keys that were complained of."""
        if not isinstance(tree, dict):
            return tree
        fields, result = fields_of(model), dict[str, Any]()
        lines, repeats = (tree.lines, tree.repeats) if isinstance(tree, Map) else ({}, [])
        for key, line in repeats:
            if fold(key) in fields:
                self.complain((*path, key), f"is also set on line {lines[key]}; keep one", line)
        for key, value in tree.items():
            name, inner, many = fields.get(fold(key), ("", None, False))
            if not name:
                if len(self.problems) < MOST_LISTED * 2:
                    self._unknown(key, value, model, path, lines.get(key, 0))
            elif name in result:
                self.complain((*path, key), f"is also set as {name}; keep one", lines.get(key, 0))
            elif name not in _MAY_BE_EMPTY or not _is_empty(value):
                self._lines[(*path, name)] = lines.get(key, 0)
                result[name] = self._descend(value, inner, many, (*path, name))
        if model.exclusive and all(name in result for name in model.exclusive):
            self.complain((*path, model.exclusive[1]), "cannot be set beside {}; keep one".format(*model.exclusive))
        return result

    def _unknown(self, key: str, value: object, model: type[Model], path: Path, line: int) -> None:
        if value is None and ":" not in key and _WITH_URLS.intersection(path):
            # Inside { }, YAML ends a URL at a comma and takes the rest of it for a key.
            self.complain(
                path, "has an unknown key with no value; remove it, or put a URL with a comma in quotes", line
            )
        else:
            self.complain((*path, key), f"is not a key here; {_hint(key, model)}", line)

    def _descend(self, value: Any, model: type[Model] | None, many: bool, path: Path) -> Any:
        if isinstance(value, Seq):
            self._lines.update({(*path, index): line for index, line in enumerate(value.lines)})
        if model is None:
            if isinstance(value, Map):
                self._lines.update({(*path, key): line for key, line in value.lines.items()})
                for key, line in value.repeats:
                    self.complain((*path, key), f"is also set on line {value.lines[key]}; keep one", line)
            return value
        if many and isinstance(value, list):
            return [self.respell(item, model, (*path, index)) for index, item in enumerate(value)]
        return value if many else self.respell(value, model, path)

    def validate(self, tree: Any, model: type[M], context: Context, path: Path = ()) -> M | None:
        try:
            return model.model_validate(tree, context=context)
        except ValidationError as failure:
            for error in failure.errors(include_url=False)[: MOST_LISTED * 2]:
                where = (*path, *(part for part in error["loc"] if part != "[key]"))
                message = _SHAPES.get(error["type"]) or str(error.get("ctx", {}).get("error", error["msg"]))
                if error["input"] is None and error["type"] != "value_error":
                    message = "is empty; fill it in, or remove it"
                elif error["type"] == "value_error" and _may_quote(error["loc"]):
                    message = complaint(error["input"], message)
                self.complain(where, message)
        return None


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, str) and value.lower() in ("", "none"))


def _may_quote(place: Path) -> bool:
    """Whether a message may quote the value here. Not beside URLs, nor for a wrong key, which the path shows."""
    return "[key]" not in place and (not _WITH_URLS.intersection(place[:1]) or "format" in place or "events" in place)


def _hint(key: str, model: type[Model]) -> str:
    names = [name for name, _, _ in fields_of(model).values()]
    word = fold(key)
    if word in map(fold, KEYS) and model is Config:
        hint = "indent it under defaults or a rule"
    elif "interval" in names and model.__name__ == "FlipperSpec" and word in (*fields_of(Config), "resyncannotation"):
        hint = "only the controller's config can set it"
    elif "interval" in names and borrowed_hint(key):
        hint = borrowed_hint(key)
    elif _BORROWED.get(word) in names:
        hint = f"did you mean {_BORROWED[word]}?"
    elif ":" in key:
        hint = "put a space after the colon"
    else:
        hint = suggest(key, names, "use one of " + ", ".join(names))
    return hint


@functools.cache
def fields_of(model: type[Model]) -> dict[str, tuple[str, type[Model] | None, bool]]:
    """Each field by its folded name: its spelling, the model inside it, and whether it is a list of such models."""
    fields = {}
    for name, field in model.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        inner = next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Model)), None)
        fields[fold(field.alias or name)] = (field.alias or name, inner, get_origin(field.annotation) is list)
    return fields
