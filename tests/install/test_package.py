"""Installed outside the checkout, from a wheel and from a git URL, the demo runs."""

import site
import subprocess
import sys
from pathlib import Path

import pytest

from harness.running import environment

ROOT = Path(__file__).parents[2]


def run(*command, cwd):
    # A PYTHONPATH that names the checkout would hide the installed copy.
    result = subprocess.run(command, cwd=cwd, env=environment(PYTHONPATH=""), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.slow
@pytest.mark.cluster
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from(source, tmp_path):
    if source == "wheel":
        run(sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}", cwd=ROOT)
        (package,) = tmp_path.glob("kube_ticker-*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this tree is not a git checkout")
    # The dependencies are borrowed from this environment, as a plain folder: its link to the checkout is not read.
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv, cwd=tmp_path)
    next(venv.glob("lib/*/site-packages")).joinpath("borrowed.pth").write_text(site.getsitepackages()[0])
    python = venv / "bin" / "python"
    run(
        python, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed", package, cwd=tmp_path
    )
    assert run(python, "-c", "import ticker; print(ticker.__file__)", cwd=tmp_path).startswith(str(venv))
    assert "Usage: kubectl ticker" in run(venv / "bin" / "kubectl-ticker", "--help", cwd=tmp_path)

    output = run(venv / "bin" / "ticker", "demo", "--for", "15s", cwd=tmp_path)
    assert "Restarted Deployment shop/search" in output
    assert "WouldCauseDowntime" in output
    assert "Status page: http://127.0.0.1:" in output
    assert not Path(output.split("export KUBECONFIG=")[1].split()[0]).exists()
