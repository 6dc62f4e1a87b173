"""The labels, annotations and objects that make up ticker's public interface in a cluster."""

PREFIX = "ticker.io/"

ENABLED = "ticker.io/enabled"
SUSPEND = "ticker.io/suspend"
SKIP = "ticker.io/skip"
SHARD = "ticker.io/shard"

OWNER = "ticker.io/controller"
STATE = "ticker.io/state"
REQUEST = "ticker.io/restart-requested-at"
IGNORE_WINDOWS = "ticker.io/restart-ignores-windows"
REQUEST_DETAILS = "request.ticker.io/details"
"""Under a prefix of its own, since release 0.1.0 holds a workload that has an annotation which it does not know."""
RESYNCED = "ticker.io/resynced-at"
IGNORE = "ticker.io/ignore"
STAMP = "kubectl.kubernetes.io/restartedAt"

DEFAULT_OPT_IN = f"{ENABLED}=true"

MOST_ANNOTATIONS = 30
"""More than there are settings. Reading stops here, since each wrong one costs a search for a suggestion."""

FIELD_MANAGER = "ticker"
SYSTEM_NAMESPACE = "ticker-system"
CONFIG_MAP = "ticker"
CONFIG_KEY = "config.yaml"
FREEZE_MAP = "ticker-freeze"
KEY_SECRET = "ticker-key"


def lease_name(shard: str) -> str:
    return f"ticker-{shard}" if shard else "ticker"
