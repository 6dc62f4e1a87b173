"""Starting and stopping: one clear line for each thing that can be wrong, and `--once`."""

import json
import socket

import pytest

from harness.running import ticker
from harness.waiting import wait_for
from tests.support.world import SHORT_LEASE
from ticker.core.views.team import TEAM_VIEWS
from ticker.sandbox import samples
from ticker.sandbox.ports import Port

QUIET = ("--disable-metrics", "--health-probe-bind-address=0", "--ui-bind-address=0")


def last_line(*args, **options):
    """The one error. Work in the background may warn before it, of other rights that are missing."""
    lines = ticker(*args, expect=1, **options).stderr.splitlines()
    assert [line for line in lines if " INFO " not in line and " WARNING " not in line] == lines[-1:], lines
    return lines[-1]


@pytest.mark.parametrize("command", [("run", *QUIET), ("status",)], ids=["run", "status"])
def test_no_credentials_an_unreachable_server_a_401_and_a_403(world, tmp_path, command):
    assert "no credentials" in last_line(*command)
    broken = tmp_path / "broken"
    broken.write_text("users: [token: SECRET: x")
    line = last_line(*command, f"--kubeconfig={broken}")
    assert "not valid YAML" in line
    assert "SECRET" not in line
    assert "nowhere" in last_line(*command, f"--kubeconfig={world.cluster.kubeconfig}", "--context=nowhere")

    def with_kubeconfig(**options):
        path = world.cluster.write_kubeconfig(tmp_path / "kubeconfig", **options)
        return last_line(*command, f"--kubeconfig={path}", f"--controller-namespace={world.ns}", "-n", world.ns)

    port = Port()
    assert "cannot reach the API server" in with_kubeconfig(server=port.url("https"))
    port.release()
    assert "does not accept these credentials" in with_kubeconfig(token="wrong")
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "false"}
    assert "exec plugin failed" in with_kubeconfig(user={"exec": plugin})
    world.kubectl("create", "serviceaccount", "nobody")
    assert "forbidden" in with_kubeconfig(token=world.kubectl("create", "token", "nobody").stdout.strip())


def test_a_403_on_workloads_alone_ends_the_start(world, tmp_path):
    world.kubectl("create", "serviceaccount", "partial")
    world.kubectl("create", "role", "partial", "--verb=*", "--resource=configmaps,leases,poddisruptionbudgets")
    world.kubectl("create", "rolebinding", "partial", "--role=partial", f"--serviceaccount={world.ns}:partial")
    kubeconfig = world.cluster.write_kubeconfig(
        tmp_path / "k", token=world.kubectl("create", "token", "partial").stdout.strip()
    )
    wait_for(lambda: "deployments.apps is forbidden" in last_line("run", *QUIET, *world.flags(kubeconfig)))


def test_a_busy_port(world):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flag = f"--health-probe-bind-address=127.0.0.1:{taken.getsockname()[1]}"
        assert "already in use; change --health-probe-bind-address" in last_line("run", *QUIET, *world.flags(), flag)


def test_flags_come_from_variables_and_logs_are_one_line_each(world):
    world.create("web", labels={"restart": "yes"}, opted_in=False, settings={"interval": "1h\nERROR \x1b[31mforged"})
    env = {
        "TICKER_KUBECONFIG": str(world.cluster.kubeconfig),
        "TICKER_NAMESPACE": f"{world.ns},{world.add_namespace()}",
        "TICKER_CONTROLLER_NAMESPACE": world.ns,
        "TICKER_OPT_IN_LABEL": "restart=yes",
        "TICKER_ONCE": "true",
        "TICKER_LEADER_ELECT": "false",
    }
    text = ticker("run", env=env).stderr
    assert f'{world.ns}/web: Held until this is fixed: annotation ticker.io/interval: "1h\\nERROR \\x1b' in text
    lines = [json.loads(line) for line in ticker("run", env={**env, "TICKER_LOG_FORMAT": "json"}).stderr.splitlines()]
    assert {"reason": "InvalidSetting", "level": "warning", "name": "web"}.items() <= lines[-1].items()
    assert not world.api.get(samples.path("Lease", world.ns))["items"]


def test_once_does_what_is_due_through_the_cap_and_waits_for_the_outcomes(world):
    world.configure(defaults={"interval": "1h"}, limits={"maxConcurrentRollouts": 1})
    world.create("a", "b", "later", ready=0.5)
    world.once()
    for name in "ab":
        world.backdate(name, 3600)
    world.annotate("a", "ticker.io/interval", "1s")
    world.once()
    assert [world.record(name).get("outcome") for name in ("a", "b", "later")] == ["completed", "completed", None]
    assert (len(world.stamps()), world.most_in_flight()) == (2, 1)
    assert len(world.events(reason="Restarted")) == 2

    world.configure(limits={"rolloutTimeout": "1s"})
    world.cluster.pods.set_readiness(world.ns, "never")
    assert f"Deployment {world.ns}/a" in world.once(expect=1).stderr.splitlines()[-1]


@pytest.mark.slow
def test_once_fails_beside_a_live_leader_and_outwaits_a_dead_one(world):
    leader = world.start(*SHORT_LEASE)
    assert "is held by" in world.once(expect=1).stderr
    leader.process.kill()
    leader.process.wait()
    world.once()


def test_a_controller_namespace_that_does_not_exist(world):
    assert "cannot take the Lease" in last_line("run", *QUIET, *world.flags(), "--controller-namespace=absent")


def test_the_last_write_of_once_waits_for_the_periodic_one(world, proxy):
    for namespace in (world.ns, world.add_namespace(), world.add_namespace()):
        world.create("web", namespace=namespace)
    world.configure(defaults={"interval": "1h"})
    slow = proxy.delay(lambda method, path: method == "POST" and "/teamviews" in path, 1)
    ticker("run", "--once", *world.flags(proxy.kubeconfig))
    assert [len(world.api.get(TEAM_VIEWS.path(namespace))["items"]) for namespace in world.namespaces] == [1, 1, 1]
    assert slow.hits == 3


def test_a_controller_loads_no_library_that_its_settings_do_not_need(world):
    """The kubernetes library would add a tenth to its start."""
    imports = world.once(env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in imports if line.startswith("import time:")}
    assert "kopf.on" in loaded
    assert "kubernetes.config" not in loaded
