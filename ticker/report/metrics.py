"""Prometheus metrics. None has a label for a workload or a namespace, so they do not grow with the cluster."""

from collections.abc import Callable, Iterator, Mapping

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from ticker.core.objects.restart import Outcome
from ticker.core.values.reasons import Happening, Notice, Reason

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 300, 1800, 3600, 21600, 86400)
_ACTIONS = {Happening.RESTARTED: "restart", Happening.RESYNCED: "resync"}


Vitals = tuple[Mapping[Reason | None, int], Mapping[str, float]]
"""The count of workloads by reason, and the gauges by name. They are read when Prometheus asks."""

_GAUGES = {
    "rollouts_in_flight": "Unfinished restarts that ticker started.",
    "workloads_overdue": "Workloads whose restart has been held for a whole period more.",
    "workloads_overdue_on_purpose": "Of those, the ones that are suspended, frozen, outside their windows or at zero.",
    "halted_namespaces": "Namespaces held by limits.maxFailedRollouts.",
    "halted": "1 while failures in too many namespaces hold all.",
    "frozen": "1 while the emergency stop is on.",
    "config_valid": "1 if the newest config is the one in force.",
    "leader": "1 on the replica that writes.",
    "ready": "1 while the cache is complete and current, and a config is loaded.",
}


class _Gauges(Collector):
    def __init__(self, shard: str, vitals: Callable[[], Vitals]) -> None:
        self._shard, self._vitals = shard, vitals

    def collect(self) -> Iterator[GaugeMetricFamily]:
        reasons, gauges = self._vitals()
        family = GaugeMetricFamily("ticker_workloads", "Opted-in workloads, by reason.", labels=["shard", "reason"])
        for reason in Reason:
            if reason is not Reason.NOT_OPTED_IN:
                family.add_metric([self._shard, reason], reasons.get(reason, 0))
        yield family
        for name, meaning in _GAUGES.items():
            family = GaugeMetricFamily(f"ticker_{name}", meaning, labels=["shard"])
            family.add_metric([self._shard], gauges[name])
            yield family


class Metrics:
    """The registry, and the counters that notices move."""

    def __init__(self, shard: str, vitals: Callable[[], Vitals]) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"ticker_{name}", meaning, ["shard", *labels], registry=registry)

        ticks = counter("ticks", "Restarts and resyncs that the API server took.", "action")
        rollouts = counter("rollouts", "Restarts of ticker's that ended.", "outcome")
        missed = counter("missed", "Cron times that passed with no restart, and not on purpose.")
        self._counters: dict[str, Counter] = {
            **{topic: ticks.labels(shard, action) for topic, action in _ACTIONS.items()},
            **{end: rollouts.labels(shard, end) for end in (Outcome.COMPLETED, Outcome.FAILED, Outcome.SUPERSEDED)},
            Happening.MISSED: missed.labels(shard),
            Happening.WRITE_FAILED: counter("write_errors", "Patches to workloads that failed.").labels(shard),
        }
        self.dropped = counter("notifications_dropped", "Notifications that were not delivered.").labels(shard)
        meaning = "From when a restart or a resync was due until the API server took it, holds included."
        lateness = Histogram("ticker_tick_lateness_seconds", meaning, ["shard"], buckets=_BUCKETS, registry=registry)
        self._lateness = lateness.labels(shard)
        registry.register(_Gauges(shard, vitals))

    def count(self, notice: Notice) -> None:
        if counter := self._counters.get(notice.outcome or notice.topic):
            counter.inc()
        if notice.lateness is not None:
            self._lateness.observe(max(0.0, notice.lateness))
