"""The shell blocks of the recipes and of the operations page, run as they are written, on a fresh install."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness.running import environment, ticker
from harness.waiting import wait_for
from tests.install.shipped import install
from tests.support.rights import tenant_kubeconfig
from ticker.sandbox import samples

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.slow
def test_the_recipes(own_world, tmp_path):
    world, cluster = own_world, own_world.cluster
    installed = install(cluster)
    shop, mesh = world.add_namespace("shop"), world.add_namespace("mesh")
    world.create("web", "ledger", namespace=shop, opted_in=False)
    world.create("broker", namespace=shop, replicas=3)
    world.create("search", namespace=shop, settings={"intervall": "12h"})
    world.create("gateway", "proxy", namespace=mesh, labels={"mesh": "true"}, opted_in=False)
    world.kubectl("create", "cronjob", "restart-web", "--image=kubectl", "--schedule=0 3 * * *", namespace=shop)
    world.launch(*installed.args[1:], f"--kubeconfig={installed.kubeconfig}").wait_leading()

    path = os.pathsep.join([str(Path(sys.executable).parent), str(cluster.kubectl_path.parent), os.defpath])
    variables = environment(PATH=path, KUBECONFIG=str(cluster.kubeconfig), HOME=str(tmp_path))
    tenant = f"--kubeconfig={tenant_kubeconfig(world, shop, 'view')}"
    assert "did you mean ticker.io/interval?" in ticker("explain", "deploy/search", tenant).stdout
    brokers = world.api.get(samples.path("Pod", shop), labelSelector="app=broker")["items"]
    outputs = []
    for page in ("recipes.md", "operations.md"):
        for block in re.findall(r"^```sh\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S):
            result = subprocess.run(
                ["timeout", "90", "bash", "-eo", "pipefail", "-c", block],
                cwd=tmp_path,
                env=variables,
                capture_output=True,
                text=True,
            )
            assert result.returncode == 0, block + result.stdout + result.stderr
            outputs.append(result.stdout)
    print(*outputs, sep="\n")

    cronjob, weekly, _, volume, restart, evict, why, stop, by_hand, _ = outputs
    assert "3 restarts of 1 workload" in cronjob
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
