"""An undo or a replace that takes a workload's own settings away holds it, whoever is watching at the time."""

import json

import pytest

from harness.waiting import wait_for
from ticker.sandbox import samples

OWN = ("ticker.io/cron=0 3 * * *", "ticker.io/windows=Sun 02:00-04:00")


def reason(world):
    return world.json("status", "deploy/web")[0]["reason"]


def test_an_undo_holds_across_a_failover_until_a_setting_is_written_or_it_is_resumed(world):
    world.configure(defaults={"interval": "24h"})
    world.create("web")
    first = world.start()
    world.wait_clock("web")

    def annotate_and_undo(image):
        world.deploy("web", image)
        world.kubectl("annotate", "deploy/web", *OWN)
        wait_for(lambda: world.record("web").get("cron"))
        world.kubectl("rollout", "undo", "deploy/web")
        wait_for(lambda: world.record("web").get("taken"))

    annotate_and_undo("app:2")
    assert 'it had ticker.io/cron "0 3 * * *"' in world.wait_event("web", "SettingsReverted")["message"]
    first.stop()
    world.configure(defaults={"interval": "1s"})
    second = world.start()
    world.let_pass(1)
    assert (reason(world), world.stamps("web")) == ("SettingsReverted", [])
    assert "SettingsReverted" in world.cli("plan").stdout
    world.configure(defaults={"interval": "24h"})
    wait_for(lambda: len(second.logs("ConfigApplied")) == 2)
    world.cli("resume", "web")
    assert reason(world) == "NotDue"

    annotate_and_undo("app:3")
    world.kubectl("annotate", "deploy/web", OWN[0])
    wait_for(lambda: not world.record("web").get("taken"))
    assert reason(world) == "NotDue"


@pytest.mark.slow
@pytest.mark.parametrize(
    "how", ["undo", "undo to before ticker", "replace", "deploy", "replace with new values", "forget"]
)
def test_while_no_controller_runs(world, how):
    world.configure(defaults={"interval": "1h"})
    world.create("web")
    if how == "undo":
        world.once()
    world.deploy("web", "app:2")
    world.kubectl("annotate", "deploy/web", *OWN)
    world.once()
    newest = samples.path("ReplicaSet", world.ns)
    wait_for(lambda: any('\\"settings\\"' in json.dumps(body) for body in world.api.get(newest)["items"]))
    if how == "replace":
        world.kubectl("replace", "-f-", input=json.dumps(samples.workload("web", world.ns, image="app:3")))
    elif how == "replace with new values":
        values = {"ticker.io/cron": "0 4 * * *", "ticker.io/windows": "Sun"}
        body = samples.workload("web", world.ns, image="app:3", annotations=values)
        world.kubectl("replace", "-f-", input=json.dumps(body))
    elif how == "forget":
        world.deploy("web", "app:3")
        world.annotate("web", "ticker.io/windows", "Sun")
        world.once()
        wait_for(lambda: world.record("web")["written"] in json.dumps(world.api.get(newest)))
        world.cli("forget", "web")
    elif how == "deploy":
        world.deploy("web", "app:3")
        world.kubectl("annotate", "deploy/web", "ticker.io/cron-", "ticker.io/windows-")
    else:
        world.kubectl("rollout", "undo", "deploy/web")
    world.wait_settled("web")
    world.once()
    assert reason(world) == ("SettingsReverted" if how in ("undo", "undo to before ticker", "replace") else "NotDue")
