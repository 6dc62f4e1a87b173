from prometheus_client import disable_created_metrics

from ticker.report.metrics import Metrics, Vitals


def families():
    """All that a controller exports."""
    disable_created_metrics()
    return list(Metrics("", Vitals).registry.collect())
