import threading

import pytest

from tests.node.apps import Apps
from tests.node.machine import as_seen_from_guest, cluster_with_node
from tests.node.release import Release
from tests.support.receiver import webhook
from tests.support.world import World


@pytest.fixture(scope="session")
def node():
    """The Cluster that has it."""
    with cluster_with_node() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def installed(node):
    release = Release(node)
    release.install()
    return release


@pytest.fixture
def release(installed):
    yield installed
    print(installed.kubectl("logs", "-l=app.kubernetes.io/name=ticker", "--prefix", "--tail=40", check=False).stdout)


@pytest.fixture
def apps(node, tmp_path):
    """Prints what happened, which pytest shows if the test fails."""
    world = World(node, tmp_path)
    refusing = threading.Event()
    with webhook(lambda: 503 if refusing.is_set() else 200) as (url, reports):
        yield Apps(world, as_seen_from_guest(url), reports, refusing)
        print(*reports, world.kubectl("get", "pods,events").stdout, sep="\n")
    # The namespace controller would leave them running for five more seconds.
    world.kubectl("delete", "deployments,statefulsets", "--all", "--wait=false")
    node.kubectl("delete", "namespace", world.ns, "--wait=false")
