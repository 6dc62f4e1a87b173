"""`make test-fast` starts no cluster."""

import subprocess

import pytest

from harness.running import TICKER
from ticker.sandbox.processes import Processes


def test_an_unmarked_test_cannot_start_the_control_plane(tmp_path):
    (tmp_path / "sandbox").mkdir()
    with (
        Processes(tmp_path, tmp_path / "sandbox") as processes,
        pytest.raises(pytest.fail.Exception, match="starts a cluster"),
    ):
        processes.start("etcd", [], ready=lambda: True)


@pytest.mark.parametrize("command", [[*TICKER, "demo"], [*TICKER[:2], "soak"], [*TICKER[:2], "bench"]])
def test_an_unmarked_test_cannot_run_a_program_that_has_its_own(command):
    with pytest.raises(pytest.fail.Exception, match="starts a cluster"):
        subprocess.run([*command, "--help"], check=True)
