"""The connection as a command's user sees it."""

import subprocess
import sys

import pytest

from harness.proxy import anything
from harness.running import environment, ticker
from harness.waiting import wait_for
from tests.kube.connection.estate import config
from tests.kube.connection.network import MADE_UP, PREFIX
from tests.support.world import REQUEST
from ticker.cli.cluster.session import connect
from ticker.cli.flags import Where


def test_restart_goes_to_the_first_files_context(estate, world, tmp_path):
    prod = world.add_namespace()
    files = []
    for name, namespace in (("staging", world.ns), ("prod", prod)):
        world.create("web", namespace=namespace, wait=False)
        files.append(str(estate.write(tmp_path / name, config(context={"namespace": namespace}, name=name))))
    world.configure(defaults={"interval": "1h"})
    world.once()
    ticker("restart", "deploy/web", env={"KUBECONFIG": ":".join(files)})
    requested = [REQUEST in world.get("web", namespace)["metadata"]["annotations"] for namespace in (world.ns, prod)]
    assert requested == [True, False]


def test_as_takes_the_other_users_rights(world):
    world.create("web", wait=False)
    assert 'User "viewer" cannot' in ticker("--as", "viewer", *world.command("suspend", "web"), expect=1).stderr
    assert "is a variable unset?" in world.cli("suspend", "web", "--as=", expect=2).stderr
    assert world.writes() == []
    world.cli("suspend", "web", "--as=viewer", "--as-group=system:masters")
    assert world.calls()[-1]["impersonatedUser"]["username"] == "viewer"


@pytest.mark.parametrize(
    ("who", "ending"), [({}, ""), ({"as_user": "v", "as_groups": ("system:masters",)}, " as v in system:masters")]
)
def test_a_command_that_writes_names_its_context(estate, tmp_path, capsys, who, ending):
    async def work(_):
        pass

    kubeconfig = estate.write(tmp_path / "k", config({"server": f"https://@gateway@{PREFIX}"}, name="staging"))
    connect(Where(str(kubeconfig), **who), work, writes=True)
    assert capsys.readouterr() == ("", estate.fill(f"Using the context staging (https://@gateway@){ending}.\n"))


def test_each_command_that_writes_does(world):
    world.create("web", wait=False)
    for command in ("suspend web", "resume web", "restart web --cancel", "forget", "freeze --reason=x", "unfreeze"):
        assert world.cli(*command.split()).stderr.startswith("Using the context sandbox (https://127.0.0.1:")
    assert world.cli("restart", "web", expect=1).stderr.startswith("Using the context sandbox")
    assert "Using" not in world.cli("status").stderr


def test_the_controller_watches_through_socks_and_a_prefix_and_logs_neither_secret(estate, world, tmp_path):
    cluster = {"server": f"https://{MADE_UP}:@gateway-port@{PREFIX}", "proxy-url": "socks5://bob:SECRET%2Fpw@@proxy@"}
    world.configure(defaults={"interval": "1h"})
    kubeconfig = estate.write(tmp_path / "k", config(cluster, name="staging"))
    controller = world.start("--as=v", "--as-group=system:masters", kubeconfig=kubeconfig)
    world.create("web", wait=False)
    world.wait_clock("web")
    assert {event["impersonatedUser"]["username"] for event in world.calls()} == {"v"}
    assert estate.fill(f"using the context staging (https://{MADE_UP}:@gateway-port@) as v") in controller.output()
    with estate.stops["gateway"].answer(anything, 500, times=None, message=f"no route for {PREFIX}/apis"):
        wait_for(lambda: "no route for /apis" in controller.output())
    assert "SECRET" not in controller.output()


def test_a_command_imports_no_library_that_it_does_not_need(world):
    command = [sys.executable, "-X", "importtime", "-m", "ticker", *world.command("status")]
    report = subprocess.run(command, env=environment(), capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in report.splitlines()}
    assert imported & {"aiohttp", "kubernetes", "kopf", "aiohttp_socks"} == {"aiohttp"}
