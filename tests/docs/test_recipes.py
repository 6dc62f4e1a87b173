"""The shell blocks of the recipes, the moves and the operations page, run as they are written, on a fresh install."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from harness.running import environment, ticker
from harness.waiting import wait_for
from tests.install.shipped import allowed, current, install, service_account
from tests.support.cronjobs import cronjob, far_from_now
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


def apply(world, body):
    world.cluster.kubectl("apply", "-f-", input=json.dumps(body))


def test_the_recipes(own_world, tmp_path):
    world, cluster = own_world, own_world.cluster
    installed = install(cluster)
    shop, mesh = world.add_namespace("shop"), world.add_namespace("mesh")
    world.create("web", "ledger", namespace=shop, opted_in=False)
    world.create("broker", namespace=shop, replicas=3)
    world.create("search", namespace=shop, settings={"intervall": "12h"})
    world.create("gateway", "proxy", namespace=mesh, labels={"mesh": "true"}, opted_in=False)
    world.kubectl("create", "cronjob", "restart-web", "--image=kubectl", "--schedule=0 3 * * *", namespace=shop)
    launch(world, installed)

    tenant = f"--kubeconfig={tenant_kubeconfig(world, shop, 'view')}"
    wait_for(lambda: "did you mean ticker.io/interval?" in ticker("explain", "deploy/search", tenant).stdout)
    brokers = world.api.get(samples.path("Pod", shop), labelSelector="app=broker")["items"]
    recipes = [block for block in blocks("recipes.md") if block not in blocks("recipes.md", CVE)]
    outputs = [run(world, block) for block in (*recipes, *blocks("operations.md"))]

    single, weekly, _, volume, restart, evict, why, stop, by_hand = outputs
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
    assert "did you mean ticker.io/interval?" in why
    assert stop.startswith("Frozen until")
    assert "2/2: 2 completed" in by_hand
    assert "InvalidSetting" in wait_for(lambda: ticker("status", tenant, expect=None).stdout)
    assert sorted(stamp.name for stamp in world.stamps()) == ["gateway", "ledger", "proxy"]


def test_moving_a_cronjob_for_a_whole_namespace(own_world):
    world, heading = own_world, "A CronJob for a whole namespace"
    launch(world, install(world.cluster))
    shop = world.add_namespace("shop")
    world.create("web", "api", namespace=shop, opted_in=False)
    world.create("elsewhere", opted_in=False)
    apply(world, cronjob("kubectl rollout restart deployment", timeZone="Europe/Berlin"))

    _, applied = (run(world, block) for block in blocks("moving.md", heading))
    assert [(world.folder / "shop.yaml").read_text()] == blocks("moving.md", heading, "yaml")
    assert "of 2 workloads" in applied
    world.create("later", namespace=shop, opted_in=False)
    assert all(world.wait_clock(name, namespace=shop) for name in ("web", "api", "later"))
    planned = json.loads(run(world, "ticker plan -A --for 2d -o json"))
    assert {row["name"] for row in planned} == {"web", "api", "later"}
    assert (world.record("elsewhere"), world.kubectl("get", "cronjobs", namespace=shop).stdout) == ({}, "")


def test_moving_a_cronjob_that_restarts_in_order(own_world):
    world, heading = own_world, "A CronJob that restarts in order"
    launch(world, install(world.cluster))
    pay = world.add_namespace("pay")
    world.create("api", "proxy", "worker", namespace=pay, opted_in=False, ready=0.5)
    (script,), (block,) = blocks("moving.md", heading, "text"), blocks("moving.md", heading)
    apply(world, cronjob(script, name="in-order", namespace=pay, schedule=far_from_now()))

    assert run(world, block).endswith("3/3: 3 completed\n")
    assert [body["spec"]["wave"] for body in yaml.safe_load_all((world.folder / "pay.yaml").read_text())] == [1, 2]
    first, *rest = world.stamps()
    done = next(write for write in world.writes("proxy") if write.record.get("outcome") == "completed")
    assert (first.name, sorted(stamp.name for stamp in rest)) == ("proxy", ["api", "worker"])
    assert all(stamp.time > done.time for stamp in rest)


def test_moving_from_reloader(own_world):
    world, cluster = own_world, own_world.cluster
    install(cluster)
    blog = world.add_namespace("blog")
    for kind, name in (("configmap", "flags"), ("secret generic", "db")):
        world.kubectl("create", *kind.split(), name, "--from-literal=a=1", namespace=blog)
    sources = [{"configMapRef": {"name": "flags"}}, {"secretRef": {"name": "db"}}]
    pod = {"containers": [{"name": "app", "image": "app:1", "envFrom": sources}]}
    auto = {"reloader.stakater.com/auto": "true"}
    exclude = {"configmaps.exclude.reloader.stakater.com/reload": "flags"}
    for name, annotations in (("web", auto), ("api", auto | exclude)):
        world.create(name, namespace=blog, opted_in=False, pod=pod, annotations=annotations)
    (world.folder / "manifests").symlink_to(DOCS.parent / "manifests")

    upgrade, annotate, clean = blocks("moving.md", "Reloader")
    run(world, upgrade)
    for verb, namespace in (("watch", ""), ("create", "ticker-system")):
        wait_for(lambda verb=verb, where=namespace: allowed(cluster, service_account(), verb, "secrets", where))
    launch(world, current(cluster))
    assert run(world, annotate).count("on change") == 2
    run(world, clean)
    wait_for(lambda: all(world.record(name, namespace=blog).get("digests") for name in ("web", "api")))
    assert "reloader" not in str([world.get(name, blog)["metadata"]["annotations"] for name in ("web", "api")])
    assert world.stamps() == []

    world.api.patch(samples.path("ConfigMap", blog, "flags"), {"data": {"a": "2"}})
    world.wait_outcome("web", namespace=blog)
    assert [stamp.name for stamp in world.stamps()] == ["web"]
    world.api.patch(samples.path("Secret", blog, "db"), {"stringData": {"a": "2"}})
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
