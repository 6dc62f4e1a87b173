"""The manual's walk-throughs, run as they are written, on a fresh install with the sample apps."""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from harness.running import environment, ticker
from harness.waiting import wait_for
from tests.install.shipped import allowed, current, install, service_account
from tests.support.cronjobs import far_from_now
from tests.support.rights import tenant_kubeconfig
from ticker.sandbox import samples
from ticker.sandbox.binaries import tool

DOCS = Path(__file__).parents[2] / "docs"
CVE = "Restart everything for a CVE"

pytestmark = pytest.mark.slow


def blocks(page, heading=None, language="sh"):
    text = (DOCS / page).read_text()
    text = text.split(f"\n## {heading}\n")[1].split("\n## ")[0] if heading else text
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def run(world, block, expect=0):
    """Its standard output, and after that its standard error if it is to fail or to be excused."""
    folders = (Path(sys.executable).parent, world.cluster.kubectl_path.parent, tool("kubernetes-helm", "helm").parent)
    path = os.pathsep.join([*map(str, folders), os.defpath])
    result = subprocess.run(
        ["timeout", "150", "bash", "-eo", "pipefail", "-c", block],
        cwd=world.folder,
        env=environment(PATH=path, KUBECONFIG=str(world.cluster.kubeconfig), HOME=str(world.folder)),
        capture_output=True,
        text=True,
    )
    print(block, result.stdout, result.stderr, sep="\n")
    assert result.returncode == expect
    return result.stdout + result.stderr * bool(expect or "||" in block)


def launch(world, installed):
    return world.launch(*installed.args[1:], f"--kubeconfig={installed.kubeconfig}").wait_leading()


def add_sample_apps(world):
    text = (DOCS.parent / "config/sample-apps.yaml").read_text()
    world.cluster.kubectl("apply", "-f-", input=text)
    world.cluster.kubectl("wait", "deployments", "-A", "--all", "--for=condition=Available", "--timeout=60s")
    world.namespaces += [body["metadata"]["name"] for body in yaml.safe_load_all(text) if body["kind"] == "Namespace"]
    for name in ("manifests", "config"):
        (world.folder / name).symlink_to(DOCS.parent / name)


def follow(world, block):
    """Runs the commands of a console block. Each must print the lines that are shown, give or take a time."""

    def plain(text):
        return [re.sub(r"\d+[hms]\w*", "T", " ".join(line.split())) for line in text.splitlines()]

    for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.M):

        def printed(command=command, shown=shown):
            return {*plain(shown)} <= {*plain(run(world, command))}

        assert wait_for(printed, what=command) if re.search(" (status|explain) ?", command) else printed()


def test_getting_started_and_a_change(own_world):
    world = own_world
    add_sample_apps(world)
    set_up, controller = blocks("start.md")
    run(world, set_up)
    flags = [flag for flag in shlex.split(controller)[2:] if "bind-address" not in flag]
    world.launch(*flags, f"--kubeconfig={world.cluster.kubeconfig}").wait_leading()

    for block in blocks("start.md", language="console")[1:]:
        follow(world, block)
    wait_for(lambda: run(world, "ticker -n shop history").count("completed") == 2)

    set_up, canary = blocks("changes.md", language="console")
    before, patch = set_up.rsplit("$ ", 1)
    follow(world, before)
    wait_for(lambda: all(world.record(name, namespace="shop").get("digests") for name in ("orders", "payments")))
    run(world, patch)
    command = canary.splitlines()[0].removeprefix("$ ")
    wait_for(lambda: {"RolloutInProgress", "WaitingForCanary"} <= {*run(world, command).split()}, timeout=40)


def test_the_recipes(own_world, tmp_path):
    world = own_world
    installed = install(world.cluster)
    add_sample_apps(world)
    launch(world, installed)

    brokers = world.api.get(samples.path("Pod", "shop"), labelSelector="app=broker")["items"]
    recipes = [
        block
        for heading in re.findall("^## (.*)", (DOCS / "recipes.md").read_text(), re.M)
        for block in blocks("recipes.md", heading)
        if heading != CVE
    ]
    outputs = [run(world, block) for block in (*recipes, *blocks("operations.md"))]

    single, weekly, _, volume, restart, evict, why, stop = outputs
    assert "3 restarts of 1 workload" in single
    assert "4 restarts of 2 workloads" in weekly
    (evidence,) = tmp_path.glob("restarts-*.json")
    assert [(row["reason"], bool(row["oldestPod"])) for row in json.loads(evidence.read_text())] == [
        ("NotDue", True)
    ] * 2
    assert "would be held" not in volume
    assert restart.endswith("1/1: 1 completed\n")
    assert "1/1: 1 completed" in evict
    assert evict.count("broker-") == len(brokers) == 3
    assert not [pod for pod in brokers if pod["metadata"]["name"] in evict]
    assert "NotOptedIn" in why
    assert stop.startswith("Frozen until")
    assert [stamp.name for stamp in world.stamps()] == ["ledger"]

    world.kubectl("annotate", "deployment", "search", "ticker.io/intervall=12h", namespace="shop")
    world.kubectl("label", "deployment", "search", "ticker.io/enabled=true", namespace="shop")
    tenant = f"--kubeconfig={tenant_kubeconfig(world, 'shop', 'view')}"
    wait_for(lambda: "did you mean ticker.io/interval?" in ticker("explain", "deploy/search", tenant).stdout)
    (teams,) = blocks("teams.md")
    assert "InvalidSetting" in run(world, re.sub("^ticker", f"ticker {tenant}", teams, flags=re.M))


