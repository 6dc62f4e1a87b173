"""The soak's kills can cut a pod's deletion short, and a rollout would then hang through no fault of ticker's."""

import itertools
from contextlib import suppress

from harness.cluster import Cluster
from harness.waiting import wait_for
from ticker.sandbox.client import ApiError
from ticker.sandbox.samples import path


def test_a_pod_left_marked_for_deletion_goes_when_the_server_returns():
    with Cluster(controllers=False, audit=False) as cluster:
        api, numbers, allowed = cluster.api, itertools.count(), 3000.0

        def pods():
            return {pod["metadata"]["name"]: pod["metadata"] for pod in api.get(path("Pod", "default"))["items"]}

        def half_delete_a_pod():
            """Homes in on the timeout that ends the request between the mark and the removal."""
            nonlocal allowed
            name = f"pod-{next(numbers)}"
            spec = {"containers": [{"name": "app", "image": "app:1"}]}
            api.post(path("Pod", "default"), {"metadata": {"name": name}, "spec": spec})
            cluster.pods.make_ready("default", name)  # Or the write that starts it would finish the deletion.
            with suppress(ApiError, OSError):
                api.delete(path("Pod", "default", name), timeout=f"{allowed:.0f}us")
            left = pods().get(name)
            allowed *= 1.2 if left else 0.8
            return left and "deletionTimestamp" in left and name

        api.post(path("ServiceAccount", "default"), {"metadata": {"name": "default"}})
        marked = wait_for(half_delete_a_pod, timeout=60, what="a deletion to be cut short")
        unmarked = {name for name, metadata in pods().items() if "deletionTimestamp" not in metadata}
        cluster.pods.start()
        cluster.stop_apiserver()
        cluster.start_apiserver()
        wait_for(lambda: marked not in pods(), what="the marked pod to go")
        assert unmarked <= pods().keys()
