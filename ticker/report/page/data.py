"""What every answer of the status page is made of: the controller's view, a page of a list, a row and safe text.

The answers are computed off the event loop, and none of them keeps a row for each workload.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec import Struct

from ticker.core.decide.gates import lasting_hold
from ticker.core.engine.snapshots import Snapshot
from ticker.core.objects.requests import details_of
from ticker.core.policy.settings import Settings
from ticker.core.values.reasons import Reason, tone
from ticker.core.values.text import hide_secrets, hide_urls, printable
from ticker.core.views.status import Row, schedule_text
from ticker.report.page.search import MARKS, marks_of

Json = dict[str, object]
T = TypeVar("T")

MOST_LISTED = 20
LONGEST_TEXT = 2000


class View(Struct, frozen=True):
    """What the page shows of the controller at one instant."""

    snapshot: Snapshot
    settings: Settings
    config_source: str
    config_problem: str
    not_ready: str
    role: str
    shard: str


def paged(items: Sequence[T], page: int, size: int, show: Callable[[Sequence[T]], list[Json]]) -> Json:
    """Pages count from 1, and one past the end gives the last."""
    page = max(1, min(page, -(-len(items) // size)))
    return {"count": len(items), "page": page, "size": size, "rows": show(items[(page - 1) * size : page * size])}


def shown_row(row: Row) -> Json:
    policy, record = row.policy, row.decision.record
    looming = lasting_hold(row.decision.case) if row.reason is Reason.NOT_DUE else None
    return row.to_json() | {
        "message": said_of(row, row.message),
        **({"changed": text(record.owed.waiting_names)} if record.owed.waiting else {}),
        "tone": tone(row.reason),
        "held": row.held,
        "marks": [{"mark": mark, "tone": MARKS[mark]} for mark in marks_of(row)],
        "wouldHold": looming and looming.gate.reason,
        "schedule": schedule_text(policy),
        "windows": str(policy.windows) if policy.windows.spans else "",
        "timezone": str(policy.timezone) if policy.cron or policy.windows.spans else "",
        "replicas": row.workload.pods.replicas,
        "available": row.workload.pods.available,
    }


def said_of(row: Row, sentence: str) -> str:
    """The sentence, with secrets masked wherever it quotes the reason that someone gave for a freeze or request."""
    requested = details_of(row.workload, row.workload.request).reason
    for reason in (requested, *(freeze.reason for freeze in row.policy.freezes)):
        if reason in sentence:
            sentence = sentence.replace(reason, hide_secrets(reason))
    return text(sentence)


def free_text(words: str) -> str:
    """What a person typed as a reason, and may have pasted a token into."""
    return text(hide_secrets(words))


def text(words: str) -> str:
    """Text that is safe to show: a URL can be a password, and a direction override would reorder the words near it."""
    return printable(hide_urls(words if len(words) <= LONGEST_TEXT else words[:LONGEST_TEXT] + "..."))
