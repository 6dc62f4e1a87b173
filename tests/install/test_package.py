"""Installed into an empty environment, from a wheel and from a git URL, the demo runs."""

import re
import sys
from pathlib import Path

import pytest

from harness.running import environment
from tests.install.shipped import ROOT, make
from tests.support.programs import lacking, run
from tools.release import write_wheel


def pins(lock):
    return set(re.findall(r"^[\w.-]+==\S+", (ROOT / "requirements" / lock).read_text(), re.MULTILINE))


@pytest.mark.slow
@pytest.mark.cluster
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from(source, tmp_path):
    if source == "wheel":
        write_wheel(tmp_path)
        (url,) = (wheel.as_uri() for wheel in tmp_path.glob("kube_ticker-*.whl"))
    elif (ROOT / ".git").exists():
        url = "git+" + ROOT.as_uri().replace("//", "//localhost", 1)  # An older pip refuses a URL with no host.
    else:
        lacking("this tree is not a git checkout")
    # The package's metadata says what to install. The lock only picks versions, so that no new release fails this.
    versions = tmp_path / "constraints.txt"
    versions.write_text("\n".join(pins("demo.txt")))
    # A PYTHONPATH that names the checkout would hide the installed copy.
    outside = {"cwd": tmp_path, "env": environment(PYTHONPATH="")}
    venv = tmp_path / "venv"
    python = venv / "bin" / "python"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", f"--python={python}"]
    run(*pip, "install", "--no-compile", f"--constraint={versions}", f"kube-ticker[sandbox] @ {url}", cwd=tmp_path)

    assert run(python, "-c", "import ticker; print(ticker.__file__)", **outside).startswith(str(venv))
    assert "Usage: kubectl ticker" in run(venv / "bin" / "kubectl-ticker", "--help", **outside)
    output = run(venv / "bin" / "ticker", "demo", "--for", "15s", **outside)
    assert "Restarted Deployment shop/search" in output
    assert "WouldCauseDowntime" in output
    assert "Status page: http://127.0.0.1:" in output
    assert not Path(output.split("export KUBECONFIG=")[1].split()[0]).exists()


def test_the_locks_agree_and_make_demo_installs_no_test_tool():
    assert pins("runtime.txt") | pins("build.txt") < pins("demo.txt") < pins("dev.txt")
    assert not {pin.partition("==")[0] for pin in pins("demo.txt")} & {"pytest", "playwright", "mypy", "ruff", "uv"}
    assert re.findall(r"requirements/\S+", make("demo", "--dry-run", "--always-make")) == ["requirements/demo.txt"]
