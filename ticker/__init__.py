"""A Kubernetes controller that restarts or resyncs opted-in workloads on a schedule."""

__version__ = "0.2.0"