def test_moving_a_cronjob_for_a_whole_namespace(own_world):
    world, heading = own_world, "A CronJob for a whole namespace"
    launch(world, install(world.cluster))
    add_sample_apps(world)

    _, applied = (run(world, block) for block in blocks("moving.md", heading))
    assert [(world.folder / "news.yaml").read_text()] == blocks("moving.md", heading, "yaml")
    assert "of 2 workloads" in applied
    world.create("later", namespace="news", opted_in=False)
    assert all(world.wait_clock(name, namespace="news") for name in ("feed", "site", "later"))
    planned = json.loads(run(world, "ticker plan -A --for 2d -o json"))
    assert {row["name"] for row in planned} == {"feed", "site", "later"}
    assert world.record("web", namespace="shop") == {}
    assert world.kubectl("get", "cronjobs", namespace="news").stdout == ""


def test_moving_a_cronjob_that_restarts_in_order(own_world):
    world, heading = own_world, "A CronJob that restarts in order"
    launch(world, install(world.cluster))
    add_sample_apps(world)
    world.cluster.pods.set_readiness("pay", 0.5)
    (script,), (block,) = blocks("moving.md", heading, "text"), blocks("moving.md", heading)
    changed = json.dumps({"spec": {"schedule": far_from_now(), "timeZone": "UTC"}})
    cronjob = world.kubectl("patch", "cronjob", "in-order", "-p", changed, "-ojson", namespace="pay").stdout
    assert json.dumps(script) in json.dumps(json.loads(cronjob)["spec"])

    assert run(world, block).endswith("3/3: 3 completed\n")
    assert [body["spec"]["wave"] for body in yaml.safe_load_all((world.folder / "pay.yaml").read_text())] == [1, 2]
    first, *rest = world.stamps()
    done = next(write for write in world.writes("proxy") if write.record.get("outcome") == "completed")
    assert (first.name, sorted(stamp.name for stamp in rest)) == ("proxy", ["api", "worker"])
    assert all(stamp.time > done.time for stamp in rest)


def test_the_rendered_chart_goes_over_a_kustomize_install(own_world):
    world = own_world
    (world.folder / "manifests").symlink_to(DOCS.parent / "manifests")
    plain, rendered = blocks("install.md", "With kustomize")
    run(world, plain)
    assert not allowed(world.cluster, service_account(), "watch", "secrets", "")
    run(world, f"IMAGE=registry.example/ticker\n{rendered}")
    wait_for(lambda: allowed(world.cluster, service_account(), "watch", "secrets", ""))


def test_moving_from_reloader(own_world):
    world, cluster, blog = own_world, own_world.cluster, "blog"
    install(cluster)
    add_sample_apps(world)

    (upgrade,), (annotate, clean) = blocks("changes.md", "Switch it on"), blocks("moving.md", "Reloader")
    run(world, upgrade)
    for verb, namespace in (("watch", ""), ("create", "ticker-system")):
        wait_for(lambda verb=verb, where=namespace: allowed(cluster, service_account(), verb, "secrets", where))
    launch(world, current(cluster))
    status = run(world, annotate)
    assert (status.count("on change"), "ChangeNotWatched" in status) == (2, False)
    run(world, clean)
    wait_for(lambda: all(world.record(name, namespace=blog).get("digests") for name in ("web", "api")))
    assert not [
        key for name in ("web", "api") for key in world.get(name, blog)["metadata"]["annotations"] if "reloader" in key
    ]
    assert world.stamps() == []

    cluster.kubectl("-n", blog, "annotate", "deployment", "web", "api", "ticker.io/stable-time=1s")
    world.api.patch(samples.path("ConfigMap", blog, "flags"), {"data": {"theme": "dark"}})
    world.wait_outcome("web", namespace=blog)
    assert [stamp.name for stamp in world.stamps()] == ["web"]
    world.api.patch(samples.path("Secret", blog, "db"), {"stringData": {"password": "new"}})
    assert sorted(stamp.name for stamp in world.wait_stamps(count=3)) == ["api", "web", "web"]
    calls = cluster.audit() + cluster.audit("ResponseStarted")
    own = [event for event in calls if event["user"].get("username") == service_account()]
    assert [event["requestURI"] for event in own if event["responseStatus"]["code"] == 403] == []


def test_a_cve_restart_that_is_cut_short_and_resumed(own_world):
    world, mesh = own_world, {"mesh": "true"}
    launch(world, install(world.cluster))
    other = world.add_namespace()
    world.create("gateway", labels=mesh)
    world.create("held", labels={**mesh, "ticker.io/suspend": "true"})
    world.create("stray", namespace=other, labels=mesh, opted_in=False)
    world.create("plain")
    made = int(time.time())
    wait_for(lambda: time.time() > made + 1, what="the second in which the pods were made to pass")

    look, opt_in, restart, verify = blocks("recipes.md", CVE)
    looked = run(world, look)
    assert ("deploy/stray is left out" in looked, "(Suspended)" in looked, world.stamps()) == (True, True, [])
    run(world, opt_in)
    assert "timed out" in run(world, restart.replace("--timeout 2h", "--timeout 2s"), expect=1)
    world.wait_outcome("gateway")
    world.wait_outcome("stray", namespace=other)
    world.label("held", "ticker.io/suspend", None)
    run(world, restart)
    assert {row["outcome"] for row in json.loads((world.folder / "outcomes.json").read_text())} <= {"completed"}
    assert run(world, verify) == ""
    assert sorted(stamp.name for stamp in world.stamps()) == ["gateway", "held", "stray"]
    assert "CVE-2027-1234" in world.wait_event("held", "Restarted")["message"]
