"""Which workloads the status page's filter, or a link to one workload, means."""

from ticker.core.decide import skipping
from ticker.core.engine.snapshots import Snapshot, Tracked
from ticker.core.objects.workload import Workload
from ticker.core.values.reasons import Happening
from ticker.core.views.status import Row

MARKS: dict[str, str] = {
    Happening.OVERDUE: "bad",
    Happening.CHANGE_NOT_WATCHED: "bad",
    Happening.SETTING_IGNORED: "held",
    "Changed": "busy",
    "Skipping": "quiet",
}
"""The marks that a workload can have besides its reason, with the tone of each."""


def marks_of(row: Row) -> list[str]:
    record = row.decision.record
    skips = skipping.is_open(row.workload, record)
    found = (row.decision.overdue, row.unwatched, row.policy.ignored, record.owed.waiting, skips)
    return [mark for mark, has in zip(MARKS, found, strict=True) if has] if any(found) else []


def matches(row: Row, words: tuple[str, ...]) -> bool:
    """Each word is part of `namespace/name` or of a reason. `reason:due` is exact, since `due` is in `NotDue` too."""
    if not words:
        return True
    workload, reasons = row.workload, [word.lower() for word in (row.reason, *marks_of(row))]
    text = " ".join([f"{workload.namespace}/{workload.name}".lower(), *reasons])
    return all(
        word[7:] in reasons if word.startswith("reason:") else word in text or _by_kind(workload, word)
        for word in words
    )


def _by_kind(workload: Workload, word: str) -> bool:
    """As kubectl and ticker print it: `deploy/cart`, `shop/deploy/cart`, or the kind in `Deployment shop/cart`."""
    *place, name = word.split("/")
    if not place:
        return name == workload.kind.name.lower()
    in_namespace = place[:-1] in ([], [workload.namespace])
    return in_namespace and place[-1] in workload.kind.aliases and workload.name.lower().startswith(name)


def is_named(workload: Workload, words: tuple[str, ...]) -> bool:
    """Whether a word has its whole name, so that `cart` is listed before `cart-worker` in any namespace."""
    return any(word.rpartition("/")[2] == workload.name for word in words)


def find(snapshot: Snapshot, address: str) -> Tracked | None:
    """`address` is `NAMESPACE/KIND/NAME`."""
    namespace, _, rest = address.partition("/")
    kind, _, name = rest.partition("/")
    for each in snapshot.tracked:
        workload = each.workload
        if workload.name == name and workload.namespace == namespace and kind.lower() in workload.kind.aliases:
            return each
    return None
