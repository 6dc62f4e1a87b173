"""A team with only `view` in its namespace gets the answers that an admin gets."""

import json

import pytest

from harness.running import ticker
from harness.waiting import wait_for
from tests.controller.scenes import PORT
from tests.install.shipped import install
from tests.support.rights import tenant_kubeconfig
from ticker.config.flippers import FLIPPERS
from ticker.core.views.team import TEAM_VIEWS
from ticker.sandbox import samples

CONFIG = {
    "defaults": {"cron": "0 3 1 1 *", "timezone": "Europe/Berlin", "jitter": "10m"},
    "rules": [
        {"name": "secret-project", "match": {"namespace": "skunkworks"}, "interval": "1h"},
        {
            "name": "mesh",
            "match": {"namespaces": ["shop", "skunkworks"], "names": ["mesh"]},
            "interval": "30d",
            "locked": True,
        },
    ],
    "freezes": [{"from": "2020-01-01", "until": "2090-01-01", "reason": "audit", "match": {"labels": {"cold": "yes"}}}],
    "notifications": [{"url": "http://127.0.0.1:9/hook-token", "events": ["PruneFailed"]}],
    "limits": {"maxConcurrentRollouts": 1},
    "periods": {"status": "200ms"},
}
REASONS = {
    "cold": "Frozen",
    "crowded": "CannotSurge",
    "db": "NotDue",
    "flipped": "NotDue",
    "ledger": "WouldCauseDowntime",
    "mesh": "NotDue",
    "paused": "Suspended",
    "queued": "WaitingForSlot",
    "typo": "InvalidSetting",
    "unlabelled": "NotDue",
}


@pytest.mark.slow
def test_status_explain_plan_flippers_and_the_page_agree_for_an_admin_and_a_team(own_world):
    world, cluster = own_world, own_world.cluster
    installed = install(cluster, {"config": CONFIG, "kinds": ["deployments", "statefulsets"]})
    shop, other = world.add_namespace("shop"), world.add_namespace("skunkworks")
    world.api.patch("/api/v1/namespaces/shop", {"metadata": {"labels": {"ticker.io/enabled": "true"}}})
    cluster.add_nodes(1, **samples.node_pool(shop))
    world.create("cold", namespace=shop, labels={"cold": "yes"})
    world.create("crowded", namespace=shop, pod=PORT, pool=shop)
    world.create("db", namespace=shop, kind="StatefulSet", replicas=2, settings={"wave": "1"})
    world.create("flipped", "queued", "unlabelled", namespace=shop, opted_in=False)
    world.create("ledger", namespace=shop, strategy={"type": "Recreate"})
    world.create("mesh", namespace=shop, settings={"windows": "Sun"})
    world.create("paused", namespace=shop, labels={"ticker.io/suspend": "true"})
    world.create("typo", namespace=shop, settings={"intervall": "1h"})
    world.create("prototype", namespace=other)
    spec = {"match": {"names": ["flipped"]}, "interval": "20d", "windows": "Sat 01:00-05:00"}
    world.api.post(
        FLIPPERS.path(shop),
        {"apiVersion": FLIPPERS.api_version, "kind": "Flipper", "metadata": {"name": "own"}, "spec": spec},
    )
    controller = world.launch(*installed.args[1:], f"--kubeconfig={installed.kubeconfig}").wait_leading()
    cluster.pods.set_readiness(other, "never")
    world.request("prototype", other)
    world.wait_stamps("prototype")
    for name in ("cold", "crowded", "queued"):
        world.request(name, shop)
        world.wait_event(name, REASONS[name], shop)

    users = {"admin": cluster.kubeconfig, "team": tenant_kubeconfig(world, shop, "view")}

    def ask(user, *args):
        return ticker(*args, "-n", shop, f"--kubeconfig={users[user]}", "-o", "json")

    def steady(rows):
        """What could start at once has the present for its next restart."""
        fields = ("reason", "message", "lastRestart", "lastOutcome", "nextRestart", "overdue")
        return {
            row["name"]: [row[key] for key in fields if (row["name"], key) != ("queued", "nextRestart")] for row in rows
        }

    truth = json.loads(ask("admin", "status").stdout)
    assert {row["name"]: row["reason"] for row in truth} == REASONS
    wait_for(lambda: steady(json.loads(ask("team", "status").stdout)) == steady(truth), what="the team's status")
    page = controller.get("ui", "/api/status").json()["tables"]["all"]["rows"]
    assert steady(row for row in page if row["namespace"] == shop) == steady(truth)
    targets = [f"{row['kind']}/{row['name']}" for row in truth]
    explained, planned = (
        {user: ask(user, *args) for user in users} for args in (("explain", *targets), ("plan", "--for=400d"))
    )
    answers = {user: json.loads(result.stdout) for user, result in explained.items()}
    assert steady(answers["admin"]) == steady(answers["team"]) == steady(truth)
    assert [(a["settings"], a["notes"]) for a in answers["admin"]] == [
        (a["settings"], a["notes"]) for a in answers["team"]
    ]
    upcoming = {row["name"]: row["nextRestart"] for row in truth if row["reason"] == "NotDue"}
    for result in planned.values():
        first = {row["name"]: row["time"] for row in reversed(json.loads(result.stdout))}
        assert first | {"queued": ""} == upcoming | {"queued": ""}
    assert "leaves out the load of other namespaces" in planned["team"].stderr
    assert (
        wait_for(lambda: world.api.get(FLIPPERS.path(shop, "own")).get("status", {}).get("nextRestart"))
        == upcoming["flipped"]
    )

    told = json.dumps(world.api.get(TEAM_VIEWS.path(shop))) + "".join(
        r["team"].stdout + r["team"].stderr for r in (explained, planned)
    )
    assert [word for word in ("skunkworks", "secret-project", "prototype", "hook-token", "http") if word in told] == []

    world.api.patch(samples.path("ConfigMap", "ticker-system", "ticker"), {"data": {"config.yaml": "defaults: ["}})
    wait_for(lambda: controller.logs("ConfigInvalid"))
    result = ask("admin", "status")
    assert (steady(json.loads(result.stdout)), "keeps its last good config" in result.stderr) == (steady(truth), True)


def test_a_team_follows_a_freeze_and_can_tell_that_no_controller_is_at_work(world):
    team = world.add_namespace()
    kubeconfig = tenant_kubeconfig(world, team, "edit")

    def tenant(*args, **options):
        return ticker(*args, f"--kubeconfig={kubeconfig}", **options)

    def explained():
        return json.loads(tenant("explain", "deploy/web", "-ojson").stdout)

    world.configure(defaults={"interval": "1h"})
    world.create("web", namespace=team)
    assert explained()["reason"] == "Unknown"
    assert "no controller has published" in tenant("status", expect=1).stderr
    controller = world.start()
    world.wait_clock("web", namespace=team)
    world.cli("freeze", "--reason", "incident")
    wait_for(lambda: "emergency stop is on" in tenant("status", expect=None).stderr)
    assert "deploy/web waits (Frozen)" in tenant("restart", "deploy/web").stderr
    tenant("restart", "deploy/web", "--cancel")
    world.cli("unfreeze")
    wait_for(lambda: "stop" not in world.api.get(TEAM_VIEWS.path(team))["items"][0]["spec"]["settings"])
    assert controller.stop() == 0
    world.backdate("web", 7200, namespace=team)
    assert (explained()["reason"], "whether it is up" in tenant("status").stderr) == ("Due", True)

    world.api.delete(samples.path("Deployment", team, "web"))
    world.once()
    assert world.api.get(TEAM_VIEWS.path(team))["items"] == []
