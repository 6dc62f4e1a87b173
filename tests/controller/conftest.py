import pytest

from tests.sandbox.corner import Corner


@pytest.fixture
def corner(world):
    corner = Corner(world)
    yield corner
    world.cluster.remove_nodes(corner.nodes)
