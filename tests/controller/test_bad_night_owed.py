"""The pods are the truth: a change is owed until every pod has it, and a restart is judged by its pods."""

from contextlib import contextmanager

import pytest

from harness.waiting import wait_for
from tests.controller.night import EVICT, Night, closed_window, using
from tests.sandbox.corner import is_ready, name_of
from ticker.sandbox import samples
from ticker.sandbox.client import ApiError

ADMISSION = "/apis/admissionregistration.k8s.io/v1"


@pytest.mark.slow
def test_a_change_reaches_every_pod_after_a_replacement_that_outlasted_the_timeout(world):
    night = Night(world)
    night.start(timeout="2s")
    night.create("a", "b", replicas=3, settings=EVICT)
    world.cluster.pods.set_readiness(world.ns, "never")
    night.change("second")
    wait_for(lambda: world.events(reason="RolloutFailed"))
    night.configure()
    world.cluster.pods.set_readiness(world.ns, None)
    night.wait_all_have("second", "a", "b", replicas=3)
    assert len(night.evicted()) == 6


@pytest.mark.slow
def test_each_renewal_of_a_secret_restarts_up_to_ten_in_an_hour(world):
    night = Night(world, "Secret")
    night.start()
    night.create("app")
    for number in range(10):
        night.change(f"lease-{number}")
        night.wait_all_have(f"lease-{number}", "app")
    night.change("one too many")
    world.wait_event("app", "ChangingTooOften")
    assert len(world.stamps("app")) == 10


@contextmanager
def evictions_denied(world, pod):
    """In the world's namespace, by an admission policy, which is in force once `pod` cannot be evicted."""
    rule = {"apiGroups": [""], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["pods/eviction"]}
    here = {"matchLabels": {"kubernetes.io/metadata.name": world.ns}}
    specs = {
        "validatingadmissionpolicies": {
            "matchConstraints": {"resourceRules": [rule], "namespaceSelector": here},
            "validations": [{"expression": "false", "message": "no evictions here", "reason": "Forbidden"}],
        },
        "validatingadmissionpolicybindings": {"policyName": world.ns, "validationActions": ["Deny"]},
    }

    def is_denied():
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name_of(pod)}}
        try:
            world.api.post(samples.path("Pod", world.ns, name_of(pod)) + "/eviction", eviction, dryRun="All")
        except ApiError as error:
            return "no evictions here" in error.message
        return False

    for resource, spec in specs.items():
        world.api.post(f"{ADMISSION}/{resource}", {"metadata": {"name": world.ns}, "spec": spec})
    try:
        wait_for(is_denied)
        yield
    finally:
        for resource in specs:
            world.api.delete(f"{ADMISSION}/{resource}/{world.ns}")


@pytest.mark.slow
def test_evictions_that_admission_denies_back_off_and_are_overdue(world):
    night = Night(world)
    night.start()
    night.create("app", replicas=2, follows=False, settings=EVICT)
    with evictions_denied(world, night.pods("app")[0]):
        world.annotate("app", "ticker.io/interval", "3s")
        began, _ = wait_for(night.eviction_calls)[0]
        world.let_pass(16)
        assert night.warnings("app")
        world.wait_event("app", "Overdue")
    calls = [when for when, _ in night.eviction_calls()] + [write.time for write in world.writes("app")]
    # A try is an eviction, with a write to take the slot and one to give it back.
    assert len([when for when in calls if began + 8 <= when < began + 16]) <= 3
    assert not night.evicted()


@pytest.mark.slow
def test_a_failed_rollout_that_began_with_a_pod_down_has_recovered_only_when_it_is_done(world):
    night = Night(world)
    night.start()
    strategy = {"rollingUpdate": {"maxUnavailable": 1, "maxSurge": 1}}
    night.create("app", replicas=3, follows=False, strategy=strategy, progressDeadlineSeconds=2)
    night.take_down("app", night.pods("app")[:1])
    world.cluster.pods.set_readiness(world.ns, "never")
    # Not a request, which would repair the pod that is down.
    world.annotate("app", "ticker.io/interval", "1s")
    world.wait_event("app", "RolloutFailed")
    world.annotate("app", "ticker.io/interval", "1h")

    def completions():
        return night.controller.logs("RolloutCompleted", "app")

    world.patch("app", {"spec": {"paused": True}})  # Keeps it at two of three for as long as the test looks.
    world.cluster.pods.set_readiness(world.ns, None)
    wait_for(lambda: all(map(is_ready, night.pods("app"))))
    night.let_pass()
    assert (world.get("app")["status"]["updatedReplicas"], completions()) == (2, [])
    world.patch("app", {"spec": {"paused": False}})
    wait_for(completions)
    assert world.get("app")["status"]["updatedReplicas"] == 3


def test_a_change_is_not_lost_with_a_stateful_set_that_is_made_again_around_its_pods(world):
    night = Night(world)
    night.start()
    night.create("db", kind="StatefulSet", replicas=2, settings={"windows": closed_window()})
    night.change("second")
    world.wait_event("db", "OutsideWindow")
    world.kubectl("delete", "sts/db", "--cascade=orphan")
    world.create("db", kind="StatefulSet", replicas=2, pod=using("value"), loads=True)

    def is_served_or_said():
        said = any("older" in event["message"] for event in night.warnings("db"))
        return said or night.all_have("second", "db", replicas=2)

    wait_for(is_served_or_said, what="a restart, or a Warning that its pods are older than its data")


@pytest.mark.slow
def test_a_deploy_that_waited_for_its_key_rolls_once(world):
    night = Night(world)
    night.start(settleTime="1s")
    night.create("app")
    world.patch("app", {"spec": {"template": {"spec": using("value", "extra")}}})
    wait_for(lambda: "CreateContainerConfigError" in str(night.pods("app")))
    world.let_pass(2)
    night.edit(extra="synced")
    world.wait_settled("app")
    night.let_pass()
    assert (world.stamps("app"), night.evicted()) == ([], {})
