"""The types of a config's values: how each is read from what was typed, shown again, and described in a schema."""

import itertools
import math
import re
from collections.abc import Callable
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic_core import CoreSchema, core_schema

from ticker.config.documents import Plain, Seq
from ticker.core.objects.kinds import KINDS, known_kind
from ticker.core.policy.keys import KEYS, Context
from ticker.core.values.durations import DAY, format_duration, parse_or_never, parse_positive
from ticker.core.values.instants import format_instant, parse_instant, parse_zone
from ticker.core.values.labels import parse_label_key, parse_label_value
from ticker.core.values.match import OPERATORS
from ticker.core.values.reasons import Happening, Reason, Topic
from ticker.core.values.text import HIDDEN, Invalid, fold, hide_secrets, looks_secret, parse_bool, suggest, tidy
from ticker.core.values.windows import has_hours

_SCALAR = ["string", "number", "boolean"]
_UNSENT = (Reason.DUE, Reason.NOT_DUE, Reason.NO_SCHEDULE, Reason.NOT_OPTED_IN, Happening.RESYNCED)
TOPICS: dict[str, Topic] = {str(topic): topic for topic in (*Reason, *Happening) if topic not in _UNSENT}


class Parsed:
    """A pydantic annotation for a value that one of ticker's parsers reads."""

    def __init__(
        self, parse: Callable[[Any, Context], Any], show: Callable[[Any], Any] | None = None, **schema: Any
    ) -> None:
        self.parse, self.show, self.schema = parse, show, schema or {"type": "string"}

    def _validate(self, value: Any, info: core_schema.ValidationInfo) -> Any:
        if value is None:
            raise Invalid("has no value; give one, or remove the key")
        return self.parse(value, info.context or Context())

    def _serialize(self, value: Any) -> Any:
        return self.show(value) if self.show and value is not None else value

    def __get_pydantic_core_schema__(self, *_: object) -> CoreSchema:
        serializer = core_schema.plain_serializer_function_ser_schema(self._serialize)
        return core_schema.with_info_plain_validator_function(self._validate, serialization=serializer)

    def __get_pydantic_json_schema__(self, *_: object) -> dict[str, Any]:
        return dict(self.schema)


