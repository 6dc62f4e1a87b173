"""A validated config and the Flippers beside it, as the core sees them."""

from collections.abc import Mapping

from msgspec import Struct, field

from ticker.core.policy.keys import Context, Freeze, Layer
from ticker.core.values import names
from ticker.core.values.durations import DAY, MINUTE
from ticker.core.values.labels import Labels
from ticker.core.values.match import Match
from ticker.core.values.reasons import Topic

Headers = tuple[tuple[str, str], ...]
"""Header names, each with the name of an environment variable or, in the controller alone, with the value."""


class Limits(Struct, frozen=True):
    """The config's `limits`."""

    max_concurrent_rollouts: int = 5
    max_concurrent_rollouts_per_namespace: int | None = None
    max_failed_rollouts: int = 3
    rollout_timeout: float = 30 * MINUTE
    writes_per_second: float = 50
    min_interval: float = MINUTE


class Periods(Struct, frozen=True):
    """The config's `periods`."""

    poll: float = 15.0
    resync: float = 10 * MINUTE
    retry: float = 1.0
    status: float = 5.0


class AlertQuery(Struct, frozen=True):
    """The config's `alerts`."""

    url: str
    query: str
    namespace_label: str = ""
    headers_from_env: Headers = ()
    headers: Headers = ()


class Endpoint(Struct, frozen=True):
    """One of the config's `notifications`."""

    url: str
    url_from_env: str
    format: str
    events: frozenset[Topic]
    match: Match | None = None
    headers_from_env: Headers = ()
    headers: Headers = ()


class Config(Struct, frozen=True):
    """A whole config."""

    defaults: Layer = Layer("defaults")
    rules: tuple[Layer, ...] = ()
    freezes: tuple[Freeze, ...] = ()
    limits: Limits = Limits()
    periods: Periods = Periods()
    alerts: AlertQuery | None = None
    notifications: tuple[Endpoint, ...] = ()
    context: Context = Context()
    digest: str = "defaults"
    cluster_name: str = ""
    keep_history: float = 35 * DAY
    """How long the history is kept. NEVER means that none is kept."""


class Flipper(Struct, frozen=True):
    """A rule that a team keeps as an object in its namespace."""

    namespace: str
    name: str
    created: float
    layer: Layer
    problem: str = ""
    """A Flipper with a problem holds the workloads that it matches."""
    overreach: str = ""
    """The complaint, if the Flipper names namespaces that it cannot reach."""
    reach: Match | None = None
    """The Flipper's match, cut down to what it may reach; None if that is nothing."""
    may_suspend: bool = False
    """The Flipper cannot be read and might be a suspension, so it holds even what is under a lock."""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"


class Settings(Struct, frozen=True):
    """All that steers the controller at one time."""

    config: Config = field(default_factory=Config)
    flippers: tuple[Flipper, ...] = ()
    home: str = ""
    """The controller's namespace."""
    stop: Freeze | None = None
    """The emergency stop."""
    stop_version: int = 0
    """The resourceVersion of the emergency stop's ConfigMap."""
    opt_in: str = names.DEFAULT_OPT_IN
    """The label that opts a workload or a Namespace in."""
    namespaces: Mapping[str, Labels] = {}
    """By Namespace: those of its labels that the settings ask about."""
    namespaces_hidden: bool = False
    """Namespaces cannot be read, so `namespaces` is empty or out of date."""
