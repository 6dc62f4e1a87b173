"""The benchmark still runs. Its timings and memory depend on the machine, so only counts are judged here."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.cluster,
    pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc"),
]


def bench(out, *flags):
    """The figures by name, once it has printed them all."""
    command = [sys.executable, "-m", "bench", "--sizes=10", "--repeats=1", f"--out={out}", *flags]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr

    (path,) = out.glob("*.json")
    raw = json.loads(path.read_text())
    figures = {figure["measure"]: figure for figure in raw["figures"]}
    assert all(f"| {text}" in result.stdout for text in figures)
    assert all(f"- {name}: {text}" in result.stdout for name, text in raw["about"].items())
    return figures, raw["about"]


def test_a_tiny_run_gives_a_table_and_raw_figures(tmp_path):
    figures, about = bench(tmp_path, "--only=start,lateness,install")
    assert figures["Start to ready"]["ratio"] > 0
    assert len(figures["Lateness of a restart, p50"]["samples"]) == 5
    assert len(figures["Lateness of a resync, p50"]["samples"]) == 5
    assert len(figures["Lateness of a restart in a first install, p50"]["samples"]) == 2
    assert "One Deployment" in about


def test_changes_at_a_tiny_size(tmp_path):
    figures, _ = bench(tmp_path, "--only=changes", "--idle=1s")
    found = {name.removeprefix("Changes: "): figure for name, figure in figures.items()}
    assert found["start to ready"]["ratio"] > 0
    assert found["start until every baseline is stored"]["value"] > 0
    assert len(found["the end of settleTime to the restart, p50"]["samples"]) == 5
    assert found["storm, restarts"]["value"] == 4
    assert [figure["value"] for name, figure in found.items() if "calls" in name] == [0, 0]


def test_namespaces_at_a_tiny_size(tmp_path):
    figures, _ = bench(tmp_path, "--only=namespaces")
    found = {name.removeprefix("Namespaces: "): figure for name, figure in figures.items()}
    assert found["peak memory through start"]["ratio"] > 0
    assert found["start to ready"]["ratio"] > 0
    assert found["open watches"]["value"] == found["open watches"]["other"]["value"] > 0
    assert "added peak memory of as many again outside" in found