class Listed:
    """A list that may be typed as one value, or with commas, but never as nothing."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Callable[[Any], CoreSchema]) -> CoreSchema:
        return core_schema.no_info_before_validator_function(self._as_list, handler(source))

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: Callable[[Any], Any]) -> dict[str, Any]:
        return {**handler(schema), "type": ["array", "string"]}

    @staticmethod
    def _as_list(value: Any) -> Any:
        if value is None or value == []:
            raise Invalid("is empty, which could mean all or none; list some, or remove the key")
        return value.split(",") if isinstance(value, str) else value


def _plain(parse: Callable[[Any], Any], show: Callable[[Any], Any] | None = None, **schema: Any) -> Parsed:
    return Parsed(lambda value, _: parse(value), show, **schema)


def _one_of(*options: str) -> Parsed:
    folded = {fold(option): option for option in options}

    def parse(value: object) -> str:
        if (word := fold(tidy(value))) in folded:
            return folded[word]
        raise Invalid(f"is not known; {suggest(word, options, 'use one of ' + ', '.join(options))}")

    return _plain(parse, type="string", enum=list(options))


def _number(value: object) -> float:
    text = tidy(value)
    if re.fullmatch(r"[0-9]{1,3}[.,][0-9]{3}", text) and not text.startswith("0."):
        raise Invalid("could be thousands or a fraction; write it plainly, as in 1000 or 1.5")
    if not re.fullmatch(r"\+?[0-9][0-9_]*(\.[0-9]+)?", text) or not 0 < float(text.replace("_", "")) <= 1e9:
        raise Invalid("expected a number above zero, such as 5")
    number = float(text.replace("_", ""))
    return int(number) if number.is_integer() else number


def _count(value: object) -> int:
    if (number := _number(value)) != math.floor(number):
        raise Invalid("expected a whole number, such as 5")
    return int(number)


def _at_least(least: float) -> Parsed:
    def parse(value: object) -> float:
        if (seconds := parse_positive(value)) < least:
            raise Invalid(f"is too short; use {format_duration(least)} or more")
        return seconds

    return _plain(parse, format_duration)


def _glob(value: object) -> str:
    text = tidy(value).lower()
    if not re.fullmatch(r"[a-z0-9*?.:!\[\]-]+", text) or ".*" in text:
        raise Invalid('is not a name or a glob; write one such as web or "team-*"')
    return text


def _kind(value: object) -> str:
    if not re.fullmatch(r"[a-z0-9.-]+", text := tidy(value).lower().replace(" ", "")):
        raise Invalid("is not a kind; write one such as Deployment")
    if not known_kind(text) and (hint := suggest(text, [kind.name for kind in KINDS], "", cutoff=0.85)):
        raise Invalid(f"is not a kind; {hint}")
    return kind.name.lower() if (kind := known_kind(text)) else text


def _label_value(value: object) -> str:
    text = parse_label_value(value)
    # YAML's own spellings of a boolean; the label that people put on a workload is always in lower case.
    return text.lower() if isinstance(value, Plain) and text in ("True", "TRUE", "False", "FALSE") else text


def _text(value: object) -> str:
    if not isinstance(value, str | int | float) or not (text := str(value).strip()):
        raise Invalid("expected some text")
    return text


def parse_url(value: object) -> str:
    text = _text(value)
    try:
        parts = urlsplit(text)
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not text.isprintable() or " " in text:
        raise Invalid("is not an http or https URL")
    return text


def _variable(value: object) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text := tidy(value)) or looks_secret(text):
        raise Invalid("is not the name of an environment variable; write one such as SLACK_WEBHOOK")
    return text


def _header(value: object) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", text := tidy(value)):
        raise Invalid("is not the name of a header; write one such as Authorization")
    return text


def _prom_label(value: object) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.]*", text := tidy(value)):
        raise Invalid("is not the name of a Prometheus label; write one such as namespace")
    return text


def _keep(value: object) -> float:
    if (seconds := parse_or_never(value)) < DAY:
        raise Invalid("is too short, since whole days are kept; use 1d or more, or never to keep none")
    return seconds


def parse_window_list(value: object, context: Context) -> Any:
    # Without quotes, YAML cuts [Sat,Sun 01:00-05:00] at the comma, which would open all of Saturday.
    if isinstance(value, Seq) and value.flow:
        for first, second in itertools.pairwise(value):
            if isinstance(first, Plain) and not has_hours(first) and has_hours(str(second)):
                raise Invalid('could be one window or several; put each in quotes, as in ["Sat,Sun 01:00-05:00"]')
    return KEYS["windows"].parse(value, context)


def _without_secrets(url: str) -> str:
    parts = urlsplit(url)
    # A / ? or # in a password ends the host early, and what is then read as the host is a part of the login.
    host = HIDDEN if "@" in parts.path + parts.query + parts.fragment else hide_secrets(parts.hostname or "")
    return f"{parts.scheme}://{host}/..."


Count = Annotated[int, _plain(_count, type="integer", minimum=1)]
Cap = Annotated[int | None, _plain(_count, type="integer", minimum=1)]
Rate = Annotated[float, _plain(_number, type="number", exclusiveMinimum=0)]
Second = Annotated[float, _at_least(1)]
Brief = Annotated[float, _at_least(0.1)]
Globs = Annotated[list[Annotated[str, _plain(_glob)]], Listed()]
Kinds = Annotated[list[Annotated[str, _plain(_kind)]], Listed()]
LabelKey = Annotated[str, _plain(parse_label_key)]
LabelValue = Annotated[str, _plain(_label_value, type=_SCALAR)]
Operator = Annotated[str, _one_of(*OPERATORS)]
Text = Annotated[str, _plain(_text, type=_SCALAR)]
Url = Annotated[str, _plain(parse_url, _without_secrets)]
Variable = Annotated[str, _plain(_variable)]
Header = Annotated[str, _plain(_header)]
PromLabel = Annotated[str, _plain(_prom_label)]
ShortText = Annotated[str, _plain(lambda value: _text(tidy(value)), type=_SCALAR)]
Keep = Annotated[float, _plain(_keep, format_duration)]
Format = Annotated[str, _one_of("json", "slack")]
Topics = Annotated[list[Annotated[str, _one_of(*TOPICS)]], Listed()]
Switch = Annotated[bool, _plain(parse_bool, type="boolean")]
Zone = Annotated[Any, _plain(parse_zone, str)]


class _InOwnZone(Parsed):
    """A time that is read in the `timezone` beside it, if there is one."""

    def _validate(self, value: Any, info: core_schema.ValidationInfo) -> Any:
        zone = info.data.get("timezone")
        return super()._validate(value, info) if zone is None or value is None else self.parse(value, Context(zone))


Start = Annotated[float, _InOwnZone(lambda value, context: parse_instant(value, context.zone), format_instant)]
End = Annotated[float, _InOwnZone(lambda value, context: parse_instant(value, context.zone, end=True), format_instant)]
