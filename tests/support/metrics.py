from ticker.report.metrics import Metrics, Vitals


def families():
    """All that a controller exports."""
    metrics = Metrics()
    metrics.add_gauges(Vitals)
    return list(metrics.registry.collect())
