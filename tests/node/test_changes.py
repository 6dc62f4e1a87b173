"""Restarts for a changed Secret, judged by the values that the apps' processes saw."""

from tests.node.apps import FRAGILE, SECRET, container_of
from tests.node.images import BUSYBOX
from tests.node.patience import eventually
from tests.sandbox.corner import is_ready, name_of
from ticker.sandbox.pod_settings import UNREADY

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


def set_stable_time(apps, duration):
    apps.world.kubectl("annotate", "deployments", "--all", "--overwrite", f"ticker.io/stable-time={duration}")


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


def test_a_value_that_crashes_after_readiness_breaks_one_of_three_and_its_fix_reaches_all(release, apps):
    sharers = {"a", "b", "c"}
    apps.create_secret("one")
    for name in sharers:
        # However late the guest reports the crash, that is within this time.
        apps.create(name, probe=False, settings=FOLLOWS | {"stable-time": "1h"})
    for name in sharers:
        apps.wait_running(name, "one")
    apps.wait_followed(*sharers)

    def given_the_value():
        return {name for name in sharers if apps.started_with(name, FRAGILE)}

    apps.edit_secret(value=FRAGILE)
    (canary,) = eventually(given_the_value, "a canary")
    (broken,) = apps.wait_running(canary, FRAGILE)
    apps.wait_outcome(canary, "completed")
    apps.crash_the_fragile()
    eventually(lambda: container_of(apps.world.get(broken, kind="Pod"))["restartCount"], "the crash to show")

    set_stable_time(apps, "30s")
    assert apps.wait_event(canary, "RolloutFailed")["type"] == "Warning"
    set_stable_time(apps, "1h")  # Or a stall of the guest between two crashes could pass for a recovery.
    for name in sharers - {canary}:
        apps.wait_reason(name, "WaitingForCanary")

    apps.edit_secret(value="mended")
    set_stable_time(apps, "1s")
    eventually(lambda: broken not in map(name_of, apps.pods(canary)), "the broken pod to be replaced")
    for name in sharers:
        apps.wait_running(name, "mended")
    assert given_the_value() == {canary}


def test_a_stateful_sets_pod_that_a_restart_left_unready_is_repaired_once_the_data_is_mended(release, apps):
    apps.create_secret("one")
    apps.create("db", kind="StatefulSet", replicas=2, settings=FOLLOWS)
    apps.wait_running("db", "one", replicas=2)
    apps.wait_followed("db", kind="StatefulSet")

    apps.edit_secret(value=UNREADY)
    eventually(lambda: apps.started_with("db", UNREADY), "a process with the bad value")
    assert [is_ready(pod) for pod in apps.pods("db")] == [True, False]

    apps.edit_secret(value="mended")
    apps.wait_running("db", "mended", replicas=2)
    values = {pod: [report["value"] for report in apps.reports(pod, "started")] for pod in ("db-0", "db-1")}
    assert values == {"db-0": ["one", "mended"], "db-1": ["one", UNREADY, "mended"]}
    assert [pod for pod, _ in apps.evictions()] == ["db-1"]


def test_an_immutable_secret_that_is_made_again_gets_a_warning_since_the_new_pod_has_the_old_value(release, apps):
    apps.create_secret("one", immutable=True)
    apps.create("web", settings=FOLLOWS)
    old = apps.wait_running("web", "one")
    apps.wait_followed("web")

    apps.world.kubectl("delete", "secret", SECRET)
    apps.create_secret("two", immutable=True)
    warning = apps.wait_event("web", "StaleData")
    assert warning["type"] == "Warning"
    assert "new name" in warning["message"]
    apps.wait_outcome("web", "completed")
    assert apps.wait_running("web", "one") != old
