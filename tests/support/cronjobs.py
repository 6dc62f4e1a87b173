"""CronJobs as people write them to restart workloads."""

import time


def far_from_now():
    """A daily schedule whose time no run of a test meets."""
    return f"0 {(time.gmtime().tm_hour + 12) % 24} * * *"


def cronjob(script=None, *, name="nightly", namespace="shop", container=None, pod=None, job=None, **spec):
    """`script` is for `sh -c`. The other arguments add to, or replace, the keys of their part."""
    command = {"command": ["/bin/sh", "-c", script]} if script is not None else {}
    containers = [{"name": "kubectl", "image": "bitnami/kubectl:1.34", **command, **(container or {})}]
    template = {"spec": {"restartPolicy": "Never", "containers": containers, **(pod or {})}}
    return {
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"schedule": "0 3 * * *", "jobTemplate": {"spec": {"template": template, **(job or {})}}, **spec},
    }
