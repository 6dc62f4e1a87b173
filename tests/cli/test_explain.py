import json

import pytest

from harness.running import ticker
from tests.support.rights import tenant_kubeconfig
from tests.support.world import rfc3339

MESH = {"mesh": "true"}
FROZEN = [{"from": "2020-01-01", "until": "2999-01-01", "reason": "audit"}]


def test_explain(world):
    world.configure(
        defaults={"timezone": "Europe/Berlin"}, rules=[{"name": "mesh", "match": {"labels": MESH}, "interval": "12h"}]
    )
    world.create("web", labels=MESH, settings={"jitter": "5m"}, strategy={"type": "Recreate"})
    world.create("outsider", opted_in=False)
    world.once()
    answer = world.json("explain", "deploy/web")
    sources = {name: setting["source"] for name, setting in answer["settings"].items()}
    assert {
        "interval": "rule mesh",
        "timezone": "defaults",
        "jitter": "annotation",
        "windows": "built-in",
    }.items() <= sources.items()
    text = world.cli("explain", "web").stdout
    assert text.startswith(f"Deployment {world.ns}/web: WouldCauseDowntime\n")
    assert "ticker.io/enabled=true" in world.json("explain", "deployment/outsider")["message"]
    assert "there is no Deployment absent" in world.cli("explain", "deploy/absent", expect=1).stderr


def test_a_near_miss_at_opting_in_is_named(world):
    world.create("capital", opted_in=False, labels={"ticker.io/enabled": "True"})
    world.create("annotated", opted_in=False, settings={"enabled": "true"})
    world.create("template", opted_in=False)
    world.patch("template", {"spec": {"template": {"metadata": {"labels": {"ticker.io/enabled": "true"}}}}})
    answers = world.json("explain", "deploy", "capital", "annotated", "template")
    for answer, hint in zip(answers, ('is "True", and only "true"', "as an annotation", "pod template"), strict=True):
        assert hint in answer["message"]


@pytest.fixture
def tenant(world):
    """Runs a command as someone with the edit role in the world's second namespace, and nothing else."""
    kubeconfig = tenant_kubeconfig(world, world.add_namespace(), "edit")
    return lambda *args, **options: ticker(*args, f"--kubeconfig={kubeconfig}", **options)


def explained(tenant):
    return json.loads(tenant("explain", "deploy/web", "-ojson").stdout)


@pytest.mark.slow
def test_a_tenant_who_may_not_read_the_config_learns_of_a_hold_and_of_its_end(world, tenant):
    team = world.namespaces[1]
    world.configure(defaults={"interval": "1s"}, freezes=FROZEN)
    world.create("web", namespace=team)
    world.start()
    world.wait_event("web", "Frozen", team)
    viewer = f"--kubeconfig={tenant_kubeconfig(world, team, 'view')}"
    for answer in (explained(tenant), explained(lambda *args: ticker(*args, viewer))):
        assert (answer["reason"], answer["settings"], "audit" in answer["message"]) == ("Frozen", {}, True)
    assert "ticker explain" in tenant("status", expect=1).stderr
    assert "deploy/web waits (Frozen)" in tenant("restart", "deploy/web").stderr
    tenant("restart", "deploy/web", "--cancel")

    world.configure(defaults={"interval": "24h"}, freezes=FROZEN)
    assert "interval 24h from defaults" in world.wait_event("web", "NotDue", team)["message"]
    assert explained(tenant)["reason"] == "NotDue"


@pytest.mark.slow
def test_a_tenant_can_tell_that_no_controller_is_at_work(world, tenant):
    team = world.namespaces[1]
    world.create("web", namespace=team, settings={"interval": "1h"})
    assert explained(tenant)["reason"] == "Unknown"
    world.once()
    answer, due = explained(tenant), rfc3339(world.wait_clock("web", namespace=team) + 3600)
    assert (answer["reason"], due in answer["message"]) == ("NotDue", True)
    world.backdate("web", 7200, namespace=team)
    answer = explained(tenant)
    assert (answer["reason"], "whether it is up" in answer["message"]) == ("Due", True)
    until = tenant("suspend", "deploy/web", "--for=1h").stdout.split()[-1]
    assert f"Suspended until {until}" in explained(tenant)["message"]


@pytest.mark.slow
def test_a_tenant_is_told_of_a_failure_only_while_it_stands(world, tenant):
    team = world.namespaces[1]
    world.configure(limits={"rolloutTimeout": "1s"})
    world.create("web", namespace=team)
    world.cluster.pods.set_readiness(team, "never")
    world.start()
    world.request("web", team)
    world.wait_event("web", "RolloutFailed", team)
    world.wait_outcome("web", "failed", namespace=team)
    assert explained(tenant)["reason"] == "RolloutFailed"
    world.cluster.pods.set_readiness(team, None)
    world.wait_outcome("web", namespace=team)
    assert explained(tenant)["reason"] == "NoSchedule"
