"""The benchmark still runs. Its figures depend on the machine, so none is judged here."""

import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
@pytest.mark.cluster
@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")
def test_a_tiny_run_gives_a_table_and_raw_figures(tmp_path):
    flags = ["--sizes=10", "--only=start,lateness", "--repeats=1", f"--out={tmp_path}"]
    result = subprocess.run(
        [sys.executable, "-m", "bench", *flags], cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr

    (path,) = tmp_path.glob("*.json")
    raw = json.loads(path.read_text())
    figures = {figure["measure"]: figure for figure in raw["figures"]}
    assert figures["Start to ready"]["ratio"] > 0
    assert len(figures["Lateness of a restart, p50"]["samples"]) == 5
    assert len(figures["Lateness of a resync, p50"]["samples"]) == 5
    assert all(f"| {measure}" in result.stdout for measure in figures)
    assert raw["about"]["One Deployment"] in result.stdout
