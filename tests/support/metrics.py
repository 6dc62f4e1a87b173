from collections import defaultdict

from prometheus_client import disable_created_metrics

from ticker.report.metrics import Metrics


def families():
    """All that a controller exports."""
    disable_created_metrics()
    return list(Metrics("", lambda: ({}, defaultdict(int))).registry.collect())
