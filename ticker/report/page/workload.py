"""The status page's view of one workload: what `explain` says of it."""

from collections import defaultdict

from ticker.core.engine.snapshots import Snapshot
from ticker.core.policy.opt_in import opt_in
from ticker.core.policy.resolver import Resolver
from ticker.core.views.status import identify, notes_of, row_of, settings_of
from ticker.report.page.config import not_over, shown_freeze
from ticker.report.page.data import MOST_LISTED, Json, View, said_of, shown_row, text
from ticker.report.page.search import find

NAMED_IN_A_WAVE = 5


def details(view: View, now: float, address: str) -> Json:
    """`workload` is null if the controller has none at this address."""
    tracked = find(view.snapshot, address)
    if tracked is None:
        return {"workload": None}
    row, policy = row_of(view.snapshot, tracked, now), tracked.policy
    return {
        "workload": shown_row(row),
        "optedInBy": text(opt_in(Resolver(view.settings), row.workload).by),
        "notes": [said_of(row, note) for note in notes_of(row)],
        "settings": {
            key: {"value": _value(setting["value"]), "source": text(str(setting["source"]))}
            for key, setting in settings_of(policy).items()
        },
        "freezes": [shown_freeze(each, view.settings) for each in not_over(policy.freezes, now)[:MOST_LISTED]],
        "waves": [] if policy.wave is None else _waves(view.snapshot, row.workload.namespace),
    }


def _value(value: object) -> object:
    if isinstance(value, list):
        return [_value(each) for each in value]
    return text(value) if isinstance(value, str) else value


def _waves(snapshot: Snapshot, namespace: str) -> list[Json]:
    """The order in which the namespace restarts."""
    waves = defaultdict(list)
    for each in snapshot.tracked:
        if each.workload.namespace == namespace and each.policy.wave is not None:
            waves[each.policy.wave].append(each.workload)
    return [
        {
            "wave": wave,
            "count": len(members),
            "some": [identify(workload) for workload in sorted(members, key=lambda w: w.name)[:NAMED_IN_A_WAVE]],
        }
        for wave, members in sorted(waves.items())[:MOST_LISTED]
    ]
