"""Which tests need a cluster. Their fixtures say so, and a guard fails any other test that starts one."""

import subprocess
from pathlib import Path

import pytest

CLUSTER_FIXTURES = {"shared_cluster", "own_world", "empty_cluster", "estate", "sandbox", "node"}
_SANDBOX_TESTS = Path(__file__).parents[1] / "sandbox"
_START_THEIR_OWN = {_SANDBOX_TESTS / "test_cleanup.py", _SANDBOX_TESTS / "test_cut_deletion.py"}


def needs_cluster(item):
    return item.path in _START_THEIR_OWN or not CLUSTER_FIXTURES.isdisjoint(item.fixturenames)


def _starts_cluster(command):
    """Every sandbox begins with etcd. The demo, the soak and the benchmark start theirs in another process."""
    program, *words = map(str, command if isinstance(command, list | tuple) else [command])
    if words[:1] == ["-m"]:
        program, *words = words[1:]
    name = Path(program).name
    return name in ("etcd", "soak", "bench") or (name.endswith("ticker") and words[:1] == ["demo"])


def forbid_clusters(patch):
    start = subprocess.Popen.__init__

    def guarded(self, args, *rest, **options):
        if _starts_cluster(args):
            pytest.fail("this test starts a cluster: use a cluster fixture, or mark it with pytest.mark.cluster")
        start(self, args, *rest, **options)

    patch.setattr(subprocess.Popen, "__init__", guarded)
