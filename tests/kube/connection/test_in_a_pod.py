"""With a service account, which is mounted in a folder of the test's own."""

import subprocess
import sys
from pathlib import Path

import pytest

from harness.running import environment
from tests.kube.connection.estate import EVERYWHERE, config
from ticker.kube.connection import credentials
from ticker.kube.errors import Trouble


@pytest.fixture
def pod(estate, tmp_path, monkeypatch):
    """The pod's variables."""
    for name, text in {"token": "@bob@", "ca.crt": "@bundle-pem@", "namespace": "one"}.items():
        estate.write(tmp_path / name, text)
    estate.write(tmp_path / "plain", config())
    estate.write(tmp_path / "placed", config(context={"namespace": "default"}))
    estate.write(tmp_path / "empty", "")
    monkeypatch.setattr(credentials, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.chdir(tmp_path)
    return {"KUBERNETES_SERVICE_HOST": EVERYWHERE, "KUBERNETES_SERVICE_PORT": estate.fill("@gateway-port@")}


@pytest.mark.parametrize(
    ("variables", "flags", "expected"),
    [
        ({}, [], "bob in one via gateway"),
        ({"KUBECONFIG": "absent:empty"}, [], "bob in one via gateway"),
        ({"POD_NAMESPACE": "two"}, [], "bob in two via gateway"),
        ({}, ["--as=viewer"], "viewer in one via gateway"),
        ({"HTTPS_PROXY": "@proxy@"}, [], "bob in one via gateway and proxy"),
        ({"HTTPS_PROXY": "@proxy@", "NO_PROXY": EVERYWHERE}, [], "bob in one via gateway"),
        ({"KUBECONFIG": "plain"}, [], "alice in one"),
        ({"KUBECONFIG": "placed", "POD_NAMESPACE": "two"}, [], "alice in default"),
    ],
)
def test_what_a_pod_reaches(estate, pod, variables, flags, expected):
    assert estate.ticker(flags, pod | {name: estate.fill(value) for name, value in variables.items()}).brief == expected


@pytest.mark.parametrize("flag", ["--kubeconfig=absent", "--kubeconfig=empty", "--context=prod"])
def test_a_flag_that_leads_nowhere_does_not_fall_back_to_the_pod(estate, pod, flag):
    with pytest.raises(Trouble, match="cannot use the kubeconfig"):
        estate.ticker([flag], pod)


def test_no_home_and_a_user_id_with_no_name(world, pod):
    program = (
        "import pathlib, pwd; pwd.getpwuid = {}.__getitem__\n"
        "from ticker.kube.connection import credentials; credentials.SERVICE_ACCOUNT = pathlib.Path.cwd()\n"
        "from ticker.cli.main import main; main()"
    )
    unset = ("HOME", "USER", "LOGNAME", "KUBECONFIG")
    variables = {name: value for name, value in environment(**pod).items() if name not in unset}
    variables |= {"PYTHONPATH": str(Path(credentials.__file__).parents[3])}
    command = [sys.executable, "-c", program, "run", "--once", "-n", world.ns]
    result = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr
    assert "using the pod's service account" in result.stderr
