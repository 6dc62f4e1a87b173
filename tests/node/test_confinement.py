"""`make test-node` itself: it says what it lacks, and a kill leaves nothing behind."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from tests.install.shipped import ROOT
from tests.node.patience import eventually

# Its command writes a temporary file, and starts a process in a session of its own, as the sandbox does.
CONFINED = """
from tests.node import confinement
confinement.run(["sh", "-c", "touch $TMPDIR/litter; setsid sh -c 'echo up; sleep 3600' & wait"], network=False)
"""


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_kill_leaves_no_process_and_no_file():
    with subprocess.Popen([sys.executable, "-c", CONFINED], cwd=ROOT, stdout=subprocess.PIPE, text=True) as runner:
        assert runner.stdout.readline() == "up\n"
        started = psutil.Process(runner.pid).children(recursive=True)
        runner.kill()
    assert len(started) >= 3
    eventually(lambda: all(map(has_ended, started)), "its processes to end")
    assert not Path(tempfile.gettempdir(), "litter").exists()


def test_it_names_each_missing_program_and_its_package(tmp_path):
    variables = os.environ | {"PATH": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, "-m", "tests.node"], cwd=ROOT, env=variables, capture_output=True, text=True
    )
    assert result.returncode == 1
    assert "needs qemu-system-x86_64 (from qemu-system-x86), mmdebstrap" in result.stderr
