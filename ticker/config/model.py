"""The config's shape. The JSON Schema, the CRD's schema and `check -o json` all come from these models."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.alias_generators import to_camel

from ticker.config.values import (
    TOPICS,
    Brief,
    Cap,
    Count,
    End,
    Format,
    Globs,
    Header,
    Keep,
    Kinds,
    LabelKey,
    LabelValue,
    Operator,
    Parsed,
    PromLabel,
    Rate,
    Second,
    ShortText,
    Start,
    Switch,
    Text,
    Topics,
    Url,
    Variable,
    Zone,
    parse_window_list,
)
from ticker.core.policy.keys import KEYS
from ticker.core.policy.settings import Config as CoreConfig
from ticker.core.policy.settings import Limits as CoreLimits
from ticker.core.policy.settings import Periods as CorePeriods
from ticker.core.values.reasons import NEEDS_A_PERSON, Happening


class Model(BaseModel):
    """A part of a config or of a Flipper's spec."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True, defer_build=True)

    exclusive: ClassVar[tuple[str, str] | None] = None
    """Two keys of which at most one may be given."""


class Expression(Model):
    key: LabelKey
    operator: Operator
    values: list[LabelValue] = []


class Match(Model):
    """Which workloads. All that is given must hold."""

    exclusive = ("namespace", "namespaces")

    namespace: Globs = Field([], description="A namespace, or a glob.")
    namespaces: Globs = Field([], description="Namespaces, or globs.")
    names: Globs = Field([], description="Workload names, or globs.")
    kinds: Kinds = Field([], description="Kinds, such as Deployment.")
    labels: dict[LabelKey, LabelValue] = Field({}, description="Labels of the workload itself.")
    namespace_labels: dict[LabelKey, LabelValue] = Field({}, description="Labels of the workload's Namespace.")
    expressions: list[Expression] = Field([], description="As Kubernetes' matchExpressions.")


class _Scheduled(Model):
    exclusive = ("interval", "cron")


def _policy_fields(*, config: bool) -> dict[str, Any]:
    fields = {}
    for key in KEYS.values():
        if key.config_only == config:
            parse = parse_window_list if key.name == "windows" else key.parse
            parsed = Parsed(parse, key.show, type=key.types[0] if len(key.types) == 1 else list(key.types))
            fields[key.attribute] = (Annotated[Any, parsed], Field(None, description=key.meaning))
    return fields


if TYPE_CHECKING:
    _Open = _Scheduled
    _ConfigOnly = _Scheduled
else:
    _Open = create_model("_Open", __base__=_Scheduled, **_policy_fields(config=False))
    _ConfigOnly = create_model("_ConfigOnly", __base__=_Open, **_policy_fields(config=True))


_OPT_IN = "Opt in the workloads that it matches, with no label on them."


class Defaults(_ConfigOnly):
    """The policy of every opted-in workload."""


class FlipperSpec(_Open):
    """One rule, for the workloads of the Flipper's own namespace."""

    match: Match = Match.model_construct()
    locked: Switch = Field(False, description="No later layer applies.")
    opt_in: Switch = Field(False, description=_OPT_IN)


class Rule(_ConfigOnly):
    """The first rule that matches is laid over the defaults."""

    name: Text = Field("", description="Shown wherever ticker says why.")
    match: Match = Match.model_construct()
    locked: Switch = Field(False, description="No Flipper or annotation applies after this rule.")
    opt_in: Switch = Field(False, description=_OPT_IN)


class Freeze(Model):
    """No restart starts in this time. A bare date covers its whole day."""

    timezone: Zone = Field(None, description="The zone of its times. Default: that of defaults.")
    start: Start = Field(alias="from")
    until: End
    reason: Text = "no reason given"
    match: Match = Match.model_construct()


_LIMITS, _PERIODS = CoreLimits(), CorePeriods()


class Limits(Model):
    max_concurrent_rollouts: Count = Field(_LIMITS.max_concurrent_rollouts, description="Unfinished restarts.")
    max_concurrent_rollouts_per_namespace: Cap = Field(None, description="The same, in one namespace.")
    max_failed_rollouts: Count = Field(_LIMITS.max_failed_rollouts, description="Failures that hold the rest.")
    rollout_timeout: Second = Field(_LIMITS.rollout_timeout, description="How long a restart may stand still.")
    writes_per_second: Rate = Field(_LIMITS.writes_per_second, description="Patches to workloads.")
    min_interval: Second = Field(_LIMITS.min_interval, description="A shorter schedule is invalid.")


class Periods(Model):
    poll: Brief = Field(_PERIODS.poll, description="Reread the config file and ask the alert query.")
    resync: Second = Field(_PERIODS.resync, description="Check the cache against the cluster.")
    retry: Brief = Field(_PERIODS.retry, description="The first backoff after a failed write.")
    status: Brief = Field(_PERIODS.status, description="Write the Flipper statuses that changed.")


class History(Model):
    keep: Keep = Field(
        CoreConfig().keep_history, description="How long restarts stay in the history. never keeps none."
    )


_HEADERS = "Headers to send, each with the environment variable that has its value."


class Alerts(Model):
    """Hold restarts while this Prometheus query returns anything, or fails."""

    url: Url
    query: Text
    namespace_label: PromLabel = Field("", description="A result with this label holds only that namespace.")
    headers_from_env: dict[Header, Variable] = Field({}, description=_HEADERS)


_NEWS = (Happening.RESTARTED, Happening.FREEZE_STARTED, Happening.FREEZE_ENDED)


class Notification(Model):
    exclusive = ("url", "urlFromEnv")

    url: Url = ""
    url_from_env: Variable = ""
    format: Format = "json"
    match: Match = Field(Match.model_construct(), description="Only these workloads' events.")
    headers_from_env: dict[Header, Variable] = Field({}, description=_HEADERS)
    events: Topics = [name for name, topic in TOPICS.items() if topic in NEEDS_A_PERSON or topic in _NEWS]


class Config(Model):
    """ticker's config."""

    cluster_name: ShortText = Field("", description="Named in notifications.")
    defaults: Defaults = Field(default_factory=Defaults)
    rules: list[Rule] = []
    freezes: list[Freeze] = []
    limits: Limits = Limits.model_construct()
    periods: Periods = Periods.model_construct()
    history: History = History.model_construct()
    alerts: Alerts | None = None
    notifications: list[Notification] = []
