import pytest
from hypothesis import settings

from harness.cluster import Cluster
from harness.proxy import FaultProxy
from tests.sandbox.corner import Corner
from tests.support import tiers
from tests.support.crds import install_own
from tests.support.world import World

# `make test-node` names this folder, inside the namespaces that its tests need.
collect_ignore = ["node"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)  # Before -m selects.
def pytest_collection_modifyitems(items):
    for item in filter(tiers.needs_cluster, items):
        item.add_marker(pytest.mark.cluster)


@pytest.hookimpl(wrapper=True)  # Not a fixture, which would be set up after those of a wider scope.
def pytest_runtest_protocol(item):
    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("cluster"):
            tiers.forbid_clusters(patch)
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(call):
    """A test that fails with a simulator at hand shows what happened in it."""
    report = yield
    for entry in call.excinfo.traceback if report.failed and call.excinfo else ():
        if journal := getattr(entry.locals.get("sim"), "journal", None):
            report.sections.append(("the simulator's trace", journal.trace(most=150)))
            break
    return report


@pytest.fixture(scope="session")
def shared_cluster():
    with Cluster() as cluster:
        install_own(cluster)
        yield cluster


@pytest.fixture
def world(shared_cluster, tmp_path):
    """Fresh namespaces in a cluster that other tests use too."""
    world = World(shared_cluster, tmp_path)
    yield world
    world.close()


@pytest.fixture
def own_world(tmp_path):
    """For a test that watches all namespaces, restarts the server or installs something cluster-wide."""
    with Cluster() as cluster:
        world = World(cluster, tmp_path)
        yield world
        world.close()


@pytest.fixture
def corner(world):
    """The world's namespace, with a pool of nodes of its own."""
    corner = Corner(world)
    yield corner
    world.cluster.remove_nodes(corner.nodes)


@pytest.fixture
def proxy(world):
    """In front of the world's cluster, with a kubeconfig that leads through it."""
    with FaultProxy(world.cluster) as proxy:
        proxy.kubeconfig = world.cluster.write_kubeconfig(world.folder / "proxied", server=proxy.url)
        yield proxy
