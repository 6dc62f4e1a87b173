import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from harness.waiting import wait_for
from ticker.sandbox.binaries import SandboxError
from ticker.sandbox.cluster import Cluster

OWNER = """
import sys
from ticker.sandbox.cluster import Cluster
with Cluster(controllers=False) as cluster:
    print(cluster.folder, flush=True)
    sys.stdin.read()
"""


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT], ids=lambda ending: ending.name)
def test_nothing_outlives_the_owner(ending):
    command = [sys.executable, "-c", OWNER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, process_group=0) as owner:
        folder = Path(owner.stdout.readline().strip())
        children = psutil.Process(owner.pid).children(recursive=True)
        assert {"etcd", "kube-apiserver"} < {child.name() for child in children}
        os.killpg(owner.pid, ending)
    wait_for(lambda: not any(map(alive, children)), what="the programs to end")
    wait_for(lambda: not folder.exists(), what="the folder to go")


def test_a_failed_start_says_why_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = set(psutil.Process().children())
    with pytest.raises(SandboxError, match=r"kube-apiserver exited .* --no-such-flag"):
        Cluster(apiserver_flags=["--no-such-flag"]).__enter__()
    assert set(psutil.Process().children()) <= before
    assert not list(tmp_path.iterdir())
