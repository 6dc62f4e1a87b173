from contextlib import ExitStack

import pytest

from tests.kube.connection.estate import Estate


@pytest.fixture(scope="session")
def estate(tmp_path_factory):
    with ExitStack() as stack:
        yield Estate(tmp_path_factory.mktemp("estate"), stack)


@pytest.fixture(scope="session")
def shared_cluster(estate):
    """Here `world` and `proxy` use the cluster that takes client certificates. It rolls nothing."""
    return estate.cluster
