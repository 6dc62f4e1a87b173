"""How `ticker run` was asked to run."""

from pathlib import Path

from msgspec import Struct

from ticker.kube.lease import Timing
from ticker.kube.scope import Scope
from ticker.report.listeners import Address


class Options(Struct, frozen=True, kw_only=True):
    """The flags, checked and with their defaults filled in."""

    kubeconfig: str | None
    context: str | None
    as_user: str | None = None
    as_groups: tuple[str, ...] = ()
    home: str | None
    config_file: Path | None
    config_map: tuple[str, str] | None
    scope: Scope
    dry_run: bool
    once: bool
    workers: int
    elect: bool
    lease_name: str
    timing: Timing
    watch_idle_timeout: float
    metrics: Address | None
    probes: Address | None
    page: Address | None
