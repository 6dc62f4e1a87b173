"""Restarts for a changed Secret, judged by the values that the apps' processes saw."""

from tests.node.apps import SECRET
from tests.node.images import BUSYBOX
from tests.node.patience import eventually

FOLLOWS = {"restart-on": "secrets"}


def edit_an_unused_key(apps):
    """Returns once a workload that follows every key has restarted for it, so the others have had their chance."""
    pod = {"containers": [{"name": "app", "image": BUSYBOX}], "terminationGracePeriodSeconds": 1}
    apps.world.create("witness", pod=pod, settings={"restart-on": f"secret/{SECRET}"}, wait=False)
    eventually(lambda: apps.world.get("witness")["status"].get("availableReplicas"), "the witness to run")
    apps.wait_followed("witness")
    apps.edit_secret(unused="anything")
    apps.wait_outcome("witness", "completed")
    apps.world.kubectl("delete", "deployment", "witness")


def test_a_rotation_reaches_every_process_and_an_unused_key_restarts_nothing(release, apps):
    users = {"by-env": "env", "by-mount": "subPath"}
    apps.create_secret("one")
    for name, by in users.items():
        apps.create(name, by=by, replicas=2, settings=FOLLOWS)
    old = {name: apps.wait_running(name, "one", replicas=2) for name in users}
    apps.wait_followed(*users)

    edit_an_unused_key(apps)
    assert apps.reasons() == dict.fromkeys(users, "NotDue")

    apps.edit_secret(value="two")
    for name in users:
        new = apps.wait_running(name, "two", replicas=2)
        assert apps.started_with(name, "one") == old[name]
        assert apps.started_with(name, "two") == new
