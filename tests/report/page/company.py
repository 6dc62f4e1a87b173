"""Several hundred workloads, among them one of each sort that the page has something to say about."""

import json
import time

from msgspec.structs import replace

from tests.report.page.synthetic import view_of
from tests.support.states import DAY, HOUR, stored, workload
from ticker.core.objects.record_format import decode_record, encode_record
from ticker.core.values.instants import format_instant
from ticker.core.views.status import snapshots

OPTED_IN = {"ticker.io/enabled": "true"}
SUSPENDED = {"ticker.io/suspend": "true"}
ROLLING = {"replicas": 5, "updatedReplicas": 2, "availableReplicas": 3}


def config(now):
    """Its cron times are half a day away, so that none comes or goes while a test runs."""
    cron = f"0 {(time.gmtime(now).tm_hour + 12) % 24} * * *"
    sale = {"from": format_instant(now + 3 * DAY), "until": format_instant(now + 4 * DAY), "reason": "Winter sale"}
    return {
        "defaults": {"interval": "24h", "jitter": "4h", "timezone": "Asia/Tokyo"},
        "limits": {"maxConcurrentRollouts": 20, "rolloutTimeout": "2h"},
        "rules": [
            {"name": "storefront", "match": {"namespaces": ["shop"]}, "interval": "12h", "optIn": True},
            {"name": "mesh", "match": {"namespaces": ["mesh"]}, "interval": "48h", "locked": True},
            {"name": "nightly", "match": {"namespaces": ["data", "team-1*"]}, "cron": cron, "timezone": "UTC"},
            {"name": "weekends", "match": {"namespaces": ["team-2*"]}, "windows": ["Mon-Fri 22:00-04:00", "Sat,Sun"]},
        ],
        "freezes": [sale | {"match": {"namespaces": ["shop", "team-0*"], "kinds": ["Deployment"]}}],
    }


def rolling(name, namespace, now):
    found = workload(name, namespace, labels=OPTED_IN, status=ROLLING, revision=2, stamp=format_instant(now))
    started = dict.fromkeys(("written", "rolled", "clock", "restarted"), now)
    record = stored(found.uid, revision="1", stamp=found.stamp, outcome="rolling", generation=1, **started)
    return replace(found, record=record)


def asking(name, at, details=""):
    """With a record, since a request that is there when ticker first sees a workload does not count."""
    found = workload(name, settings={"restart-requested-at": at})
    return replace(found, record=stored(found.uid, revision="1"), request_details=details)


def workloads(now):
    """422 in all: 360 plain ones, 35 suspended, 16 rolling, and 11 with names."""
    return [
        *(workload(f"app-{n:03}", f"team-{n % 30:02}", labels=OPTED_IN) for n in range(360)),
        *(workload(f"old-{n:02}", "legacy", labels=OPTED_IN | SUSPENDED) for n in range(35)),
        *(rolling(f"new-{n:02}", "preview", now) for n in range(16)),
        workload("cart", settings={"jitter": "5m"}, stamp=format_instant(now - HOUR)),
        replace(workload("cart", kind="StatefulSet"), uid="cart-set"),
        workload("cart-worker", "billing", labels=OPTED_IN | {"ticker.io/skip": "1"}),
        workload("ledger", spec={"strategy": {"type": "Recreate"}}),
        workload("search", settings={"restart-on": "configmaps", "settle-time": "1h"}),
        workload("vault", settings={"restart-on": "secrets"}),
        workload("sick", status={"availableReplicas": 1}),
        workload("proxy", "mesh", labels=OPTED_IN, settings={"interval": "1h"}),
        workload("db", "data", labels=OPTED_IN, settings={"wave": "1"}),
        workload("api", "data", labels=OPTED_IN, settings={"wave": "2"}),
        workload("report", "team-10", labels=OPTED_IN, spec={"paused": True}),
    ]


def company(*, change=lambda workloads: workloads, **more):
    now = time.time()
    view = view_of(change(workloads(now)), config(now), **more)
    remembered = {
        "cart": {"restarted": now - HOUR, "outcome": "completed"},
        "search": {"changes": "configmap/synonyms", "changed": now, "edited": now},
        "vault": {"unwatched": "secrets"},
    }

    def aged(each):
        if each.workload.name == "report":  # Paused through its last three cron times.
            return snapshots(view.settings, [each.workload], (), now - 3 * DAY)[""].tracked[0]
        more = json.loads(encode_record(stored(each.workload.uid, **remembered.get(each.workload.name, {}))))
        text = json.dumps(json.loads(encode_record(each.record)) | more)
        return replace(each, record=decode_record(text, each.workload.uid))

    tracked, around = list(map(aged, view.snapshot.tracked)), replace(view.snapshot.around, contents=None)
    return replace(view, snapshot=replace(view.snapshot, tracked=tracked, around=around))


def past(count, **more):
    """A history, newest first."""
    now = time.time()
    plain = {"trigger": "interval", "method": "rollout", "outcome": "completed", "requestedBy": None, "reason": None}
    return [
        {"time": format_instant(start), "ended": format_instant(start + 95), **plain, **(more if n == 0 else {})}
        for n in range(count)
        for start in [now - HOUR - n * 12 * HOUR]
    ]
