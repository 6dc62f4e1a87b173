"""Restarts on request, judged by what the apps' processes and their clients saw."""

from contextlib import suppress

import requests

from tests.node import traffic
from tests.node.apps import DRAINS, PORT
from tests.node.machine import NODE_PORT
from tests.node.patience import eventually
from tests.sandbox.corner import is_terminating, name_of
from ticker.sandbox.pod_settings import UNREADY
from ticker.sandbox.ports import LOOPBACK

URL = f"http://{LOOPBACK}:{NODE_PORT}"
# A pod that is still one of three behind the Service misses this many requests in a row once in 10^10 times.
ENOUGH_TO_TELL = 60


def expose(world, name):
    ports = [{"port": 80, "targetPort": PORT, "nodePort": NODE_PORT}]
    service = {"metadata": {"name": name}, "spec": {"type": "NodePort", "selector": {"app": name}, "ports": ports}}
    world.api.post(f"/api/v1/namespaces/{world.ns}/services", service)


def is_served():
    with suppress(requests.RequestException):
        return traffic.get(URL).ok


def wait_drained(clients, pod):
    def is_drained():
        latest = clients.answers[-ENOUGH_TO_TELL:]
        return len(latest) == ENOUGH_TO_TELL and pod not in latest and len(clients.answers) >= enough

    enough = len(clients.answers) + ENOUGH_TO_TELL
    eventually(is_drained, f"the Service to leave out {pod}")


def test_a_rolling_restart_loses_no_request_and_lets_the_old_processes_finish(release, apps):
    apps.create_secret(DRAINS)
    apps.create("web", replicas=2)
    old = apps.wait_running("web", DRAINS, replicas=2)
    apps.edit_secret(value="two")
    apps.wait_known("web")
    expose(apps.world, "web")
    eventually(is_served, "the Service to answer")

    with traffic.Traffic(URL) as clients:
        eventually(lambda: old <= set(clients.answers), "an answer from each old pod")
        apps.ticker("restart", "deploy/web")
        eventually(lambda: apps.reporters("web", "terminating") == old, "each old process to get SIGTERM")
        for pod in old:
            wait_drained(clients, pod)
        assert apps.outcome("web") == "rolling"
        for pod in old:
            apps.let_stop(pod)
        new = apps.wait_running("web", "two", replicas=2)
        apps.wait_outcome("web", "completed")
        eventually(lambda: new <= set(clients.answers), "an answer from each new pod")

    assert clients.failures == []
    assert not new & old
    assert apps.reporters("web", "started") == old | new


def delete_and_see_it_end(release, pod):
    """Returns its exit code. A finalizer keeps the pod until its last status has been read."""
    release.kubectl("patch", "pod", pod, '--patch={"metadata": {"finalizers": ["example.com/kept"]}}')
    release.kubectl("delete", "pod", pod, "--wait=false")

    def ending():
        (kept,) = [each for each in release.pods() if name_of(each) == pod and is_terminating(each)]
        return kept["status"]["containerStatuses"][0]["state"].get("terminated")

    ended = eventually(ending, f"{pod} to end")
    release.kubectl("patch", "pod", pod, "--type=merge", '--patch={"metadata": {"finalizers": null}}')
    return ended["exitCode"]


def next_pod(apps, known):
    """The one pod that is not among those, once its process has started."""
    (pod,) = eventually(lambda: apps.reporters("web", "started") - known, "a replacement")
    return pod


def test_the_standby_finishes_an_eviction_when_the_leaders_pod_is_deleted(node, release, apps):
    leader, standby = release.wait_replicas()
    # Each pod is unready until it is told otherwise, which keeps the restart half done for as long as it takes.
    apps.create_secret(UNREADY)
    apps.create("web", replicas=2, settings={"method": "evict"})
    eventually(lambda: len(apps.reporters("web", "started")) == 2, "both processes to start")
    for pod in apps.reporters("web", "started"):
        apps.let_turn_ready(pod)
    old = apps.wait_running("web", UNREADY, replicas=2)
    apps.wait_known("web")

    apps.ticker("restart", "deploy/web")
    first = next_pod(apps, old)

    node.kubectl("cordon", "localhost")  # Or the leader's own replacement could race the standby for the Lease.
    try:
        assert delete_and_see_it_end(release, leader) == 0
        assert release.holder() != leader, "the leader did not give up its Lease"
        eventually(lambda: release.holder() == standby, "the standby to lead")
    finally:
        node.kubectl("uncordon", "localhost")
    apps.let_turn_ready(first)
    second = next_pod(apps, old | {first})
    apps.let_turn_ready(second)

    apps.wait_outcome("web", "completed")
    assert apps.wait_running("web", UNREADY, replicas=2) == {first, second}
    evicted, evictors = zip(*apps.evictions(), strict=True)
    assert evictors == (leader, standby)
    assert set(evicted) == old == apps.reporters("web", "stopped")
    assert apps.world.stamps() == []
