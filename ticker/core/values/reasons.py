"""The words that logs, Events, metrics, the command line and the docs share."""

from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from ticker.core.values.accounts import Account


class Reason(StrEnum):
    """Why a workload is, or is not, being restarted. Every decision has exactly one."""

    DUE = "Due"
    NOT_DUE = "NotDue"
    NO_SCHEDULE = "NoSchedule"
    INVALID_SETTING = "InvalidSetting"
    SUSPENDED = "Suspended"
    SETTINGS_REVERTED = "SettingsReverted"
    FROZEN = "Frozen"
    OUTSIDE_WINDOW = "OutsideWindow"
    PAUSED = "Paused"
    SCALED_TO_ZERO = "ScaledToZero"
    ROLLOUT_IN_PROGRESS = "RolloutInProgress"
    ROLLOUT_FAILED = "RolloutFailed"
    UNHEALTHY = "Unhealthy"
    WOULD_CAUSE_DOWNTIME = "WouldCauseDowntime"
    CANNOT_SURGE = "CannotSurge"
    UNSUPPORTED_STRATEGY = "UnsupportedStrategy"
    DISRUPTION_BUDGET = "DisruptionBudget"
    ALERT_FIRING = "AlertFiring"
    TOO_MANY_FAILURES = "TooManyFailures"
    STAMP_REVERTED = "StampReverted"
    MISSING_REFERENCE = "MissingReference"
    WAITING_FOR_WAVE = "WaitingForWave"
    WAITING_FOR_CANARY = "WaitingForCanary"
    CHANGING_TOO_OFTEN = "ChangingTooOften"
    WAITING_FOR_SLOT = "WaitingForSlot"
    NOT_OPTED_IN = "NotOptedIn"


class Happening(StrEnum):
    """The topics of Events, logs and notifications that tell of something that happened, not of a hold."""

    RESTARTED = "Restarted"
    RESYNCED = "Resynced"
    ROLLOUT_COMPLETED = "RolloutCompleted"
    ROLLOUT_SUPERSEDED = "RolloutSuperseded"
    MISSED = "Missed"
    SKIPPED = "Skipped"
    OVERDUE = "Overdue"
    CLOCK_STARTED = "ClockStarted"
    CLOCK_RESTARTED = "ClockRestarted"
    REQUEST_IGNORED = "RequestIgnored"
    CHANGE_SERVED = "ChangeServed"
    CHANGE_NOT_WATCHED = "ChangeNotWatched"
    STALE_DATA = "StaleData"
    SETTING_IGNORED = "SettingIgnored"
    WRITE_FAILED = "WriteFailed"
    PRUNE_FAILED = "PruneFailed"
    FREEZE_STARTED = "FreezeStarted"
    FREEZE_ENDED = "FreezeEnded"
    CONFIG_APPLIED = "ConfigApplied"
    CONFIG_INVALID = "ConfigInvalid"


Topic = Reason | Happening

NEEDS_A_PERSON: frozenset[Topic] = frozenset(
    {
        Reason.INVALID_SETTING,
        Reason.ROLLOUT_FAILED,
        Reason.UNHEALTHY,
        Reason.WOULD_CAUSE_DOWNTIME,
        Reason.CANNOT_SURGE,
        Reason.UNSUPPORTED_STRATEGY,
        Reason.TOO_MANY_FAILURES,
        Reason.STAMP_REVERTED,
        Reason.SETTINGS_REVERTED,
        Reason.MISSING_REFERENCE,
        Reason.CHANGING_TOO_OFTEN,
        Happening.CHANGE_NOT_WATCHED,
        Happening.STALE_DATA,
        Happening.SETTING_IGNORED,
        Happening.MISSED,
        Happening.OVERDUE,
        Happening.WRITE_FAILED,
        Happening.PRUNE_FAILED,
        Happening.CONFIG_INVALID,
    }
)
DELIBERATE = frozenset({Reason.SUSPENDED, Reason.FROZEN, Reason.OUTSIDE_WINDOW, Reason.SCALED_TO_ZERO})
"""The holds that somebody has asked for."""
_QUIET = frozenset({Reason.NOT_DUE, Reason.NO_SCHEDULE, Reason.NOT_OPTED_IN, *Happening})


def tone(topic: str) -> str:
    """How a topic is coloured, in a terminal and on the page. Whatever is not named here is a hold."""
    if topic in NEEDS_A_PERSON:
        return "bad"
    if topic in (Reason.DUE, Reason.ROLLOUT_IN_PROGRESS):
        return "busy"
    return "quiet" if topic in _QUIET else "held"


class Subject(Struct, frozen=True, gc=False):
    """The object that a notice is about."""

    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str = ""
    labels: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    """`labels` and `aliases` are what a Match goes by. Only a workload has them."""

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


class Notice(Struct, frozen=True, gc=False):
    """Something to report: it becomes a log line, a metric, an Event and a notification."""

    topic: Topic
    message: str
    subject: Subject | None = None
    lateness: float | None = None
    """For a restart or a resync: how long after its due instant the server took it."""
    outcome: str | None = None
    """Set on the one notice that ends a rollout of ticker's."""
    repeat: bool = False
    """The same trouble again: it is counted, but nobody is told twice."""
    account: Account | None = None
    """What the notice adds to the history."""
    discreet: str = ""
    """The message for the workload's own team, where that must leave out other namespaces."""
    alarming: bool = False
    """This notice needs a person, though its topic does not always."""

    @property
    def is_warning(self) -> bool:
        return self.alarming or self.topic in NEEDS_A_PERSON

    def for_team(self) -> "Notice":
        return replace(self, message=self.discreet) if self.discreet else self
