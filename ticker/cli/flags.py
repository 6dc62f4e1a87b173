"""Flags that several commands share, and the types of their values. Light on imports, so that --help is quick."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import Any, TypeVar

import click

from ticker.core.values.durations import parse_duration, parse_positive
from ticker.core.values.selections import parse_kind
from ticker.core.values.text import Invalid, quote

F = TypeVar("F", bound=Callable[..., Any])

_NAME = r"[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?"


class Parsed(click.ParamType[Any]):
    """A flag's type, read by one of ticker's own parsers."""

    def __init__(self, name: str, parse: Callable[[str], object]) -> None:
        self.name, self._parse = name, parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except Invalid as error:
            self.fail(f"{quote(value)}: {error}", param, ctx)

    def split_envvar_value(self, rv: str) -> list[str]:
        return rv.replace(",", " ").split()


def parse_name(text: str) -> str:
    if not re.fullmatch(_NAME, text):
        raise Invalid("is not a Kubernetes name: lower-case letters, digits, dashes and dots")
    return text


def parse_time(flag: str, text: str, zone: tzinfo, *, end: bool = False) -> float:
    """A flag's time, which can be read only once the config's zone is known."""
    from ticker.core.values.instants import parse_instant

    try:
        return parse_instant(text, zone, end=end)
    except Invalid as error:
        raise Invalid(f"{flag}: {quote(text)}: {error}") from None


def parse_past(flag: str, text: str, zone: tzinfo) -> float:
    """A time, or a duration that counts back from now."""
    if re.search(r"\d{4}", text) and not re.fullmatch(r"\s*[\d.]+\s*[a-z]+\s*", text):
        return parse_time(flag, text, zone)
    try:
        return time.time() - parse_duration(text)
    except Invalid as error:
        raise Invalid(f"{flag}: {quote(text)}: {error}; or write a time, as 2027-11-26 18:00") from None


def _config_map(text: str) -> tuple[str, str]:
    namespace, slash, name = text.partition("/")
    if not slash:
        raise Invalid("expected NAMESPACE/NAME, as in ticker-system/ticker")
    return parse_name(namespace), parse_name(name)


def _label(text: str) -> str:
    if not re.fullmatch(r"[\w./-]+=[\w.-]+", text, re.ASCII):
        raise Invalid("expected KEY=VALUE, as in ticker.io/enabled=true")
    return text


def _subject(text: str) -> str:
    if not text.strip():
        raise Invalid("is empty; is a variable unset?")
    return text


def _address(text: str) -> tuple[str, int] | tuple[()]:
    found = re.fullmatch(r"(?:\[(.*)\]|([^:]*)):([0-9]{1,5})", text)
    if text != "0" and (not found or int(found[3]) > 65535):
        raise Invalid("expected HOST:PORT, :PORT, or 0 for no listener")
    return (found[1] or found[2] or "", int(found[3])) if found else ()


NAME = Parsed("name", parse_name)
SUBJECT = Parsed("name", _subject)
KIND = Parsed("kind", str)
WATCHED = Parsed("kind", lambda text: [parse_kind(word) for word in text.split(",")])
DURATION = Parsed("duration", parse_positive)
DURATION_OR_ZERO = Parsed("duration", parse_duration)
ADDRESS = Parsed("address", _address)


def flag(*names: str, **options: Any) -> Callable[[F], F]:
    """An option that a TICKER_* variable can also set."""
    variable = "TICKER_" + names[0].partition("/")[0].lstrip("-").replace("-", "_").upper()
    return click.option(*names, envvar=variable, show_envvar=True, **options)


def combined(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


installation = combined(
    flag(
        "--controller-namespace",
        "home",
        type=NAME,
        help="Where the config and the Lease live. Default: the pod's, else ticker-system, else the context's.",
    ),
    flag("--config", "config_file", type=click.Path(path_type=Path, readable=False), help="The config, as a file."),
    flag(
        "--opt-in-label",
        "opt_in",
        type=Parsed("key=value", _label),
        help="The label that opts in. Default: ticker.io/enabled=true.",
    ),
)
connection = combined(
    flag("--kubeconfig", metavar="FILE", help="As for kubectl."),
    flag("--context", metavar="NAME", help="As for kubectl."),
    flag("--as", "as_user", type=SUBJECT, help="Act as this user, as for kubectl."),
    flag("--as-group", "as_groups", type=SUBJECT, multiple=True, help="With --as, act in this group; repeatable."),
    installation,
    flag("--configmap", "config_map", type=Parsed("namespace/name", _config_map), help="The config, as a ConfigMap."),
    flag("--kind", "kinds", type=KIND, multiple=True, help="A kind to look after; repeatable. Default: deployments."),
)
namespaces = combined(
    click.option("-n", "--namespace", type=NAME, help="The namespace. Default: the context's."),
    click.option("-A", "--all-namespaces", is_flag=True, help="Every namespace."),
)
unscoped = combined(
    click.option("-n", "--namespace", type=NAME, hidden=True),
    click.option("-A", "--all-namespaces", is_flag=True, hidden=True),
)
"""Accepted, so that an emergency stop does not fail on a habitual -n. Hidden, because they narrow nothing."""
selection = combined(
    click.argument("targets", nargs=-1, metavar="[deploy/NAME]..."),
    click.option("-l", "--selector", help="A label selector, as for kubectl."),
    namespaces,
)
output = click.option("-o", "--output", type=click.Choice(["text", "json"]), default="text", help="The format.")


@dataclass(frozen=True)
class Where:
    """The shared flags, as given."""

    kubeconfig: str | None = None
    context: str | None = None
    as_user: str | None = None
    as_groups: tuple[str, ...] = ()
    home: str | None = None
    config_file: Path | None = None
    config_map: tuple[str, str] | None = None
    kinds: tuple[str, ...] = ()
    opt_in: str | None = None
    namespace: str | None = None
    all_namespaces: bool = False
    selector: str | None = None
    targets: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.config_file and self.config_map:
            raise click.UsageError("give --config or --configmap, not both")
        if self.selector is not None and not self.selector.strip():
            raise click.UsageError("the selector is empty, which would select everything; is a variable unset?")
        if self.targets and self.selector:
            raise click.UsageError("name workloads or give -l, not both")
