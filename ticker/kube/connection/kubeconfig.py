"""Kubeconfig files, found, merged and checked by kubectl's rules.

The first file to set the current context, or to define a name, wins. The structs list every key that ticker knows,
and any other is refused: a misspelt `as` must not leave a command with the full identity. No error quotes a value.
"""

import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
import yaml
from msgspec import Struct, field

from ticker.core.values.text import quote
from ticker.kube.errors import Trouble

T = TypeVar("T")


class _Keys(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """A part of a kubeconfig."""


class Extension(_Keys, frozen=True):
    """Data that some tool keeps in a kubeconfig."""

    name: str = ""
    extension: Any = None


class Cluster(_Keys, frozen=True):
    """Where an API server is, and how to recognize it."""

    server: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: tuple[Extension, ...] = ()


class Variable(_Keys, frozen=True):
    """An environment variable for an exec plugin."""

    name: str
    value: str = ""


class Exec(_Keys, frozen=True, rename="camel"):
    """A program that prints credentials."""

    command: str
    api_version: str
    args: tuple[str, ...] = ()
    env: tuple[Variable, ...] = ()
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["Never", "IfAvailable", "Always", ""] = ""


class AuthProvider(_Keys, frozen=True):
    """A way to log in that is built into kubectl."""

    name: str
    config: dict[str, str] = {}


class User(_Keys, frozen=True):
    """How to log in, and whom to act as."""

    token: str = ""
    token_file: str = field(default="", name="tokenFile")
    username: str = ""
    password: str = ""
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    exec: Exec | None = None
    auth_provider: AuthProvider | None = None
    as_user: str = field(default="", name="as")
    as_uid: str = ""
    as_groups: tuple[str, ...] = ()
    as_user_extra: dict[str, tuple[str, ...]] = {}
    extensions: tuple[Extension, ...] = ()


class Context(_Keys, frozen=True):
    """The names of a cluster, a user and a namespace."""

    cluster: str = ""
    user: str = ""
    namespace: str = ""
    extensions: tuple[Extension, ...] = ()


class File(_Keys, frozen=True):
    """One kubeconfig. Its entries are checked only when they are used."""

    api_version: Literal["v1", ""] = field(default="", name="apiVersion")
    kind: Literal["Config", ""] = ""
    current_context: str = ""
    clusters: tuple[dict[str, Any], ...] = ()
    users: tuple[dict[str, Any], ...] = ()
    contexts: tuple[dict[str, Any], ...] = ()
    preferences: Any = None
    extensions: Any = None


class Selection(Struct, frozen=True):
    """A context with its cluster and user looked up, and their paths made absolute."""

    name: str
    context: Context
    cluster: Cluster
    user: User
    user_file: Path | None = None


class _Loader(yaml.SafeLoader):
    """YAML in which a name such as 2027-01-04 is text, as it is for kubectl."""


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def locate(given: str | None) -> list[Path]:
    if given:
        if not os.path.exists(given):
            raise Trouble("there is no such file")
        return [Path(given)]
    if listed := os.environ.get("KUBECONFIG"):
        return [Path(path) for path in dict.fromkeys(listed.split(os.pathsep)) if path]
    return [Path(os.environ.get("HOME", ""), ".kube", "config")]


def select(paths: Iterable[Path], name: str | None) -> Selection | None:
    """The context of this name, else the current one. None if there is no current one."""
    files = {path: _file(path) for path in paths}
    name = name or next((file.current_context for file in files.values() if file.current_context), None)
    if not name:
        return None
    context, _ = _entry(files, "context", name, Context)
    cluster, _ = _entry(files, "cluster", context.cluster, Cluster)
    user, user_file = _entry(files, "user", context.user, User) if context.user else (User(), None)
    _check(cluster, user)
    return Selection(name, context, cluster, user, user_file)


def save_provider(selection: Selection, changes: Mapping[str, str]) -> None:
    """Write renewed tokens into the user's `auth-provider`, replacing the file in one step."""
    assert selection.user_file
    path = selection.user_file.resolve()
    document = _parse(path)
    for entry in document["users"]:
        if entry.get("name") == selection.context.user:
            entry["user"]["auth-provider"]["config"].update(changes)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_text(yaml.safe_dump(document, sort_keys=False))
        draft.chmod(path.stat().st_mode)
        draft.replace(path)


def _parse(path: Path) -> Any:
    try:
        data = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    with suppress(msgspec.DecodeError, ValueError):
        return msgspec.json.decode(data)  # JSON may be indented with tabs, which YAML forbids.
    try:
        return next(yaml.load_all(data, _Loader), None) or {}
    except (yaml.YAMLError, ValueError, LookupError):
        # The parser's error quotes the file, tokens and all.
        raise Trouble(f"{path} is not valid YAML") from None


def _file(path: Path) -> File:
    try:
        file = _convert(_parse(path), File, str(path))
    except RecursionError:
        raise Trouble(f"{path} is nested too deeply, or refers to itself") from None
    for entries in (file.clusters, file.users, file.contexts):
        names = [str(entry.get("name", "")) for entry in entries]
        if len(set(names)) < len(names):
            raise Trouble(f"{path} defines {quote(max(names, key=names.count))} twice")
    return file


def _entry(files: Mapping[Path, File], kind: str, name: str, shape: type[T]) -> tuple[T, Path]:
    for path, file in files.items():
        for entry in getattr(file, f"{kind}s"):
            if entry.get("name") == name:
                what = f"the {kind} {quote(name)}"
                # Refuses any other key: one that is indented too little lands beside `name`, and would be ignored.
                _convert({key: entry[key] for key in entry.keys() - {"name", kind}}, _Keys, what)
                return _convert(_anchored(entry.get(kind, {}), path), shape, what), path
    raise Trouble(f"it has no {kind} named {quote(name)}")


def _anchored(keys: Any, path: Path) -> Any:
    """Paths are relative to the file that holds them. A command with no slash is looked up on PATH instead."""
    if not isinstance(keys, dict):
        return keys
    keys = {key: _anchored(value, path) if key == "exec" else value for key, value in keys.items()}
    for key in ("certificate-authority", "client-certificate", "client-key", "tokenFile", "command"):
        if (value := keys.get(key)) and isinstance(value, str) and (key != "command" or os.sep in value):
            keys[key] = os.path.abspath(path.parent / value)
    return keys


def _convert(value: object, shape: type[T], what: str) -> T:
    try:
        return msgspec.convert(_without_nulls(value), shape)
    except msgspec.ValidationError as error:
        # Only the key's first word: with no space after the colon, `token:abc` is all key.
        if unknown := re.search(r"unknown field `([\w-]{0,30})", str(error)):
            raise Trouble(f"{what} has the key {quote(unknown[1])}, which ticker does not know") from None
        why = re.sub(r"enum value .*(?= - at)", "value", str(error)).replace("$.", "")
        raise Trouble(f"{what} is not valid: {why}") from None


def _without_nulls(value: object) -> object:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _check(cluster: Cluster, user: User) -> None:
    authority = cluster.certificate_authority or cluster.certificate_authority_data
    for keys, one, other in (
        (
            "certificate-authority and certificate-authority-data",
            cluster.certificate_authority,
            cluster.certificate_authority_data,
        ),
        ("insecure-skip-tls-verify and a certificate-authority", cluster.insecure_skip_tls_verify, authority),
        ("client-certificate and client-certificate-data", user.client_certificate, user.client_certificate_data),
        ("client-key and client-key-data", user.client_key, user.client_key_data),
        ("a token and a username or password", user.token or user.token_file, user.username or user.password),
        ("exec and auth-provider", user.exec, user.auth_provider),
    ):
        if one and other:
            raise Trouble(f"it sets both {keys}; remove one")
    if bool(user.client_certificate or user.client_certificate_data) != bool(user.client_key or user.client_key_data):
        raise Trouble("it must set both client-certificate and client-key, or neither")
    if user.password and not user.username:
        raise Trouble("it sets a password but no username")
    if user.auth_provider and user.auth_provider.name != "oidc":
        raise Trouble(f"the auth-provider {quote(user.auth_provider.name)} is not supported; use its exec plugin")
