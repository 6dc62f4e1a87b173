"""What a controller looks after, and the note on its Lease by which the commands learn of that."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from ticker.core.objects.kinds import DEFAULT_KIND
from ticker.core.values import names
from ticker.core.values.json_text import parse_json

NOTE = "ticker.io/leader"


class Scope(Struct, frozen=True, rename="camel"):
    """The workloads that one controller looks after."""

    namespaces: tuple[str, ...] = ()
    """Empty for all."""
    kinds: tuple[str, ...] = (DEFAULT_KIND.resource.full_name,)
    opt_in: str = names.DEFAULT_OPT_IN
    shard: str = ""
    changes: tuple[str, ...] = ()
    """The kinds of `--watch-changes`."""

    def selector(self, *, unlabelled: bool) -> str:
        """The label selector for the server. With `unlabelled` it also passes what a Namespace or a rule may opt in."""
        label = f"{self.opt_in.partition('=')[0]}!=false" if unlabelled and not self.opt_in.endswith("=false") else ""
        shard = f"{names.SHARD}={self.shard}" if self.shard else f"!{names.SHARD}"
        return ",".join(filter(None, (label if unlabelled else self.opt_in, shard)))

    def covers(self, namespace: str, kind: str, shard: str) -> bool:
        return shard == self.shard and kind in self.kinds and (not self.namespaces or namespace in self.namespaces)


class Note(Struct, frozen=True, rename="camel"):
    """What a leader says of itself on its Lease."""

    scope: Scope
    config: str
    """The digest of the config in force."""
    config_map: str = ""
    """Where that config comes from, as namespace/name, unless it is a file."""
    alert: str = ""
    all_halted: bool = False
    in_flight: int = 0
    stop: int | None = None
    """The version of the emergency stop that is in force, or zero. None from a ticker that does not say."""
    shared: bool = False
    """The controller has workloads in more than one namespace."""
    failed: tuple[str, ...] = ()
    """The names of some workloads whose last restart failed, and which have not recovered."""
    namespaces_hidden: bool = False
    alerts: Mapping[str, str] = {}
    """Some of the namespaces that the alert query holds, and why."""


def read_note(annotations: Mapping[str, Any]) -> Note | None:
    return parse_json(annotations.get(NOTE, ""), Note)
